"""The appearance of an xls file's sheets. Records are those of [MS-XLS], section 2.4."""

import struct
import sys
from collections.abc import Iterator

import xlrd

from beltlab.lab_reader.appearance.sheet import Appearance, NumberFormat, Place, parse_format

FORMULA, END_OF_PART, RECALC_ID = 0x0006, 0x000A, 0x01C1
STAND_INS = {bytes(8), b"\3\0\0\0\0\0\xff\xff"}
"""What scripts store for a formula's result: 0, or, as xlwt does, an empty text."""


def appearances(data: bytes) -> Iterator[tuple[str, Appearance]]:
    """Give each sheet's name and appearance."""
    # On demand, xlrd keeps the raw records. Only they tell a formula from its result.
    book = xlrd.open_workbook(
        file_contents=data,
        formatting_info=True,
        on_demand=True,
        logfile=sys.stderr,
        ignore_workbook_corruption=True,  # Some writers let sectors overlap, which does no harm.
    )
    formats = [parse_format(book.format_map[xf.format_key].format_str or "") for xf in book.xf_list]
    results_by_sheet = [_formula_results(book, start) for start in book._sh_abs_posn]
    was_computed = _was_computed(book, results_by_sheet)
    for index, results in enumerate(results_by_sheet):
        sheet = book.sheet_by_index(index)
        appearance = _appearance(sheet, formats)
        if not was_computed:
            appearance.doubtful_formulas += results
        yield sheet.name, appearance


def _appearance(sheet: xlrd.sheet.Sheet, formats: list[NumberFormat | None]) -> Appearance:
    appearance = Appearance()
    for row, info in sheet.rowinfo_map.items():
        if info.hidden:
            appearance.hidden_rows.append(range(row, row + 1))
    for column, info in sheet.colinfo_map.items():
        if info.hidden or not info.width:
            appearance.hidden_columns.append(range(column, column + 1))
    for row in range(sheet.nrows):
        for column, kind in enumerate(sheet.row_types(row)):
            if kind == xlrd.XL_CELL_NUMBER:
                number_format = formats[sheet.cell_xf_index(row, column)]
                if number_format:
                    appearance.formats[row, column] = number_format
    return appearance


def _was_computed(book: xlrd.Book, results_by_sheet: list[dict[Place, bytes]]) -> bool:
    """Look for a real result, or for the mark of Excel or of LibreOffice Calc."""
    if any(set(results.values()) - STAND_INS for results in results_by_sheet):
        return True
    return any(_records(book, book.base, RECALC_ID)) or book.user_name == "Calc"


def _formula_results(book: xlrd.Book, sheet_start: int) -> dict[Place, bytes]:
    results = {}
    for record in _records(book, sheet_start, FORMULA):
        row, column, _style, result = struct.unpack_from("<HHH8s", record)
        results[row, column] = result
    return results


def _records(book: xlrd.Book, position: int, wanted: int) -> Iterator[bytes]:
    """Give the records of one kind, as far as the end of the sheet or of the book's own part."""
    kind = None
    while kind != END_OF_PART:
        kind, length = struct.unpack_from("<HH", book.mem, position)
        position += 4 + length
        if kind == wanted:
            yield book.mem[position - length : position]
