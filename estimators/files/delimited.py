"""Delimited text as people save it: any common separator, titles, gaps and decimal commas."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from charset_normalizer import from_bytes

from estimators.errors import BadInput

SEPARATORS = ",;\t|"
MAX_TITLE_ROWS = 50

_BEYOND_DOUBT = re.compile(r"\d{1,15}(?:[.,](?:\d\d?|\d{4,20}))?|0[.,]\d{3}", re.ASCII)
_NUMBER = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?(e[-+]?\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?(e[-+]?\d+)?", re.ASCII),
}


@dataclass(frozen=True)
class DelimitedRow:
    number: int
    """As a spreadsheet counts it, from 1."""
    cells: dict[str, str]
    overflows: bool
    """It has more cells than the header has names, so some may stand in the wrong column."""


@dataclass(frozen=True)
class DelimitedTable:
    columns: list[str]
    rows: list[DelimitedRow]
    separator: str

    def numbers(self, columns: Collection[str]) -> "Numbers":
        cells = (row.cells[name] for row in self.rows for name in columns)
        return Numbers(cells, by_commas=self.separator == ",")


def column_name(header: str) -> str:
    """One spelling for `Mass (g)`, `mass g` and `MASS_G`, and for `passing 5,6`."""
    text = header.lower().replace("%", " pct ").replace(",", ".")
    return re.sub(r"[^\w.]+", "_", text).strip("_")


def as_text(data: bytes) -> str:
    # Valid UTF-8 is no accident, but the library may prefer to see one rare letter as two others.
    with suppress(UnicodeDecodeError):
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    match = from_bytes(data, threshold=1, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or "\0" in str(match):
        raise BadInput("This is no text file. Save the sheet as CSV.")
    return str(match)


def read_table(data: bytes, key_column: str) -> DelimitedTable:
    """The table that begins at the first row with a cell named `key_column`."""
    text = as_text(data)
    try:
        found = [table for s in SEPARATORS if (table := _below_header(text, s, key_column))]
    except csv.Error as error:
        raise BadInput(f"The file is no readable CSV: {error}.") from None
    if not found:
        raise BadInput(f"No header row with a column '{key_column}' was found.")
    return max(found, key=lambda table: len(table.columns))


def _below_header(text: str, separator: str, key_column: str) -> DelimitedTable | None:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    lines = enumerate(reader, 1)
    headers = ([column_name(cell) for cell in cells] for _, cells in islice(lines, MAX_TITLE_ROWS))
    header = next((names for names in headers if key_column in names), None)
    if header is None:
        return None
    columns = [name for name in header if name]
    if len(set(columns)) < len(columns):
        twice = next(name for name in columns if columns.count(name) > 1)
        raise BadInput(f"The column '{twice}' is there twice. Remove one.")
    rows = []
    for number, raw in lines:
        cells = [cell.strip() for cell in raw] + [""] * (len(header) - len(raw))
        named = {name: cell for name, cell in zip(header, cells, strict=False) if name}
        repeats_header = column_name(named[key_column]) == key_column and (
            [column_name(cell) for cell in named.values()] == columns
        )
        if any(cells) and not repeats_header:
            rows.append(DelimitedRow(number, named, any(cells[len(header) :])))
    return DelimitedTable(columns, rows, separator)


class Ambiguous(BadInput):
    def __init__(self, cell: str, readings: dict[str, float]) -> None:
        low, high = sorted(readings.values())
        super().__init__(f"'{cell}' can mean {low:g} or {high:g}, as a thousands separator or not.")
        self.readings = readings
        """By decimal mark."""


class Numbers:
    """Reads a table's numbers. Whether 1,234 is large or small is settled by the other cells."""

    def __init__(self, cells: Iterable[str], by_commas: bool) -> None:
        self._cells, self._by_commas = cells, by_commas

    def read(self, cell: str, at_most: float = math.inf) -> float:
        """`at_most` rules out a reading that cannot be, such as 12,500 % for 12.5 %."""
        if (value := beyond_doubt(cell)) is not None:
            return value
        readings = _readings(cell)
        if not readings:
            raise BadInput(f"'{cell}' is no number." if cell else "The cell is empty.")
        values = set(readings.values())
        if len(values) == 1 or max(values) > at_most:
            return min(values)
        # Between commas a point is a decimal point, unless a quoted decimal comma casts doubt.
        marks = self._marks | ({"."} if self._by_commas and "." in cell else set())
        if len(marks) == 1:
            return readings[marks.pop()]
        raise Ambiguous(cell, readings)

    @cached_property
    def _marks(self) -> set[str]:
        found = map(_readings, {cell for cell in self._cells if "," in cell or "." in cell})
        return {mark for readings in found if len(readings) == 1 for mark in readings}


def beyond_doubt(cell: str) -> float | None:
    """The value of a bare number that reads the same in every language, as nearly all do."""
    return float(cell.replace(",", ".")) if _BEYOND_DOUBT.fullmatch(cell) else None


def _readings(cell: str) -> dict[str, float]:
    """The value under each decimal mark that the cell allows."""
    text = unicodedata.normalize("NFKC", cell).lower().replace("\u2019", "'").replace("\u2212", "-")
    readings = {}
    for mark, pattern in _NUMBER.items():
        if pattern.fullmatch(text) and re.match(r"[-+]?[.,]?\d", text):
            value = float(re.sub(rf"[^-+\de{mark}]", "", text).replace(mark, "."))
            if math.isfinite(value):
                readings[mark] = value
    return readings
