"""Only a layout that its lab has confirmed, or that describes itself, is imported unseen."""

import json

import pytest
from django.core.files.base import ContentFile

from beltlab import spreadsheets
from beltlab.lab.models import LabImport, LabLayout, Sample, valid_results
from beltlab.lab.revising import undo_import
from beltlab.streams.setups import create_stream
from tests.lab_results import post_lab_file
from tests.lab_texts import value_of


def send(site, text, **fields):
    return post_lab_file(site, text.replace("|", "\n"), **fields)


def confirm(site, text, **fields):
    """Send the file, and then send it again with the mapping that was proposed."""
    refused = send(site, text, **fields)
    assert refused.status_code == 400
    imported = send(site, text, mapping=json.dumps(refused.json()["mapping"]), **fields)
    assert imported.status_code == 201, imported.json()
    return LabImport.objects.get(pk=imported.json()["id"])


def stored_values():
    return {result.sample.code: value_of(result) for result in valid_results()}


def test_a_new_layout_is_refused_with_its_proposal_until_the_mapping_comes_back(site):
    text = "Heat,Cu,Zn|A,58,41.5"
    refused = send(site, text).json()
    assert "Nobody has confirmed" in refused["problems"][0]["message"]
    assert refused["results"] == [{"sample": "A", "kind": "spectro", "copper_pct": 58}]
    assert "unit=pct" in refused["unsure"][0]
    assert send(site, text, assume="unit=pct").status_code == 400
    assert stored_values() == {}

    confirm(site, text)
    assert send(site, "March||Zn,Pb,Cu,Heat|38,2,60,B").status_code == 201
    assert stored_values() == {"A": 58, "B": 60}
    assert valid_results().last().elements_pct == {"Cu": 60, "Zn": 38, "Pb": 2}


def test_a_layout_belongs_to_one_lab(site):
    confirm(site, "Sample,Cu|A,58", assume="unit=ppm", lab="Acme")
    assert send(site, "Sample,Cu|B,58.1").status_code == 400
    assert send(site, "Sample,Cu|B,58.1", lab="Other").status_code == 400
    assert send(site, "Sample,Cu|B,70", lab="Acme").status_code == 201
    assert stored_values() == {"A": 0.0058, "B": 0.007}


def test_an_answer_of_the_day_outranks_the_remembered_one_and_does_not_replace_it(site):
    confirm(site, "Probe;Gewicht|A;5", assume="unit=kg")
    send(site, "Probe;Gewicht|B;6", assume="unit=g")
    send(site, "Probe;Gewicht|C;7")
    assert stored_values() == {"A": 5000, "B": 6, "C": 7000}


def test_undoing_an_import_forgets_what_it_taught_and_brings_back_what_it_replaced(site):
    first = confirm(site, "Probe;Gewicht|A;5", assume="unit=kg")
    in_tonnes = first.plant.lab_layouts.get().stored["mapping"]
    in_tonnes["tables"][0]["unit"] = "t"
    second = send(site, "Probe;Gewicht|B;6", mapping=json.dumps(in_tonnes)).json()
    undo_import(LabImport.objects.get(pk=second["id"]), "the test", "The wrong unit")
    send(site, "Probe;Gewicht|B;6")
    assert stored_values() == {"A": 5000, "B": 6000}

    undo_import(first, "the test", "That too")
    assert send(site, "Probe;Gewicht|C;7").status_code == 400


def test_a_layout_holds_neither_the_belt_nor_the_sample(site):
    create_stream(site.plant, "Second crusher", ["psd"])
    text = "Sampled at:,2026-03-02 09:00:05|Sieve mm,Passing %|8,90|2,30"
    confirm(site, text, assume=["stream=Second crusher", "sample=S-17"])
    assert "crusher" not in json.dumps(LabLayout.objects.get().stored)
    assert "S-17" not in json.dumps(LabLayout.objects.get().stored)

    later = text.replace("09:00", "11:00")
    assert send(site, later).json()["questions"][0]["key"] == "sample"
    assert send(site, later, assume="sample=S-18").json()["questions"][0]["key"] == "stream"
    assert Sample.objects.count() == 1


