"""Refusing a query string that would otherwise be answered as if it said something else."""

from collections.abc import Collection

from django.http import QueryDict

from estimators.errors import BadInput

MAY_BE_EMPTY = ("cursor",)
"""A loop over pages starts with no cursor."""


def check_parameters(query: QueryDict, known: Collection[str]) -> None:
    """Raise `BadInput` for a parameter that is unknown, repeated or empty."""
    for name, values in query.lists():
        if name not in known:
            takes = ", ".join(f"`{each}`" for each in sorted(known)) or "none"
            raise BadInput(f"There is no parameter `{name}`. This request takes {takes}.")
        if len(values) > 1:
            raise BadInput(f"`{name}` is given {len(values)} times. Give it once.")
        if not query[name] and name not in MAY_BE_EMPTY:
            raise BadInput(f"`{name}` is empty. Give it a value, or leave it out.")
