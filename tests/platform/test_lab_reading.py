"""Layouts as labs really have them. Each is the smallest file that shows its trap."""

from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from beltlab.lab_reader.files import NoTable
from beltlab.lab_reader.results import Unclear
from estimators.errors import BadInput
from tests.lab_texts import read, values

MM = (0.063, 2, 8, 16)
CURVE = {"A1": dict(zip(MM, (5, 30, 70, 100), strict=True))}
TWO = CURVE | {"A2": dict(zip(MM, (10, 40, 80, 100), strict=True))}
US = {"A1": {0.075: 5, 4.75: 30, 9.5: 70, 37.5: 100}}


def approx(expected):
    return {name: pytest.approx(value) for name, value in expected.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sample,sieve_mm,passing_pct|A1,16,100|A1,0.063,5|A1,2,30|A1,8,70|A1,pan,0", CURVE),
        ("Probe;Sieb [mm];Durchgang [%]|A1;16;100|;8;70|;2;30|;0,063;5", CURVE),
        ("Tamis (µm);A1;A2|16000;100;100|8000;70;80|2000;30;40|63;5;10", TWO),
        (
            "Muestra\t16\t8\t2\t0.063|A1\t100\t70\t30\t5|A2\t100\t80\t40\t10|Media\t100\t75\t35\t7",
            TWO,
        ),
        ("Sample,Depth,16 mm,8 mm,2 mm,63 µm,Pan|A1,3.5,0,60,80,50,10|A2,4,0,2,4,3,1", TWO),
        ("sample,passing_0.063,passing_2,passing_8,passing_16|A1,5,30,70,100", CURVE),
        ("Sample,<0.063,<2,<8,<16|A1,5,30,70,100", CURVE),
        ("Réf;Passant (%) au tamis (mm);;;|;16;8;2;0,063|A1;100;70;30;5|Mini;90;1;1;1", CURVE),
        ('Sample: A1|Sieve,% Retained|"1 1/2""",0|3/8 in.,30|No. 4,40|#200,25|Pan,5|Total,100', US),
        ("Sample,A1|Sieve No.,Cumulative % retained|1 1/2,0|3/8,30|4,70|200,95", US),
        ("Probe A1|Fraktion mm;Masse g|8-16;60|2-8;80|0,063-2;50|<0,063;10", CURVE),
        ("Sample:,A1|Size (um),Mass (g)|-16000+8000,6|-8000+2000,8|-2000+63,5|-63,1", CURVE),
        (
            "Probe:;A1|Kornklasse;[mm];p3 [%];Q3 [%]|0;0,063;5;5|0,063;2;25;30|2;8;40;70"
            "|8;16;30;100",
            CURVE,
        ),
        (
            "Sample ID,A1|Sieve No.,Opening (mm),Mass of sieve (g),Sieve + soil (g)|5/8,16,400,400"
            "|5/16,8,400,460|10,2,400,480|230,0.063,400,450|Pan,,300,310",
            CURVE,
        ),
        (
            "Sieve mm,Passing %,Spec min,Spec max|Sample A1|16,100,90,100|8,70,50,80|2,30,20,40"
            "|0.063,5,0,9|Sample A2|16,100|8,80|2,40|0.063,10",
            TWO,
        ),
        (
            "Muestra,A1,A2|Masa seca (g),200,100|Tamiz (mm),Masa retenida (g),|16,0,0|8,60,20"
            "|2,80,40|0.063,50,30",
            TWO,
        ),
        (
            "Sample,Parameter,Result,Units|A1,Moisture,6.6,%|A1,Passing 16 mm,100,%"
            "|A1,Passing 8 mm,70,%|A1,Passing 2 mm,30,%|A1,Passing 63 µm,5,%",
            CURVE,
        ),
        (
            "Sieve mm,A1|16,100|8,70|2,30|0.063,5|d60,5.6|Cu,38|Differences|16,0|8,1|2,3|0.063,1",
            CURVE,
        ),
        ("Sieve mm,1,2|16,100,100|8,70,80|2,30,40|0.063,5,10", {"1": TWO["A1"], "2": TWO["A2"]}),
        ("Sieve mm,A1|16,1|8,0.7|2,0.3|0.063,0.05", CURVE),
        ("Charge;Brutto [kg];Tara [kg]|A1;15,25;1,5|Summe;15,25;1,5", {"A1": 13750}),
        ("Lote,Peso (t),,|,Bruto,Tara,Neto|A1,30.5,12,18.5", {"A1": 18.5e6}),
        ("Ticket No.,A1|Gross,36620,kg|Tare,14320,kg|Net,22300,kg", {"A1": 22.3e6}),
        ("sample,weight,unit|A1,2,kg|A2,30,g|A3,1.5 t,", {"A1": 2000, "A2": 30, "A3": 1.5e6}),
        ("Ballen;Netto kg;Preis|A1;1.250;4.870,00", {"A1": 1.25e6}),
        ("Sample,Cu,Cu Error,Zn,Units|A1,580,7,40,ppm", {"A1": 0.058}),
        ("Échantillon;SiO2;CuO|;%;%|A1;58;2,5|Limite de détection;0,01;0,01", {"A1": 1.997175}),
        ("All values in wt%|Heat,Cu 1,Cu 2,Cu mean|A1,58,58.4,58.2", {"A1": 58.2}),
        ("Sample,Cu,Zn,Pb|A1,58,39.5,2.4", {"A1": 58}),
        ("Sample,Cu total %,Cu soluble %|A1,1.2,0.1", {"A1": 1.2}),
        ("Sample,Analyte,Result,Unit,Weight|A1,Fe,3,%,0.2|A1,Copper,430,mg/kg,0.2", {"A1": 0.043}),
        (
            "Parameter;BG;Einheit;A1;A2|Blei;2;mg/kg;9;8|Kupfer;1;mg/kg;48;12",
            {"A1": 48e-4, "A2": 12e-4},
        ),
        (
            "Probe:;A1;Methode:;Cu-20|;Zn;Cu|;%;%|1;40;58|2;39;58,6|Mittelwert;39,5;58,3|SD;1;0,4"
            "|Min. Soll;;57||Probe:;A2;Methode:;Cu-20|;Zn;Cu|;%;%|1;38;60",
            {"A1": 58.3, "A2": 60},
        ),
        (
            "Job number:;G-17|;Analyte;Zn;Cu|;Unit;ppm;ppm|;MDL;1;2|Sample;Type;;"
            "|A1;Rock;9;28|A2;Rock;8;30",
            {"A1": 28e-4, "A2": 30e-4},
        ),
        ("Results 2027 in ppm|Sample,Cu|A1,58", {"A1": 58e-4}),
        ("sample,mass_g|STD,1|A,3|Mean,2|SD,1.4||Checked by the lab.", {"STD": 1, "A": 3}),
        ('sep=;|sample;mass_g|;[g]|="007";12|\'=A;3', {"007": 12, "=A": 3}),
        ("sample,mass_g|Ko\u0308ln\xa0 2,\uff11\uff12", {"K\xf6ln 2": 12}),
    ],
)
def test_a_layout_gives_its_values(text, expected):
    assert values(text) == approx(expected)


