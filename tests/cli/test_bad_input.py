"""What the commands say of bad input."""

from pathlib import Path

import pytest

from tests.cli.labels_files import film_labels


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
    assert outcome.status == 2
    assert outcome.err.count("\n") == 1
    assert message in outcome.err
    assert not Path("m").exists()


def test_read_lab_reports_problems_with_status_0(beltlab):
    Path("lab.csv").write_text("sample,mass_g\nA3,13750\nA4,?\n")
    outcome = beltlab("read-lab", "lab.csv", "--json")
    assert outcome.status == 0
    assert outcome.lines == [
        {
            "results": [{"sample": "A3", "kind": "scale", "mass_g": 13750}],
            "problems": [
                {"row": 3, "column": "mass_g", "cell": "B3", "message": "'?' is no number."}
            ],
            "unsure": [],
        }
    ]


def test_a_data_folder_that_cannot_be_made_is_named(beltlab, monkeypatch):
    Path("file").touch()
    monkeypatch.setenv("BELTLAB_HOME", "file/home")
    outcome = beltlab("demo", "--port", 0)
    assert outcome.status == 2
    assert "Set BELTLAB_HOME" in outcome.err
