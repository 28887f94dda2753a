"""The single cells of a form, and which of a table's rows each holds for."""

from bisect import bisect_left
from collections.abc import Sequence

from beltlab.lab_reader.anchoring import top_in_sheet
from beltlab.lab_reader.applying.locating import Placed
from beltlab.lab_reader.language.forms import pairs_in
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.mapping import FormCell, Role
from beltlab.lab_reader.views import Cell, cell_at


class FormCells:
    """Every place in a sheet where one of a table's form cells stands."""

    def __init__(self, placed: Placed) -> None:
        self._placed = placed
        self.label_rows: set[int] = set()
        """The rows that a label takes from the table itself."""
        self.found = {cell.role: self._find(cell) for cell in placed.table.cells}

    def _find(self, wanted: FormCell) -> list[Cell]:
        placed = self._placed
        grid = placed.view.grid
        value = cell_at(grid, wanted.at)
        if wanted.label_at is None:
            below_top = value.row - top_in_sheet(placed.table)
            rows = [top_in_sheet(block) + below_top for block in placed.blocks]
            return [Cell(grid.at(row, value.column), row, value.column) for row in rows]

        label = cell_at(grid, wanted.label_at)
        used = [column.number for column in placed.table.columns if column.role != Role.IGNORE]
        is_in_table = not placed.view.is_across and {label.column + 1, value.column + 1} & set(used)
        found = []
        for row in range(len(grid.rows)):
            text = grid.at(row, label.column)
            if wanted.label not in text:
                continue
            value_row = row + value.row - label.row
            if wanted.at == wanted.label_at and wanted.label in pairs_in(text):
                text = pairs_in(text)[wanted.label]
            elif wanted.at != wanted.label_at and text == wanted.label:
                text = grid.at(value_row, value.column)
            else:
                continue
            cell = Cell(text, value_row, value.column, wanted.label)
            found.append(cell._replace(unit=self._unit_of(cell)))
            if is_in_table:
                self.label_rows.update((row, value_row))
        return found

    def _unit_of(self, cell: Cell) -> str:
        grid = self._placed.view.grid
        for column in (cell.column + 1, cell.column - 1):
            beside = meaning(grid.at(cell.row, column))
            if beside.topic == "unit only":
                return beside.unit
        return meaning(cell.heading).unit

    def for_sections(self, sections: Sequence[Sequence[int]]) -> list[dict[Role, Cell]]:
        """Give each run of rows its own cells: those above it, or in a form's foot those below."""
        if self._placed.view.is_across:
            firsts = {role: cells[0] for role, cells in self.found.items() if cells}
            return [firsts] * len(sections)

        by_section: list[dict[Role, Cell]] = [{} for _ in sections]
        starts = [rows[0] for rows in sections]
        ends = [rows[-1] for rows in sections]
        for role, cells in self.found.items():
            stands_below = bool(cells) and cells[0].row >= starts[0]
            for cell in cells:
                if stands_below:
                    index = bisect_left(starts, cell.row + 1) - 1
                    by_section[index].setdefault(role, cell)
                elif cell.row < starts[-1]:
                    by_section[bisect_left(ends, cell.row)][role] = cell

        # Without a code of its own, a section goes on with the form of the one before it.
        for index in range(1, len(sections)):
            if Role.SAMPLE not in by_section[index]:
                by_section[index] = by_section[index - 1] | by_section[index]
        return by_section
