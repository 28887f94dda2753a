"""What a row or a cell is, judged by itself."""

from collections.abc import Iterable

from beltlab.lab_reader.cells import FIELDS, MASSES, MEASURES, Cell, is_numeric
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts.forms import role_of_label
from beltlab.lab_reader.vocabulary import QUALIFIER, SURE
from beltlab.lab_reader.words import is_copper, meaning, plain

OVERFLOW = "The row has more cells than the header. Put quotes around a decimal comma."


def starts_a_table(cells: list[str]) -> bool:
    """Whether a row holds headings, where rows of values might be expected."""
    said = [meaning(text) for text in cells if text and not is_numeric(text)]
    if any(found.role == "sample" and found.rank < SURE for found in said):
        return True
    keys = sum(is_copper(found) or found.role in (*MASSES, "size", "element") for found in said)
    measures = sum(found.role in MEASURES for found in said)
    return keys + measures > 1 or (keys == 1 and len(said) > 1 and not any(map(is_numeric, cells)))


def fault_of(grid: Grid, row: int, header: int) -> str:
    """A decimal comma without quotes pushes the rest of its row to the right."""
    return OVERFLOW if grid.by_commas and any(grid.rows[row][len(grid.rows[header]) :]) else ""


def sign_column(grid: Grid, header: int, column: int) -> int | None:
    """Where a '<' for this column's values would stand, if it had a cell of its own."""
    own, left, right, next_ = (grid.at(header, column + offset) for offset in (0, -1, 1, 2))

    def qualifies(heading: str) -> bool:
        fits = meaning(heading).element in ("", meaning(own).element)
        return fits and QUALIFIER.search(plain(heading)) is not None

    is_nexts = not meaning(right).element and meaning(next_).role == "content"
    if qualifies(right) and not (is_nexts and qualifies(left)):
        return column + 1
    return column - 1 if meaning(left).element in ("", meaning(own).element) else None


def value_at(grid: Grid, row: int, top: Cell, signs: int | None) -> Cell:
    """With the sign that stands in the column `signs`."""
    text = grid.at(row, top.column)
    if text and signs is not None:
        sign = grid.at(row, signs)
        # To the right, a U is the usual flag for 'undetected'. To the left it may be anything.
        sign = "<" if sign == "U" and signs > top.column else sign
        text = sign + text if sign in ("<", ">") else text
    return Cell(text, row, top.column, top.text)


def unit_beside(grid: Grid, row: int, column: int) -> str:
    text = grid.at(row, column + 1)
    is_unit = text and not text[0].isdigit() and meaning(text).role == "unit only"
    return meaning(text).unit if is_unit else ""


def field_headings(headings: Iterable[Cell]) -> dict[str, Cell]:
    """Those under which each row says something besides its result, by role."""
    fields: dict[str, Cell] = {}
    for cell in headings:
        role = role_of_label(cell.text) or meaning(cell.text).role
        if role in (*FIELDS, "mass") and not meaning(cell.text).element:
            fields.setdefault("sampled too" if role == "sampled" and role in fields else role, cell)
    return fields


def cells_of(grid: Grid, row: int, columns: dict[str, Cell]) -> dict[str, Cell]:
    """What a row has under each of the headings, by role."""
    texts = ((role, top, grid.at(row, top.column)) for role, top in columns.items())
    return {role: Cell(text, row, top.column, top.text) for role, top, text in texts if text}
