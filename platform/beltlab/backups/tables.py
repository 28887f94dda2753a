"""Any model's rows as JSON and back, in little memory, and the same on every database.

Plain querysets and SQL pass by the tenant's scope and by `save`, and so also serve the models
that migrations describe.
"""

import base64
import json
from collections.abc import Iterator, Sequence
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.apps.registry import Apps
from django.db import connection, models
from django.utils.duration import duration_iso_string
from msgspec import Struct

from beltlab.struct_fields import as_stored

ROWS_AT_A_TIME = 500

ModelClass = type[models.Model]
ModelField = models.Field[Any, Any]


def tables(apps: Apps) -> list[ModelClass]:
    """List the models that have a table, with those behind many-to-many fields."""
    all_models = apps.get_models(include_auto_created=True)
    return [model for model in all_models if model._meta.managed and not model._meta.proxy]


def columns(model: ModelClass) -> list[ModelField]:
    """List the fields that are in the model's own table, and that can be written."""
    own = [field for field in model._meta.fields if field.model is model]
    return [field for field in own if not isinstance(field, models.GeneratedField)]


def rows_of(model: ModelClass) -> models.QuerySet[Any]:
    """Select all rows, of every tenant."""
    return models.QuerySet(model)


def read_rows(
    rows: models.QuerySet[Any], fields: Sequence[ModelField]
) -> Iterator[tuple[Any, ...]]:
    """Yield the fields' values, read in pages so that no cursor waits for a slow caller."""
    names = [field.attname for field in fields]
    ordered = rows.order_by("pk").values_list("pk", *names)
    remaining = ordered
    while page := list(remaining[:ROWS_AT_A_TIME]):
        for row in page:
            yield row[1:]  # Without the key, which is only there to find the next page.
        last_pk = page[-1][0]
        remaining = ordered.filter(pk__gt=last_pk)


def as_line(row: object) -> bytes:
    """Write a row as one line of JSON."""
    return json.dumps(row, default=_as_json, separators=(",", ":")).encode() + b"\n"


def _as_json(value: object) -> object:
    # Django's own encoder cuts times to the millisecond, which would make two frames one.
    if isinstance(value, Struct):
        return as_stored(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, UUID | Decimal):
        return str(value)
    raise TypeError(f"There is no way to write a {type(value).__name__}.")


def insert(model: ModelClass, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert rows exactly as given. `bulk_create` would overwrite each `auto_now_add` field."""
    field_by_name = {field.attname: field for field in columns(model)}
    fields = [field_by_name[name] for name in names]
    prepared_rows = []
    for row in rows:
        cells = zip(fields, row, strict=True)
        prepared_rows.append([_for_database(field, value) for field, value in cells])

    quote = connection.ops.quote_name
    table = quote(model._meta.db_table)
    column_list = ", ".join(quote(field.column or "") for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({column_list}) VALUES ({slots})", prepared_rows)


def _for_database(field: ModelField, value: Any) -> Any:
    if value is not None:
        return field.get_db_prep_save(field.to_python(value), connection)
    # Where the column cannot be NULL, it was JSON's own null.
    if isinstance(field, models.JSONField) and not field.null:
        return connection.ops.adapt_json_value(None, None)
    return None


def erase(rows: models.QuerySet[Any]) -> None:
    """Delete the rows in one statement, with no cascade.

    Foreign keys are checked at the commit, so order and cycles are no bar.
    """
    table = connection.ops.quote_name(rows.model._meta.db_table)
    key = connection.ops.quote_name(rows.model._meta.pk.column)
    selection, parameters = rows.order_by().values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table} WHERE {key} IN ({selection})", parameters)
