"""Names that people would take for the same."""

from typing import Any

from django.db.models import QuerySet


def is_taken(name: str, others: QuerySet[Any]) -> bool:
    """Tell whether one of the rows has this name, apart from capitals and spaces."""
    return _as_read(name) in map(_as_read, others.values_list("name", flat=True))


def _as_read(name: str) -> str:
    return " ".join(name.casefold().split())
