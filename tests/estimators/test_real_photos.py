"""Right or refused, on photos that the shipped networks never saw."""

import cv2
import numpy as np
import pytest
import skimage.data
from sklearn.datasets import load_sample_image

from benchmarks.lumps import SETUP, pasted, real_lumps
from benchmarks.outlines import d50_spread, read_outlined, scored
from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.imaging.camera import NEWEST_NETWORK, Setup
from estimators.psd.model import UNCALIBRATED
from estimators.psd.outlining.learning.public_sets import kept_for_scoring
from estimators.psd.quantity import PSD


def answer(image, setup=None):
    return UNCALIBRATED.estimate([PSD.measure(image, setup or Setup(mm_per_px=1))]).as_answer()


@pytest.mark.parametrize(
    ("name", "least"),
    [("blasted_rock", 0.88), ("plant_ore", 0.83), ("tunnel_muck", 0.77), ("cdw_belt", 0.94)],
)
def test_outlines_agree_with_the_reference_by_area(data, name, least):
    photos = read_outlined(kept_for_scoring(data / "real" / name)[:12])
    assert scored(photos, NEWEST_NETWORK).area_f1 > least


@pytest.mark.parametrize("name", ["22", "118", "150"])
def test_one_photo_has_one_d50_at_any_resolution(data, name):
    image = read_image(data / f"real/blasted_full/{name}.jpg")
    assert d50_spread(image, NEWEST_NETWORK) < 0.1


def test_a_stained_belt_with_a_splice_is_empty(data):
    photos = sorted((data / "real/empty_belt").glob("*.jpg"))
    curves = [answer(read_image(photo)).value for photo in photos]
    assert curves == [None] * 5


def test_lumps_of_coal_lie_in_fines(data):
    coal = answer(read_image(data / "real/coal_belt/coal_belt_0.jpg"))
    assert 100 < coal.largest_mm < 220
    assert 15 < coal.fines_pct < 60
    assert coal.outlined_pct + coal.fines_pct + coal.unexplained_pct == pytest.approx(100)


def test_the_bare_shoulders_of_a_belt_are_no_load(data):
    muck = answer(read_image(data / "real/tunnel_muck/frame2.jpg"))
    assert 40 < muck.loaded_pct < 60


def test_a_real_lump_among_small_stones_is_the_largest(data):
    frame = read_image(data / "simulated/belt_samples/s000_0.jpg")
    with_lump = pasted(np.random.default_rng(0), frame, next(real_lumps(data)))
    assert answer(frame, SETUP).largest_mm < 75
    assert 110 < answer(with_lump, SETUP).largest_mm < 200


def garage():
    left_view, _, _ = skimage.data.stereo_motorcycle()
    return left_view


def landscape():
    return load_sample_image("china.jpg")


@pytest.mark.parametrize("photo", [garage, landscape])
def test_a_photo_of_a_garage_or_a_landscape_is_refused(photo):
    with pytest.raises(Refusal, match="something other than stones"):
        answer(photo())


@pytest.mark.parametrize("sigma_px", [5, 10, 16, 32])
def test_a_blurred_load_is_never_an_empty_belt(data, sigma_px):
    image = read_image(data / "real/plant_ore/01_00236.jpg")
    with pytest.raises(Refusal, match="out of focus"):
        answer(cv2.GaussianBlur(image, (0, 0), sigma_px))
