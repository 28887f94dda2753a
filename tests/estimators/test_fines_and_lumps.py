"""Fines, the frame's check of itself, oversize and shapes, mostly on outlines that are drawn."""

from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from estimators.errors import BadInput, Refusal
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.samples import estimate_sample
from estimators.learning.training import train
from estimators.psd.cells import Cells, Cover
from estimators.psd.estimator import ESTIMATOR, measure
from estimators.psd.features import add_surfaces
from estimators.psd.model import UNCALIBRATED
from estimators.sieving.curve import DEFAULT_SIEVES_MM, Curve
from estimators.simulation.rubble import Load, SceneStyle, rubble_frame
from tests.pictures import rubble

SIDE = 480
LAB_SIEVES = (4, 8, 16, 31.5, 63)


def drawn(diameters_px, ground=Cover.BELT, lump_px=0, mm_per_px=1):
    """The features of round stones in a grid on the left, and of a lump on the right."""
    labels = np.zeros((SIDE, 2 * SIDE), np.int32)
    for index, diameter in enumerate(diameters_px):
        centre = (30 + 60 * (index % 8), 30 + 60 * (index // 8))
        cv2.circle(labels, centre, diameter // 2, index + 1, -1)
    if lump_px:
        cv2.circle(labels, (SIDE * 3 // 2, SIDE // 2), lump_px // 2, len(diameters_px) + 1, -1)
    cover = np.where(labels, Cover.OUTLINED, ground).astype(np.uint8)
    image = np.dstack([np.where(labels, 200, 60).astype(np.uint8)] * 3)
    return measure(image, Setup(mm_per_px=mm_per_px), Cells(labels, (1, 1), cover))


def answer(*frames, model=UNCALIBRATED):
    return model.estimate(frames).as_answer()


def stones(seed, largest_px=50):
    return np.random.default_rng(seed).integers(12, largest_px, 64).tolist()


@cache
def calibration(lab_sieves=LAB_SIEVES, largest_px=50, lumpy_samples=0):
    examples = []
    for seed in range(12):
        frame = drawn(stones(seed, largest_px))
        seen = UNCALIBRATED.on_sieves(lab_sieves).estimate([frame]).value
        curve = Curve(lab_sieves, tuple(np.round(20 + 0.8 * np.array(seen), 1).tolist()))
        if seed < lumpy_samples:
            frame = drawn(stones(seed, largest_px), lump_px=200)
        examples.append(Example(str(seed), str(seed), [frame], curve))
    return train(ESTIMATOR, examples, Method()).model


def test_sand_counts_by_its_area_and_bare_belt_does_not():
    on_belt = answer(drawn([50] * 64))
    in_sand = answer(drawn([50] * 64, Cover.FINES))
    sand_pct = 100 * (1 - 64 * np.pi * 25**2 / (2 * SIDE**2))
    assert on_belt.fines_pct == 0
    assert on_belt.value[5] == 0
    assert in_sand.fines_pct == pytest.approx(sand_pct, abs=0.5)
    assert in_sand.value[5] == pytest.approx(sand_pct, abs=0.5)


def test_a_belt_full_of_sand_is_not_empty():
    sand = rubble_frame(
        np.random.default_rng(9006), (320, 320), 1, Load(depth_mm=0), SceneStyle(sand=1)
    )
    found = answer(measure(sand.image, Setup(mm_per_px=1)))
    assert found.fines_pct > 90
    assert found.value[DEFAULT_SIEVES_MM.index(11.2)] > 90


def test_screened_stones_on_a_belt_have_no_fines():
    load = Load(d63_mm=25, uniformity=6, top_mm=45, depth_mm=8)
    screened = rubble_frame(np.random.default_rng(9007), (320, 320), 0.6, load, SceneStyle())
    assert answer(measure(screened.image, Setup(mm_per_px=0.6))).fines_pct < 2


def test_a_load_that_is_mostly_unexplained_is_refused():
    with pytest.raises(Refusal, match="73% of the load is unexplained"):
        drawn([50] * 64, Cover.SHADOW)


@pytest.mark.parametrize("channels", [1, 3])
def test_pure_noise_is_refused(channels):
    noise = np.random.default_rng(0).integers(256, size=(300, 400, channels), dtype=np.uint8)
    with pytest.raises(Refusal, match="only noise"):
        measure(np.repeat(noise, 3 // channels, axis=2), Setup(mm_per_px=1))


def test_the_default_sieves_go_on_as_far_as_the_stones_and_chosen_ones_do_not():
    frame = drawn(stones(0), lump_px=400)
    found = answer(frame)
    assert found.largest_mm == pytest.approx(345, rel=0.01)
    assert found.sieves_mm == [*DEFAULT_SIEVES_MM, 180, 250, 355, 500]
    assert found.value[-1] == 100
    assert answer(frame, model=UNCALIBRATED.on_sieves(DEFAULT_SIEVES_MM)).sieves_mm[-1] == 125


def test_a_lump_stays_in_a_calibrated_curve_and_in_its_interval():
    clean = answer(drawn(stones(99)), model=calibration())
    frame = drawn(stones(99), lump_px=232)
    found = answer(frame, model=calibration())
    assert clean.interval[-1] == (100, 100)
    assert found.largest_mm == answer(frame).largest_mm
    assert found.value[-1] == pytest.approx(answer(frame).value[9], abs=0.1)
    assert found.interval[-1][1] < 60


def test_a_stone_within_the_labs_sieves_but_above_all_its_samples_stays_too():
    model = calibration(largest_px=17)
    found = answer(drawn(stones(99, 17), lump_px=50), model=model)
    assert found.value[LAB_SIEVES.index(31.5)] < 90
    assert found.value[LAB_SIEVES.index(63)] == 100


def test_what_the_labs_coarsest_sieve_retains_is_divided_as_the_camera_sees_it():
    model = calibration((4, 8, 16)).on_sieves([16, 31.5, 63])
    at_16, at_31, at_63 = answer(drawn(stones(99)), model=model).value
    assert at_16 < at_31 < 100
    assert at_63 == 100


@given(st.integers(0, 30), st.integers(60, 260))
def test_with_any_lump_the_curve_rises_within_its_interval(seed, lump_px):
    model = calibration().on_sieves([4, 8, 20, 45, 63, 90, 180, 500])
    try:
        found = model.estimate([drawn(stones(seed), lump_px=lump_px)])
    except Refusal:
        pytest.fail("A lump must not make its frame unlike the samples.")
    low, high = np.transpose(found.interval)
    assert np.diff(found.value).min() >= -1e-9
    assert (low <= np.add(found.value, 1e-9)).all()
    assert (np.array(found.value) <= high + 1e-9).all()
    assert found.value[-1] == pytest.approx(100)


def test_a_period_keeps_its_largest_stone_and_its_shares():
    frames = [drawn(stones(1), Cover.FINES), drawn(stones(2), lump_px=200), drawn([])]
    assert answer(add_surfaces(frames)) == answer(*frames)
    assert answer(*frames).largest_mm == answer(frames[1]).largest_mm


def test_shapes_are_summed_up_by_size_class_without_the_stones_at_the_edge():
    labels = np.zeros((200, 400), np.int32)
    for label, x in enumerate((0, 100, 200, 300), 1):
        cv2.ellipse(labels, (x, 100), (45, 15), 25 * label, 0, 360, label, -1)
    image = np.dstack([np.where(labels, 200, 60).astype(np.uint8)] * 3)
    (shape,) = answer(measure(image, Setup(mm_per_px=1), Cells(labels, (1, 1)))).shapes
    assert (shape.from_mm, shape.to_mm, shape.particles) == (16, 31.5, 3)
    assert shape.length_mm == pytest.approx(90, rel=0.04)
    assert shape.elongation == pytest.approx(3, rel=0.04)


def test_a_calibration_never_reads_or_mixes_in_another_networks_features():
    other = measure(rubble(1).image, Setup(mm_per_px=1, network=1))
    with pytest.raises(Refusal, match="another network"):
        calibration().estimate([other])
    curve = Curve(LAB_SIEVES, (10, 20, 50, 90, 100))
    examples = [
        Example(str(n), str(n), [replace(other, network=1 + n % 2)], curve) for n in range(6)
    ]
    with pytest.raises(BadInput, match="different networks"):
        ESTIMATOR.fit(examples, Method())


@pytest.mark.parametrize("count", [48, 24, 8, 0])
def test_more_sand_than_any_sample_had_makes_a_calibrated_curve_finer(count):
    frame = drawn(stones(99)[:count], Cover.FINES)
    found = answer(frame, model=calibration())
    low, high = found.interval[LAB_SIEVES.index(16)]
    assert found.value[LAB_SIEVES.index(16)] >= found.fines_pct - 5
    assert low <= high
    assert found.value[-1] == 100


def test_a_lump_alone_on_the_belt_needs_no_calibration():
    assert answer(drawn([], lump_px=232), model=calibration()).value[-1] == 0


def test_a_sample_keeps_the_lump_of_a_frame_that_the_calibration_refuses():
    lumpy = drawn(stones(98), lump_px=100)
    unlike = replace(lumpy, texture=100 * lumpy.texture)
    with pytest.raises(Refusal, match="unlike"):
        calibration().estimate([unlike])
    sample = estimate_sample(calibration(), [lambda: drawn(stones(99)), lambda: unlike])
    assert sample.seen.largest_mm == lumpy.largest_mm
    assert sample.interval[-1][1] < 95
    with pytest.raises(Refusal, match="unlike"):
        estimate_sample(calibration(), [lambda: unlike, lambda: unlike])


def test_lumps_in_a_few_samples_do_not_spoil_a_calibration():
    clean = answer(drawn(stones(99)), model=calibration())
    found = answer(drawn(stones(99)), model=calibration(lumpy_samples=2))
    assert found.value == pytest.approx(clean.value, abs=2)
    assert np.ravel(found.interval) == pytest.approx(np.ravel(clean.interval), abs=5)
