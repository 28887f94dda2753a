"""A curve on a bad day is right, or has an interval that holds the truth, or is refused."""

from functools import cache

import numpy as np
import pytest
from msgspec.structs import astuple, replace

from estimators.errors import BadInput, Refusal
from estimators.files.packing import pack
from estimators.imaging.camera import Setup
from estimators.imaging.measuring import check_features
from estimators.learning.models import Example, Method
from estimators.learning.training import train
from estimators.psd.features import add_surfaces
from estimators.psd.model import UNCALIBRATED
from estimators.psd.picture import Picture
from estimators.psd.quantity import PSD
from estimators.sieving.curve import Curve
from estimators.simulation import bad_days
from estimators.simulation.rubble import sieve
from tests.pictures import rubble

BELT = Setup(mm_per_px=0.6)
LAB_SIEVES = (4, 8, 16, 31.5, 63)
MIDDLE = LAB_SIEVES.index(16)


def heap(seed):
    return rubble(seed, 14 + seed % 8, depth_mm=8)


@cache
def features(seed):
    return PSD.measure(heap(seed).image, BELT)


def trained_on(frame_of):
    examples = []
    for seed in range(9300, 9314):
        curve = Curve(LAB_SIEVES, tuple(sieve([heap(seed)], LAB_SIEVES)))
        examples.append(Example(str(seed), str(seed), [frame_of(seed)], curve))
    return train(PSD.estimator, examples, Method()).model


@cache
def calibrated():
    return trained_on(features)


def estimate(image):
    return calibrated().estimate([PSD.measure(image, BELT)])


@pytest.mark.parametrize(("transmission", "veil"), [(0.7, 100), (0.4, 170)])
def test_haze_leaves_a_calibrated_curve_as_it_was(transmission, veil):
    image = heap(9403).image
    hazy = estimate(bad_days.hazy(image, transmission, veil))
    assert hazy.value == pytest.approx(estimate(image).value, abs=4)


def test_the_interval_of_a_magnified_frame_holds_the_clean_answer():
    image = heap(9403).image
    clean = estimate(image)
    magnified = estimate(bad_days.magnified(image, 1.2))
    low, high = magnified.interval[MIDDLE]
    assert low < clean.value[MIDDLE] < high
    assert high - magnified.value[MIDDLE] > magnified.value[MIDDLE] - low + 5


def test_a_calibration_refuses_a_blur_that_the_gate_lets_through():
    frame = PSD.measure(bad_days.defocused(heap(9403).image, 2.5), BELT)
    with pytest.raises(Refusal, match="out of focus or magnified"):
        calibrated().estimate([frame])


@pytest.mark.parametrize("degrees", [0, 20, 45, 90])
def test_a_short_smear_is_refused_without_a_calibration(degrees):
    with pytest.raises(Refusal, match="smeared"):
        PSD.measure(bad_days.smeared(heap(9403).image, 11, degrees), BELT)


@pytest.mark.parametrize("blur_px", [1, 2, 3])
def test_softened_noise_is_no_sand(blur_px):
    grey = np.random.default_rng(0).integers(256, size=(300, 400), dtype=np.uint8)
    with pytest.raises(Refusal, match="only noise"):
        PSD.measure(bad_days.defocused(np.dstack([grey] * 3), blur_px), BELT)


def test_haze_puts_no_stones_on_an_empty_belt():
    image = bad_days.hazy(rubble(9005, depth_mm=0).image, 0.6, 170)
    assert UNCALIBRATED.estimate([PSD.measure(image, BELT)]).value is None


def test_frames_that_were_stored_without_a_picture_are_still_read_and_learnt_from():
    def stored(seed):
        return replace(features(seed), picture=None)

    expected = calibrated().estimate([features(9403)]).value
    assert calibrated().estimate([stored(9403)]).value == pytest.approx(expected)
    assert trained_on(stored).estimate([features(9403)]).value == pytest.approx(expected)


def test_pictures_add_up_in_any_order():
    first, second, third = features(9300), features(9301), features(9302)
    in_steps = add_surfaces([add_surfaces([first, second]), third])
    at_once = add_surfaces([third, second, first])
    assert astuple(in_steps.picture) == pytest.approx(astuple(at_once.picture))


def test_a_picture_that_is_no_number_is_turned_away():
    with pytest.raises(BadInput):
        check_features("psd", pack(replace(features(9300), picture=Picture(np.nan, 0, 0))))


def test_heavy_compression_is_refused_wherever_the_region_starts():
    image = bad_days.compressed(heap(9403).image, 5)
    with pytest.raises(Refusal, match="compressed too much"):
        PSD.measure(image[3:, 5:], BELT)


def test_a_load_that_is_blurred_in_one_part_is_refused():
    image = rubble(9403, 30, side=512, depth_mm=25).image
    PSD.measure(image, BELT)
    smudged = image.copy()
    smudged[:, 256:] = bad_days.defocused(image, 4)[:, 256:]
    with pytest.raises(Refusal, match="a part of the load is blurred"):
        PSD.measure(smudged, BELT)
