"""The functions take what the commands take, and answer what they answer."""

import io
import pickle
import re
import sys
from dataclasses import FrozenInstanceError
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from beltlab import BadInput, Estimates, estimate, read_lab, train
from beltlab.cli.arguments import parser
from beltlab.library.options import CameraOptions, EstimateKeywords
from estimators.files.photos import read_model
from tests.pictures import film, rubble, save

BLACK = np.zeros((150, 200, 3), np.uint8)


def assert_attributes_are(result, line):
    assert {name: getattr(result, name) for name in line} == line
    assert result.as_json() == line


def test_a_curves_attributes_are_the_commands_fields(beltlab, files):
    path = files / "photos" / "a.png"
    options = ["--mm-per-px", 0.6, "--sieves", "4,5.6,16,31.5", "--roi", "10,0,300,310", "--json"]
    (line,) = beltlab("estimate", "psd", path, *options).lines
    sieves = np.float32([4, 5.6, 16, 31.5])
    heap = estimate("psd", path, mm_per_px=0.6, sieves=sieves, roi=(10, 0, 300, 310))
    assert heap.particles > 20
    assert_attributes_are(heap, line)
    assert pickle.loads(pickle.dumps(heap)) == heap
    heap.value.reverse()
    assert heap.as_json() == line
    with pytest.raises(FrozenInstanceError):
        heap.value = None


def test_marks_are_given_as_numbers_or_as_text(beltlab, files):
    path = files / "photos" / "a.png"
    marks = ["--polygon", "0,0 310,5 300,310 4,300", "--ruler", "10,10 110,10 60"]
    (line,) = beltlab("estimate", "psd", path, *marks, "--objects-removed", "--json").lines
    corners = [(0, 0), (310, 5), (300, 310), (4, 300)]
    heap = estimate("psd", path, polygon=corners, ruler="10,10 110,10 60", objects_removed=True)
    assert heap.status == "ok"
    assert_attributes_are(heap, line)


def test_a_trained_model_is_the_commands_and_needs_no_file(beltlab, files, mass_model):
    labels = files / "film" / "labels.csv"
    outcome = beltlab("train", "mass", labels, "--no-pretrained", "--out", "m", "--json")
    assert list(mass_model.log) == outcome.err.splitlines() != []
    assert mass_model.save("m").as_json() == pytest.approx(outcome.lines[0])
    assert mass_model.to_pandas().rmse[0] == mass_model.figures.rmse

    lines = beltlab("estimate", "mass", labels, "--model", "m", "--json").lines
    for result, line in zip(estimate("mass", labels, model=mass_model), lines, strict=True):
        assert_attributes_are(result, line)
        assert result.interval == line.get("interval")
    with pytest.raises(BadInput, match="overwrite"):
        mass_model.save(labels)
    with pytest.raises(BadInput, match="estimates mass, not copper"):
        estimate("copper", BLACK, model=mass_model)


def test_a_training_that_fails_says_why_rows_were_left_out(tmp_path):
    save(tmp_path / "dark.png", BLACK)
    (tmp_path / "labels.csv").write_text("image,mass_g\ndark.png,5\n")
    with pytest.raises(BadInput) as raised:
        train("mass", tmp_path / "labels.csv", no_pretrained=True)
    assert "dark.png" in raised.value.__notes__[0]


def test_a_model_file_is_opened_once_until_it_changes(tmp_path, mass_model):
    path = tmp_path / "m"
    path.write_bytes(mass_model.data)
    assert read_model("mass", path) is read_model("mass", path)
    path.write_bytes(mass_model.data[:-1] + b"?")
    with pytest.raises(BadInput, match="damaged"):
        estimate("mass", BLACK, model=path)


def test_a_lab_files_attributes_are_the_commands_fields(beltlab):
    Path("lab.csv").write_text("sample,copper_pct\nA,58\nA,58.2\nB,<0.1\nC,140\n")
    (line,) = beltlab("read-lab", "lab.csv", "--json").lines
    lab = read_lab("lab.csv")
    for result, fields in zip(lab.results, line["results"], strict=True):
        assert_attributes_are(result, fields)
    assert [problem.row for problem in lab.problems] == [5]
    assert list(lab.to_pandas().below_pct.fillna(0)) == [0, 0.1]
    with pytest.raises(BadInput, match="overwrite"):
        read_lab("lab.csv", save_mapping="lab.csv")


