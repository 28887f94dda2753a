import pytest
from hypothesis import given
from hypothesis import strategies as st

from beltlab.lab.reading.plain import read_lab_file
from estimators.errors import BadInput


def read(text):
    sheet = read_lab_file(text.encode())
    return [reading.as_json() for reading in sheet.results], sheet.problems


def test_sieves_ascend_and_the_pan_is_no_sieve():
    (result,), _ = read("sample,sieve_mm,passing_pct\nA,11.2,51.5\nA,8,45\nA,pan,0\n")
    assert (result["sieves_mm"], result["passing_pct"]) == ((8, 11.2), (45, 51.5))
    assert result["d50_mm"] == pytest.approx(10.36, abs=0.005)


def test_burns_are_averaged_and_a_summary_row_is_no_sample():
    results, problems = read("Sample;Copper %\nA;57,5\nA;58,5 %\nMean;58\n")
    assert (results, problems) == ([{"sample": "A", "kind": "spectro", "copper_pct": 58}], [])


def test_below_the_limit_stays_below_the_limit():
    (result,), _ = read("sample,copper_pct\nA,<0.001\n")
    assert (result["copper_pct"], result["below_pct"]) == (None, 0.001)


@pytest.mark.parametrize(
    ("text", "row", "column", "message"),
    [
        ("sample,copper_pct\nA,\n", 2, "copper_pct", "empty"),
        ("sample,copper_pct\nA,58\nA,581\n", 3, "copper_pct", "between 0 and 100"),
        ("sample,mass_g\nA,-4\n", 2, "mass_g", "no possible mass"),
        ("sample,mass_g\nA,13,75\n", 2, "sample", "more cells"),
        ("sample,mass_g\nA,10\nA,20\n", 3, "mass_g", "too far"),
        ("sample,mass_g\n,10\n", 2, "sample", "names no sample"),
        ("sample,mass_g,sampled_on\nA,1,01/02/2026\n", 2, "sampled_on", "no date"),
        ("sample,sieve_mm,passing_pct\nA,4,60\nA,8,40\n", 3, "passing_pct", "not retained"),
        ("sample,sieve_mm,passing_pct\nA,4,60\nA,4,61\n", 3, "passing_pct", "twice"),
    ],
)
def test_a_problem_names_its_cell_and_the_sample_gives_no_result(text, row, column, message):
    results, (problem,) = read(text)
    assert (results, problem.row, problem.column) == ([], row, column)
    assert message in problem.message


@pytest.mark.parametrize("text", ["", "sample,mass_g\n", "sample,mass_kg\nA,1\n", "PK\3\4\0\0"])
def test_a_file_without_a_readable_row_is_a_failure(text):
    with pytest.raises(BadInput):
        read(text)


@given(st.text(',;\n\r"<.-% 0159eAé', max_size=40))
def test_any_text_gives_sound_results_or_a_clear_error(rows):
    try:
        results, problems = read(f"sample,sieve_mm,passing_pct\n{rows}")
    except BadInput:
        return
    assert results or problems
    assert all(0 <= passing <= 100 for result in results for passing in result["passing_pct"])