FORM = "Sample: {}|Dry mass (g),200|Sieve mm,Retained g|8,60|2,80|Pan,60"
CURVE = "Probe,Sieb,Durchgang %|A,8,90|A,2,30|A,0.5,10"
WIDE = "Sample,8 mm,2 mm,Pan|A,300,500,200"
FITTING = {
    "more samples across, and another sieve": (
        "Sieve mm,A|16,100|8,70|2,30",
        "Sieve mm,B,C|31.5,100,100|16,90,95|8,60,65|2,20,25",
        {"B": {2: 20, 8: 60, 16: 90, 31.5: 100}, "C": {2: 25, 8: 65, 16: 95, 31.5: 100}},
    ),
    "two forms for one": (
        FORM.format("A"),
        f"Report 7||{FORM.format('B')}||{FORM.format('C')}",
        {"B": {2: 30, 8: 70}, "C": {2: 30, 8: 70}},
    ),
    "a total that was not there": (
        "Bale,Net kg|A,1",
        "Bale,Net kg|B,2|C,3|Summe KW 13,5",
        {"B": 2000, "C": 3000},
    ),
}


@pytest.mark.parametrize("case", FITTING)
def test_a_later_file_of_the_layout_is_imported_at_once(site, case):
    confirmed, later, expected = FITTING[case]
    confirm(site, confirmed)
    assert send(site, later).status_code == 201
    values = stored_values()
    del values["A"]
    assert values == expected


@pytest.mark.parametrize(
    ("confirmed", "later"),
    [
        ("Sample,Cu %|A,58", "Sample,Cu ppm|B,58"),
        ("Sample,Cu %|A,58", "Sample,Cu %,Status|B,58,rejected"),
        ("Sample,Cu,Zn|A,58,42", "All values in ppm|Sample,Cu,Zn|B,58,42"),
        ("% passing|Sieve mm,A|8,70|4,50|2,30", "% retained|Sieve mm,B|8,50|4,30|2,20"),
        ("Sieve mm,Passing %|,A|8,70|4,50|2,30", "Sieve mm,Retained %|,B|8,50|4,30|2,20"),
        (FORM.format("A"), FORM.format("B").replace("Dry mass (g)", "Einwaage (g)")),
        (FORM.format("A"), f"Mass after washing (g),190|{FORM.format('B')}"),
        ("Sample,Cu %|A,58", "Bale,Net kg|7,20|8,30||Sample,Cu %|B,58"),
        ("Sample,Cu,Zn|A,58,42", "Sample,Cu,Zn|,ppm,ppm|B,58,42"),
        (CURVE, "Probe,Sieb,Durchgang %|B,8,1|B,2,0.7|B,0.5,0.3"),
        (CURVE, "Probe,Sieb,Durchgang %|B,250,90|B,125,30|B,63,10"),
        (CURVE, f"{CURVE}||Probe,Sieb,Rückstand %|B,8,60|B,2,30"),
        (CURVE, f"{CURVE}{'|A,8,90' * 400}|Probe,Sieb µm,Durchgang %|B,250,90|B,63,30"),
        (FORM.format("A"), f"{FORM.format('B')}||Status:,rejected"),
        ("Bale,Net kg|A,1", "Sampled at:,2027-01-01 08:00|Bale,Net kg|B,2"),
        ("Bale,Net kg|A,1||Operator:,Jim", "Bale,Net kg|B,2||Operator:,Jim|C,3"),
        ("Sieve mm,A|16,100|8,70|2,30", "Sieve mm,B,JMF|16,100,100|8,70,60|2,30,20"),
        (WIDE, "Sample,8 mm,2 mm|B,300,500"),
        (WIDE, "Sample,8 mm,2 mm,Pan|B,300,500,200|Sample,16,4,1|C,300,500,200"),
    ],
)
def test_a_file_that_differs_in_what_could_matter_is_not_imported_unseen(site, confirmed, later):
    confirm(site, confirmed)
    assert send(site, later).status_code == 400
    assert list(stored_values()) == ["A"]


