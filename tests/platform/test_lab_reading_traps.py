"""Files that look as if they said something else, and files of an awkward size."""

import gc
import time
from contextlib import suppress

import pytest

from beltlab.lab_reader.collector import only_young_collections
from estimators.errors import BadInput
from tests.lab_texts import read, values

ERES = (
    "GROUP,ERES|HEADING,SAMP_ID,ERES_CODE,ERES_NAME,ERES_RVAL,ERES_RUNI,ERES_RTXT,ERES_IQLF"
    "|DATA,A,7440-50-8,,25,mg/kg,25,|DATA,B,7440-50-8,Copper,5,mg/kg,,<"
)


@pytest.mark.parametrize(
    "nominal",
    ["Nennwert", "Valor nominal", "Valeur certifiée", "Reference value", "Expected", "CRM value"],
)
def test_a_nominal_value_is_not_averaged_in(nominal):
    assert values(f"Sample: A|Element;Unit;{nominal};Found|Cu;%;58;58,4") == {"A": 58.4}


@pytest.mark.parametrize(
    "other", ["Cu 2\N{GREEK SMALL LETTER SIGMA}", "Cu STD", "Cu/Zn", "Cu (kg)", "Cu Eq %", "Cu at%"]
)
def test_not_every_column_that_names_copper_is_its_content(other):
    assert values(f"Sample,{other},Cu %|A,0.2,58") == {"A": 58}


@pytest.mark.parametrize(
    "label",
    [
        "Mean value",
        "Valor medio",
        "Overall average",
        "x\u0304",
        "Std. Dev. (n-1)",
        "Variationskoeffizient",
        "Übertrag",
        "Summe KW 12",
        "Subtotal 2026-03-02",
    ],
)
def test_a_summary_is_no_sample(label):
    assert values(f"Sample;Net g|A;1|B;3|{label};2") == {"A": 1, "B": 3}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sample,Cu %|A,58|Lot,59|B,61", {"A": 58, "Lot": 59, "B": 61}),
        ("Seq.,Sample,Cu %|inf,A,58", {"A": 58}),
        ("Heat No: A|,Cu %,Zn %|Min,57,38|Max,59,41|Actual,58.4,40", {"A": 58.4}),
        ("Sample,Cu %|A,58.1 ± 0.2|B,58.1(2)", {"A": 58.1, "B": 58.1}),
        ("Sample,Cu O,SiO2|,--,--||,%,%|A,1,50", {"A": 0.79887}),
        (
            "Sample,Cu ppm,Cu flag,Zn ppm|A,5,<,40|B,5,U,9|C,7,,1",
            {"A": "<0.0005", "B": "<0.0005", "C": 7e-4},
        ),
        ("Sample,Zn ppm,Zn flag,Cu ppm|A,5,<,40", {"A": 0.004}),
        ("Sample,Analyte,Result,Flag,Units|A,Copper,5,<,mg/kg", {"A": "<0.0005"}),
        (ERES, {"A": 0.0025, "B": "<0.0005"}),
        ("Ticket,Customer,Net g|1,Total,100|2,Max,300", {"1": 100, "2": 300}),
        ("Docket No,Customer,1st Weight g,2nd Weight g,Nett g|7,Acme,30,12,18", {"7": 18}),
        ("Sample,Mass (g),Unit weight (kg/m3)|A,10,1500", {"A": 10}),
        ("Sample,Dish weight g,Dish + wet sample weight g|A,100,190", {"A": 90}),
        ("Sample,Sieve mm,Passing %|Copper,2,10|Copper,8,50", {"Copper": {2: 10, 8: 50}}),
        ("Sample,Sieve mm,Passing %|A,0.063,1", {"A": {0.063: 1}}),
        ("Sample,Sieve mm,Retained g,Test|A,8,50,1|A,Pan,50,1", {"A": {8: 50}}),
        ("Probe;Durchgang 2 mm [M.-%];Durchgang 8 mm [M.-%]|A;10;50", {"A": {2: 10, 8: 50}}),
        ("Tamis (µm);A|2 000;100|1 000;80|500;30", {"A": {0.5: 30, 1: 80, 2: 100}}),
        ('Sample,"2,000","1,000",500,250|A,100,80,30,5', {"A": {0.25: 5, 0.5: 30, 1: 80, 2: 100}}),
        ("Sieve mm,A,LSL,USL|16,100,90,100|8,50,40,60", {"A": {8: 50, 16: 100}}),
        ("Sample: A|Tyler mesh,% passing|10,70|35,40", {"A": {0.425: 40, 1.7: 70}}),
        ("Sample: A|Sieve mm,% coarser|8,10|4,40", {"A": {4: 60, 8: 90}}),
        ("Sample: A|Sieve mm,Mass passing g,% passing|8,900,90|4,500,50", {"A": {4: 50, 8: 90}}),
        ("Probe: A|Sieb mm;Rückstand g|8;10|4;10|Durchgang;5", {"A": {4: 20, 8: 60}}),
        ("Sample: A|Sieve mm,Retained g|8,10|4,10|Passing 4 mm,5", {"A": {4: 20, 8: 60}}),
    ],
)
def test_a_file_gives_its_values(text, expected):
    assert values(text) == expected


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("Sample,Sieve mm,Passing %|A,n/a,100|A,8,50|A,2,10", "B2"),
        ("Probe;Sieb mm;Durchgang %|A;31. Mai;100|A;16;50", "B2"),
        ("Sample: A|Sieve mm,Retained g|#REF!,100|8,50|Pan,5", "A3"),
        ("Sample,16 mm,8 mn,2 mm,1 mm,Pan|A,10 g,20 g,30 g,40 g,5 g", "C1"),
        ("Sample,16 mm,#REF!,4 mm,2 mm,Pan|A,10 g,20 g,30 g,40 g,5 g", "C1"),
        ("Sample: A|Dry mass g,1e-320|Sieve mm,Retained g|8,50|Pan,5", "B2"),
        ("Sample,Analyte,Qualifier,Result,Units|A,Copper,>,5,mg/kg", "D2"),
        ("Sample,Analyte,Result,Units|A,Copper,5,mg/kg|B,Copper,,mg/kg", "C3"),
        ("Sample: A|Size (phi),Retained g|-2000,5|1,50|Pan,5", "A3"),
        ("Sample: A|Size mm,Retained g|8-8,5|4-8,50|Pan,5", "A3"),
    ],
)
def test_what_cannot_be_read_is_not_passed_over(text, cell):
    assert [problem.cell for problem in read(text, values="retained").problems] == [cell]


