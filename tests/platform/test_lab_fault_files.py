"""Small files with invented numbers, in layouts that public files have."""

import json

import pytest

from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.mapping import parse_mapping
from tests.lab_texts import value_of

LASER = {0.063: 0, 0.125: 5, 0.25: 20, 0.5: 60, 1: 90, 2: 100}
EXPECTED = {
    "02": {"K1": 85, "K2": 87},
    "03": {"K1": 85, "K2": 61},
    "04": {"Unnamed": LASER},
    "07": {
        "Mix A": {0.075: 7, 4.75: 55, 9.5: 88, 19: 100},
        "Mix B": {0.075: 6, 4.75: 61, 9.5: 91, 19: 100},
    },
    "08": {"S1 1": {0.063: 10, 0.5: 40, 2: 80, 4: 100}, "S1 2": {0.063: 9, 0.5: 38, 2: 78, 4: 100}},
    "09": {"S1": {0.125: 60, 0.176777: 70}, "S2": {0.125: 50, 0.176777: 80}},
    "10": {"H1": 58.2, "H2": 61},
    "11": {"A1": 20, "A2": 30},
    "12": {"A1": 25, "A2": 24.5},
    "13": {"A": {0.063: 10, 1: 30, 4: 70, 8: 100}},
    "14": {"S1": {0.001: 3, 0.01: 25, 0.1: 95, 1: 100}},
    "16": {
        "PIT-24": {0.075: 4, 4.75: 45, 9.5: 70, 19: 100},
        "PIT-25": {0.075: 5, 4.75: 49, 9.5: 74, 19: 100},
    },
    "17": {
        "Sand": {0.063: 4, 0.25: 60, 1: 95, 4: 100},
        "Gravel": {0.5: 4, 2: 60, 8: 95, 32: 100},
    },
    "18": {"S1": {0.063: 10, 0.5: 40, 2: 80, 4: 100}},
}


@pytest.fixture
def file_of(data):
    return lambda number: next((data / "faults/lab").glob(f"{number}_*")).read_bytes()


@pytest.mark.parametrize("number", EXPECTED)
def test_the_proposal_gives_the_right_values(file_of, number):
    sheet = read_lab_file(file_of(number)).sheet
    values = {f"{each.sample} {each.test}".strip(): value_of(each) for each in sheet.results}
    assert values == {code: pytest.approx(value) for code, value in EXPECTED[number].items()}
    assert sheet.problems == []
    assert sheet.lacks_codes == (number == "04")


def test_a_bag_number_and_a_row_of_phi_are_no_results(file_of):
    proposal, sheet = read_lab_file(file_of("01"))
    assert [each.sample for each in sheet.results] == [f"A-{number}" for number in range(1, 7)]
    assert value_of(sheet.results[0])[0.0312] == 90
    assert proposal.unsure


def test_codes_may_come_after_the_classes(file_of):
    results = read_lab_file(file_of("05")).sheet.results
    sizes_mm = {each.sample: each.curve.size_at(50) for each in results}
    assert sizes_mm == pytest.approx({"S1": 0.420, "S2": 0.354, "S3": 0.354}, abs=5e-4)


@pytest.mark.parametrize("number", ["01", "05", *EXPECTED])
def test_a_mapping_that_was_saved_reads_its_file_in_the_same_way(file_of, number):
    proposal, sheet = read_lab_file(file_of(number))
    mapping = parse_mapping(json.dumps(proposal.mapping.as_json()))
    assert read_lab_file(file_of(number), mapping=mapping).sheet == sheet
