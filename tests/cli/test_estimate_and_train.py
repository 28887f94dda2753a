import csv
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from estimators.simulation.faces import CARD, FACE
from tests.pictures import face, film, rubble, save


def film_labels(count=14):
    rows = [f"{save(f'{s}.png', film(s).image)},{film(s).mass_g:.2f}\n" for s in range(count)]
    Path("labels.csv").write_text("image,mass_g\n" + "".join(rows))


@pytest.mark.parametrize("recipe", ["auto", "paper"])
def test_a_mass_model_is_trained_and_used(beltlab, recipe):
    film_labels()
    (report,) = beltlab(
        "train", "mass", "labels.csv", "--no-pretrained", "--out", "m", "--recipe", recipe, "--json"
    ).lines
    lines = beltlab("estimate", "mass", "labels.csv", "--model", "m", "--json").lines
    html = Path(report["report"]).read_text()
    assert report["samples"] == 14 and "<svg" in html and ("F-tests" in html) == (recipe == "paper")
    assert [line["image"] for line in lines] == [f"{seed}.png" for seed in range(14)]
    assert all(line["unit"] == "g" and line["interval"][1] > line["value"] for line in lines)


def test_estimating_mass_loads_neither_django_nor_torch_nor_sklearn(beltlab):
    film_labels()
    beltlab("train", "mass", "labels.csv", "--no-pretrained", "--out", "m")
    command = [sys.executable, "-X", "importtime", "-m", "beltlab", "estimate", "mass", "1.png"]
    done = subprocess.run([*command, "--model", "m"], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numba" in imported and not imported & {"django", "torch", "sklearn"}


def test_a_copper_model_remembers_its_region_and_card(beltlab):
    rows = [f"{save(f'{c}.png', face(c))},{c}\n" for c in range(80, 100)]
    Path("labels.csv").write_text("image,copper_pct\n" + "".join(rows))
    beltlab("train", "copper", "labels.csv", "--out", "m", "--roi", FACE, "--card", CARD)
    new, grey = save("new.png", face(91.5, lamp=(1.04, 1, 1))), save("grey.png", face(90)[..., 0])
    outcome = beltlab("estimate", "copper", new, grey, "--model", "m", "--json")
    assert outcome.status == 0 and outcome.lines[0]["value"] == pytest.approx(91.5, abs=0.8)
    assert outcome.lines[1]["status"] == "refused" and "grey" in outcome.lines[1]["reason"]


def test_an_unreadable_image_is_refused_the_rest_done_and_the_status_2(beltlab):
    for name in ("in/c.png", "in/a.PNG", "in/a_mask.png"):
        save(name, rubble(1).image)
    Path("in/b.jpg").write_text("not an image")
    outcome = beltlab("estimate", "psd", "in", "--mm-per-px", 0.6, "--sieves", "8,2", "--json")
    assert [(line["image"], line["status"]) for line in outcome.lines] == [
        ("in/a.PNG", "ok"),
        ("in/b.jpg", "refused"),
        ("in/c.png", "ok"),
    ]
    assert outcome.lines[0]["sieves_mm"] == [2, 8] and outcome.lines[0]["d50_mm"] is None
    assert outcome.status == 2 and outcome.err.count("\n") == 1 and "in/b.jpg" in outcome.err


def test_without_a_scale_psd_refuses_but_writes_masks(beltlab):
    outcome = beltlab("estimate", "psd", save("a.png", rubble(1).image), "--masks", "out", "--json")
    mask = cv2.imread("out/a.png", cv2.IMREAD_UNCHANGED)
    assert outcome.status == 0 and "no scale" in outcome.lines[0]["reason"]
    assert (mask.dtype, mask.shape) == (np.uint16, (320, 320)) and mask.max() > 50


def test_by_sample_adds_up_a_samples_frames(beltlab):
    rows = [f"{save(f'{s}.png', rubble(s).image)},{code},0.6\n" for s, code in enumerate("aba")]
    Path("labels.csv").write_text("image,sample,mm_per_px\n" + "".join(rows))
    each = [line["particles"] for line in beltlab("estimate", "psd", "labels.csv", "--json").lines]
    samples = beltlab("estimate", "psd", "labels.csv", "--by-sample", "--json").lines
    assert [(s["sample"], s["particles"]) for s in samples] == [
        ("a", each[0] + each[2]),
        ("b", each[1]),
    ]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("estimate mass 1.png", "--model"),
        ("estimate mass 1.png --model 1.png", "no Beltlab model"),
        ("estimate psd missing.png", "No such file"),
        ("estimate psd 1.png --mm-per-px -1", "scale -1"),
        ("estimate psd 1.png --mm-per-px nan", "scale nan"),
        ("estimate psd 1.png --roi 1,2,3", "X,Y,W,H"),
        ("estimate psd 1.png --roi 0,0,999,999", "outside"),
        ("estimate psd 1.png --masks .", "overwrite"),
        ("estimate gold 1.png", "invalid choice"),
        ("train copper labels.csv --out m", "no column 'copper_pct'"),
        ("train mass labels.csv --no-pretrained --out m", "Only 2"),
        ("train mass labels.csv --out labels.csv", "overwrite"),
        ("read-lab 1.png", "1.png"),
    ],
)
def test_bad_input_gives_status_2_and_one_line(beltlab, command, message):
    film_labels(2)
    outcome = beltlab(*command.split())
    assert outcome.status == 2 and outcome.err.count("\n") == 1 and message in outcome.err
    assert not Path("m").exists()


