"""Inserting many rows with one statement, which is made ready before any lock is taken.

`bulk_create` spends nine tenths of its time in Python, and all of it inside its transaction.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.utils import timezone

from beltlab.accounts.tenancy import TenantModel, guard_write

STORED_AS_THEY_ARE = (models.ForeignKey, models.CharField, models.TextField, models.BooleanField)


class Insert(NamedTuple):
    sql: str
    parameters: list[Any]

    def run(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute(self.sql, self.parameters)

    def run_for_ids(self) -> list[int]:
        """Returns the new rows' ids, in their order."""
        with connection.cursor() as cursor:
            cursor.execute(f"{self.sql} RETURNING id", self.parameters)
            return sorted(row_id for (row_id,) in cursor.fetchall())


def prepare_insert(
    table: str, fields: Sequence["models.Field[Any, Any]"], rows: Sequence[TenantModel]
) -> Insert:
    """Spell the statement that puts those fields of the rows into the table."""
    guard_write(type(rows[0]), rows)
    columns = [_stored_values(field, rows) for field in fields]
    one_row = f"({', '.join(['%s'] * len(fields))})"
    all_rows = ", ".join([one_row] * len(rows))
    sql = f"INSERT INTO {table} ({column_names(fields)}) VALUES {all_rows}"
    return Insert(sql, list(chain.from_iterable(zip(*columns, strict=True))))


def column_names(fields: Sequence["models.Field[Any, Any]"]) -> str:
    return ", ".join(f'"{field.column}"' for field in fields)


def _stored_values(field: "models.Field[Any, Any]", rows: Sequence[TenantModel]) -> list[Any]:
    if getattr(field, "auto_now_add", False):
        values = [timezone.now()] * len(rows)
    else:
        values = [getattr(row, field.attname) for row in rows]
    if isinstance(field, STORED_AS_THEY_ARE):
        return values
    database = connections[DEFAULT_DB_ALIAS]  # `connection` would look it up at each use.
    stored_values = []
    previous = stored = None
    for value in values:
        # Most columns repeat one value.
        if value != previous:
            previous = value
            stored = field.get_db_prep_save(value, database)
        stored_values.append(stored)
    return stored_values
