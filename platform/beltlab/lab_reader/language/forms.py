"""What a form says around its table: "Sample: A1", or "Dry mass | 10000 | g"."""

import re
from functools import lru_cache
from typing import NamedTuple

from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.language.vocabulary import SURE_RANK
from beltlab.lab_reader.language.words import DESCRIBING_ROLES, Meaning, meaning, plain
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.views import Cell

LONGEST_STATEMENT = 300
FURTHEST_LABEL = 5
"""In columns to the left of its value."""
HIGHEST_FORM = 40
"""In rows above its table."""
WIDEST_FORM = 60

_BETWEEN_PAIRS = re.compile(r"(?:\s{2,}|[;,|] +| [-\u2013] )(?=[^:]+:)")
_PAIR = re.compile(r"([^:=]*[^\d\s:=]|[^:=]*\d(?=[:=] )) ?[:=]\s*(\S.*)")


class Statement(NamedTuple):
    label: Cell
    value: Cell
    """Both are at one place where they share a cell."""

    @property
    def may_be_next_label(self) -> bool:
        """A word below a label is its value, or else the form's next line."""
        return self.value.row > self.label.row and not re.search(r"\d", self.value.text)


@lru_cache(maxsize=8192)
def role_of_label(text: str) -> Role | None:
    said = meaning(text)
    words = plain(text)
    # EN 933-1 calls the dry masses before and after washing M1 and M2.
    symbol = re.search(r"\bm ([12])\b", words)
    if symbol and said.topic in ("", "mass", "net", "unit only") and "M" in text:
        return Role.DRY_MASS if symbol[1] == "1" else Role.WASHED_MASS
    if said.topic in ("mass", "net") and said.basis != "wet" and said.unit != "pct":
        return Role.DRY_MASS
    if said.topic in ("burn", "time"):
        return None
    return DESCRIBING_ROLES.get(said.topic)


def pairs_in(text: str) -> dict[str, str]:
    """Give the values that share the cell with their labels, by label."""
    if len(text) > LONGEST_STATEMENT:
        return {}
    pairs = {}
    for part in _BETWEEN_PAIRS.split(text):
        found = _PAIR.fullmatch(part)
        if found:
            pairs[found[1].strip()] = found[2]
    if pairs or not text:
        return pairs
    # In "Probe-Nr. B2" or "Sieve analysis, sample A1", the code is the last word, with a digit.
    *before, code = text.split()
    for start in range(max(len(before) - 3, 0), len(before)):
        label = " ".join(before[start:])
        said = meaning(label)
        if said.topic == "sample" and said.rank < SURE_RANK and re.search(r"\d", code):
            return {label: code}
    return {}


def statements_about(grid: Grid, cell: Cell) -> list[Statement]:
    """Find the labels of a cell: in itself, to its left, or above it."""
    inline = pairs_in(cell.text)
    if inline:
        return [
            Statement(cell._replace(text=label), cell._replace(text=value))
            for label, value in inline.items()
        ]
    left = _text_left_of(grid, cell)
    above = Cell(grid.at(cell.row - 1, cell.column), cell.row - 1, cell.column)
    said = meaning(cell.text)
    is_a_heading = (said.is_copper or not said.may_be_code) and not is_numeric(cell.text)
    for label in (left, above):
        is_label = role_of_label(label.text) and not is_numeric(label.text)
        if is_label and (not is_a_heading or label.text.endswith(":")):
            return [] if cell.text.endswith(":") else [Statement(label, cell)]
    if left.column == cell.column - 1 and not is_numeric(left.text) and not is_a_heading:
        return [Statement(left, cell)]
    return []


def _text_left_of(grid: Grid, cell: Cell) -> Cell:
    for column in reversed(range(max(cell.column - FURTHEST_LABEL, 0), cell.column)):
        text = grid.at(cell.row, column)
        if text not in ("", ":", "=") and meaning(text).topic != "unit only":
            return Cell(text, cell.row, column)
    return Cell("", cell.row, -2)


def statements_in(grid: Grid, row: int) -> list[Statement]:
    """List a row's values whose labels have a known role."""
    statements = []
    for column, text in enumerate(grid.rows[row][:WIDEST_FORM]):
        if text:
            statements += statements_about(grid, Cell(text, row, column))
    return [statement for statement in statements if role_of_label(statement.label.text)]


def rows_of_form(grid: Grid, table_top: int, highest: int = 1) -> list[int]:
    """List the rows above a table, from the nearest up to the numbers of another table."""
    rows = []
    highest = max(table_top - HIGHEST_FORM, highest)
    for row in reversed(range(highest, min(table_top, len(grid.rows)))):
        filled = [text for text in grid.rows[row][:WIDEST_FORM] if text]
        numbers = sum(map(is_numeric, filled))
        if numbers >= 2 and numbers > 0.7 * len(filled):
            break
        rows.append(row)
    return rows


def titles_above(grid: Grid, table_top: int, highest: int = 1) -> list[Meaning]:
    """Give what the lone texts above a table say, such as "All values in ppm"."""
    titles = []
    for row in rows_of_form(grid, table_top, highest):
        filled = [text for text in grid.rows[row] if text]
        # In "Moisture 5 %", the unit belongs to the number and not to the table.
        if len(filled) != 1 or re.search(r"\d\W*[^\d\s]+\W*$|[:(].*\d", filled[0]):
            continue
        said = meaning(filled[0])
        names_a_unit = said.unit and said.topic in ("", "unit only", "value", "size", "mass")
        if names_a_unit or said.topic in ("passing", "retained"):
            titles.append(said)
    return titles