def test_read_lab_reports_problems_with_status_0(beltlab):
    Path("lab.csv").write_text("sample,mass_g\nA3,13750\nA4,?\n")
    outcome = beltlab("read-lab", "lab.csv", "--json")
    assert outcome.status == 0 and outcome.lines == [
        {
            "results": [{"sample": "A3", "kind": "scale", "mass_g": 13750}],
            "problems": [
                {"row": 3, "column": "mass_g", "cell": "B3", "message": "'?' is no number."}
            ],
        }
    ]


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
    Path("half.csv").write_text(f"image,{column}\n" + "".join(f"{p},{v}\n" for p, v in rows[::2]))
    beltlab("train", kind, "half.csv", "--out", "m", *options.split())
    paths, truths = zip(*rows[1::2], strict=True)
    lines = beltlab("estimate", kind, *paths, "--model", "m", "--json").lines
    assert np.sqrt(np.mean((np.array([line["value"] for line in lines]) - truths) ** 2)) < rmse


@pytest.mark.usefixtures("pretrained")
@pytest.mark.slow
def test_pretrained_features_are_chosen_where_they_clearly_win(beltlab, data):
    labels = data / "real/food/labels.csv"
    (report,) = beltlab("train", "mass", labels, "--out", "m", "--json").lines
    (line,) = beltlab(
        "estimate", "mass", next(labels.parent.glob("*.jpg")), "--model", "m", "--json"
    ).lines
    assert "pretrained" in report["chose"] and report["rmse"] < 100 and line["status"] == "ok"


def test_the_copper_papers_report_compares_six_models(beltlab):
    defects = {c: "speckle" if c % 8 == 0 else None for c in range(72, 100)}
    rows = [f"{save(f'{c}.png', face(c, d))},{c},{d or ''}\n" for c, d in defects.items()]
    Path("labels.csv").write_text("image,copper_pct,defect\n" + "".join(rows))
    outcome = beltlab(
        "train", "copper", "labels.csv", "--out", "m", "--roi", FACE, "--recipe", "paper"
    )
    html = Path("m.html").read_text()
    screened = outcome.err.count("speckled face")
    assert screened and f"{screened / 4:.0%} of 4" in html and "6: hue logarithm" in html
