"""Fines, the frame's check of itself, oversize and shapes, mostly on outlines that are drawn."""

import cv2
import numpy as np
import pytest

from estimators.errors import Refusal
from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells, Cover
from estimators.psd.estimator import measure
from estimators.psd.features import add_surfaces
from estimators.psd.model import UNCALIBRATED
from estimators.sieving.curve import DEFAULT_SIEVES_MM
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame
from tests.drawn_stones import (
    SIDE_PX,
    answer_for,
    drawn,
    picture_of,
    stones,
)


def test_sand_counts_by_its_area_and_bare_belt_does_not():
    on_belt = answer_for(drawn([50] * 64))
    in_sand = answer_for(drawn([50] * 64, Cover.FINES))
    sand_pct = 100 * (1 - 64 * np.pi * 25**2 / (2 * SIDE_PX**2))
    assert on_belt.fines_pct == 0
    assert on_belt.value[5] == 0
    assert in_sand.fines_pct == pytest.approx(sand_pct, abs=0.5)
    assert in_sand.value[5] == pytest.approx(sand_pct, abs=0.5)


def test_a_belt_full_of_sand_is_not_empty():
    sand = rubble_frame(
        np.random.default_rng(9006), (320, 320), 1, Load(depth_mm=0), SceneStyle(sand=1)
    )
    answer = answer_for(measure(sand.image, Setup(mm_per_px=1)))
    assert answer.fines_pct > 90
    assert answer.value[DEFAULT_SIEVES_MM.index(11.2)] > 90


def test_screened_stones_on_a_belt_have_no_fines():
    load = Load(d63_mm=25, uniformity=6, top_mm=45, depth_mm=8)
    screened = rubble_frame(np.random.default_rng(9007), (320, 320), 0.6, load, SceneStyle())
    frame = measure(screened.image, Setup(mm_per_px=0.6))
    assert answer_for(frame).fines_pct < 2


def test_a_load_that_is_mostly_unexplained_is_refused():
    with pytest.raises(Refusal, match="73% of the load is unexplained"):
        drawn([50] * 64, Cover.SHADOW)


@pytest.mark.parametrize("channels", [1, 3])
def test_pure_noise_is_refused(channels):
    noise = np.random.default_rng(0).integers(256, size=(300, 400, channels), dtype=np.uint8)
    image = np.repeat(noise, 3 // channels, axis=2)
    with pytest.raises(Refusal, match="only noise"):
        measure(image, Setup(mm_per_px=1))


def test_the_default_sieves_go_on_as_far_as_the_stones_and_chosen_ones_do_not():
    frame = drawn(stones(0), lump_px=400)
    answer = answer_for(frame)
    assert answer.largest_mm == pytest.approx(345, rel=0.01)
    assert answer.sieves_mm == [*DEFAULT_SIEVES_MM, 180, 250, 355, 500]
    assert answer.value[-1] == 100
    chosen = UNCALIBRATED.on_sieves(DEFAULT_SIEVES_MM)
    assert answer_for(frame, model=chosen).sieves_mm[-1] == 125


def test_a_period_keeps_its_largest_stone_and_its_shares():
    frames = [drawn(stones(1), Cover.FINES), drawn(stones(2), lump_px=200), drawn([])]
    assert answer_for(add_surfaces(frames)) == answer_for(*frames)
    assert answer_for(*frames).largest_mm == answer_for(frames[1]).largest_mm


def test_shapes_are_summed_up_by_size_class_without_the_stones_at_the_edge():
    labels = np.zeros((200, 400), np.int32)
    for label, x in enumerate((0, 100, 200, 300), 1):
        cv2.ellipse(labels, (x, 100), (45, 15), 25 * label, 0, 360, label, -1)
    frame = measure(picture_of(labels), Setup(mm_per_px=1), Cells(labels, (1, 1)))
    (shape,) = answer_for(frame).shapes
    assert shape.from_mm == 16
    assert shape.to_mm == 31.5
    assert shape.particles == 3
    assert shape.length_mm == pytest.approx(90, rel=0.04)
    assert shape.elongation == pytest.approx(3, rel=0.04)
