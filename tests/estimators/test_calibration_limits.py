"""What a calibration does beyond its samples: with lumps, sand, and another network."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from estimators.errors import BadInput, Refusal
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.samples import estimate_sample
from estimators.psd.cells import Cover
from estimators.psd.estimator import ESTIMATOR, measure
from estimators.sieving.curve import Curve
from tests.drawn_stones import (
    LAB_SIEVES,
    answer_for,
    calibration,
    drawn,
    stones,
)
from tests.pictures import rubble


def test_a_lump_stays_in_a_calibrated_curve_and_in_its_interval():
    clean = answer_for(drawn(stones(99)), model=calibration())
    frame = drawn(stones(99), lump_px=232)
    answer = answer_for(frame, model=calibration())
    assert clean.interval[-1] == (100, 100)
    assert answer.largest_mm == answer_for(frame).largest_mm
    assert answer.value[-1] == pytest.approx(answer_for(frame).value[9], abs=0.1)
    assert answer.interval[-1][1] < 60


def test_a_stone_within_the_labs_sieves_but_above_all_its_samples_stays_too():
    model = calibration(largest_px=17)
    answer = answer_for(drawn(stones(99, 17), lump_px=50), model=model)
    assert answer.value[LAB_SIEVES.index(31.5)] < 90
    assert answer.value[LAB_SIEVES.index(63)] == 100


def test_what_the_labs_coarsest_sieve_retains_is_divided_as_the_camera_sees_it():
    model = calibration((4, 8, 16)).on_sieves([16, 31.5, 63])
    at_16, at_31, at_63 = answer_for(drawn(stones(99)), model=model).value
    assert at_16 < at_31 < 100
    assert at_63 == 100


@given(st.integers(0, 30), st.integers(60, 260))
def test_with_any_lump_the_curve_rises_within_its_interval(seed, lump_px):
    model = calibration().on_sieves([4, 8, 20, 45, 63, 90, 180, 500])
    try:
        answer = model.estimate([drawn(stones(seed), lump_px=lump_px)])
    except Refusal:
        pytest.fail("A lump must not make its frame unlike the samples.")
    low, high = np.transpose(answer.interval)
    assert np.diff(answer.value).min() >= -1e-9
    assert (low <= np.add(answer.value, 1e-9)).all()
    assert (np.array(answer.value) <= high + 1e-9).all()
    assert answer.value[-1] == pytest.approx(100)


def test_a_calibration_never_reads_or_mixes_in_another_networks_features():
    other = measure(rubble(1).image, Setup(mm_per_px=1, network=1))
    with pytest.raises(Refusal, match="another network"):
        calibration().estimate([other])
    curve = Curve(LAB_SIEVES, (10, 20, 50, 90, 100))
    examples = []
    for number, network in enumerate([1, 2, 1, 2, 1, 2]):
        frame = replace(other, network=network)
        examples.append(Example(str(number), str(number), [frame], curve))
    with pytest.raises(BadInput, match="different networks"):
        ESTIMATOR.fit(examples, Method())


@pytest.mark.parametrize("count", [48, 24, 8, 0])
def test_more_sand_than_any_sample_had_makes_a_calibrated_curve_finer(count):
    frame = drawn(stones(99)[:count], Cover.FINES)
    answer = answer_for(frame, model=calibration())
    low, high = answer.interval[LAB_SIEVES.index(16)]
    assert answer.value[LAB_SIEVES.index(16)] >= answer.fines_pct - 5
    assert low <= high
    assert answer.value[-1] == 100


def test_a_lump_alone_on_the_belt_needs_no_calibration():
    assert answer_for(drawn([], lump_px=232), model=calibration()).value[-1] == 0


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


def test_a_stone_just_over_the_limit_in_a_refused_frame_beside_an_empty_belt_gives_no_curve():
    lumpy = drawn(stones(98), lump_px=74)
    smeared = replace(lumpy, picture=replace(lumpy.picture, smear=5.0))
    # The middle of its size class lies under the limit, so none of its area remains.
    (remains,) = calibration().remains_of_refused(smeared)
    assert remains.outlined_mm2 == 0

    assert estimate_sample(calibration(), [lambda: drawn([]), lambda: smeared]).value is None


def test_lumps_in_a_few_samples_do_not_spoil_a_calibration():
    clean = answer_for(drawn(stones(99)), model=calibration())
    answer = answer_for(drawn(stones(99)), model=calibration(lumpy_samples=2))
    assert answer.value == pytest.approx(clean.value, abs=2)
    assert np.ravel(answer.interval) == pytest.approx(np.ravel(clean.interval), abs=5)
