"""Any lab file as a spreadsheet would show it: sheets of rows of text."""

import csv
import re
from dataclasses import dataclass

from beltlab.lab_reader import ags4, workbooks
from beltlab.lab_reader.addresses import column_of as column_of
from beltlab.lab_reader.addresses import letters as letters
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.workbooks import UNCOMPUTED as UNCOMPUTED
from estimators.errors import BadInput
from estimators.files.delimited import as_text
from estimators.files.separators import guess_separator, split_rows

MAX_BYTES = 100 * 2**20
MAX_ROWS = 500_000
SNIFFED_CHARACTERS = 1_000_000
TOO_LONG = f"The file has more than {MAX_ROWS:,} rows. Split it."

_MARKUP = re.compile(r"\s*(<[?!]|<html|<table|%PDF)", re.IGNORECASE)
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
    hidden_rows: frozenset[int] = frozenset()
    """Those of `rows` that are hidden or filtered out. They keep their cells."""
    hidden_columns: frozenset[int] = frozenset()
    is_self_describing: bool = False
    """A standard says what each column means, as in AGS4."""

    def at(self, row: int, column: int) -> str:
        cells = self.rows[row] if 0 <= row < len(self.rows) else ()
        return cells[column] if 0 <= column < len(cells) else ""


@only_young_collections()
def read_grids(data: bytes) -> list[Grid]:
    if workbooks.is_workbook(data):
        grids = [_grid_of_sheet(sheet) for sheet in workbooks.sheets_of(data)]
    else:
        grids = [_grid_of_text(as_text(data))]
    if sum(len(grid.rows) - 1 for grid in grids) > MAX_ROWS:
        raise BadInput(TOO_LONG)
    return grids


def _grid_of_sheet(sheet: workbooks.Sheet) -> Grid:
    rows = [list(map(_text, row)) for row in sheet.rows]
    return Grid(
        sheet.name,
        [[], *rows],
        hidden_rows=frozenset(row + 1 for row in sheet.hidden_rows),
        hidden_columns=frozenset(sheet.hidden_columns),
    )


def _text(cell: workbooks.Cell) -> str:
    if isinstance(cell, str):
        return _unguarded(cell.strip())
    if isinstance(cell, workbooks.Percentage):
        return Typed(f"{cell.pct:.12g} %")
    return Typed(f"{cell:.15g}")


def _unguarded(cell: str) -> str:
    """Remove what exports add so that a spreadsheet leaves a text as it is."""
    if not cell.startswith(("=", "'")):
        return cell
    found = _GUARDED.fullmatch(cell)
    if found is None:
        return cell
    return found[1] or found[2] or ""


def _grid_of_text(text: str) -> Grid:
    if _MARKUP.match(text):
        raise BadInput("This is a web page, XML or PDF. Save the table as xlsx or CSV.")
    if max(text.count("\n"), text.count("\r")) > MAX_ROWS + 1:
        raise BadInput(TOO_LONG)
    stated = _SEPARATOR_LINE.match(text)
    if stated:
        separator = stated[1]
        text = text[stated.end() :]
    else:
        separator = guess_separator(text[:SNIFFED_CHARACTERS])

    rows = [[], *_split(text, separator)]
    by_commas = separator == ","
    if ags4.is_ags3(rows):
        raise BadInput("This is an AGS3 file. Ask the lab for AGS4, xlsx or CSV.")
    if ags4.is_ags4(rows):
        return Grid("", ags4.as_plain_tables(rows), by_commas, is_self_describing=True)
    return Grid("", rows, by_commas)


def _split(text: str, separator: str) -> list[list[str]]:
    if text.count(separator) > workbooks.MAX_CELLS:
        raise BadInput(workbooks.TOO_LARGE)
    if separator == " " and "  " in text:
        # Where runs of spaces set the columns apart, a single one belongs to a cell.
        text = re.sub(r"(?<=\S) {2,}", "\t", text)
        separator = "\t"
    try:
        rows = [list(map(str.strip, row)) for row in split_rows(text, separator)]
    except csv.Error as error:
        raise BadInput(f"The file is no readable CSV: {error}.") from None
    if "=" in text or "'" in text:
        return [list(map(_unguarded, row)) for row in rows]
    return rows
