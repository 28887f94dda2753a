"""Delimited text as people save it: any common separator and encoding, titles and gaps."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from charset_normalizer import from_bytes

from estimators.errors import BadInput
from estimators.files.decimals import NumberReader
from estimators.files.separators import SEPARATORS, split_rows

MAX_TITLE_ROWS = 50


@dataclass(frozen=True)
class DelimitedRow:
    number: int
    """As a spreadsheet counts it, from 1."""
    cells: dict[str, str]
    """By `column_name`."""
    overflows: bool
    """It has more cells than the header has names, so some may stand in the wrong column."""


@dataclass(frozen=True)
class DelimitedTable:
    columns: list[str]
    rows: list[DelimitedRow]
    separator: str

    def numbers(self, columns: Collection[str]) -> NumberReader:
        """Make a reader that takes its decimal mark from these columns."""
        cells = (row.cells[name] for row in self.rows for name in columns)
        return NumberReader(cells, by_commas=self.separator == ",")


def column_name(header: str) -> str:
    """Give one spelling for `Mass (g)`, `mass g` and `MASS_G`, and for `passing 5,6`."""
    text = header.lower().replace("%", " pct ").replace(",", ".")
    return re.sub(r"[^\w.]+", "_", text).strip("_")


def as_text(data: bytes) -> str:
    """Decode UTF-8, UTF-16 or Windows-1252."""
    # Valid UTF-8 is no accident, but the library may prefer to see one rare letter as two others.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    match = from_bytes(data, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or "\0" in str(match):
        raise BadInput("This is no text file. Save the sheet as CSV.")
    return str(match)


def read_table(data: bytes, key_column: str) -> DelimitedTable:
    """Read the table that begins at the first row with a cell named `key_column`.

    The separator needs no guess here: it is the one under which that header has most columns.
    """
    text = as_text(data)
    tables = []
    for separator in SEPARATORS:
        try:
            table = _table_under(separator, text, key_column)
        except csv.Error as error:
            raise BadInput(f"The file is no readable CSV: {error}.") from None
        if table:
            tables.append(table)
    if not tables:
        raise BadInput(f"No header row with a column '{key_column}' was found.")
    return max(tables, key=lambda table: len(table.columns))


def _table_under(separator: str, text: str, key_column: str) -> DelimitedTable | None:
    """Read the table, or give None if this separator shows no header."""
    lines = enumerate(split_rows(text, separator), 1)
    header = _skip_to_header(lines, key_column)
    if header is None:
        return None
    columns = [name for name in header if name]
    for name in columns:
        if columns.count(name) > 1:
            raise BadInput(f"The column '{name}' is there twice. Remove one.")

    rows = []
    for number, raw_cells in lines:
        cells = [cell.strip() for cell in raw_cells]
        if not any(cells):
            continue
        cells += [""] * (len(header) - len(cells))
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        if not _repeats_header(named, key_column):
            rows.append(DelimitedRow(number, named, overflows=any(cells[len(header) :])))
    return DelimitedTable(columns, rows, separator)


def _skip_to_header(lines: Iterator[tuple[int, list[str]]], key_column: str) -> list[str] | None:
    """Use up the numbered lines as far as the header, and give its names."""
    for _, cells in islice(lines, MAX_TITLE_ROWS):
        names = [column_name(cell) for cell in cells]
        if key_column in names:
            return names
    return None


def _repeats_header(cells: dict[str, str], key_column: str) -> bool:
    # One cell settles it for nearly every row.
    if column_name(cells[key_column]) != key_column:
        return False
    return all(column_name(cell) == name for name, cell in cells.items())
