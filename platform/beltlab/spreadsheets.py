"""Tables as files that open properly in Excel, where users' text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from typing import Any

from estimators.errors import BadInput


class Below(float):
    """A limit that the true value lies below."""


Value = str | float | date | datetime | None
Rows = Iterable[Sequence[Value]]
"""The header first. A time is the plant's wall clock, without a zone."""

FORMATS = {
    "xlsx": "Excel workbook",
    "csv": "CSV with commas and decimal points",
    "de.csv": "CSV with semicolons and decimal commas",
}
MOST_XLSX_ROWS = 1_048_576
LONGEST_SHEET_NAME = 31

_COLUMN_WIDTH = 19
"""In characters: enough for a date with its time."""
_LAST_WIDENED_COLUMN = 200
_FORMULA_STARTS = ("=", "+", "-", "@", "'")
_TAKEN_FOR_A_NUMBER_OR_DATE = re.compile(
    r"[\d.,:/ -]*\d([Ee][-+]?\d+)?%?|(?i:\d+[-. /][a-zä]{3}|[a-zä]{3}[-. /]\d+)"
)
_HARMLESS_INTEGER = re.compile(r"[1-9]\d{0,10}")
"""Excel shows these as they were written."""
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def write(extension: str, sheets: Mapping[str, Rows]) -> bytes:
    """Make a file in one of `FORMATS`, from the rows of each sheet by its name."""
    if extension == "xlsx":
        return _write_workbook(sheets)
    if extension == "de.csv":
        return _write_csv(sheets, delimiter=";", decimal_mark=",")
    return _write_csv(sheets, delimiter=",", decimal_mark=".")


def _write_csv(sheets: Mapping[str, Rows], delimiter: str, decimal_mark: str) -> bytes:
    """Write the sheets one below the other, with an empty row between them."""
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter)
    for index, rows in enumerate(sheets.values()):
        if index > 0:
            writer.writerow([])
        for row in rows:
            writer.writerow([_as_text(value, decimal_mark) for value in row])
    # Excel knows UTF-8 only by its byte order mark.
    return out.getvalue().encode("utf-8-sig")


def _as_text(value: Value, decimal_mark: str) -> str:
    if isinstance(value, str):
        return kept_as_text(value)
    if isinstance(value, Below):
        return "<" + _number_as_text(value, decimal_mark)
    if isinstance(value, float):
        return _number_as_text(value, decimal_mark)
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    if value is None:
        return ""
    return str(value)


def without_formula(text: str) -> str:
    """Quote a text that Excel would otherwise run as a formula."""
    if text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r")):
        return f"'{text}"
    return text


def kept_as_text(text: str) -> str:
    """Quote a text that Excel would otherwise run as a formula, or change."""
    text = without_formula(text)
    # Excel would make 7 of 007, and a date of 1-2.
    if _TAKEN_FOR_A_NUMBER_OR_DATE.fullmatch(text) and not _HARMLESS_INTEGER.fullmatch(text):
        return f'="{text}"'
    return text


def _number_as_text(number: float, decimal_mark: str) -> str:
    text = f"{number:.15g}"
    # With exactly three decimals, the mark could be a thousands separator.
    if _LIKE_THOUSANDS.fullmatch(text):
        text += "0"
    return text.replace(".", decimal_mark)


def _write_workbook(sheets: Mapping[str, Rows]) -> bytes:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"constant_memory": True, "nan_inf_to_errors": True}) as book:
        writer = _SheetWriter(book)
        for name, rows in sheets.items():
            writer.add_sheet(name, rows)
    return out.getvalue()


class _SheetWriter:
    """Adds sheets to an `xlsxwriter.Workbook`, all with the same formats."""

    def __init__(self, book: Any) -> None:
        self.book = book
        self.header_format = book.add_format({"bold": True})
        self.day_format = book.add_format({"num_format": "yyyy-mm-dd"})
        self.time_format = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def add_sheet(self, name: str, rows: Rows) -> None:
        sheet = self.book.add_worksheet(name)
        sheet.freeze_panes(1, 0)
        sheet.set_column(0, _LAST_WIDENED_COLUMN, _COLUMN_WIDTH)
        for row_index, row in enumerate(rows):
            if row_index == MOST_XLSX_ROWS:
                raise BadInput("That is more rows than Excel holds. Choose a shorter period.")
            self._write_row(sheet, row_index, row)

    def _write_row(self, sheet: Any, row_index: int, row: Sequence[Value]) -> None:
        text_format = self.header_format if row_index == 0 else None
        for column, value in enumerate(row):
            if isinstance(value, Below):
                sheet.write_string(row_index, column, _as_text(value, "."))
            elif isinstance(value, str) and value:
                sheet.write_string(row_index, column, value, text_format)
            elif isinstance(value, datetime):
                sheet.write_datetime(row_index, column, value, self.time_format)
            elif isinstance(value, date):
                sheet.write_datetime(row_index, column, value, self.day_format)
            elif isinstance(value, int | float):
                sheet.write_number(row_index, column, value)
