"""From outlines to sizes and curves, and from simulated photos to curves."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from estimators.errors import Refusal
from estimators.files.packing import pack
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.samples import error_of
from estimators.learning.training import train
from estimators.psd.cells import Cells
from estimators.psd.estimator import ESTIMATOR, measure
from estimators.psd.features import add_surfaces
from estimators.psd.model import UNCALIBRATED
from estimators.psd.particles import shapes_of, size_particles
from estimators.psd.surface import Surface
from estimators.sieving.curve import DEFAULT_SIEVES_MM, Curve
from estimators.simulation.rubble import sieve
from tests.drawn_stones import picture_of
from tests.pictures import rubble

BELT = Setup(mm_per_px=0.6)
LAB_SIEVES = (0.5, 2, 4, 8, 16, 31.5, 63)


def passing(image, setup=BELT):
    return UNCALIBRATED.estimate([measure(image, setup)]).value


def discs(*diameters_px):
    """Measure a row of discs with perfect outlines and no map of the cover, at 1 mm a pixel."""
    labels = np.zeros((120, 120 * len(diameters_px)), np.int32)
    for index, diameter in enumerate(diameters_px):
        cv2.circle(labels, (120 * index + 60, 60), diameter // 2, index + 1, -1)
    image = picture_of(labels, ground_grey=30)
    return measure(image, Setup(mm_per_px=1), Cells(labels, (1, 1)))


@pytest.mark.parametrize("angle", [0, 30, 90])
def test_an_ellipse_is_sized_by_its_shorter_axis_however_it_lies(angle):
    labels = np.zeros((300, 300), np.int32)
    cv2.ellipse(labels, (150, 150), (120, 50), angle, 0, 360, 1, -1)
    stone = size_particles(Cells(labels, (1, 1)), (0.5, 0.5))
    assert stone.size_mm == pytest.approx([50 * np.sqrt((1 + 0.7**2) / 2)], rel=0.02)
    assert stone.volume_mm3 == pytest.approx([4 / 3 * np.pi * 60 * 25 * 0.7 * 25], rel=0.04)


def test_stones_that_are_cut_or_covered_count_as_larger_than_they_look():
    labels = np.zeros((200, 600), np.int32)
    for label, (x, radius) in enumerate([(100, 30), (0, 30), (345, 30), (400, 60)], 1):
        cv2.circle(labels, (x, 100), radius, label, -1)
    cells = Cells(labels, (1, 1))
    free_mm, looks_cut_mm, looks_covered_mm, _ = shapes_of(cells, (1, 1)).size_mm
    sized_free_mm, cut_mm, covered_mm, _ = size_particles(cells, (1, 1)).size_mm
    assert sized_free_mm == free_mm
    assert abs(cut_mm - free_mm) < 0.8 * abs(looks_cut_mm - free_mm)
    assert abs(covered_mm - free_mm) < 0.8 * abs(looks_covered_mm - free_mm)


def test_unequal_scales_undo_a_stretched_image():
    labels = cv2.circle(np.zeros((300, 300), np.int32), (150, 150), 80, 1, -1)
    square = size_particles(Cells(labels, (1, 1)), (1, 1))
    squeezed = size_particles(Cells(labels[::2].copy(), (1, 1)), (1, 2))
    assert squeezed.size_mm == pytest.approx(square.size_mm, rel=0.01)


def test_the_curve_goes_by_mass_and_invents_no_fines_for_clean_stones():
    frame = discs(40, 40, 40, 40, 40, 40, 40, 40, 80)
    curve = UNCALIBRATED.on_sieves([8, 45, 90]).estimate([frame])
    assert curve.value == pytest.approx([0, 50, 100], abs=1)


def test_frames_are_combined_by_mass_not_by_averaging_their_percentages():
    curve = UNCALIBRATED.on_sieves([45]).estimate([discs(40), discs(80)])
    assert curve.value[0] == pytest.approx(100 / 9, abs=0.5)
    assert curve.particles == 2


def test_a_sum_of_surfaces_reads_as_its_frames_do_together():
    frames = [discs(40, 12), discs(80), discs(4), discs(20, 20, 60)]
    added = add_surfaces([add_surfaces(frames[:3]), frames[3]])
    assert frames[2].particles == 0
    assert added.particles == 6
    assert added.texture == pytest.approx(Surface(frames).texture)
    together = UNCALIBRATED.estimate(frames)
    assert UNCALIBRATED.estimate([added]).value == pytest.approx(together.value)


def test_surfaces_of_different_scales_are_not_added():
    with pytest.raises(ValueError, match="measured alike"):
        add_surfaces([discs(40), replace(discs(40), mm_per_px=2)])


@given(st.lists(st.integers(6, 110), min_size=1, max_size=12))
def test_any_stones_give_a_rising_curve_that_ends_at_100(diameters):
    values = UNCALIBRATED.estimate([discs(*diameters, 40)]).value
    assert values[0] >= 0
    assert np.diff(values).min() >= -1e-9
    assert values[-1] == pytest.approx(100)


def test_a_thin_load_reads_close_to_its_sieve_result():
    frame = rubble(9004, side=900)
    errors = np.subtract(passing(frame.image), sieve([frame], DEFAULT_SIEVES_MM))
    assert np.abs(errors[1:9]).mean() < 4


def test_cropping_two_pixels_or_losing_the_colour_changes_little():
    image = rubble(9004, side=900).image
    grey = np.dstack([cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)] * 3)
    whole = passing(image)
    assert passing(image[2:, 2:]) == pytest.approx(whole, abs=2)
    assert passing(grey) == pytest.approx(whole, abs=4)


def test_an_empty_belt_has_no_curve():
    assert passing(rubble(9005, depth_mm=0).image) is None


def test_no_scale_no_sizes():
    with pytest.raises(Refusal, match="no scale"):
        passing(rubble(1).image, Setup())


def test_a_blurred_heap_is_refused():
    blurred = cv2.GaussianBlur(rubble(1).image, (0, 0), 6)
    with pytest.raises(Refusal, match="out of focus"):
        passing(blurred)


def test_a_frames_features_fit_in_two_kilobytes():
    features = measure(rubble(1).image, BELT)
    assert len(pack(features)) < 2000


def test_calibration_learns_fines_that_the_camera_cannot_see():
    def example(seed):
        frame = rubble(seed, 12 + seed % 12)
        with_sand = 20 + 0.8 * np.array(sieve([frame], LAB_SIEVES))
        curve = Curve(LAB_SIEVES, tuple(with_sand.round(1)))
        return Example(str(seed), str(seed), [measure(frame.image, BELT)], curve)

    trained = train(ESTIMATOR, [example(seed) for seed in range(9100, 9116)], Method())
    unseen = example(9200)
    result = trained.model.estimate(unseen.frames)
    low, high = np.transpose(result.interval)
    assert trained.figures.passes
    assert trained.figures.rmse < 0.5 * trained.figures.baseline_rmse
    assert result.sieves_mm == LAB_SIEVES
    assert result.inferred[:4] == (True, True, True, False)
    assert np.abs(error_of(result, unseen)).mean() < 4
    assert (np.diff(result.value) >= 0).all()
    assert (low <= result.value).all()
    assert (result.value <= high).all()
    assert not trained.model.knows(0.063)
    assert trained.model.knows(90)
