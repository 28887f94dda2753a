"""Applying what was chosen on the screen to its mapping.

The form carries the whole mapping as it was shown, and the choosers of the one table in view.
"""

from typing import NamedTuple

import msgspec
from django.core.exceptions import BadRequest
from django.http import QueryDict
from msgspec.structs import replace

from beltlab.lab_reader.anchoring import anchored
from beltlab.lab_reader.answers import TABLE_KEYS
from beltlab.lab_reader.applying.rows import NAMING_ROLES
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.layouts import as_placed
from beltlab.lab_reader.mapping import (
    MAX_TABLES,
    Column,
    FormCell,
    Mapping,
    Orientation,
    Role,
    Table,
    parse_mapping,
)
from beltlab.lab_reader.proposing.proposal import propose
from beltlab.lab_reader.views import View, view_of
from estimators.errors import BadInput
from frontend.mapping.choices import SWITCH_LABELS, UNIT_LABELS


class State(NamedTuple):
    mapping: Mapping
    shown: int
    """The index of the table in view."""
    view: View

    @property
    def table(self) -> Table:
        return self.mapping.tables[self.shown]


def first_state(mapping: Mapping, grids: list[Grid]) -> State:
    tables = as_placed(mapping, grids).tables
    if not tables:
        filled = [grid for grid in grids if any(map(any, grid.rows))]
        tables = (_blank_table(filled[0], "down"),)
    return _state(replace(mapping, tables=tables), 0, grids)


def edited(posted: QueryDict, grids: list[Grid]) -> State:
    try:
        before = _state(parse_mapping(str(posted["mapping"])), int(str(posted["shown"])), grids)
        tables = list(before.mapping.tables)
        tables[before.shown] = _edited_table(before.table, before.view, posted, grids)
        shown = int(posted.get("show", before.shown))
        if "add" in posted and len(tables) < MAX_TABLES:
            tables.append(_blank_table(before.view.grid, "down"))
            shown = len(tables) - 1
        if "remove" in posted and len(tables) > 1:
            del tables[before.shown]
            shown = 0
        # Only now are the types of the posted texts checked.
        fields = msgspec.json.encode(replace(before.mapping, tables=tuple(tables)))
        return _state(parse_mapping(fields), shown, grids)
    except (BadInput, LookupError, ValueError) as error:
        raise BadRequest(str(error)) from None


def _state(mapping: Mapping, shown: int, grids: list[Grid]) -> State:
    table = mapping.tables[shown]
    return State(mapping, shown, view_of(_grid_named(table.sheet, grids), table.orientation))


def _grid_named(name: str, grids: list[Grid]) -> Grid:
    return {grid.name: grid for grid in grids}[name]


def _blank_table(grid: Grid, orientation: Orientation) -> Table:
    """Start a table under the first row that has several cells."""
    view = view_of(grid, orientation)
    rows = (row for row, cells in enumerate(view.rows) if sum(map(bool, cells)) > 1)
    header_row = next(rows, 1)
    table = Table(
        sheet=grid.name,
        orientation=orientation,
        header_rows=(header_row,),
        first_row=header_row + 1,
        columns=(),
    )
    return anchored(table, view)


def _edited_table(before: Table, view: View, posted: QueryDict, grids: list[Grid]) -> Table:
    grid = _grid_named(posted.get("sheet", before.sheet), grids)
    if grid is not view.grid:
        proposed = propose([grid], {}).mapping.tables if any(map(any, grid.rows)) else ()
        table = proposed[0] if proposed else _blank_table(grid, "down")
        return replace(table, only_this_sheet=True)
    if posted.get("orientation", before.orientation) != before.orientation:
        return _blank_table(grid, "down" if view.is_across else "across")

    table = _with_settings(before, posted)
    table = _with_columns(table, view, posted)
    for name, use in posted.items():
        if name.startswith("row-") and use:
            table = _with_row(table, view, int(name.removeprefix("row-")), str(use))
    table = _with_cells(table, posted)
    return before if table == before else anchored(table, view)


