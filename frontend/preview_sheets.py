"""The sheets of a lab file in its preview, with each cell marked by what it is read as."""

from dataclasses import dataclass
from enum import StrEnum

from beltlab.lab.previewing import Preview
from beltlab.lab_reader.grids import Grid, letters
from beltlab.lab_reader.results import Problem
from estimators.quantities import QUANTITIES

MOST_SHEETS = 3
FIRST_ROWS = 45
FIRST_COLUMNS = 40
MOST_CONTENT_COLUMNS = 10
MOST_LISTED = 100
"""Of problems, of questions and of results."""
MOST_MARKED_SERIES = 2000
LONGEST_CELL_TEXT = 80


class CellMark(StrEnum):
    """What a cell is read as. The values are CSS classes."""

    NOTHING = ""
    CODE = "code"
    KEY = "key"
    VALUE = "value-cell"
    DETAIL = "detail"
    PROBLEM = "problem"


@dataclass(frozen=True)
class ShownCell:
    place: str
    """Such as "B7"."""
    text: str
    mark: CellMark


@dataclass(frozen=True)
class ShownSheetRow:
    number: int
    cells: list[ShownCell]


@dataclass(frozen=True)
class ShownSheet:
    name: str
    column_letters: list[str]
    rows: list[ShownSheetRow]


def shown_sheets(preview: Preview) -> list[ShownSheet]:
    return [_shown_sheet(grid, preview) for grid in _grids_to_show(preview)[:MOST_SHEETS]]


def _grids_to_show(preview: Preview) -> list[Grid]:
    """Take the sheets with tables, or else the first. If one of those was chosen, take only it."""
    names_with_tables = {table.grid.name for table in preview.tables}
    grids = [grid for grid in preview.grids if grid.name in names_with_tables]
    if not grids:
        grids = preview.grids[:1]
    chosen = [grid for grid in grids if grid.name == preview.answers.get("sheet")]
    return chosen or grids


def _shown_sheet(grid: Grid, preview: Preview) -> ShownSheet:
    """Cut a sheet down to its top and the rows with a problem."""
    listed = [*preview.sheet.problems, *preview.sheet.left_out][:MOST_LISTED]
    problems = [problem for problem in listed if problem.sheet in ("", grid.name)]
    # Rows count from 1, as in a spreadsheet.
    row_numbers = set(range(1, min(len(grid.rows), FIRST_ROWS + 1)))
    row_numbers |= {problem.row for problem in problems if problem.row}
    marks = _marks_by_place(grid, preview, row_numbers, problems)
    columns = _columns_to_show(grid, row_numbers)

    rows = []
    for number in sorted(row_numbers):
        cells = []
        for column in columns:
            place = f"{letters(column)}{number}"
            text = grid.at(number, column)[:LONGEST_CELL_TEXT]
            cells.append(ShownCell(place, text, marks.get(place, CellMark.NOTHING)))
        rows.append(ShownSheetRow(number, cells))
    return ShownSheet(grid.name, [letters(column) for column in columns], rows)


def _marks_by_place(
    grid: Grid, preview: Preview, row_numbers: set[int], problems: list[Problem]
) -> dict[str, CellMark]:
    """Mark the cells of these rows. Of a cell's several marks, the last one counts."""
    marks = {}
    for table in preview.tables:
        if table.grid.name != grid.name:
            continue
        for series in table.series[:MOST_MARKED_SERIES]:
            marked_cells = [(series.sample, CellMark.CODE)]
            for role, cell in series.fields.items():
                if role != "sample":
                    marked_cells.append((cell, CellMark.DETAIL))
            for entry in series.entries:
                marked_cells.append((entry.key, CellMark.KEY))
                marked_cells.append((entry.value, CellMark.VALUE))
            for cell, mark in marked_cells:
                if cell.row in row_numbers:
                    marks[f"{letters(cell.column)}{cell.row}"] = mark
    for problem in problems:
        marks[problem.cell] = CellMark.PROBLEM
    return marks


def _columns_to_show(grid: Grid, row_numbers: set[int]) -> list[int]:
    """Take the first columns. A spectrograph's sheet is wide, so add those of our contents."""
    width = max((len(grid.rows[number]) for number in row_numbers), default=0)
    elements = tuple(each.lab_element for each in QUANTITIES.values() if each.lab_element)
    content_columns = set()
    for row in grid.rows[:FIRST_ROWS]:
        for column, text in enumerate(row):
            if text.startswith(elements):
                content_columns.add(column)
    columns = set(range(min(width, FIRST_COLUMNS)))
    columns.update(list(content_columns)[:MOST_CONTENT_COLUMNS])
    return sorted(columns)
