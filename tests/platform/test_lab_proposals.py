"""Which of several readings of a file is proposed, and that a guess is called one."""

import pytest

from beltlab.lab_reader.files import NoTable, read_lab_file
from tests.lab_texts import values

CURVE = "Size (mm),Passing (%)|4,100|2,60|1,20"


def doubts(text, **answers):
    return read_lab_file(text.replace("|", "\n").encode(), answers).proposal.unsure


@pytest.mark.parametrize(
    ("form", "code", "cell"),
    [
        ("Sample name,River sand|Temperature,20", "River sand", "B1"),
        ("Sample name,Quarry|A7,North", "A7", "A2"),
        ("Sample name|Limestone", "Limestone", "A2"),
    ],
)
def test_a_code_that_could_be_a_label_is_a_doubt(form, code, cell):
    assert list(values(f"{form}|{CURVE}")) == [code]
    assert doubts(f"{form}|{CURVE}") == [f"'{code}' in {cell} is taken for the sample's code."]


@pytest.mark.parametrize("form", ["Sample name,River sand", "Sample name|A7"])
def test_a_code_with_one_reading_is_no_doubt(form):
    assert doubts(f"{form}|{CURVE}") == []


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("Sample,ASCu %,TCu %|A,1,2|B,3,4", "TCu %"),
        ("Sample,Depth,CUT%|A,1,2|B,3,4", "CUT%"),
        ("Sample,NiX,CuX|A,1,2|B,3,4", "CuX"),
    ],
)
def test_a_symbol_with_an_affix_is_taken_for_copper_with_a_doubt(text, heading):
    assert values(text, unit="pct") == {"A": 2, "B": 4}
    assert f"The copper is taken from column C ('{heading}')" in doubts(text, unit="pct")[0]


def test_plain_copper_goes_before_a_symbol_with_an_affix_but_with_a_doubt():
    text = "Sample,TCu %,Cu %|A,3,2"
    assert values(text) == {"A": 2}
    assert "The copper is taken from column C ('Cu %')" in doubts(text)[0]


def test_a_ratio_is_not_taken_for_copper():
    with pytest.raises(NoTable):
        values("Sample,Cu/Zn|A,1.5|B,1.6")


def test_coordinates_do_not_outrank_a_table_of_copper():
    text = "Sample,x,Cu ppm|A,-48.1,10|B,-47.9,20|C,-48.4,30"
    assert values(text) == pytest.approx({"A": 0.001, "B": 0.002, "C": 0.003})


def test_a_code_that_starts_like_a_unit_is_no_sieve():
    assert values("Sample,Net g|CM1,5|CM2,6|CM4,7") == {"CM1": 5, "CM2": 6, "CM4": 7}


def test_samples_in_columns_are_found_however_far_down_the_copper_is():
    text = "Element,North,South|Zn %,38,36|Pb %,2,2|Sn %,1,1|Fe %,1,1|Cu %,58,60"
    assert values(text) == {"North": 58, "South": 60}


def test_codes_that_come_again_are_completed_from_the_left():
    text = "Plot,Top,Bottom,Net g|A,0,14,5|A,14,30,6|B,0,12,7"
    assert values(text) == {"A 0": 5, "A 14": 6, "B 0": 7}


@pytest.mark.parametrize("head", ["Element,Burn 1,Burn 2", "Sample: A1|Element,Top,Bottom"])
def test_columns_that_may_be_of_one_sample_are_a_doubt(head):
    assert "They may be repeats." in doubts(f"{head}|Cu %,58,58.2|Zn %,38,38.1")[0]
