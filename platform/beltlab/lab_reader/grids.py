"""Any lab file as a spreadsheet would show it: sheets of rows of text."""

import csv
import re
from dataclasses import dataclass

from beltlab.lab_reader import ags4, workbooks
from beltlab.lab_reader.addresses import column_of as column_of
from beltlab.lab_reader.addresses import letters as letters
from beltlab.lab_reader.collector import collector_paused
from estimators.errors import BadInput
from estimators.files.delimited import as_text
from estimators.files.separators import guess_separator, split_rows

MAX_BYTES = 100 * 2**20
MAX_ROWS = 500_000

_SEPARATOR_LINE = re.compile(r'"?sep ?= ?"?([,;\t|])[^\r\n]*', re.IGNORECASE)
_GUARDED = re.compile(r"""="(.*)"|'([-+=@'].*)""", re.DOTALL)


class Typed(str):
    """A number that a workbook holds as one, so its point is a decimal point."""

    __slots__ = ()


@dataclass(frozen=True)
class Grid:
    name: str
    rows: list[list[str]]
    """Row 0 is empty, so that rows count as in a spreadsheet. They may differ in length."""
    by_commas: bool = False

    def at(self, row: int, column: int) -> str:
        cells = self.rows[row] if 0 <= row < len(self.rows) else ()
        return cells[column] if 0 <= column < len(cells) else ""


@collector_paused()
def read_grids(data: bytes) -> list[Grid]:
    if workbooks.is_workbook(data):
        sheets = workbooks.sheets_of(data).items()
        grids = [Grid(name, [[], *([*map(_text, r)] for r in rows)]) for name, rows in sheets]
    else:
        grids = _delimited(as_text(data))
    if sum(len(grid.rows) - 1 for grid in grids) > MAX_ROWS:
        raise BadInput(f"The file has more than {MAX_ROWS:,} rows. Split it.")
    return grids


def _text(value: str | float | list[float]) -> str:
    if isinstance(value, str):
        return _unguarded(value.strip())
    if isinstance(value, list):
        return Typed(f"{value[0]:.12g} %")
    return Typed(f"{value:.15g}")


def _unguarded(cell: str) -> str:
    """Without what exports add so that a spreadsheet leaves a text as it is."""
    found = _GUARDED.fullmatch(cell) if cell[:1] in ("=", "'") else None
    return cell if found is None else found[1] or found[2] or ""


def _delimited(text: str) -> list[Grid]:
    if re.match(r"\s*(<[?!]|<html|<table|%PDF)", text, re.IGNORECASE):
        raise BadInput("This is a web page, XML or PDF. Save the table as xlsx or CSV.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise BadInput(f"The file has more than {MAX_ROWS:,} rows. Split it.")
    try:
        if stated := _SEPARATOR_LINE.match(text):
            text = text[stated.end() :]
        separator = stated[1] if stated else guess_separator(text[:1_000_000])
        if text.count(separator) > workbooks.MAX_CELLS:
            raise BadInput(workbooks.TOO_LARGE)
        if separator == " ":
            text, separator = re.sub(r"(?<=\S) {2,}", "\t", text), "\t" if "  " in text else " "
        rows = [[], *([*map(str.strip, row)] for row in split_rows(text, separator))]
        if "=" in text or "'" in text:
            rows = [[*map(_unguarded, row)] for row in rows]
    except csv.Error as error:
        raise BadInput(f"The file is no readable CSV: {error}.") from None
    if ags4.is_ags3(rows):
        raise BadInput("This is an AGS3 file. Ask the lab for AGS4, xlsx or CSV.")
    if ags4.is_ags4(rows):
        return [Grid("", ags4.as_plain_tables(rows), separator == ",")]
    return [Grid("", rows, separator == ",")]