WASHED = (
    "Labor-Nr.:;A1|Gesamttrockenmasse M1;10000;g|Trockenmasse nach dem Waschen M2;9620;g"
    "|Sieböffnungsweite [mm];Rückstand [g]|45;400|31,5;1200|22,4;1400|16;950|11,2;900|8;650|5,6;600"
    "|4;500|2;850|1;600|0,5;500|0,063;1020|Auffangschale;"
)


def test_a_washed_test_counts_what_was_washed_out_as_fines():
    result = read(f"{WASHED}30").results[0].as_json()
    assert result["passing_pct"][:4] == pytest.approx((4.1, 14.5, 19.5, 25.5))
    assert result["d50_mm"] == pytest.approx(10.36, abs=0.005)
    assert result["closure_pct"] == pytest.approx(0.21, abs=0.005)


def test_a_test_that_does_not_close_is_kept_flagged_and_not_rescaled():
    sheet = read(f"{WASHED}230")
    assert "closure is -1.87 %" in sheet.results[0].invalid
    assert not sheet.problems[0].blocks
    assert sheet.results[0].curve.passing_pct[-1] == 96


def test_burns_are_averaged_once_and_keep_their_spread_and_other_elements():
    (result,) = read("Sample,Type,Cu %,Zn %|A,,57,41|A,,58,40|A,,62,39|A,Average,59,40").results
    assert result.elements_pct == {"Cu": 59, "Zn": 40}
    assert result.as_json()["burns"] == 3
    assert result.as_json()["sd_pct"] == pytest.approx(7**0.5)


