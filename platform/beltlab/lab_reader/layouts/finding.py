"""Finding the tables in a sheet, from the top down."""

import re
from collections.abc import Iterator, Mapping

from beltlab.lab_reader.cells import SCALE, SIEVE, SPECTRO, Table, is_value
from beltlab.lab_reader.grids import Grid, column_of
from beltlab.lab_reader.layouts.across import find_across
from beltlab.lab_reader.layouts.down import find_down
from beltlab.lab_reader.layouts.plain import find_plain
from beltlab.lab_reader.sizes import PAN, size_label
from beltlab.lab_reader.words import meaning, plain
from estimators.errors import BadInput

PATIENCE_ROWS = 300
"""After this many rows without a table, the rest of a sheet is not searched."""

POINTED = {
    "sample": ("Heading of the sample codes", "sample id"),
    "code": ("The code of this form's sample", ""),
    "size": ("Heading of the sieve sizes", "sieve size"),
    "passing": ("Percent passing", "passing %"),
    "retained": ("Mass retained", "mass retained"),
    "retained_pct": ("Percent retained", "retained %"),
    "dry_mass": ("Dry mass before washing", "dry mass"),
    "washed_mass": ("Dry mass after washing", "mass after washing"),
    "copper": ("Copper", "Cu"),
    "element": ("Heading of the elements' names", "element"),
    "value": ("The elements' values", "result"),
    "mass": ("Net mass", "net"),
    "gross": ("Gross mass", "gross"),
    "tare": ("Tare", "tare"),
    "unit": ("Unit", "unit"),
    "sampled": ("Date or time of sampling", "sampled at"),
    "ignore": ("Nothing: leave it out", "ignore"),
}
"""What a user may say that a cell is, and the heading that it is then read as."""


def with_pointing(grid: Grid, answers: Mapping[str, str]) -> Grid:
    """Row 0 stands above a table that has no header. `label:` names cells by their text."""
    rows = list(grid.rows)
    for key, role in answers.items():
        how, _, which = key.partition(":")
        if how == "cell" and (place := re.fullmatch(r"([A-Za-z]{1,2})(\d{1,6})", which)):
            places = [(int(place[2]), column_of(place[1]))]
        elif how == "label":
            places = [(r, row.index(which)) for r, row in enumerate(grid.rows) if which in row]
        elif how == "cell":
            raise BadInput(f"'{which}' is no cell. Name one like B3.")
        else:
            continue
        if role not in POINTED:
            raise BadInput(f"A cell cannot be '{role}'. Choose from {', '.join(POINTED)}.")
        for row, column in [place for place in places if place[0] < len(rows)]:
            old, heading = grid.at(row, column), POINTED[role][1]
            unit = (
                meaning(old).unit if "%" not in heading and role not in ("sample", "unit") else ""
            )
            rows[row] = rows[row] + [""] * (column + 1 - len(rows[row]))
            rows[row][column] = f"{heading} {unit}".strip() if heading else f"sample id: {old}"
    return Grid(grid.name, rows, grid.by_commas)


def find_tables(grids: list[Grid]) -> list[Table]:
    tables = [table for grid in grids for table in _tables(grid, (SIEVE, SPECTRO))]
    if any(table.kind != SCALE or table.is_plain for table in tables):
        # A lone mass in a form is its sample's, not a result of its own.
        return [
            t for t in tables if t.kind != SCALE or t.is_plain or len(t.series) > 1 or _has_codes(t)
        ]
    if any(
        size_label(text) == PAN for grid in grids for row in grid.rows[:200] for text in row[:5]
    ):
        return tables  # A sieve form that was not understood must not pass for a weighing.
    return tables or [table for grid in grids for table in _tables(grid, (SCALE,))]


def _is_filled_in(table: Table) -> bool:
    """As opposed to a blank form, or a list of methods."""
    values = (text for line in table.series for text in line.texts)
    return bool(table.series) and (any(map(is_value, values)) or _has_codes(table))


def _has_codes(table: Table) -> bool:
    """In a column of their own."""
    return all(
        meaning(line.sample.heading).role == "sample"
        and line.sample.row == line.entries[0].value.row
        for line in table.series
    )


def _is_uniformity(table: Table) -> bool:
    """Beside D60 or Cc, a bare 'Cu' is the coefficient of uniformity."""
    keys = {entry.key.text for line in table.series[:50] for entry in line.entries}
    keys |= set(table.series[0].others.headings)
    if table.kind != SPECTRO or {plain(key) for key in keys} != {"cu"}:
        return False
    texts = (text for row in table.grid.rows[: table.ends_before + 5][-200:] for text in row[:100])
    return any(re.fullmatch(r"c[cz]|d ?[136]0.{0,6}", text.lower()) for text in texts)


def _tables(grid: Grid, kinds: tuple[str, ...]) -> Iterator[Table]:
    row = floor = waited = 0
    while row < len(grid.rows) and waited < PATIENCE_ROWS:
        if not any(grid.rows[row]):
            row += 1
            continue
        if found := find_plain(grid, row, floor):
            yield from found
            row = floor = found[0].ends_before
            continue
        found = find_down(grid, row, floor, kinds) or find_across(grid, row, floor)
        found = [table for table in found if _is_filled_in(table) and not _is_uniformity(table)]
        if len(found) == 1 and found[0].kind == SCALE and _heads_a_form(grid, found[0], row, floor):
            found = []
        if found:
            yield from found
            row = floor = max(row + 1, *(table.ends_before for table in found))
            waited = 0
        else:
            row, waited = row + 1, waited + 1


def _heads_a_form(grid: Grid, table: Table, row: int, floor: int) -> bool:
    """'Sample | Date | Dry mass' with one row below it, and then the sieves."""
    below = range(row + 1, min(row + 20, len(grid.rows)))
    return len(table.series) <= 2 and any(
        find_down(grid, r, floor, (SIEVE,))
        for r in below
        if not _has_codes(table) or len(table.series) == 1
    )
