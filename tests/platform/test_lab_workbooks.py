"""Lab files in xlsx, xls and ods."""

import io
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlsxwriter
import xlwt

from beltlab.lab_reader.grids import UNCOMPUTED, column_of, letters, read_grids
from beltlab.lab_reader.results import Unclear
from estimators.errors import BadInput
from tests.lab_texts import sheet_of


def xlsx(fill):
    out = io.BytesIO()
    with xlsxwriter.Workbook(out) as book:
        fill(book, book.add_worksheet())
    return out.getvalue()


def ods(rows, generator=None):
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
        if generator:
            archive.writestr("meta.xml", f"<meta><generator>{generator}</generator></meta>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{body}</office:body>"
            "</office:document-content>",
        )
    return out.getvalue()


def xls(fill):
    book = xlwt.Workbook()
    fill(book, book.add_sheet("S"))
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def ods_row(*cells, attributes=""):
    return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"


def ods_number(value, shown, attributes=""):
    typed = f'office:value-type="float" office:value="{value}"'
    return f"<table:table-cell {attributes} {typed}><text:p>{shown}</text:p></table:table-cell>"


def edited(data, pattern, replacement):
    """Replace a pattern in every part of an xlsx file."""
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out, "w") as new:
        for name in old.namelist():
            new.writestr(name, re.sub(pattern, replacement, old.read(name)))
    return out.getvalue()


def cells_of(data):
    (grid,) = read_grids(data)
    return grid.rows[1:]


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
    assert sheet_of(make()).results[0].elements_pct == {"Cu": 58.1}


def test_only_the_cells_and_sheets_that_are_formatted_so_are_percentages():
    def fill(book, first):
        second = book.add_worksheet("B & C")
        for sheet, code in ((first, "A"), (second, "B")):
            sheet.write_row(0, 27, ["Sample", "Cu %"])
            sheet.write_row(1, 27, [code, 0.5])
        second.write_row(2, 27, ["C", 0.5], book.add_format({"num_format": 9}))
        second.write_row(3, 27, ["D", 0.5], book.add_format({"num_format": '0.0"%"'}))

    results = sheet_of(xlsx(fill)).results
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

    (result,) = sheet_of(xlsx(fill)).results
    assert result.elements_pct["Cu"] == 1.235
    assert str(result.taken.at) == "2026-02-01 14:05:00"


def test_a_number_stored_as_text_takes_no_hint_from_the_stored_numbers():
    def fill(book, sheet):
        for row, cells in enumerate([["Sample", "Net kg"], ["A", 1.5], ["B", "1,250"]]):
            sheet.write_row(row, 0, cells)

    with pytest.raises(Unclear, match="1,250"):
        sheet_of(xlsx(fill))


def formulas_by_openpyxl():
    book = openpyxl.Workbook()
    book.active.append([0, "=A1+1"])
    book.active.append(["=A1+2"])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def formulas_without_a_request_to_compute():
    return edited(formulas_by_openpyxl(), rb"<calcPr[^>]*>", b"")


def formulas_by_xlsxwriter(mode="auto"):
    def fill(book, sheet):
        book.set_calc_mode(mode)
        sheet.write(0, 0, 0)
        sheet.write(0, 1, "=A1+1", book.add_format({"num_format": "0%"}))
        sheet.write(1, 0, "=A1+2")

    return xlsx(fill)


def formulas_by_xlwt():
    def fill(book, sheet):
        sheet.write(0, 0, 0)
        sheet.write(0, 1, xlwt.Formula("A1+1"))
        sheet.write(1, 0, xlwt.Formula("A1+2"))

    return xls(fill)


def formulas_in_ods(generator="ODFPY/1.4.1"):
    bare = '<table:table-cell table:formula="of:=[.A1]+1"/>'
    zero = ods_number(0, 0, 'table:formula="of:=[.A1]+2"')
    return ods(ods_row(ods_number(0, 0), bare) + ods_row(zero), generator)


@pytest.mark.parametrize(
    "make",
    [
        formulas_by_openpyxl,
        formulas_without_a_request_to_compute,
        formulas_by_xlsxwriter,
        lambda: formulas_by_xlsxwriter("manual"),
        formulas_by_xlwt,
        formulas_in_ods,
    ],
)
def test_a_formula_that_nothing_computed_is_neither_zero_nor_empty(make):
    assert cells_of(make()) == [["0", UNCOMPUTED], [UNCOMPUTED, ""]]


def test_every_cell_of_an_uncomputed_array_is_marked_but_no_result_that_the_script_gave():
    def fill(book, sheet):
        sheet.write_array_formula("A1:A2", "{=B1:B2*2}")
        sheet.write_formula("B1", "=1+2", value=3)

    assert cells_of(xlsx(fill)) == [[UNCOMPUTED, "3"], [UNCOMPUTED, ""]]