@pytest.mark.parametrize(("cell", "limit"), [("<0.001", 0.001), ("< LOD", None), ("n.d.", None)])
def test_below_the_limit_stays_below_the_limit(cell, limit):
    result = read(f"sample,copper_pct|A,{cell}").results[0].as_json()
    assert result["copper_pct"] is None
    assert result["below_pct"] == limit


def test_when_the_finest_sieve_passes_a_third_there_is_no_d10_and_no_uniformity():
    sizes = read("sample,sieve_mm,passing_pct|A,2,33|A,8,90").results[0].curve.sizes()
    assert sizes["d10_mm"] is None
    assert sizes["uniformity"] is None
    assert sizes["d50_mm"] == 3.024


@pytest.mark.parametrize(
    ("text", "key", "answer", "expected"),
    [
        ("Sample,Cu|A1,58", "unit", "ppm", {"A1": 0.0058}),
        ("Sample,Net|A1,58", "unit", "kg", {"A1": 58000}),
        ("Sample;Net kg|A1;13,750", "decimal", "comma", {"A1": 13750}),
        ("Sample;Net kg|A1;13,750", "decimal", "point", {"A1": 13750000}),
        (
            "Sample,Sieve,% passing|A1,4,30|A1,8,20",
            "size_unit",
            "mesh",
            {"A1": {2.36: 20, 4.75: 30}},
        ),
        ("Sample A1|Size mm,Mass g|16,6|8,8|2,5|0.063,1", "values", "upper_edge", CURVE),
        ("Sample,Cu XRF %,Cu ICP %|A1,58,57", "copper", "Cu ICP %", {"A1": 57}),
    ],
)
def test_what_a_file_leaves_open_is_asked(text, key, answer, expected):
    with pytest.raises(Unclear, match=f"--assume {key}=") as asked:
        read(text)
    assert answer in asked.value.question.options
    assert values(text, **{key: answer}) == approx(expected)


def test_an_answer_never_overrides_what_the_file_states():
    assert values("Sample,Cu %|A1,58", unit="ppm") == {"A1": 58}


def test_an_unknown_layout_is_read_once_its_cells_are_pointed_at():
    with pytest.raises(NoTable):
        read("Próbka;Miedź %|A1;58")
    with_header = {"cell:A1": "sample", "label:Miedź %": "copper"}
    assert values("Próbka;Miedź %|A1;58", **with_header) == {"A1": 58}
    without_header = {"cell:B0": "sample", "cell:C0": "mass", "unit": "g"}
    assert values("7,A1,58", **without_header) == {"A1": 58}


@pytest.mark.parametrize(
    "day", ["2026-03-14", "14.03.26", "3/14/2026", "14/03/2026", "14 Mar 2026", "14. März 2026"]
)
def test_a_date_in_any_spelling_that_can_mean_only_one_day(day):
    assert str(read(f"sample,mass_g,sampled_on|A,1,{day}").results[0].sampled_on) == "2026-03-14"


@pytest.mark.parametrize("clock", ["08:00+02:00", "08:00 UTC+2", "8:00 AM GMT+02:00", "06:00 UTC"])
def test_an_offset_counts_eastwards_however_it_is_written(clock):
    (reading,) = read(f"sample,mass_g,sampled_at|A,1,14.03.2026 {clock}").results
    assert reading.taken.at == datetime(2026, 3, 14, 6, tzinfo=UTC)


def test_the_order_of_day_and_month_comes_from_other_rows_or_from_asking():
    with pytest.raises(Unclear, match=r"dates=dmy\|mdy"):
        read("sample,mass_g,sampled_on|A,1,01/02/2026")
    first, _ = read("sample,mass_g,sampled_on|A,1,01/02/2026|B,1,01/13/2026").results
    assert first.sampled_on.day == 2


def test_a_plain_date_is_the_tests_and_only_tells_restarted_codes_apart():
    results = read("Bale,Date,Net kg|1,2026-03-02,5|2,2026-03-02,6|1,2026-03-03,9").results
    assert [result.sampled_on for result in results] == [date(2026, 3, 2), None, date(2026, 3, 3)]


