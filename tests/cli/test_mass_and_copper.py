"""Models of mass and of copper, from `train` to `estimate`."""

import csv
from pathlib import Path

import numpy as np
import pytest

from estimators.simulation.faces import CARD, FACE
from tests.cli.labels_files import film_labels, write_labels
from tests.pictures import face, save


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_mass_model_is_trained_and_used(beltlab, recipe):
    film_labels()
    options = ("--no-pretrained", "--out", "m", "--recipe", recipe, "--json")
    (report,) = beltlab("train", "mass", "labels.csv", *options).lines
    lines = beltlab("estimate", "mass", "labels.csv", "--model", "m", "--json").lines
    html = Path(report["report"]).read_text()
    assert report["samples"] == 14
    assert "<svg" in html
    assert ("F-tests" in html) == (recipe == "paper")
    assert [line["image"] for line in lines] == [f"{seed}.png" for seed in range(14)]
    for line in lines:
        assert line["unit"] == "g"
        assert line["interval"][1] > line["value"]


def test_a_copper_model_remembers_its_region_and_card(beltlab):
    rows = [[save(f"{pct}.png", face(pct)), pct] for pct in range(80, 100)]
    write_labels("image,copper_pct", rows)
    beltlab("train", "copper", "labels.csv", "--out", "m", "--roi", FACE, "--card", CARD)
    new = save("new.png", face(91.5, lamp=(1.04, 1, 1)))
    grey = save("grey.png", face(90)[..., 0])
    outcome = beltlab("estimate", "copper", new, grey, "--model", "m", "--json")
    assert outcome.status == 0
    assert outcome.lines[0]["value"] == pytest.approx(91.5, abs=0.8)
    assert outcome.lines[1]["status"] == "refused"
    assert "grey" in outcome.lines[1]["reason"]


@pytest.mark.parametrize(
    ("kind", "folder", "column", "options", "rmse"),
    [
        ("mass", "real/shrimp", "mass_g", "--no-pretrained", 0.7),
        (
            "copper",
            "simulated/cut_faces",
            "copper_pct",
            "--roi 40,40,160,160 --card 250,90,60,60",
            1.2,
        ),
    ],
)
def test_half_of_a_public_set_predicts_the_other_half(
    beltlab, data, kind, folder, column, options, rmse
):
    with (data / folder / "labels.csv").open() as file:
        rows = [(data / folder / row["image"], float(row[column])) for row in csv.DictReader(file)]
    write_labels(f"image,{column}", rows[::2], "half.csv")
    beltlab("train", kind, "half.csv", "--out", "m", *options.split())
    paths, truths = zip(*rows[1::2], strict=True)
    lines = beltlab("estimate", kind, *paths, "--model", "m", "--json").lines
    errors = np.subtract([line["value"] for line in lines], truths)
    assert np.sqrt(np.mean(errors**2)) < rmse


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_pretrained_features_are_chosen_where_they_clearly_win(beltlab, data):
    labels = data / "real/food/labels.csv"
    (report,) = beltlab("train", "mass", labels, "--out", "m", "--json").lines
    photo = next(labels.parent.glob("*.jpg"))
    (line,) = beltlab("estimate", "mass", photo, "--model", "m", "--json").lines
    assert "pretrained" in report["chose"]
    assert report["rmse"] < 100
    assert line["status"] == "ok"


def test_the_copper_papers_report_compares_six_models(beltlab):
    rows = []
    for pct in range(72, 100):
        defect = "speckle" if pct % 8 == 0 else None
        rows.append([save(f"{pct}.png", face(pct, defect)), pct, defect or ""])
    write_labels("image,copper_pct,defect", rows)
    options = ("--out", "m", "--roi", FACE, "--recipe", "paper")
    outcome = beltlab("train", "copper", "labels.csv", *options)
    html = Path("m.html").read_text()
    screened = outcome.err.count("speckled face")
    assert screened
    assert f"{screened / 4:.0%} of 4" in html
    assert "6: hue logarithm" in html