@pytest.mark.parametrize(
    ("command", "keywords"),
    [
        ("estimate psd x", {"kind", "inputs", *EstimateKeywords.__annotations__}),
        ("train psd x --out y", {*signature(train).parameters, *CameraOptions.__annotations__}),
        ("read-lab x", set(signature(read_lab).parameters)),
    ],
)
def test_every_option_has_its_keyword(command, keywords):
    options = set(vars(parser().parse_args(command.split())))
    assert options - keywords <= {"command", "run", "json", "csv", "objects_in_view"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: estimate("gold", BLACK), "Choose from mass"),
        (lambda: estimate("psd", None), "NoneType is no image"),
        (lambda: estimate("psd", b"\x89PNG"), "bytes is no image"),
        (lambda: estimate("psd", BLACK.tolist()), "list is no image"),
        (lambda: estimate("psd", "missing.png"), "missing.png: Cannot read"),
        (lambda: estimate("psd", "a\0.png"), "must be a path"),
        (lambda: estimate("psd", [""]), "must be a path"),
        (lambda: estimate("psd", BLACK, masks=""), "must be a path"),
        (lambda: estimate("psd", BLACK, scale=1), "no option 'scale'"),
        (lambda: estimate("psd", BLACK, mm_per_px="1"), "must be a number"),
        (lambda: estimate("psd", BLACK, mm_per_px=np.nan), "scale nan"),
        (lambda: estimate("psd", BLACK, roi=(0, 0, 10.5, 10)), "whole pixels"),
        (lambda: estimate("psd", film(3).image, roi=(0, 0, 900, 99)), "outside"),
        (lambda: estimate("psd", BLACK, sieves=[None]), "sieves: It must be numbers"),
        (lambda: estimate("psd", BLACK, model=3), "model must be a path"),
        (lambda: estimate("mass", BLACK), "--model"),
        (lambda: train("mass", "x.csv", recipe="best"), "Choose from auto"),
        (lambda: train("mass", "x.csv", seed=-1), "0 or more"),
        (lambda: train("mass", pd.DataFrame()), "labels must be a path"),
        (lambda: read_lab("x.csv", assume={"unit": "stone"}), "cannot be 'stone'"),
    ],
)
def test_bad_input_raises_one_type(call, message):
    with pytest.raises(BadInput, match=re.escape(message)):
        call()


@pytest.mark.parametrize("kind", ["mass", "psd"])
def test_the_csv_is_the_python_table_with_refusals_as_rows(beltlab, mass_model, kind):
    good = film(3).image if kind == "mass" else rubble(1).image
    names = [save('Größe, "a".png', good), save("=black.png", BLACK), "missing.png"]
    option = {"model": mass_model.save("m").model} if kind == "mass" else {"mm_per_px": 0.6}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in option.items()]
    outcome = beltlab("estimate", kind, *names, *flags, "--csv")
    results = estimate(kind, names, **option)

    assert outcome.status == 2
    assert outcome.err == f"beltlab: {results.errors[0]}\n"
    assert [result.status for result in results] == ["ok", "refused", "refused"]
    table = results.to_pandas()
    assert list(table.value.dropna()) == list(np.atleast_1d(results[0].value))
    assert list(pd.DataFrame(results.rows()).columns) == list(Estimates([]).to_pandas().columns)
    printed = pd.read_csv(io.BytesIO(outcome.out.encode()), dtype=Estimates.COLUMNS)
    pd.testing.assert_frame_equal(printed, table.replace("=black.png", "'=black.png"))


def test_a_terminal_sees_the_images_counted(beltlab, files, mass_model, monkeypatch):
    command = ["estimate", "mass", files / "film", "--model", mass_model.save("m").model, "--json"]
    piped = beltlab(*command)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    watched = beltlab(*command)
    assert piped.err == ""
    assert watched.out == piped.out
    assert "\r7 of 14 images, " in watched.err
    assert watched.err.split("\r")[-2].isspace()
