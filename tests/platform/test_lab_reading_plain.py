"""The three plain files import without questions, and lose no row, whatever else they hold."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.lab_texts import read, sheet_of, values, values_in

CODES = [
    "A1", "7", "007", "1,5", "2026-03-02", "08:00", "Cu-1", "Cu", "Copper wire", "Pan", "Max 2",
    "Total 5", "M1", "No. 4", "Köln", "样品", "Sample", "Lot", "Charge", "Net", "Tare", "4-8",
    "8 mm", "kg", "%", "S", "Low", "Target", "Error", "TOTAL-A", "Total Recycling", "Heat: 5",
    "<5", "#12", "-",
]  # fmt: skip
EXTRAS = {
    "notes": ("", "Total", "mean", "Sample", "a; b"),
    "operator": ("Max", "Min"),
    "material": ("Copper", "Pan"),
    "id": ("1", "x"),
    "price": ("1,20",),
    "result": ("pass",),
    "site": ("Lower",),
}


@given(st.data(), st.sampled_from(["mass_g", "copper_pct", "passing_pct"]))
def test_any_codes_in_any_column_order_beside_any_other_columns(data, column):
    codes = data.draw(st.lists(st.sampled_from(CODES), min_size=1, max_size=3, unique=True))
    extras = data.draw(st.lists(st.sampled_from(list(EXTRAS)), max_size=2, unique=True))
    numbers = data.draw(st.permutations([1, 1.234, 58.1]))
    rows = []
    expected = {}
    for code, number in zip(codes, numbers, strict=False):
        row = {"sample": code, column: number}
        for name in extras:
            row[name] = data.draw(st.sampled_from(EXTRAS[name]))
        if column == "passing_pct":
            row["sieve_mm"] = 4
            expected[code] = {4: number}
        else:
            expected[code] = number
        rows.append(row)
    out = io.StringIO()
    writer = csv.DictWriter(out, data.draw(st.permutations(list(rows[0]))))
    writer.writeheader()
    writer.writerows(rows)

    sheet = sheet_of(out.getvalue().encode())
    assert values_in(sheet) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sample,mass_g|A,1|B,2|Total,3|C,4|Max,4|Min,1", {"A": 1, "B": 2, "C": 4}),
        ("sample,mass_g|A,1|B,2|High,3|2\u03c3,4", {"A": 1, "B": 2, "High": 3, "2\u03c3": 4}),
        ("sample,mass_g|A,1|B,2|Max,7", {"A": 1, "B": 2, "Max": 7}),
        ("sample,mass_g|A,1|Total 5,2|Total March 2026,3", {"A": 1, "Total 5": 2}),
        ("sample,copper_pct|A,58|A,59|A mean,58.5|B,60", {"A": 58.5, "B": 60}),
        ("sample,type,copper_pct|A,burn,0.2|A,burn,0.4|A,Std. Dev.,0.14", {"A": 0.3}),
        ("```|sample,mass_g|A,1|```", {"A": 1}),
        ("sample,mass_g,size|A,1,4", {"A": 1}),
        ("sample,mass_g,copper_pct|A,1,|B,,58||sample,mass_g|C,3", {"A": 1, "B": 58, "C": 3}),
        ("sample,sieve_mm,passing_pct|A,1,0.2|,2,0.5|,4,1|,pan,", {"A": {1: 0.2, 2: 0.5, 4: 1}}),
        ("sample,sieve_mm,mass_g|A,4,30|A,pan,10", {"A": {4: 25}}),
    ],
)
def test_only_what_plainly_is_a_summary_or_a_remark_is_passed_over(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("sample,sieve_mm,passing_pct|A,n/a,5|A,2,30", 2),
        ("sample,sieve_mm,passing_pct|A,1,|A,2,30", 2),
        ("sample,sieve_mm,passing_pct|A,1,10|A,2,30|A,,40", 4),
        ("sample,copper_pct|A,58|A,", 3),
        ("sample,mass_g|A,1|North,|B,2", 3),
    ],
)
def test_a_row_that_lacks_a_number_is_a_problem_that_can_be_left_out(text, row):
    assert [problem.row for problem in read(text).problems] == [row]
    sheet = read(text, leave_out=str(row))
    assert sheet.results
    assert not sheet.problems


DAY = "2027-03-01"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sample,mass_g|A,1|sample,mass_g|B,2", {"A": 1, "B": 2}),
        ("sample,mass_g,status|A,1,ok|sample,mass_g,status|B,2,ok", {"A": 1, "B": 2}),
        ("sample,mass_g|A,10|A,10.4|A mean,10.2|A,10.8", {"A": 10.4}),
        ("sample,copper_pct,flag|A,0.01,<|B,5,", {"A": "<0.01", "B": 5}),
        ("sample,sieve_mm,passing_pct|A,1,20|A,2,60|A,4-8,70", {"A": {1: 20, 2: 60, 8: 70}}),
        (f"sample,sampled_on,sieve_mm,passing_pct|A,{DAY},1,20|A,,2,60", {"A": {1: 20, 2: 60}}),
    ],
)
def test_every_row_counts_once_and_for_its_own_test(text, expected):
    assert values(text) == expected


def test_a_status_in_a_curves_first_row_holds_for_the_curve():
    (reading,) = read("sample,status,sieve_mm,passing_pct|A,void,1,20|,,2,60").results
    assert reading.invalid
    assert reading.curve.sieves_mm == (1, 2)


def test_titles_say_when_and_where_the_samples_were_taken():
    (reading,) = read(f"Sampled at:,{DAY} 08:00|Belt: North|sample,mass_g|A,1").results
    assert (str(reading.taken.at), reading.stream) == (f"{DAY} 08:00:00", "North")


@pytest.mark.parametrize(
    "text",
    [
        "sample,mass_g|A,1|B;2|C,3",
        "sample,mass_g|A,1|B7 2|C,3",
        "sample,mass_g,stream|A,100,North|A,105,South",
        "sample,mass_g,basis|A,100,wet|A,95,dry",
        f"sample,copper_pct,sampled_at|A,58,{DAY} 08:00|A,59,{DAY} 16:00",
    ],
)
def test_a_row_that_does_not_belong_is_neither_dropped_nor_averaged_in(text):
    assert [problem.row for problem in read(text).problems] == [3]
