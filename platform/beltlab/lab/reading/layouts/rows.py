"""What a row or a cell is, judged by itself."""

from beltlab.lab.reading.cells import MASSES, MEASURES, Cell, is_numeric
from beltlab.lab.reading.grids import Grid
from beltlab.lab.reading.words import SURE, is_copper, meaning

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


def value_at(grid: Grid, row: int, column: int, heading: str) -> Cell:
    """Some instruments give the sign of a value below the limit a column of its own."""
    text = grid.at(row, column)
    below = text and grid.at(row, column - 1) == "<"
    return Cell(f"<{text}" if below else text, row, column, heading)


def unit_beside(grid: Grid, row: int, column: int) -> str:
    text = grid.at(row, column + 1)
    is_unit = text and not text[0].isdigit() and meaning(text).role == "unit only"
    return meaning(text).unit if is_unit else ""


def cells_of(grid: Grid, row: int, columns: dict[str, Cell]) -> dict[str, Cell]:
    """What a row has under each of the headings, by role."""
    texts = ((role, top, grid.at(row, top.column)) for role, top in columns.items())
    return {role: Cell(text, row, top.column, top.text) for role, top, text in texts if text}
