"""The pan of a table that has a column for each sieve."""

from msgspec.structs import replace

from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.mapping import SIEVE_ROLES, Column, Role, Table
from beltlab.lab_reader.views import View

PAN = "pan"
"""What a column's chooser offers beside the roles."""


def is_chosen_pan(table: Table, view: View, column: Column) -> bool:
    if table.size_row is None or column.role not in SIEVE_ROLES:
        return False
    return table.row_words.get(view.at(table.size_row, column.number)) == PAN


def as_pan(table: Table, column: Column) -> Column:
    """Give the column the role and the unit of the sieves."""
    sieves = table.columns_with(*SIEVE_ROLES)
    if not sieves:
        return replace(column, role=Role.SIEVE_VALUE)
    return replace(column, role=sieves[0].role, unit=sieves[0].unit)


def possible_pan(table: Table, view: View) -> int | None:
    """Find unused numbers beside masses that have no pan. Without it, every percentage is wrong."""
    sieves = table.columns_with(*SIEVE_ROLES)
    if table.size_row is None or not sieves:
        return None
    role = table.values if sieves[0].role == Role.SIEVE_VALUE else sieves[0].role
    if role not in (Role.RETAINED, Role.CUMULATIVE):
        return None
    for column in sieves:
        label = size_label(view.at(table.size_row, column.number))
        if is_chosen_pan(table, view, column) or (label and label.is_pan):
            return None
    used = {column.number for column in table.columns if column.role != Role.IGNORE}
    for number in (sieves[-1].number + 1, sieves[0].number - 1):
        if number > 0 and number not in used and is_numeric(view.at(table.first_row, number)):
            return number
    return None
