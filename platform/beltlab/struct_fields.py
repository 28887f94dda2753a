"""JSON columns that hold msgspec structs, each stored with the number of its format."""

from typing import Any, TypeVar

import msgspec
from django.db import models
from django.db.models.fields.json import KeyTransform

FORMAT = 2
"""Rises when a field changes its name or meaning, but not when one is added with a default.

JSON without the number is in format 1.
"""

Stored = TypeVar("Stored")


def as_stored(struct: msgspec.Struct) -> dict[str, Any]:
    return {"format": FORMAT, **msgspec.to_builtins(struct)}


class StructField(models.JSONField[Stored, Stored]):
    """A JSON column whose value is a struct. A subclass says how that is read."""

    def read(self, fields: dict[str, Any]) -> Stored:
        raise NotImplementedError

    def read_format_1(self, fields: dict[str, Any]) -> Stored:
        """Override this if format 1 had other fields."""
        return self.read(fields)

    def from_db_value(self, value: str | None, expression: Any, connection: Any) -> Any:
        # A `KeyTransform` selects one part of the JSON, which is no whole struct.
        if value is None or isinstance(expression, KeyTransform):
            return super().from_db_value(value, expression, connection)
        fields = msgspec.json.decode(value)
        number = fields.get("format", 1)
        if number == 1:
            return self.read_format_1(fields)
        if number > FORMAT:
            raise ValueError(f"A newer Beltlab wrote {self}, in format {number}. Upgrade.")
        return self.read(fields)

    def get_prep_value(self, value: Any) -> Any:
        if isinstance(value, msgspec.Struct):
            return as_stored(value)
        return super().get_prep_value(value)

    def deconstruct(self) -> Any:
        """Describe it as plain JSON, so that no migration depends on today's structs."""
        name, _, args, kwargs = super().deconstruct()
        return name, "django.db.models.JSONField", args, kwargs
