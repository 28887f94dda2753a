"""A model remembers its camera's image size and bit depth, and folders may hold any format."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from tests.cli.labels_files import write_labels
from tests.pictures import encoded, film, save

SCENE = film(3).image
HALF = cv2.resize(SCENE, (100, 75), interpolation=cv2.INTER_AREA)


def save_12_bits(name, image):
    cv2.imwrite(name, image[..., ::-1].astype(np.uint16) << 4)
    return name


def train(beltlab, *options, save=save):
    rows = [[save(f"{seed}.png", film(seed).image), film(seed).mass_g] for seed in range(14)]
    write_labels("image,mass_g", rows)
    trained = beltlab("train", "mass", "labels.csv", "--no-pretrained", "--out", "m", *options)
    assert trained.status == 0


def estimate(beltlab, *arguments):
    outcome = beltlab("estimate", "mass", *arguments, "--model", "m", "--json")
    assert outcome.status == 0
    return outcome.lines


def reasons(lines):
    return [line.get("reason", "") for line in lines]


def test_a_remembered_scale_holds_for_its_size_and_a_given_one_for_any(beltlab):
    train(beltlab, "--mm-per-px", 2)
    cropped, half = estimate(beltlab, save("a.png", SCENE[2:, 4:]), save("half.png", HALF))
    assert cropped["status"] == "ok"
    assert "100 x 75 pixels, not the 200 x 150 of the scale" in half["reason"]

    Path("rows.csv").write_text("image,mm_per_px\nhalf.png,4\nhalf.png,\n")
    with_its_row, without = reasons(estimate(beltlab, "rows.csv"))
    (with_the_option,) = reasons(estimate(beltlab, "half.png", "--mm-per-px", 4))
    assert "image size" not in with_its_row + with_the_option
    assert "image size" in without


def test_a_stray_training_photo_of_another_size_is_left_out_and_the_size_is_kept(beltlab):
    rows = [[save("half.png", HALF), film(3).mass_g]]
    rows += [[save(f"{seed}.png", film(seed).image), film(seed).mass_g] for seed in range(14)]
    write_labels("image,mass_g", rows)
    options = "--no-pretrained", "--mm-per-px", 2, "--out", "m"
    trained = beltlab("train", "mass", "labels.csv", *options)
    assert "Left out half.png: the image size is 100 x 75" in trained.err
    (reason,) = reasons(estimate(beltlab, "half.png"))
    assert "not the 200 x 150 of the scale" in reason


def test_a_given_scale_does_not_vouch_for_a_remembered_region(beltlab):
    train(beltlab, "--roi", "0,0,196,150")
    double = save("double.png", cv2.resize(SCENE, (400, 300)))
    (with_scale,) = reasons(estimate(beltlab, double, "--mm-per-px", 1))
    (with_region,) = reasons(estimate(beltlab, double, "--roi", "0,0,392,300"))
    assert "not the 200 x 150" in with_scale
    assert "image size" not in with_region


def test_a_model_without_scale_region_or_card_takes_any_size(beltlab):
    train(beltlab)
    (reason,) = reasons(estimate(beltlab, save("half.png", HALF)))
    assert "image size" not in reason


def test_a_model_remembers_its_bit_depth(beltlab):
    train(beltlab, "--bit-depth", 12, save=save_12_bits)
    deep, plain = estimate(beltlab, save_12_bits("deep.png", SCENE), save("plain.png", SCENE))
    assert deep["value"] == plain["value"]


def test_without_a_bit_depth_the_refusal_asks_for_it(beltlab):
    train(beltlab)
    (refused,) = estimate(beltlab, save_12_bits("deep.png", SCENE))
    (read,) = estimate(beltlab, "deep.png", "--bit-depth", 12)
    assert "--bit-depth" in refused["reason"]
    assert read["status"] == "ok"
    assert beltlab("estimate", "mass", "deep.png", "--model", "m", "--bit-depth", 3).status == 2


def test_a_folders_heic_photos_are_found(beltlab):
    train(beltlab)
    save("phone/a.png", SCENE)
    Path("phone/b.HEIC").write_bytes(encoded(SCENE, "HEIF", quality=95))
    png, heic = estimate(beltlab, "phone")
    assert heic["value"] == pytest.approx(png["value"], rel=0.1)
