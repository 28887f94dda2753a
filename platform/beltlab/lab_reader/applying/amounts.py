"""Reading a table's cells as numbers with units. A problem names its cell."""

import math
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from beltlab.lab_reader.answers import question
from beltlab.lab_reader.applying.lines import Line
from beltlab.lab_reader.grids import UNCOMPUTED, Grid, Typed
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.mapping import Mapping, Role, Table
from beltlab.lab_reader.results import Unclear
from beltlab.lab_reader.views import Cell
from estimators.errors import BadInput
from estimators.files.decimals import AmbiguousNumber, NumberReader, beyond_doubt

TELLING_ROWS = 500
_TELLING = re.compile(r"0[.,]\d+|[\d.]+,\d\d?|[\d,]+,\d{3}\.\d+")
"""Numbers that show a sheet's decimal mark wherever they stand, being no date and no code."""
_WITH_UNIT = re.compile(r"(.*\d[.,]?)\s*(\D+)")


class CellProblem(BadInput):
    def __init__(self, cell: Cell, message: str) -> None:
        super().__init__(message)
        self.cell = cell


@contextmanager
def blaming(cell: Cell) -> Iterator[None]:
    """Turn a complaint into a problem of that cell."""
    try:
        yield
    except (CellProblem, Unclear):
        raise
    except BadInput as error:
        raise CellProblem(cell, str(error)) from None


class Amount(NamedTuple):
    number: float
    unit: str
    """The one that follows it in its cell, if any."""


class Amounts:
    """The reader of one table's numbers in one sheet."""

    def __init__(self, mapping: Mapping, table: Table, grid: Grid, lines: list[Line]) -> None:
        self.mapping = mapping
        self.table = table
        self._grid = grid
        self._lines = lines

    def number(self, text: str, at_most: float = math.inf) -> float:
        if isinstance(text, Typed) and text[-1].isdigit():
            return float(text)
        try:
            return self._numbers.read(text, at_most)
        except AmbiguousNumber as error:
            if not self.mapping.decimal:
                raise Unclear(question("decimal", str(error))) from None
            return error.readings["." if self.mapping.decimal == "point" else ","]

    def at(self, cell: Cell, at_most: float = math.inf) -> Amount:
        number = beyond_doubt(cell.text)
        if number is not None:
            return Amount(number, "")
        with blaming(cell):
            if cell.text == UNCOMPUTED:
                raise BadInput("Its formula was never computed. Open the workbook and save it.")
            found = _WITH_UNIT.fullmatch(cell.text)
            if found is None:
                return Amount(self.number(cell.text, at_most), "")
            said = meaning(found[2].lower())
            if said.topic != "unit only":
                raise BadInput(f"'{cell.text}' is no number.")
            return Amount(self.number(type(cell.text)(found[1]), at_most), said.unit)

    def stated_unit(self, cell: Cell, line: Line, own: str = "") -> str:
        """Give the unit that a cell, its heading or its row states. They must agree."""
        beside = line.facts.get(Role.UNIT)
        if beside is None and not own:
            return cell.unit
        of_row = (meaning(beside.text.lower()).unit or beside.text) if beside else ""
        stated = {own, cell.unit, of_row} - {""}
        if len(stated) > 1:
            blamed = cell if own or beside is None else beside
            message = (
                f"'{own or of_row}' is not the unit that the heading names. Convert the value."
            )
            raise CellProblem(blamed, message)
        return stated.pop()

    def unstated_unit(self, among: Collection[str], of_what: str) -> str:
        if self.table.unit not in among:
            raise Unclear(question("unit", f"The file does not give {of_what} unit.", among))
        return self.table.unit

    @cached_property
    def _numbers(self) -> NumberReader:
        return NumberReader(self._texts_with_marks(), self._grid.by_commas)

    def _texts_with_marks(self) -> Iterator[str]:
        """Yield the numbers that may show which decimal mark the file has."""
        own = (cell.text for line in self._lines for value in line.values for cell in value[1:])
        around: Iterator[str] = iter(())
        if not (self.table.strict and self._grid.by_commas):
            around = filter(_TELLING.fullmatch, chain(*self._grid.rows[:TELLING_ROWS]))
        for text in chain(own, around):
            if not isinstance(text, Typed) and len(text) < 50 and is_numeric(text):
                yield re.sub(r"^[<>]\s*|\s*\D+$", "", text)
