"""Applying what was chosen on the screen to its mapping.

The form carries the whole mapping as it was shown, and the choosers of the one table in view.
"""

from typing import NamedTuple

import msgspec
from django.core.exceptions import BadRequest
from django.http import QueryDict
from msgspec.structs import replace

from beltlab.lab_reader.anchoring import anchored, shape_of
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
from frontend.mapping.history import Earlier, History, parse_history
from frontend.mapping.pans import PAN, as_pan, is_chosen_pan
from frontend.mapping.rows import use_of_row, with_row


class State(NamedTuple):
    mapping: Mapping
    shown: int
    """The index of the table in view."""
    view: View
    history: History = ()
    refused_rows: tuple[int, ...] = ()
    """Those that the mapping cannot make what was chosen for them."""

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
        mapping = parse_mapping(str(posted["mapping"]))
        history = parse_history(posted.get("history", "[]"))
        before = _state(mapping, int(str(posted["shown"])), grids, history)
        if "back" in posted:
            return _taken_back(before, grids)
        return _edited_state(before, posted, grids)
    except (BadInput, LookupError, ValueError, msgspec.MsgspecError) as error:
        raise BadRequest(str(error)) from None


def _taken_back(state: State, grids: list[Grid]) -> State:
    earlier = state.history[-1]
    return _state(earlier.mapping, earlier.shown, grids, state.history[:-1])


def _edited_state(before: State, posted: QueryDict, grids: list[Grid]) -> State:
    uses = _chosen_uses(posted)
    table = _table_elsewhere(before, posted, grids)
    only_row = None
    refused_rows = []
    if table is None:
        table = _edited_table(before.table, before.view, posted)
        if len(uses) == 1 and table == before.table:
            [only_row] = uses
        # A row's new use takes the place of its last one, which may have moved the whole header.
        # The arrow keys pass through such uses on their way.
        if only_row and _was_chosen_last(before, only_row):
            before = _taken_back(before, grids)
            table = before.table
        for row, use in uses.items():
            table = with_row(table, before.view, row, use)
            if use_of_row(table, before.view, row) != use:
                refused_rows.append(row)
        if table != before.table:
            table = anchored(table, before.view)

    tables = list(before.mapping.tables)
    tables[before.shown] = table
    shown = int(posted.get("show", before.shown))
    if "add" in posted and len(tables) < MAX_TABLES:
        tables.append(_blank_table(before.view.grid, "down"))
        shown = len(tables) - 1
    if "remove" in posted and len(tables) > 1:
        del tables[before.shown]
        shown = 0
    # Only now are the types of the posted texts checked.
    mapping = parse_mapping(msgspec.json.encode(replace(before.mapping, tables=tuple(tables))))
    history = before.history
    if mapping != before.mapping:
        history = (*history, Earlier(before.mapping, before.shown, only_row))
    return _state(mapping, shown, grids, history)._replace(refused_rows=tuple(refused_rows))


def _chosen_uses(posted: QueryDict) -> dict[int, str]:
    uses = {}
    for name, use in posted.items():
        if name.startswith("row-") and use:
            uses[int(name.removeprefix("row-"))] = str(use)
    return uses


def _was_chosen_last(state: State, row: int) -> bool:
    if not state.history:
        return False
    return (state.history[-1].shown, state.history[-1].row) == (state.shown, row)


def _state(mapping: Mapping, shown: int, grids: list[Grid], history: History = ()) -> State:
    table = mapping.tables[shown]
    view = view_of(_grid_named(table.sheet, grids), table.orientation)
    return State(mapping, shown, view, history)


def _grid_named(name: str, grids: list[Grid]) -> Grid:
    return {grid.name: grid for grid in grids}[name]


