"""The checks that need no model: they pass good frames, and name what is wrong with bad ones."""

import cv2
import numpy as np
import pytest

from estimators.errors import Refusal
from estimators.files.images import read_image
from estimators.imaging.camera import Box, Setup
from estimators.imaging.gate import ImageTrouble, fault_in
from estimators.imaging.measuring import measure_frame
from estimators.quantities import QUANTITIES
from estimators.simulation import bad_days
from estimators.simulation.faces import CARD
from estimators.simulation.film import film_frame
from tests.pictures import face, rubble, single

WHOLE_IMAGE = Setup()


def trouble(image, setup=WHOLE_IMAGE, needs_focus=True):
    fault = fault_in(image, setup, needs_focus)
    return fault.trouble if fault else ImageTrouble.NONE


def noisy(image, deviation):
    return bad_days.with_noise(image, np.random.default_rng(0), deviation)


def softened_noise(blur_px):
    grey = np.random.default_rng(0).integers(256, size=(400, 500), dtype=np.uint8)
    return bad_days.defocused(np.dstack([grey] * 3), blur_px)


def painted_from(image, row, colour):
    painted = image.copy()
    painted[row:] = colour
    return painted


@pytest.mark.parametrize(
    ("expected", "spoil"),
    [
        ("dark", lambda image: bad_days.lit(image, 0.04)),
        ("bright", lambda image: bad_days.hazy(image, 0.005, 255)),
        ("covered", lambda image: noisy(np.full_like(image, 90), 0.5)),
        ("damaged", lambda image: bad_days.half_lost(image, 0.85)),
        ("damaged", lambda image: bad_days.compressed(bad_days.streaked(image, 0.6), 70)),
        ("damaged", lambda image: np.rot90(bad_days.streaked(image, 0.6))),
        ("damaged", lambda image: painted_from(image, 200, (0, 135, 0))),
        ("damaged", lambda image: painted_from(image, 200, (0, 0, 0))),
        ("noisy", lambda image: noisy(image, 40)),
        ("noisy", lambda image: softened_noise(1)),
        ("hazy", lambda image: bad_days.hazy(image, 0.15, 170)),
        ("blurred", lambda image: noisy(bad_days.defocused(image, 6), 2)),
    ],
)
def test_a_spoilt_frame_is_given_its_true_cause(expected, spoil):
    assert trouble(spoil(rubble(1, depth_mm=12).image)) == expected


@pytest.mark.parametrize("degrees", range(0, 180, 15))
def test_a_smear_is_found_in_any_direction(degrees):
    assert trouble(noisy(bad_days.smeared(rubble(1).image, 25, degrees), 2)) == "smeared"


def test_a_smear_is_found_on_one_piece_in_a_large_frame():
    belt = np.full((1088, 1456, 3), 30, np.uint8)
    image = noisy(cv2.circle(belt, (200, 800), 40, (180, 180, 180), -1), 2)
    assert trouble(image) == ""
    assert trouble(bad_days.smeared(image, 25, 0)) == "smeared"


@pytest.mark.parametrize("rubber", [0.12, 0.6])
@pytest.mark.parametrize("pieces", [0, 1, 15])
def test_film_on_a_plain_belt_passes(rubber, pieces):
    image = film_frame(np.random.default_rng(pieces), (300, 400), pieces, rubber=rubber).image
    assert trouble(image) == ""
    assert trouble(bad_days.compressed(image, 85)) == ""


def test_single_particles_on_black_pass():
    assert {trouble(single(seed).image) for seed in range(30)} == {""}


def test_a_wide_picture_between_black_bars_passes():
    assert trouble(np.pad(rubble(1).image, ((120, 120), (0, 0), (0, 0)))) == ""


def test_a_flat_colour_passes_only_where_no_focus_is_needed():
    image = np.full((100, 100, 3), (200, 130, 90), np.uint8)
    assert trouble(image, needs_focus=False) == ""
    assert trouble(image) == "covered"
    assert trouble(np.full_like(image, 90), needs_focus=False) == "covered"


def test_a_lost_part_counts_only_where_it_reaches_what_is_measured():
    image = bad_days.half_lost(rubble(1).image, 0.6)
    above = Box(0, 0, 320, 160)
    assert trouble(image, Setup(roi=above)) == ""
    assert trouble(image, Setup(roi=above, card=Box(0, 250, 40, 40))) == "damaged"
    assert trouble(image, Setup(roi=Box(0, 220, 320, 100))) == "damaged"


@pytest.mark.parametrize("quantity", QUANTITIES)
def test_every_quantity_refuses_a_damaged_frame_by_either_path(quantity):
    image = bad_days.half_lost(rubble(1).image, 0.5)
    measured = measure_frame(image, Setup(0.6), [quantity])
    assert measured.trouble == "damaged"
    assert measured.refusals[quantity].startswith("damaged")
    with pytest.raises(Refusal, match="damaged"):
        QUANTITIES[quantity].measure(image, Setup(0.6))


def test_blur_spoils_only_the_quantities_that_need_focus():
    image = noisy(bad_days.defocused(face(90), 6), 1)
    measured = measure_frame(image, Setup(card=CARD), ["mass", "copper"])
    assert measured.refusals == {"mass": "out of focus"}
    assert list(measured.features) == ["copper"]


@pytest.mark.parametrize("name", ["23_half_a_jpeg.jpg", "24_smear.jpg"])
def test_a_loss_inside_a_valid_jpeg_is_found(data, name):
    image = cv2.imread(str(data / "faults/images" / name), cv2.IMREAD_COLOR_RGB)
    assert trouble(image) == "damaged"


@pytest.mark.parametrize(
    "name",
    ["blasted_rock", "cdw_belt", "empty_belt", "food", "ore_belt", "plant_ore", "shrimp"],
)
def test_good_real_photos_pass(data, name):
    paths = sorted((data / "real" / name).glob("*.jpg"))[:20]
    assert {trouble(read_image(path)) for path in paths} == {""}


def interlaced(image, travel_px):
    combed = image.copy()
    combed[1::2] = np.roll(image, travel_px, axis=1)[1::2]
    return combed


@pytest.mark.parametrize("quarter_turns", [0, 1])
def test_interlaced_video_of_a_moving_load_is_refused_as_such(quarter_turns):
    image = np.rot90(interlaced(rubble(1).image, 12), quarter_turns)
    with pytest.raises(Refusal, match="progressive scan"):
        QUANTITIES["mass"].measure(bad_days.compressed(image, 90), WHOLE_IMAGE)


def test_a_sensor_whose_odd_lines_are_slightly_brighter_passes():
    image = film_frame(np.random.default_rng(0), (300, 400), 0).image.copy()
    image[1::2] += 2
    assert trouble(image) == ""
