import numpy as np
import pytest

from estimators.files.images import read_mask
from estimators.files.labels import write_labels
from estimators.imaging.camera import Setup
from estimators.imaging.marked import parse_polygon
from estimators.quantities import QUANTITIES
from tests.pictures import film, rubble, save

BALL = "130,160 190,160 36"
TRIANGLE = "0,0 200,0 200,150"


def test_a_ball_gives_the_scale_and_is_no_stone(beltlab, tmp_path):
    save("a.png", rubble(1).image)

    (without,) = beltlab("estimate", "psd", "a.png", "--json").lines
    (by_scale,) = beltlab("estimate", "psd", "a.png", "--mm-per-px", 0.6, "--json").lines
    (by_ball,) = beltlab(
        "estimate", "psd", "a.png", "--ball", BALL, "--masks", ".m", "--overlays", ".o", "--json"
    ).lines

    assert "--ball" in without["reason"]
    assert by_ball["d50_mm"] == pytest.approx(by_scale["d50_mm"], rel=0.1)
    mask = read_mask(tmp_path / ".m/a.png")
    rows, columns = np.indices(mask.shape)
    assert mask.shape == (320, 320)
    assert mask.any()
    assert not mask[np.hypot(rows - 160, columns - 160) < 30].any()


@pytest.mark.parametrize("name", ["mass", "copper"])
def test_an_overlay_shows_nothing_of_the_mirror_image(name):
    image = film(7).image
    setup = Setup(polygon=parse_polygon(TRIANGLE)).for_image(image)

    seen = QUANTITIES[name].estimator.overlay(setup.region(image), setup)

    words = {seen.words_at(x, y) for x in np.arange(0, 0.4, 0.02) for y in np.arange(0.5, 1, 0.02)}
    assert words == {"Not measured: outside, or gives the scale"}


def test_a_labels_file_gives_each_photo_of_a_sample_its_own_objects(beltlab, tmp_path):
    rows = [
        {"image": save("a.png", rubble(1).image), "known_objects": f"ball {BALL}"},
        {"image": save("b.png", rubble(2, side=256).image), "known_objects": "ruler 9,9 99,9 108"},
    ]
    labels = write_labels(tmp_path / "labels.csv", [row | {"sample": "S"} for row in rows])

    near, far = beltlab("estimate", "psd", labels, "--json").lines
    (both,) = beltlab("estimate", "psd", labels, "--by-sample", "--json").lines

    assert both["particles"] == near["particles"] + far["particles"]
    assert near["d50_mm"] < both["d50_mm"] < far["d50_mm"]


def test_a_model_remembers_its_polygon_until_a_box_takes_its_place(beltlab, tmp_path):
    rows = [{"image": save(f"{s}.png", film(s).image), "mass_g": film(s).mass_g} for s in range(12)]
    labels = write_labels(tmp_path / "labels.csv", rows)
    options = ["--polygon", TRIANGLE, "--no-pretrained"]
    assert beltlab("train", "mass", labels, "--out", "model", *options).status == 0

    def answer(*options):
        return beltlab("estimate", "mass", "5.png", "--model", "model", "--json", *options).lines

    assert answer()[0]["status"] == "ok"
    assert answer() == answer("--polygon", TRIANGLE)
    assert answer() != answer("--roi", "0,0,200,150")


def test_a_model_does_not_remember_the_ball_of_its_photos(beltlab, tmp_path):
    truth = {"known_objects": f"ball {BALL}", "passing_8": 10, "passing_22.4": 70}
    rows = [{"image": save(f"{seed}.png", rubble(seed).image)} | truth for seed in range(4)]
    labels = write_labels(tmp_path / "labels.csv", rows)
    assert beltlab("train", "psd", labels, "--out", "model").status == 0

    (line,) = beltlab("estimate", "psd", "1.png", "--model", "model", "--json").lines

    assert "no scale" in line["reason"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--ball", "10,10 40,10"], "size in mm"),
        (["--ball", BALL, "--mm-per-px", 1], "in one way"),
        (["--ruler", "10,10 400,10 200"], "outside the 320 x 320 image"),
        (["--rectangle", "0,0 300,300 300,0 0,300 100 100"], "sides cross"),
    ],
)
def test_absurd_marks_are_bad_input(beltlab, options, cause):
    outcome = beltlab("estimate", "psd", save("a.png", rubble(1).image), *options)

    assert outcome.status == 2
    assert cause in outcome.err