def _with_settings(table: Table, posted: QueryDict) -> Table:
    for key in TABLE_KEYS:
        chosen = posted.get(key)
        if chosen is not None and chosen != (getattr(table, key) or ""):
            value = (Role(chosen) if chosen else None) if key == "values" else chosen
            table = replace(table, **{key: value}, assumed=tuple(sorted({*table.assumed, key})))
    if "switches" in posted:
        table = replace(table, **{name: name in posted for name in SWITCH_LABELS})
    return replace(table, basis=posted.get("basis", table.basis))


def _with_columns(table: Table, view: View, posted: QueryDict) -> Table:
    columns = {column.number: column for column in table.columns}
    for name, role in posted.items():
        if not name.startswith("role-"):
            continue
        number = int(name.removeprefix("role-"))
        column = columns.get(number, Column(number, Role.IGNORE))
        if role != column.role:
            columns[number] = _with_role(column, Role(str(role)))
        elif number in columns:
            columns[number] = replace(column, unit=posted.get(f"unit-{number}", column.unit))

    if "fill" in posted:
        first = columns[int(str(posted["fill"]))]
        number = first.number + 1
        while size_label(view.at(table.size_row or 0, number)):
            column = columns.get(number, Column(number, Role.IGNORE))
            columns[number] = replace(column, role=first.role, unit=first.unit)
            number += 1
    edited = replace(table, columns=tuple(columns[number] for number in sorted(columns)))
    # A table of sizes or elements has several rows for a sample, and often names it only once.
    long_roles = (Role.SIZE, Role.ELEMENT)
    if edited.columns_with(*long_roles) and not table.columns_with(*long_roles):
        return replace(edited, codes_carry_down=True)
    return edited


def _with_role(column: Column, role: Role) -> Column:
    stated_unit = meaning(column.name).unit
    has_unit = role not in (*NAMING_ROLES, Role.IGNORE) and stated_unit in UNIT_LABELS
    return replace(column, role=role, unit=stated_unit if has_unit else "")


def _with_row(table: Table, view: View, row: int, use: str) -> Table:
    """Make a row what was chosen for it. `use` is one of `ROW_LABELS`."""
    was_heading = row in table.header_rows
    header_rows = set(table.header_rows) - {row}
    size_row = None if table.size_row == row else table.size_row
    first_row = table.first_row
    last_row = table.last_row
    row_words = dict(table.row_words)
    word = _word_of(table, view, row)

    if use in ("heading", "sizes"):
        if row > first_row and not view.is_across:
            header_rows = set()  # What was taken for the header was a title.
            size_row = None
        header_rows.add(row)
        size_row = row if use == "sizes" else size_row
        first_row = max(first_row, row + 1) if row <= first_row or not view.is_across else first_row
    elif use == "end":
        last_row = max(row - 1, first_row)
    elif use == "skip" and not was_heading and word and not (row == first_row and word.isdigit()):
        row_words[word] = "skip"
    elif use == "skip" and row == first_row:
        first_row += 1
    elif use != "skip":
        first_row = min(first_row, row)
        last_row = None if last_row and row > last_row else last_row
        if use == "pan":
            sizes = table.columns_with(Role.SIZE)
            row_words[view.at(row, sizes[0].number) if sizes else word] = "pan"
        elif word and table.first_row <= row <= (table.last_row or row) and not was_heading:
            row_words[word] = "result"
    return replace(
        table,
        header_rows=tuple(sorted(header_rows)),
        size_row=size_row,
        first_row=first_row,
        last_row=last_row,
        row_words=row_words,
    )


def _word_of(table: Table, view: View, row: int) -> str:
    """Give the text by which rows of this kind are known. A code comes last."""
    naming = sorted(table.columns_with(*NAMING_ROLES), key=lambda each: each.role == Role.SAMPLE)
    texts = [view.at(row, column.number) for column in naming]
    known = [text for text in texts if text in table.row_words]
    return next(iter(known or filter(None, texts)), "")


def _with_cells(table: Table, posted: QueryDict) -> Table:
    cells = {cell.role: cell for cell in table.cells}
    for name, address in posted.items():
        if not name.startswith("cell-"):
            continue
        role = Role(name.removeprefix("cell-"))
        if not address:
            cells.pop(role, None)
        elif role not in cells or cells[role].at != address:
            cells[role] = FormCell(str(address), role)
    return replace(table, cells=tuple(cells.values()))
