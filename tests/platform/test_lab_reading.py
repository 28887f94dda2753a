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


@pytest.mark.parametrize(
    "day", ["2026-03-14", "14.03.2026", "3/14/2026", "14/03/2026", "14 Mar 2026"]
)
def test_a_date_in_any_spelling_that_can_mean_only_one_day(day):
    assert read(f"sample,mass_g,sampled_on\nA,1,{day}\n")[0][0]["sampled_on"] == "2026-03-14"


def test_a_row_of_units_and_invisible_differences_change_nothing():
    typed = "sample,mass_g\n,[g]\nKo\u0308ln\xa0 2,\uff11\uff12\n"
    assert read(typed) == read("sample,mass_g\nK\xf6ln 2,12\n")


def test_std_is_a_sample_unless_it_stands_in_a_summary():
    results, _ = read("sample,mass_g\nSTD,1\nA,3\nMean,2\nSD,1.4\n")
    assert [result["sample"] for result in results] == ["STD", "A"]


def test_below_the_limit_stays_below_the_limit():
    (result,), _ = read("sample,copper_pct\nA,<0.001\n")
    assert (result["copper_pct"], result["below_pct"]) == (None, 0.001)


@pytest.mark.parametrize(
    ("text", "row", "column", "message"),
    [
        ("sample,copper_pct\nA,\n", 2, "copper_pct", "empty"),
        ("sample,copper_pct\nA,58\nA,581\n", 3, "copper_pct", "between 0 and 100"),
        ("sample,copper_pct\nA,58.1\nA,5.81\n", 3, "copper_pct", "too far"),
        ("sample,mass_g,unit\nA,13.7,kg\n", 2, "unit", "not the unit"),
        ("sample,mass_g\nA,-4\n", 2, "mass_g", "no possible mass"),
        ("sample,mass_g\nA,13,75\n", 2, "sample", "more cells"),
        ("sample,mass_g\nA,10\nA,20\n", 3, "mass_g", "too far"),
        ("sample,mass_g\n,10\n", 2, "sample", "names no sample"),
        ("sample,mass_g,sampled_on\nA,1,01/02/2026\n", 2, "sampled_on", "more than one day"),
        ("sample,mass_g,sampled_on\nA,1,March 2026\n", 2, "sampled_on", "more than one day"),
        ("sample,mass_g,sampled_on\nA,1,46095\n", 2, "sampled_on", "no date"),
        ("sample,mass_g\nunit,kg\n", 2, "mass_g", "no number"),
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