def _blank_table(grid: Grid, orientation: Orientation) -> Table:
    """Start a table at the first row that has several cells."""
    view = view_of(grid, orientation)
    rows = (row for row, cells in enumerate(view.rows) if sum(map(bool, cells)) > 1)
    top = next(rows, 1)
    table = Table(sheet=grid.name, orientation=orientation, first_row=top, columns=())
    shape = shape_of(view, top)
    # Taken for headings, a first result would be lost without a word.
    looks_like_a_result = "9" in shape and shape == shape_of(view, top + 1)
    if not looks_like_a_result:
        table = replace(table, header_rows=(top,), first_row=top + 1)
    return anchored(table, view)


def _table_elsewhere(state: State, posted: QueryDict, grids: list[Grid]) -> Table | None:
    """Give the table for another sheet or orientation, as it was left if it has been there."""
    earlier = []
    for each in reversed(state.history):
        is_of_same_tables = len(each.mapping.tables) == len(state.mapping.tables)
        if is_of_same_tables:
            earlier.append(each.mapping.tables[state.shown])

    grid = _grid_named(posted.get("sheet", state.table.sheet), grids)
    earlier = [table for table in earlier if table.sheet == grid.name]
    if grid is not state.view.grid:
        return earlier[0] if earlier else _table_in(grid)
    if posted.get("orientation", state.table.orientation) == state.table.orientation:
        return None
    orientation: Orientation = "down" if state.view.is_across else "across"
    earlier = [table for table in earlier if table.orientation == orientation]
    return earlier[0] if earlier else _blank_table(grid, orientation)


def _table_in(grid: Grid) -> Table:
    proposed = propose([grid], {}).mapping.tables if any(map(any, grid.rows)) else ()
    if proposed:
        return replace(proposed[0], only_this_sheet=True)
    # Someone who turns the pages to find the results has not ruled out the other sheets.
    table = _blank_table(grid, "down")
    return replace(table, only_this_sheet=not table.header_rows)


def _edited_table(table: Table, view: View, posted: QueryDict) -> Table:
    table = _with_settings(table, posted)
    table = _with_columns(table, view, posted)
    return _with_cells(table, posted)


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
    row_words = dict(table.row_words)
    for name, role in posted.items():
        if not name.startswith("role-"):
            continue
        number = int(name.removeprefix("role-"))
        column = columns.get(number, Column(number, Role.IGNORE))
        size_text = view.at(table.size_row or 0, number)
        was_pan = is_chosen_pan(table, view, column)
        if was_pan and role != PAN:
            row_words.pop(size_text, None)
        if role == PAN and not was_pan:
            row_words[size_text] = "pan"
            columns[number] = as_pan(table, column)
        elif role not in (PAN, column.role):
            columns[number] = _with_role(column, Role(str(role)))
        elif number in columns:
            columns[number] = replace(column, unit=posted.get(f"unit-{number}", column.unit))

    if "fill" in posted:
        first = columns[int(str(posted["fill"]))]
        number = first.number + 1
        while True:
            column = columns.get(number, Column(number, Role.IGNORE))
            is_sieve = size_label(view.at(table.size_row or 0, number))
            if not is_sieve and not is_chosen_pan(table, view, column):
                break
            columns[number] = replace(column, role=first.role, unit=first.unit)
            number += 1
    in_order = tuple(columns[number] for number in sorted(columns))
    edited = replace(table, columns=in_order, row_words=row_words)
    # A table of sizes or elements has several rows for a sample, and often names it only once.
    long_roles = (Role.SIZE, Role.ELEMENT)
    is_long = bool(edited.columns_with(*long_roles))
    if is_long != bool(table.columns_with(*long_roles)):
        return replace(edited, codes_carry_down=is_long)
    return edited


def _with_role(column: Column, role: Role) -> Column:
    stated_unit = meaning(column.name).unit
    has_unit = role not in (*NAMING_ROLES, Role.IGNORE) and stated_unit in UNIT_LABELS
    return replace(column, role=role, unit=stated_unit if has_unit else "")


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
