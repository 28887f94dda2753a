"""Numbers as people type them: with a decimal point or comma, and perhaps thousands separators."""

import math
import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

from estimators.errors import BadInput

_BEYOND_DOUBT = re.compile(r"\d{1,15}(?:[.,](?:\d\d?|\d{4,20}))?|0[.,]\d{3}", re.ASCII)
"""Only a mark before exactly three digits can separate thousands, and never after a lone 0."""
_NUMBER_BY_DECIMAL_MARK = {
    ".": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([, ']\d{3})+)(\.\d*)?(e[-+]?\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d*)?(e[-+]?\d+)?", re.ASCII),
}
_STARTS_WITH_DIGIT = re.compile(r"[-+]?[.,]?\d")


class AmbiguousNumber(BadInput):
    """A number such as 1,234, in a table that does not show which decimal mark it uses."""

    def __init__(self, cell: str, readings: dict[str, float]) -> None:
        low, high = sorted(readings.values())
        super().__init__(f"'{cell}' can mean {low:g} or {high:g}, as a thousands separator or not.")
        self.readings = readings
        """The cell's value under each decimal mark."""


class NumberReader:
    """The reader of one table's numbers. Its other cells settle whether 1,234 is large or small."""

    def __init__(self, cells: Iterable[str], by_commas: bool) -> None:
        self._cells = cells
        self._by_commas = by_commas

    def read(self, cell: str, at_most: float = math.inf) -> float:
        """Read a cell. `at_most` rules out what cannot be, such as 12,500 % for 12.5 %."""
        value = beyond_doubt(cell)
        if value is not None:
            return value
        if not cell:
            raise BadInput("The cell is empty.")
        readings = _readings(cell)
        if not readings:
            raise BadInput(f"'{cell}' is no number.")
        values = set(readings.values())
        if len(values) == 1 or max(values) > at_most:
            return min(values)

        marks = set(self._proven_marks)
        # Between commas a point is a decimal point, unless a quoted decimal comma casts doubt.
        if self._by_commas and "." in cell:
            marks.add(".")
        if len(marks) != 1:
            raise AmbiguousNumber(cell, readings)
        return readings[marks.pop()]

    @cached_property
    def _proven_marks(self) -> set[str]:
        """The decimal marks of the cells that can be read in only one way."""
        marks: set[str] = set()
        for cell in {cell for cell in self._cells if "," in cell or "." in cell}:
            readings = _readings(cell)
            if len(readings) == 1:
                marks.update(readings)
        return marks


def beyond_doubt(cell: str) -> float | None:
    """Read a bare number that means the same in every language, as nearly all do, or give None."""
    if _BEYOND_DOUBT.fullmatch(cell):
        return read_ungrouped(cell)
    return None


def read_ungrouped(text: str) -> float:
    """Read a number whose point or comma is known to be its decimal mark, or raise `ValueError`."""
    return float(text.replace(",", "."))


def _readings(cell: str) -> dict[str, float]:
    """Read the cell under each decimal mark that it allows."""
    text = unicodedata.normalize("NFKC", cell).lower()
    text = text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").replace("\N{MINUS SIGN}", "-")
    if not _STARTS_WITH_DIGIT.match(text):
        return {}
    readings = {}
    for mark, pattern in _NUMBER_BY_DECIMAL_MARK.items():
        if not pattern.fullmatch(text):
            continue
        ungrouped = re.sub(rf"[^-+\de{mark}]", "", text)
        value = read_ungrouped(ungrouped)
        if math.isfinite(value):
            readings[mark] = value
    return readings
