"""Lab files in xlsx, xls and ods."""

import io
import zipfile
from datetime import datetime

import pytest
import xlsxwriter
import xlwt

from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.results import Unclear
from estimators.errors import BadInput


def xlsx(fill):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        fill(book, book.add_worksheet())
    return out.getvalue()


def ods(rows):
    out = io.BytesIO()
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = (
        f'<office:spreadsheet><table:table table:name="S">{rows}</table:table></office:spreadsheet>'
    )
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{body}</office:body>"
            "</office:document-content>",
        )
    return out.getvalue()


def percent_xlsx():
    def fill(book, sheet):
        sheet.write_row(1, 1, ["Sample", "Cu"])
        sheet.write(2, 1, "A1")
        sheet.write(2, 2, 0.581, book.add_format({"num_format": "0.0%"}))

    return xlsx(fill)


def percent_xls():
    book = xlwt.Workbook()
    sheet = book.add_sheet("S")
    sheet.write(0, 0, "Sample")
    sheet.write(0, 1, "Cu %")
    sheet.write(1, 0, "A1")
    sheet.write(1, 1, 0.581, xlwt.easyxf(num_format_str="0.00%"))
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def percent_ods():
    def text(words):
        shown = f"<text:p>{words}</text:p>"
        return f'<table:table-cell office:value-type="string">{shown}</table:table-cell>'

    share = '<table:table-cell office:value-type="percentage" office:value="0.581"/>'
    rows = [text("Sample") + text("Cu %"), text("A1") + share]
    return ods("".join(f"<table:table-row>{row}</table:table-row>" for row in rows))


@pytest.mark.parametrize("make", [percent_xlsx, percent_xls, percent_ods])
def test_a_cell_formatted_as_a_percentage_is_read_as_it_is_shown(make):
    assert read_lab_file(make()).results[0].elements_pct == {"Cu": 58.1}


def test_only_the_cells_and_sheets_that_are_formatted_so_are_percentages():
    def fill(book, first):
        second = book.add_worksheet("B & C")
        for sheet, code in ((first, "A"), (second, "B")):
            sheet.write_row(0, 27, ["Sample", "Cu %"])
            sheet.write_row(1, 27, [code, 0.5])
        second.write_row(2, 27, ["C", 0.5], book.add_format({"num_format": 9}))
        second.write_row(3, 27, ["D", 0.5], book.add_format({"num_format": '0.0"%"'}))

    results = read_lab_file(xlsx(fill)).results
    assert [result.elements_pct["Cu"] for result in results] == [0.5, 0.5, 50, 0.5]


def test_merged_codes_dates_and_hidden_sheets():
    def fill(book, sheet):
        sheet.write_row(0, 0, ["Sample", "Sampled at", "Cu %"])
        sheet.merge_range(1, 0, 2, 0, "A1")
        when = book.add_format({"num_format": "dd/mm/yy hh:mm"})
        for row, copper in ((1, 1.234), (2, 1.236)):
            sheet.write(row, 1, datetime.fromisoformat("2026-02-01 14:05"), when)
            sheet.write(row, 2, copper)
        old = book.add_worksheet()
        old.write_row(0, 0, ["Sample", "Cu %"])
        old.write_row(1, 0, ["Old", 3])
        old.hide()

    (result,) = read_lab_file(xlsx(fill)).results
    assert result.elements_pct["Cu"] == 1.235
    assert str(result.taken.at) == "2026-02-01 14:05:00"


def test_a_number_stored_as_text_takes_no_hint_from_the_stored_numbers():
    def fill(book, sheet):
        for row, cells in enumerate([["Sample", "Net kg"], ["A", 1.5], ["B", "1,250"]]):
            sheet.write_row(row, 0, cells)

    with pytest.raises(Unclear, match="1,250"):
        read_lab_file(xlsx(fill))


def zip_bomb():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", b" " * (401 * 2**20))
    return out.getvalue()


def far_corner():
    def fill(book, sheet):
        sheet.write(0, 0, 1)
        sheet.write(10**6, 16000, 1)

    return xlsx(fill)


def endless_rows():
    wide = 'table:number-columns-repeated="16000"'
    cell = f'<table:table-cell office:value-type="float" office:value="1" {wide}/>'
    return ods(f'<table:table-row table:number-rows-repeated="1000000">{cell}</table:table-row>')


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (zip_bomb, "over 400 MB"),
        (far_corner, "million cells"),
        (endless_rows, "million cells|no readable"),
        (lambda: b"a\n" * 600_000, "500,000 rows"),
        (lambda: percent_xlsx()[:900], "no readable"),
        (lambda: percent_xls()[:900], "no readable"),
    ],
)
def test_a_file_that_is_too_large_or_damaged_is_refused(make, message):
    with pytest.raises(BadInput, match=message):
        read_lab_file(make())
