"""The sheet on the screen: its cells, a chooser for each column and row, and the settings."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgspec
from django.utils.translation import gettext as _

from beltlab.lab.previewing import Preview
from beltlab.lab_reader.answers import OPTIONS
from beltlab.lab_reader.grids import letters
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.mapping import (
    ASSAY_ROLES,
    VALUE_ROLES,
    WEIGHING_ROLES,
    Column,
    Role,
    Table,
)
from beltlab.lab_reader.views import View
from frontend.mapping import choices
from frontend.mapping.editing import State
from frontend.mapping.history import history_json
from frontend.mapping.pans import PAN, is_chosen_pan, possible_pan
from frontend.mapping.rows import use_of_row

SHOWN_RESULT_ROWS = 40
SHOWN_LAST_ROWS = 5
"""Totals and means stand there."""
MOST_ROWS = 150
MOST_COLUMNS = 250
MOST_FORM_CELLS = 200
LONGEST_TEXT = 40
UNIT_ROLES = (*VALUE_ROLES, Role.DRY_MASS, Role.WASHED_MASS, Role.WASH_LOSS, Role.TOTAL_MASS)


class Select(NamedTuple):
    name: str
    label: str
    options: Mapping[Any, Any]
    chosen: str
    is_open: bool = False
    """The reading waits for it."""


class Chooser(NamedTuple):
    """It stands above a column of the sheet, or beside a row."""

    place: str
    """A letter or a number, as the sheet has it."""
    number: int
    role: str = ""
    """A `Role`, or `PAN`."""
    unit: Select | None = None
    can_fill: bool = False
    """The sieves after it have another role, and may be given its own."""
    use: str = ""
    """One of `ROW_LABELS`, where it has no role."""
    follows_gap: bool = False
    """The rows before it are not shown."""


class ShownCell(NamedTuple):
    text: str
    style: str


class ShownRow(NamedTuple):
    chooser: Chooser
    cells: list[ShownCell]


def sheet_context(state: State, preview: Preview, further_from: str) -> dict[str, Any]:
    """Fill that half of the page. `further_from` is a row that someone has asked to see."""
    table = state.table
    view = state.view
    problems = [*preview.sheet.problems, *preview.sheet.left_out][:MOST_ROWS]
    problems = [problem for problem in problems if problem.sheet in ("", table.sheet)]
    problem_rows = [problem.row for problem in problems if problem.row]
    shown = _shown_rows(table, view, problem_rows, _number_of(further_from))
    uses = {row: use_of_row(table, view, row) for row in shown}
    width = min(max((len(view.row(row)) for row in uses), default=0), MOST_COLUMNS)
    mapped = {column.number: column for column in table.columns}
    columns = [mapped.get(number, Column(number, Role.IGNORE)) for number in range(1, width + 1)]

    special_styles = {cell.at: _style_of(cell.role) for cell in table.cells}
    special_styles |= {problem.cell: "problem" for problem in problems}
    cells = []
    for row, use in uses.items():
        cells.append([_shown_cell(view, row, use, each, special_styles) for each in columns])
    of_columns = [_column_chooser(table, view, column) for column in columns]
    of_rows = []
    for row, use in uses.items():
        follows_gap = row > 1 and row - 1 not in uses
        of_rows.append(Chooser(_place(row, view.is_across), row, use=use, follows_gap=follows_gap))
    if view.is_across:
        top = of_rows
        rows = list(map(ShownRow, of_columns, map(list, zip(*cells, strict=True))))
    else:
        top = of_columns
        rows = list(map(ShownRow, of_rows, cells))

    open_keys = {question.key for question in preview.questions}
    return {
        "state": state,
        "mapping_json": msgspec.json.encode(state.mapping).decode(),
        "history_json": history_json(state.history),
        "warnings": _warnings(state),
        "is_abridged": len(uses) < len(view.rows) - 1 or bool(further_from),
        "further_from": further_from,
        "top": top,
        "sheet_rows": rows,
        "role_groups": choices.ROLE_GROUPS_WITH_PAN if table.size_row else choices.ROLE_GROUPS,
        "row_labels": choices.ROW_LABELS,
        "settings": _settings(table, preview, open_keys),
        "form_cells": _form_cell_selects(table, view, uses, columns),
        "switches": [
            (key, label, getattr(table, key)) for key, label in choices.SWITCH_LABELS.items()
        ],
    }


def _place(number: int, is_letter: bool) -> str:
    return letters(number - 1) if is_letter else str(number)


def _number_of(place: str) -> int | None:
    """Read a row's number or a column's letters."""
    place = place.strip().upper()
    if re.fullmatch(r"[0-9]{1,7}", place):
        return int(place)
    if not re.fullmatch(r"[A-Z]{1,3}", place):
        return None
    number = 0
    for letter in place:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number


def _shown_rows(
    table: Table, view: View, problem_rows: list[int], further_from: int | None
) -> list[int]:
    end = min(table.first_row + SHOWN_RESULT_ROWS, len(view.rows))
    shown = set(range(end - MOST_ROWS, end))
    shown.update(range(len(view.rows) - SHOWN_LAST_ROWS, len(view.rows)))
    if further_from is not None:
        shown.update(range(further_from, further_from + SHOWN_RESULT_ROWS))
    if not view.is_across:
        shown.update(problem_rows)
    return sorted(row for row in shown if 0 < row < len(view.rows))


def _warnings(state: State) -> list[str]:
    warnings = []
    for row in state.refused_rows:
        text = _(
            "{place} cannot be read as that. It is known by its code, size or element."
            " Choose their place first, or end the table before it."
        )
        warnings.append(text.format(place=_named(row, state.view.is_across)))
    pan = possible_pan(state.table, state.view)
    if pan:
        text = _("{place} is not used, and the masses have no pan. If it is the pan, choose that.")
        warnings.append(text.format(place=_named(pan, not state.view.is_across)))
    return warnings


def _named(number: int, is_column: bool) -> str:
    text = _("Column {place}") if is_column else _("Row {place}")
    return text.format(place=_place(number, is_column))


def _style_of(role: Role) -> str:
    if role == Role.SAMPLE:
        return "code"
    if role in (Role.SIZE, Role.ELEMENT):
        return "key"
    if role in (Role.IGNORE, Role.OTHER_ELEMENT):
        return ""
    return "value-cell" if role in VALUE_ROLES else "detail"


def _shown_cell(
    view: View, row: int, use: str, column: Column, special_styles: dict[str, str]
) -> ShownCell:
    cell = view.cell(row, column.number)
    style = "unused"
    if use in ("result", "pan"):
        style = _style_of(column.role)
    elif use == "sizes" and column.role in VALUE_ROLES:
        style = "key"
    elif use in ("heading", "sizes"):
        style = "heading"
    return ShownCell(cell.text[:LONGEST_TEXT], special_styles.get(cell.address, style))


def _column_chooser(table: Table, view: View, column: Column) -> Chooser:
    place = _place(column.number, not view.is_across)
    unit = None
    if column.role in UNIT_ROLES:
        label = _("Unit of {place}").format(place=place)
        options = {column.unit: column.unit} | choices.UNIT_LABELS
        unit = Select(f"unit-{column.number}", label, options, column.unit)
    following = column.number + 1
    has_same_role = any(each.number == following for each in table.columns_with(column.role))
    is_sieve = size_label(view.at(table.size_row or 0, following)) is not None
    can_fill = column.role in VALUE_ROLES and is_sieve and not has_same_role
    role = PAN if is_chosen_pan(table, view, column) else column.role
    return Chooser(place, column.number, role, unit, can_fill)


def _settings(table: Table, preview: Preview, open_keys: set[str]) -> list[Select]:
    """List the choices that hold for the whole table, as far as they concern it."""
    settings = []
    if len(preview.grids) > 1:
        sheets = {grid.name: grid.name for grid in preview.grids}
        settings.append(Select("sheet", _("Sheet"), sheets, table.sheet))
    ways = {"down": _("In the columns"), "across": _("In the rows")}
    settings.append(
        Select("orientation", _("Codes, sizes and values are"), ways, table.orientation)
    )

    labels = {}
    if table.columns_with(Role.SIEVE_VALUE):
        labels["values"] = _("The sieve values are")
    if table.has_sizes:
        labels["size_unit"] = _("Sizes without a unit are in")
    elif any(not column.unit for column in table.columns_with(*WEIGHING_ROLES, *ASSAY_ROLES)):
        labels["unit"] = _("Values without a unit are in")
    for key, label in labels.items():
        options = {"": _("Choose")} | OPTIONS[key]
        settings.append(Select(key, label, options, getattr(table, key) or "", key in open_keys))
    if table.columns_with(*WEIGHING_ROLES) and not table.has_sizes:
        settings.append(Select("basis", _("Weighed"), choices.BASIS_LABELS, table.basis))
    return settings


def _form_cell_selects(
    table: Table, view: View, uses: dict[int, str], columns: list[Column]
) -> list[Select]:
    """Offer the cells beside the table for what a form says only once."""
    options: dict[str, str] = {}
    for row, use in uses.items():
        for column in columns:
            cell = view.cell(row, column.number)
            is_in_table = use not in ("skip", "end") and column.role != Role.IGNORE
            if cell.text and not is_in_table and len(options) < MOST_FORM_CELLS:
                options[cell.address] = f"{cell.address}: {cell.text[:LONGEST_TEXT]}"

    chosen = {cell.role: cell.at for cell in table.cells}
    wanted = [Role.SAMPLE, Role.SAMPLED]
    if table.has_sizes:
        wanted += [Role.DRY_MASS, Role.WASHED_MASS]
    roles = [role for role in wanted if options and not table.columns_with(role)]
    selects = []
    for role in dict.fromkeys([*roles, *chosen]):
        address = chosen.get(role, "")
        own_options = {"": _("In no cell")} | options
        own_options.setdefault(address, address)
        label = str(choices.ROLE_LABELS[role])
        selects.append(Select(f"cell-{role}", label, own_options, address))
    return selects
