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

AT_A_TIME = 500
Model = type[models.Model]
Column = models.Field[Any, Any]


def tables(apps: Apps) -> list[Model]:
    """Those of many-to-many fields too."""
    found = apps.get_models(include_auto_created=True)
    return [model for model in found if model._meta.managed and not model._meta.proxy]


def columns(model: Model) -> list[Column]:
    fields = model._meta.fields
    return [f for f in fields if f.model is model and not isinstance(f, models.GeneratedField)]


def rows_of(model: Model) -> models.QuerySet[Any]:
    return models.QuerySet(model)


def read(rows: models.QuerySet[Any], fields: Sequence[Column]) -> Iterator[tuple[Any, ...]]:
    """A page at a time, so that no cursor stays open while the caller is slow."""
    page = ordered = rows.order_by("pk").values_list("pk", *(field.attname for field in fields))
    while found := list(page[:AT_A_TIME]):
        yield from (row[1:] for row in found)
        page = ordered.filter(pk__gt=found[-1][0])


def as_line(row: object) -> bytes:
    return json.dumps(row, default=_as_json, separators=(",", ":")).encode() + b"\n"


def _as_json(value: object) -> object:
    """Django's own encoder cuts times to the millisecond, which would make two frames one."""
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


def insert(model: Model, names: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Exactly as given. `bulk_create` would set each `auto_now_add` field to the present."""
    by_name = {field.attname: field for field in columns(model)}
    fields, quote = [by_name[name] for name in names], connection.ops.quote_name
    listed = ", ".join(quote(field.column or "") for field in fields)
    slots = ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {quote(model._meta.db_table)} ({listed}) VALUES ({slots})",
            [[_for_database(*cell) for cell in zip(fields, row, strict=True)] for row in rows],
        )


def _for_database(field: Column, value: Any) -> Any:
    if value is None and isinstance(field, models.JSONField) and not field.null:
        return connection.ops.adapt_json_value(None, None)
    return None if value is None else field.get_db_prep_save(field.to_python(value), connection)


def erase(rows: models.QuerySet[Any]) -> None:
    """In one statement. Foreign keys are checked at the commit, so order and cycles are no bar."""
    meta, quote = rows.model._meta, connection.ops.quote_name
    chosen, parameters = rows.order_by().values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"DELETE FROM {quote(meta.db_table)} WHERE {quote(meta.pk.column)} IN ({chosen})",
            parameters,
        )
