"""The values that a row has in the columns of one result."""

from beltlab.lab_reader.cells import NO_OTHERS, SPECTRO, Cell, Entry, Others
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts.rows import sign_column, unit_beside, value_at
from beltlab.lab_reader.words import is_copper, meaning


class Values:
    def __init__(self, grid: Grid, kind: str, keys: list[Cell], first: int) -> None:
        """The row `first` shows which columns hold numbers, and so neither signs nor units."""
        self._grid = grid
        taken = {key.column for key in keys}
        taken |= {c for c, text in enumerate(grid.rows[first]) if text[-1:].isdigit()}
        self._keys: list[tuple[Cell, str, int | None, bool]] = []
        others = []
        for key in keys:
            said, signs = meaning(key.text), sign_column(grid, key.row, key.column)
            signs = None if signs in taken else signs
            looks_beside = not said.unit and key.column + 1 not in taken
            if kind != SPECTRO or is_copper(said) or signs is not None or looks_beside:
                self._keys.append((key, said.unit, signs, looks_beside))
            else:
                others.append(key)
        self._columns = [key.column for key in others]
        self._headings = tuple(key.text for key in others)
        self._units = tuple(meaning(key.text).unit for key in others)

    def entries(self, row: int) -> list[Entry]:
        grid = self._grid
        return [
            Entry(
                key,
                value_at(grid, row, key, signs),
                unit_beside(grid, row, key.column) if looks_beside else unit,
            )
            for key, unit, signs, looks_beside in self._keys
        ]

    def others(self, row: int) -> Others:
        if not self._columns:
            return NO_OTHERS
        cells = self._grid.rows[row]
        cells = cells + [""] * (self._columns[-1] + 1 - len(cells))
        return Others(self._headings, self._units, tuple([cells[c] for c in self._columns]))