def test_a_formula_that_a_spreadsheet_computed_to_zero_or_to_no_text_stays_so():
    by_excel = edited(formulas_by_xlsxwriter(), rb"<calcPr[^>]*>", b'<calcPr calcId="191029"/>')
    assert cells_of(by_excel) == [["0", "0 %"], ["0", ""]]
    no_text = edited(by_excel, rb"><f>A1\+1</f><v>0</v>", b' t="str"><f>""</f><v></v>')
    assert read_grids(no_text)[0].at(1, 1) == ""
    assert cells_of(formulas_in_ods("LibreOffice/24.8")) == [["0"], ["0"]]

    no_result = b"\3\0\0\0\0\0\xff\xff"
    zeros = formulas_by_xlwt().replace(no_result, bytes(8))
    assert cells_of(zeros) == [["0", UNCOMPUTED], [UNCOMPUTED, ""]]
    by_calc = zeros.replace(b"None   ", b"\4\0\0Calc")
    assert cells_of(by_calc) == [["0", "0"], ["0", ""]]
    one_result = formulas_by_xlwt().replace(no_result, b"\0\0\0\0\0\0\xf0?", 1)
    assert cells_of(one_result.replace(no_result, bytes(8))) == [["0", "1"], ["0", ""]]


FORMATTED = [
    (7, "0000", "0007"),
    (12345, "0000", "12345"),
    (7, '"S-"00', "S-07"),
    (7, r"\S\-0", "S-7"),
    (7.25, "000", "7.25"),
    (7, "0.00", "7"),
    (1250, "#,##0", "1250"),
    (7, '0" g"', "7"),
    (7, '"kg "0.00', "7"),
]


def test_a_code_is_read_as_its_format_shows_it_but_no_number_is_rounded():
    def fill_xlsx(book, sheet):
        for column, (value, code, _) in enumerate(FORMATTED):
            sheet.write(0, column, value, book.add_format({"num_format": code}))

    def fill_xls(book, sheet):
        for column, (value, code, _) in enumerate(FORMATTED):
            sheet.write(0, column, value, xlwt.easyxf(num_format_str=code))

    shown = ["0007", "12345", "S-07", "S-7", "007", "7.00", "1,250", "7 g", "kg 7.00"]
    numbers = [ods_number(case[0], text) for case, text in zip(FORMATTED, shown, strict=True)]
    for data in (xlsx(fill_xlsx), xls(fill_xls), ods(ods_row(*numbers))):
        assert cells_of(data) == [[read for _, _, read in FORMATTED]]


def hidden_xlsx():
    def fill(book, sheet):
        for row in range(4):
            sheet.write_row(row, 0, [1, 2, 3])
        for row in (1, 2, 50):
            sheet.set_row(row, options={"hidden": True})
        sheet.set_column("C:XFD", options={"hidden": True})

    return xlsx(fill)


def hidden_xlsx_without_addresses():
    return edited(hidden_xlsx(), rb' r="[A-Z]*\d+"', b"")


def hidden_xls():
    def fill(book, sheet):
        for row in range(4):
            for column in range(3):
                sheet.write(row, column, column + 1)
        sheet.row(1).hidden = sheet.row(2).hidden = sheet.col(2).hidden = True

    return xls(fill)


def hidden_ods():
    cells = [ods_number(value, value) for value in (1, 2, 3)]
    columns = (
        '<table:table-column table:number-columns-repeated="2"/>'
        '<table:table-column table:visibility="collapse" table:number-columns-repeated="999"/>'
    )
    filtered = ods_row(
        *cells, attributes='table:visibility="filter" table:number-rows-repeated="2"'
    )
    return ods(columns + ods_row(*cells) + filtered + ods_row(*cells))


@pytest.mark.parametrize(
    "make", [hidden_xlsx, hidden_xlsx_without_addresses, hidden_xls, hidden_ods]
)
def test_hidden_rows_and_columns_are_named_and_keep_their_cells(make):
    (grid,) = read_grids(make())
    assert grid.hidden_rows == {2, 3}
    assert grid.hidden_columns == {2}
    assert grid.at(2, 2) == "3"
    assert not grid.is_self_describing


def test_a_hidden_column_is_found_in_a_sheet_with_nothing_else_of_note():
    (grid,) = read_grids(edited(hidden_xlsx(), rb'(<row [^>]*) hidden="1"', rb"\1"))
    assert not grid.hidden_rows
    assert grid.hidden_columns == {2}


def test_columns_are_named_as_in_a_spreadsheet():
    for column, name in [(0, "A"), (25, "Z"), (26, "AA"), (701, "ZZ"), (16383, "XFD")]:
        assert letters(column) == name
        assert column_of(name) == column


def far_formula():
    return edited(formulas_by_openpyxl(), rb'r="2"><c r="A2"', b'r="999999"><c r="XFD999999"')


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
        (far_formula, "million cells"),
        (endless_rows, "million cells|no readable"),
        (lambda: b"a\n" * 600_000, "500,000 rows"),
        (lambda: percent_xlsx()[:900], "no readable"),
        (lambda: percent_xls()[:900], "no readable"),
    ],
)
def test_a_file_that_is_too_large_or_damaged_is_refused(make, message):
    with pytest.raises(BadInput, match=message):
        sheet_of(make())