@pytest.mark.parametrize(
    "text",
    [
        "Sample,Cu %|A,58",
        "sample,mass_g,8 mm,2 mm,Pan|A,10,3,3,4",
        "sample,mass_g,Cu %|A,10,58",
        "sample,mass_g|,kg|A,10",
        "sample,mass_g,valid,status|A,10,yes,void",
        "sample,sieve_mm,passing_pct,unit|A,63,20,um|A,125,60,um",
        "sample,sampled_at,gross_kg,tare_kg,net_kg|A,,10,2,5",
        "Bale,Net kg|B,5||sample,mass_g|A,10",
    ],
)
def test_a_header_that_only_resembles_a_plain_one_needs_confirming(site, text):
    assert send(site, text).status_code == 400


def send_sheets(site, *texts, **fields):
    sheets = {}
    for number, text in enumerate(texts):
        sheets[f"Day {number}"] = [line.split(",") for line in text.split("|")]
    file = ContentFile(spreadsheets.write("xlsx", sheets), "lab.xlsx")
    return site.api().post(f"/api/v1/plants/{site.plant.pk}/lab-imports/", {"file": file, **fields})


@pytest.mark.parametrize("header", ["sample,mass_g", "Bale,Net kg"])
def test_a_sheet_of_numbers_is_left_unread_only_once_someone_has_seen_it(site, header):
    confirm(site, "Bale,Net kg|A,1")
    refused = send_sheets(site, f"{header}|B,2", "Shift 1|x,3").json()
    assert "The sheet Day 1 is not read." in refused["unsure"]
    mapping = json.dumps(refused["mapping"])
    assert send_sheets(site, f"{header}|B,2", "Shift 1|x,3", mapping=mapping).status_code == 201
    assert send_sheets(site, f"{header}|C,2", "Shift 2|y,4", "Notes").status_code == 201


def test_a_guess_that_was_overruled_is_not_asked_about_again(site):
    confirm(site, "Heat,Cu,Zn|A,58,42", assume="unit=ppm")
    assert send(site, "Heat,Cu,Zn|B,60,40").status_code == 201
    assert stored_values() == {"A": 0.0058, "B": 0.006}


def test_an_unknown_status_is_a_question_and_a_known_one_is_not(site):
    text = "sample,mass_g,status,purpose|A,1,rejected,|B,2,failed,|C,3,not valid,|D,4,on hold,"
    text += "|E,5,OK,Factory production control|F,6,,CRM 12"
    assert send(site, text).json()["questions"][0]["key"] == "status:on hold"
    assert send(site, text, assume="status:on hold=invalid").status_code == 201
    assert stored_values() == {"E": 5, "F": 6}
    assert Sample.objects.get(purpose="check-standard").code == "F"


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("{", "cannot be read"),
        ('{"tables": [{"first_row": 2, "columns": [{"number": 1, "role": "x"}]}]}', "role"),
        ('{"tables": [{"first_row": 2, "columns": []}]}', "which columns"),
        (
            '{"tables": [{"first_row": 2, "columns": '
            '[{"number": 2, "role": "mass"}, {"number": 2, "role": "burn"}]}]}',
            "only one role",
        ),
        ('{"tables": []}', "does not have the headings"),
    ],
)
def test_a_mapping_that_is_unfit_says_why(site, mapping, message):
    refused = send(site, "Probe;Waga|A;5", mapping=mapping)
    assert refused.status_code == 400
    assert message in refused.json()["detail"]


def test_a_mapping_can_be_written_by_hand(site):
    columns = [{"number": 2, "role": "sample"}, {"number": 1, "role": "mass", "unit": "kg"}]
    mapping = {"tables": [{"header_rows": [1], "first_row": 2, "columns": columns}]}
    assert send(site, "Waga;Próbka|5;A", mapping=json.dumps(mapping)).status_code == 201
    assert send(site, "Raport|Próbka;Waga|B;6").status_code == 201
    assert stored_values() == {"A": 5000, "B": 6000}


def test_a_sample_that_was_not_used_is_not_remembered_but_a_blank_is(site):
    text = "Bale,Net kg|S16,1|S17,2|Blank,0"
    confirm(site, text, assume=["row:S17=skip", "row:Blank=skip"])
    assert send(site, "Bale,Net kg|S17,3|Blank,0").status_code == 201
    assert stored_values() == {"S16": 1000, "S17": 3000}