@pytest.mark.parametrize(
    ("text", "row", "column", "message"),
    [
        ("sample,copper_pct|A,", 2, "copper_pct", "empty"),
        ("sample,copper_pct|A,#DIV/0!", 2, "copper_pct", "no number"),
        ("sample,copper_pct|A,58|A,581", 3, "copper_pct", "between 0 and 100"),
        ("sample,copper_pct|A,58.1|A,5.81", 3, "copper_pct", "too far"),
        ("sample,Cu mg/L|A,3", 2, "Cu mg/L", "no share"),
        ("sample,mass_g,unit|A,13.7,kg", 2, "unit", "not the unit"),
        ("sample,mass_g|A,-4", 2, "mass_g", "no possible mass"),
        ("sample,mass_g|A,13,75", 2, "sample", "more cells"),
        ("sample,mass_g|A,10|A,20", 3, "mass_g", "too far"),
        ("sample,mass_g|,10", 2, "sample", "names no sample"),
        ("sample,gross g,tare g,net g|A,10,2,9", 2, "net g", "less tare"),
        ("sample,mass_g,sampled_on|A,1,March 2026", 2, "sampled_on", "no date"),
        ("sample,mass_g,sampled_at|A,1,3/14/2026 8:00 PM EST", 2, "sampled_at", "no date"),
        ("sample,mass_g,sampled_at|A,1,14.03.2026 08:00 CET+1", 2, "sampled_at", "no date"),
        ("sample,mass_g,sampled_on|A,1,46095", 2, "sampled_on", "no date"),
        ("sample,sieve_mm,passing_pct|A,4,60|A,8,40", 3, "passing_pct", "not retained"),
        ("sample,sieve_mm,passing_pct|A,4,60|A,8,104", 3, "passing_pct", "104 %"),
        ("sample,sieve_mm,passing_pct|A,4,60|A,4,61", 3, "passing_pct", "twice"),
        ("Sample A1|Sieve mm,Retained g|8,5|4,9|Pam,2", 5, "Sieve mm", "no sieve size"),
    ],
)
def test_a_problem_names_its_cell_and_the_sample_gives_no_result(text, row, column, message):
    sheet = read(text)
    (problem,) = sheet.problems
    assert sheet.results == []
    assert problem.row == row
    assert problem.column == column
    assert message in problem.message


def test_a_burn_can_be_left_out_but_a_sieves_mass_takes_its_test_along():
    assert values("sample,copper_pct|A,58|A,5.8|A,59", leave_out="3") == {"A": 58.5}
    assert values("Sieve mm,A g,B g|8,x7,1|4,9,2|Pan,2,1", leave_out="2").keys() == {"B g"}


@pytest.mark.parametrize("text", ["", "sample,mass_g|", "Dear lab,|thanks", "PK\3\4\0\0", "<html>"])
def test_a_file_without_a_readable_row_is_a_failure(text):
    with pytest.raises(BadInput):
        read(text)


WORDS = [
    "Sample", "Sample:", "A1", "Cu %", "Cu", "Element", "Sieve mm", "% passing", "Retained g",
    "Pan", "Total", "Mean", "Net kg", "Tare", "Dry mass", "Date", "sampled_at", "starts_at", "g",
    "", "", "", "0", "1", "2", "4", "8", "63", "100", "0.5", "1.234", "<1", "-3", "4-8", "3/8",
    "No. 4", "1e999", "2026-03-02 08:00", "08:00", "31/02/2026", "Burn", "%", "Unit", "\u00b2",
    "sample", "mass_g", "copper_pct", "sieve_mm", "passing_pct", "Flag", "<", "Passing", "Max",
]  # fmt: skip


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=5), max_size=7))
def test_any_sheet_gives_sound_results_or_a_clear_error(rows):
    try:
        sheet = read("|".join(map(";".join, rows)), unit="g", size_unit="mm", decimal="point")
    except BadInput:
        return
    assert sheet.results or sheet.problems
    curves = [result.curve for result in sheet.results if result.curve]
    for curve in curves:
        assert 0 <= min(curve.passing_pct) <= max(curve.passing_pct) <= 100
        assert list(curve.passing_pct) == sorted(curve.passing_pct)


@given(st.lists(st.integers(0, 5000), min_size=5, max_size=5).filter(any), st.booleans())
def test_grams_give_the_same_curve_down_the_page_as_across_it(grams, german):
    header = ["Sample"] + [f"{size} mm" for size in reversed(MM)] + ["Pan"]
    masses = ["A1"] + [f"{mass / 10} g" for mass in grams]
    passing = [100 * sum(grams[4 - n :]) / sum(grams) for n in range(4)]
    expected = approx({"A1": dict(zip(MM, passing, strict=True))})

    across = [header, masses]
    down = list(zip(header, masses, strict=True))
    for rows in (across, down):
        text = "|".join(";".join(row) for row in rows)
        if german:
            text = text.replace(".", ",")
        assert values(text) == expected
