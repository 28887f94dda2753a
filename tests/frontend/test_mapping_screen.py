"""The screen on which a lab file's layout is confirmed, driven by posting its form."""

import io
import re
from html.parser import HTMLParser

import openpyxl
import pytest
from django.core.files.base import ContentFile

from beltlab.lab.models import LabResult

SIEVES_ACROSS = "Näyte;8;2;0,5;Pohja|{}1;0;120;200;80|{}2;0;130;210;60"
SAMPLES_ACROSS = "Seula;{}1;{}2|8;0;0|2;120;130|0,5;200;210|Pohja;80;60"
FORM = "Raport;|Próbka;P1|Sito;Pozostałość|8;60|2;80|Denko;60|Razem;200"


class Screen(HTMLParser):
    """Sends a file, and then what a browser would send of the form."""

    def __init__(self, site, data):
        super().__init__()
        self.browser = site.browser()
        if isinstance(data, str):
            data = data.replace("|", "\n").encode()
        file = ContentFile(data, "a.csv")
        response = self.browser.post("/lab/", {"plant": site.plant.pk, "file": file}, follow=True)
        self.url = response.redirect_chain[-1][0]
        self._show(response)

    def _show(self, response):
        assert response.status_code == 200
        self.html = response.text
        self.fields = {}
        self.fingerprint = None
        self.text = ""
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name = attributes.get("name")
        is_tick = attributes.get("type") in ("checkbox", "radio")
        if tag == "select":
            self._select = name
        elif tag == "option" and "selected" in attributes:
            self.fields[self._select] = attributes["value"]
        elif tag == "input" and name and (not is_tick or "checked" in attributes):
            self.fields[name] = attributes.get("value", "on")
        elif name == "confirm":
            self.fingerprint = attributes["value"]

    def handle_data(self, data):
        self.text = re.sub(r"\s+", " ", f"{self.text} {data}")

    def choose(self, *choices):
        """Make each choice, given as name=value, and wait for its page."""
        for choice in choices:
            name, value = choice.split("=")
            self._show(self.browser.post(self.url, self.fields | {name: value}, follow=True))
        return self

    def click_import(self):
        return self.choose(f"confirm={self.fingerprint}")


@pytest.mark.parametrize("layout", [SIEVES_ACROSS, SAMPLES_ACROSS])
def test_a_pan_by_an_unknown_name_is_pointed_out_chosen_and_remembered(site, layout):
    screen = Screen(site, layout.format("A", "A")).choose("values=retained")
    assert "If it is the pan" in screen.text
    screen.choose("role-5=pan")
    assert "If it is the pan" not in screen.text
    assert screen.fields["role-5"] == "pan"
    assert "20 % at 0.5 mm, 70 % at 2 mm" in screen.text
    assert "If it is the pan" in screen.choose("role-5=ignore").text
    assert "2 results imported" in screen.choose("role-5=pan").click_import().text
    later = Screen(site, layout.format("B", "B"))
    assert "2 results imported" in later.text
    assert "D50 1.15 mm" in later.text


def test_a_doubt_stays_until_a_choice_settles_it(site):
    screen = Screen(site, SIEVES_ACROSS.format("A", "A")).choose("values=retained")
    assert "Assumed: millimetres." in screen.text
    assert "No heading names the sieves" in screen.text
    assert "Assumed: millimetres." in screen.choose("role-5=pan").text
    assert "Assumed" not in screen.choose("size_unit=cm").text


def test_a_sheet_that_is_mapped_from_nothing_stands_for_those_with_its_headings(site):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Raportti", "x"])
    for name in ("A", "B"):
        sheet = workbook.create_sheet(name)
        sheet.append(["Erä", "Kuiva"])
        sheet.append([f"{name}1", 5])
    file = io.BytesIO()
    workbook.save(file)
    screen = Screen(site, file.getvalue())
    screen.choose("sheet=A", "role-1=sample", "role-2=mass", "unit=g")
    assert "2 new results" in screen.text


@pytest.mark.parametrize(
    "detour",
    [
        ["orientation=across", "orientation=down"],
        ["row-5=sizes", "row-5=heading", "row-5=result"],
        ["row-5=pan", "row-5=skip", "row-5=end", "row-5=result"],
        ["row-5=heading", "role-1=mass", "add=1", "back=1", "back=1", "back=1"],
    ],
)
def test_a_choice_that_is_taken_back_leaves_no_trace(site, detour):
    screen = Screen(site, FORM).choose("row-3=heading", "role-1=size", "role-2=retained")
    before = screen.fields["mapping"]
    assert screen.choose(*detour).fields["mapping"] == before


def test_a_role_that_the_arrow_keys_pass_does_not_hand_codes_down(site):
    screen = Screen(site, "Nimi;Paino|A;5|;6").choose("role-1=sample", "role-2=size", "role-2=mass")
    assert "codes_carry_down" not in screen.fields


def test_rows_may_be_chosen_before_columns(site):
    screen = Screen(site, FORM).choose("row-3=heading", "row-6=pan", "row-7=skip")
    screen.choose("role-1=size", "role-2=retained", "size_unit=mm", "cell-sample=B2")
    assert "30 % at 2 mm, 70 % at 8 mm" in screen.text
    assert screen.fingerprint


def test_a_choice_that_cannot_hold_says_so(site):
    screen = Screen(site, "Nimi;Paino|A;5|B;6|;11").choose("role-1=sample", "role-2=mass")
    assert "Row 4 cannot be read as that" in screen.choose("row-4=skip").text


def test_a_file_without_headings_keeps_its_first_result(site):
    screen = Screen(site, "K7;12,5|K8;13,5|K9;11").choose("role-1=sample", "role-2=mass", "unit=g")
    screen.click_import()
    assert LabResult.objects.count() == 3


def test_any_row_of_a_long_file_can_be_reached(site):
    rows = "|".join(f"Z{number};5" for number in range(200))
    screen = Screen(site, f"Nimi;Paino|{rows}|Keskiarvo;5")
    assert "row-202" in screen.fields
    assert "row-100" not in screen.fields
    assert "row-100" in screen.choose("further=90").fields
    screen.choose("role-1=sample", "role-2=mass", "unit=g", "row-202=skip")
    assert "200 new results" in screen.text


def test_a_row_with_several_problems_has_one_tick(site):
    screen = Screen(site, SAMPLES_ACROSS.format("A", "A"))
    screen.choose("values=retained", "role-5=sieve_value")
    assert screen.html.count('name="leave_out"') == 1
    assert screen.choose("leave_out=5").html.count('name="leave_out"') == 1


def test_only_what_was_on_the_screen_is_imported(site):
    screen = Screen(site, "Nimi;Paino|A;5").choose("role-1=sample", "role-2=mass", "unit=g")
    screen.fields["unit"] = "kg"
    assert "The results have changed" in screen.click_import().text
    assert not LabResult.objects.exists()


@pytest.mark.parametrize("field", [{"history": "[1]"}, {"back": "1"}, {"row-x": "skip"}])
def test_a_damaged_form_is_a_bad_request(site, field):
    screen = Screen(site, FORM)
    assert screen.browser.post(screen.url, screen.fields | field).status_code == 400
