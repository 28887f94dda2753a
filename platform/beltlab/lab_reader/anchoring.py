"""Noting a table's headings and labels in its mapping, so that it can be found in another file."""

import re

from msgspec.structs import replace

from beltlab.lab_reader.language.forms import (
    pairs_in,
    role_of_label,
    rows_of_form,
    statements_about,
    statements_in,
    titles_above,
)
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.mapping import Column, FormCell, Role, Table
from beltlab.lab_reader.views import View, cell_at

WEIGHTY_ROLES = (Role.DRY_MASS, Role.WASHED_MASS, Role.WASH_LOSS, Role.UNIT, Role.STATUS)
"""A form that gains or loses one of these gives other results."""


def anchored(table: Table, view: View) -> Table:
    """Take the headings, labels and surroundings from the places that the table names."""
    columns = {column.number: column for column in table.columns if column.role != Role.IGNORE}
    headings = headings_at(view, table.header_rows)
    for number in headings:
        # Without anything below it, a text is a title, which may name a sample.
        is_heading = not view.is_across and not re.search(r"\d", "".join(headings[number]))
        if number not in columns and (is_heading or is_filled_below(view, table, number)):
            columns[number] = Column(number, Role.IGNORE)
    no_heading = ("",) * len(table.header_rows)
    headed = [
        replace(columns[number], heading=headings.get(number, no_heading))
        for number in sorted(columns)
    ]
    table = replace(table, columns=tuple(headed))
    return replace(
        table,
        row_words={str(word): use for word, use in table.row_words.items()},
        cells=tuple(_labelled(cell, view) for cell in table.cells),
        context=context_of(table, view),
        ends_before=_end_mark_after(table, view),
        shape="" if is_headed(table) else shape_of(view, table.first_row),
    )


def is_headed(table: Table) -> bool:
    return any(column.name for column in table.columns if column.role != Role.IGNORE)


def headings_at(view: View, header_rows: tuple[int, ...]) -> dict[int, tuple[str, ...]]:
    """Give the texts in the header rows, by each column that has any."""
    width = max((len(view.row(row)) for row in header_rows), default=0)
    headings = {}
    for column in range(1, width + 1):
        heading = tuple(str(view.at(row, column)) for row in header_rows)
        if any(heading):
            headings[column] = heading
    return headings


def is_filled_below(view: View, table: Table, column: int) -> bool:
    end = min((table.last_row or len(view.rows)) + 1, len(view.rows))
    return any(view.at(row, column) for row in range(table.first_row, end))


def top_in_sheet(table: Table) -> int:
    """Give the first row of the sheet itself that the table uses."""
    if table.orientation == "down":
        return min((*table.header_rows, table.first_row))
    used = [column.number for column in table.columns if column.role != Role.IGNORE]
    return min(used, default=1)


def context_of(table: Table, view: View, highest: int = 1) -> tuple[str, ...]:
    """Name the units, kinds of values and weighty labels that stand above the table."""
    top = top_in_sheet(table)
    found = set()
    for title in titles_above(view.grid, top, highest):
        found.add(title.unit)
        if title.topic in ("passing", "retained"):
            found.add(f"cumulative {title.topic}" if title.is_cumulative else title.topic)
    for row in rows_of_form(view.grid, top, highest):
        roles = {role_of_label(said.label.text) for said in statements_in(view.grid, row)}
        found.update(role.value for role in WEIGHTY_ROLES if role in roles)
    return tuple(sorted(found - {""}))


def shape_of(view: View, row: int) -> str:
    """Describe a row without a header: 9 for a number, A for a text and - for a gap."""
    signs = []
    for text in view.row(row):
        signs.append("9" if is_numeric(text) else "A" if text else "-")
    return "".join(signs).rstrip("-")


def end_mark(view: View, row: int) -> str:
    """Give a row's first text, without the numbers and codes that change from file to file."""
    first = next((text for text in view.row(row) if text), "")
    if is_numeric(first):
        return ""
    label = next(iter(pairs_in(first)), first)
    return re.sub(r"\d+", "#", label)


def _end_mark_after(table: Table, view: View) -> str:
    """Give the mark of the row that follows the table, unless one of its own rows has it too."""
    if table.last_row is None:
        return ""
    later_rows = (row for row in range(table.last_row + 1, len(view.rows)) if any(view.rows[row]))
    mark = end_mark(view, next(later_rows, 0))
    own_rows = range(table.first_row, min(table.last_row + 1, len(view.rows)))
    return "" if any(end_mark(view, row) == mark for row in own_rows) else mark


def _labelled(cell: FormCell, view: View) -> FormCell:
    statements = statements_about(view.grid, cell_at(view.grid, cell.at))
    if not statements:
        return FormCell(cell.at, cell.role)
    fitting = [said for said in statements if role_of_label(said.label.text) == cell.role]
    label = (fitting or statements)[0].label
    return FormCell(cell.at, cell.role, label.text, label.address)
