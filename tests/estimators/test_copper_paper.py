import numpy as np
import pytest

from estimators.copper.paper import (
    colour_angle,
    fit_hue_logarithm,
    fit_viewpoint,
    hue,
)
from estimators.simulation.faces import SRGB


def test_the_angles_of_brass_and_copper():
    assert colour_angle(SRGB) == pytest.approx([149.4, 140.0, 132.9, 120.0], abs=0.1)


def test_the_viewpoint_moves_where_the_plain_angle_cannot_tell_colours_apart():
    paler = np.linspace(0.5, 1, 20)
    noise = np.random.default_rng(0).normal(0, 0.05, (20, 3))
    rgb = 150 + np.outer(paler, [40, 0, -30]) + noise
    viewpoint, facing = fit_viewpoint(rgb, paler)
    moved_angles = colour_angle(rgb, viewpoint, facing)
    plain_angles = colour_angle(rgb)
    assert abs(np.corrcoef(moved_angles, paler)[0, 1]) > 0.99
    assert abs(np.corrcoef(plain_angles, paler)[0, 1]) < 0.99


def test_the_hue_logarithm_recovers_its_own_curve():
    rgb = np.linspace(SRGB[0], SRGB[-1], 12)
    content = -20 * np.log((hue(rgb) - 5) / 1500)
    predict = fit_hue_logarithm(rgb, content)
    assert predict(rgb) == pytest.approx(content, abs=0.1)
