"""A report as a page, as JSON and as files: the same numbers everywhere, and users' text safe."""

import csv
import html
import io
import re
from datetime import timedelta

import openpyxl
import pytest
from django.utils.html import strip_tags
from pypdf import PdfReader
from python_calamine import CalamineWorkbook

from beltlab import spreadsheets
from beltlab.accounts.models import Plant, Role
from beltlab.badges import Badge, Style
from beltlab.quality.models import Comparison
from beltlab.reports import cells
from beltlab.reports.cell_markup import table_row
from beltlab.reports.charts.parity import ParityDot, parity
from beltlab.reports.documents import Document, ReportTable, Section, text_column
from beltlab.reports.issuing import as_file, file_name
from beltlab.reports.models import Report
from tests.plants import drain
from tests.reporting import (
    WEEK,
    first_section,
    pdf_text,
    product_of,
)


def numbers_in(rows):
    """List the numbers in rows of values, with both ends of each range."""
    values = []
    for row in rows:
        for value in row:
            values += value if isinstance(value, list) else [value]
    return [value for value in values if isinstance(value, int | float)]


def numbers_in_csv(response):
    numbers = []
    for row in csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"))):
        numbers += [float(text) for text in row if re.fullmatch(r"-?[\d.]+", text)]
    return numbers


def unsigned_numbers_in(text):
    return {float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", text)}


def rows_in(page):
    """List the rows of the page's one table, each as its texts by their columns' names."""
    head, body = re.search(r"<thead>(.*?)</thead>.*?<tbody>(.*?)</tbody>", page, re.S).groups()

    def texts_in(row):
        contents = re.findall(r"<t[hd]\b.*?>(.*?)</t[hd]>", row)
        return [html.unescape(strip_tags(content)) for content in contents]

    rows = re.findall(r"<tr>(.*?)</tr>", body)
    return [dict(zip(texts_in(head), texts_in(row), strict=True)) for row in rows]


def assert_is_rounded_from(texts, values):
    """Check that each number on the page is the data's, to the last digit that the page shows."""
    for column, text in texts.items():
        shown = re.findall(r"\d[\d,.]*", text)
        for digits, value in zip(shown, numbers_in([[values[column]]]), strict=False):
            last_digit = 10 ** -len(digits.partition(".")[2])
            # The data has been rounded already, to one more digit.
            assert abs(float(digits.replace(",", "")) - abs(value)) <= 0.551 * last_digit, column
        if re.match(r"D\d\d, mm|.*D50 mm", column) and text[0].isdigit():
            assert len(text.replace(".", "").lstrip("0")) == 2, text


@pytest.mark.parametrize(
    "page, path",
    [
        ("plants/{}/?" + WEEK, "plants/{}/report/?" + WEEK),
        ("against-lab/?quantity=psd&plant={}", "agreement/?plant={}"),
    ],
)
def test_page_api_export_and_pdf_show_the_same_numbers(sieved, page, path):
    browser = sieved.browser(Role.VIEWER)
    url = "/" + page.format(sieved.plant.pk)
    sections = sieved.api().get("/api/v1/" + path.format(sieved.plant.pk)).json()["sections"]
    shown = html.unescape(browser.get(url).text)
    printed = pdf_text(browser.get(f"{url}&format=pdf"))
    book = CalamineWorkbook.from_filelike(io.BytesIO(browser.get(f"{url}&format=xlsx").getvalue()))
    printed_numbers = unsigned_numbers_in(printed)
    compared = 0
    for section in sections:
        assert section["lead"] in shown
        assert section["lead"] in printed
        for table in section["tables"]:
            numbers = numbers_in(table["rows"])
            sheet = book.get_sheet_by_name(table["key"], load_merged_cells=False).to_python()
            assert numbers_in(sheet) == numbers
            assert numbers_in_csv(browser.get(f"{url}&format=csv&table={table['key']}")) == numbers
            one_table = browser.get(f"{url}&table={table['key']}").text
            rows_shown = rows_in(one_table)
            assert len(rows_shown) == len(table["rows"])
            for row, row_shown in zip(table["rows"], rows_shown, strict=True):
                assert_is_rounded_from(row_shown, dict(zip(table["columns"], row, strict=True)))
                assert unsigned_numbers_in(" ".join(row_shown.values())) <= printed_numbers
            compared += len(numbers)
    assert compared > 60


def test_any_name_makes_a_chart_a_pdf_and_a_file_name():
    name = 'Łódź <Завод> & "工厂" \x0b\x01/' + "铜" * 90
    dots = [ParityDot(plant, plant, "", camera=1, lab=2) for plant in (name, "B")]
    section = Section(name, charts=[parity(dots, "g")])
    pdf = as_file(Document(name, "", False, [section]), "pdf")
    assert "Łódź <Завод>" in PdfReader(io.BytesIO(pdf)).pages[0].extract_text()
    file = file_name(name, "", "pdf")
    assert file.startswith("Łódź -Завод- & -工厂- ---铜")
    assert len(file.encode()) < 255


def test_a_text_that_looks_like_markup_stays_text_in_a_row_and_in_a_workbook():
    text = '<r>A & "B"</r>'
    row = [cells.words(text), cells.words(text, link=text), cells.verdict(Badge(Style.BAD, text))]
    table = ReportTable("texts", "", [text_column(name) for name in "abc"], [row])
    markup = table_row(row, table)
    assert "<r>" not in markup
    assert '"B"' not in markup
    assert html.unescape(strip_tags(markup)) == 3 * text

    workbook = spreadsheets.write("xlsx", {"texts": table.as_sheet()})
    assert list(openpyxl.load_workbook(io.BytesIO(workbook)).active.values)[1] == (text,) * 3


def test_limits_samples_and_particles_can_be_downloaded(sieved_once):
    product_of([None, 99.95, 100])
    browser = sieved_once.browser(Role.VIEWER)
    comparison = Comparison.objects.earliest("pk")
    for path, start in (
        ("/products/", "Birch,1,,99.95,100"),
        (f"/against-lab/{comparison.pk}/", "4,"),
        (f"/frames/{sieved_once.crusher.frames.earliest('pk').pk}/particles/", ""),
    ):
        assert "format=csv" in browser.get(path).text
        lines = browser.get(f"{path}?format=csv").getvalue().decode().splitlines()
        assert lines[1].startswith(start)


def test_an_issued_report_stays_as_it_was_and_users_text_stays_text(sieved, monkeypatch):
    name = '#panic("x") *$ <b>=1'
    Plant.objects.update(name=name)
    manager = sieved.browser(Role.MANAGER)
    url = f"/against-lab/?plant={sieved.plant.pk}"
    manager.post(url)
    with monkeypatch.context() as slow_machine:
        slow_machine.setattr("beltlab.double_clicks.DOUBLE_CLICK", timedelta(hours=1))
        manager.post(url)
    issued = f"/reports/{Report.objects.get().pk}/pdf/"
    before = pdf_text(manager.get(issued))
    sieved.lab("sample,sieve_mm,passing_pct\nS1,8,1\nS1,16,2", changed="correction", reason="test")
    drain()
    lead = first_section(sieved, "agreement/")["lead"]
    assert name in before
    assert lead not in before
    assert pdf_text(manager.get(issued)) == before