@pytest.mark.parametrize(
    ("heading", "good", "bad"), [("Valid", "yes", "no"), ("Status", "", "VOID")]
)
def test_a_burn_that_the_lab_threw_out_is_kept_apart(heading, good, bad):
    kept, thrown_out = read(f"Sample,Cu %,{heading}|A,58,{good}|A,56,{bad}").results
    assert kept.elements_pct["Cu"] == 58
    assert not kept.invalid
    assert thrown_out.elements_pct["Cu"] == 56
    assert thrown_out.invalid


def test_other_elements_are_kept_with_their_limits():
    (result,) = read("Sample,Units,Cu,Zn,Pb,Sn,Ni|A,ppm,5,40,<2,x|A,ppm,5,60,<2,,1").results
    assert result.elements_pct == {"Cu": 5e-4, "Zn": 0.005, "Ni": 1e-4}
    assert result.below_pct == {"Pb": 2e-4}


def test_ags3_is_refused_by_name_and_the_collector_is_as_before():
    usual = gc.get_threshold()
    with pytest.raises(BadInput, match="AGS3"):
        read("**GRAD|*HOLE_ID,*SAMP_TOP,*GRAD_SIZE,*GRAD_PERP|B1,1.0,2,50")
    assert gc.get_threshold() == usual


def test_the_collector_is_as_before_after_two_readings_that_overlap():
    usual = gc.get_threshold()
    first, second = only_young_collections(), only_young_collections()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
    assert gc.get_threshold() == usual


def test_a_row_may_be_longer_than_a_cell_may():
    notes = ",".join(["x" * 1000] * 200)
    assert values(f"sample,mass_g{',note' * 200}|A,1,{notes}") == {"A": 1}


WIDE = 10_000
CODES = ",".join(f"S{n}" for n in range(WIDE))
AWKWARD = {
    "samples across": f"Sieve mm,{CODES}|8{',100' * WIDE}|2{',30' * WIDE}",
    "named across": f"Sample,{CODES}|Sieve mm,Passing %|8{',100' * WIDE}|2{',30' * WIDE}",
    "one size many times": f"Sample{',4 mm' * WIDE}|A{',58' * WIDE}",
    "a wide title": f"{CODES}|sample,mass_g|A,1",
    "a long heading": f"Sieve mm;a{' ' * 100_000}b|4;5|8;9",
    "a long code": f"Probe;Net g|{'(' * 100_000};1",
}


@pytest.mark.parametrize("name", AWKWARD)
def test_the_time_grows_no_faster_than_the_file(name):
    start = time.process_time()
    with suppress(BadInput):
        read(AWKWARD[name])
    assert time.process_time() - start < 10


def test_the_chosen_copper_outranks_the_total_and_no_other_stands_in_for_it():
    text = "Sample,Cu total %,Cu sol %|A,58,3"
    assert values(text) == {"A": 58}
    assert values(text, copper="Cu sol %") == {"A": 3}
    assert [problem.cell for problem in read(f"{text}|B,,4").problems] == ["B3"]
