"""Copying database rows: a few through Django, and millions inside the database."""

from collections.abc import Sequence
from copy import copy
from datetime import datetime
from typing import TypeVar

from django.db import connection
from django.db.models import Model

Row = TypeVar("Row", bound=Model)

EACH_PERIOD = "periods WHERE true"
"""The source for `insert_copies` that has the columns `starts` and `ends`, from `set_periods`."""


def unsaved_copy(row: Row, **changes: object) -> Row:
    new = copy(row)
    new.pk = None
    new._state.adding = True
    for name, value in changes.items():
        setattr(new, name, value)
    return new


def saved_copy(row: Row, **changes: object) -> Row:
    new = unsaved_copy(row, **changes)
    new.save()
    return new


def prepare_for_copies() -> None:
    """Make the table of periods, and spare PostgreSQL the check of each foreign key."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("CREATE TEMPORARY TABLE periods (starts timestamptz, ends timestamptz)")
            cursor.execute("SET session_replication_role = replica")
        else:
            cursor.execute("CREATE TEMPORARY TABLE periods (starts text, ends text)")


def finish_copies() -> None:
    """Let PostgreSQL check foreign keys again, and tidy up as its daemon would have."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("RESET session_replication_role")
        connection.cursor().execute("VACUUM ANALYZE")


def set_periods(periods: Sequence[tuple[datetime, datetime]]) -> None:
    adapt = connection.ops.adapt_datetimefield_value
    rows = [(adapt(starts), adapt(ends)) for starts, ends in periods]
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM periods")
        cursor.executemany("INSERT INTO periods VALUES (%s, %s)", rows)


def insert_copies(row: Model, source: str, **changed_columns: object) -> None:
    """Insert a copy of the row for each row of the source.

    The source is SQL for a table and its WHERE clause, and each changed column is SQL too.
    """
    table = row._meta.db_table
    columns = [str(field.column) for field in row._meta.fields if not field.primary_key]
    names = ", ".join(f'"{column}"' for column in columns)
    values = ", ".join(str(changed_columns.get(name, f'original."{name}"')) for name in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({names}) "
            f"SELECT {values} FROM {table} original, {source} AND original.id = {row.pk}"
        )
