"""A sheet as a table sees it: as it stands, or with rows and columns changed over."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple

from beltlab.lab_reader.grids import Grid, column_of, letters
from beltlab.lab_reader.mapping import Orientation
from estimators.errors import BadInput

MAX_ROWS_ACROSS = 1000
"""A table that runs across lies within this many rows of its sheet."""
MAX_CELLS_ACROSS = 8_000_000


class Cell(NamedTuple):
    """A text, with its place in the sheet itself. The column counts from 0, as in a `Grid`."""

    text: str
    row: int
    column: int
    heading: str = ""
    unit: str = ""

    @property
    def address(self) -> str:
        return f"{letters(self.column)}{self.row}"


NO_CELL = Cell("", 0, 0)


@dataclass(frozen=True)
class View:
    grid: Grid
    is_across: bool
    rows: Sequence[Sequence[str]]
    """Row 0 is empty."""

    def row(self, number: int) -> Sequence[str]:
        return self.rows[number] if 0 <= number < len(self.rows) else ()

    def at(self, row: int, column: int) -> str:
        if row < 0 or column < 1:
            return ""
        try:
            return self.rows[row][column - 1]
        except IndexError:
            return ""

    def cell(self, row: int, column: int, heading: str = "", unit: str = "") -> Cell:
        if self.is_across:
            return Cell(self.at(row, column), column, row - 1, heading, unit)
        return Cell(self.at(row, column), row, column - 1, heading, unit)


def view_of(grid: Grid, orientation: Orientation) -> View:
    if orientation == "down":
        return View(grid, False, grid.rows)
    rows = grid.rows[1 : MAX_ROWS_ACROSS + 1]
    if len(rows) * max(map(len, rows), default=0) > MAX_CELLS_ACROSS:
        raise BadInput("The sheet is too large to be read across. Split it.")
    return View(grid, True, [(), *zip_longest(*rows, fillvalue="")])


def cell_at(grid: Grid, address: str) -> Cell:
    """Look up a cell such as "B3"."""
    place = re.fullmatch(r"([A-Za-z]{1,3})(\d{1,6})", address)
    if place is None:
        raise BadInput(f"'{address}' is no cell. Name one like B3.")
    row = int(place[2])
    column = column_of(place[1])
    return Cell(grid.at(row, column), row, column)
