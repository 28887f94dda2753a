"""The addresses of the evidence for a report's numbers.

`reverse` is too slow for a thousand cells, so each route is reversed only once.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from urllib.parse import urlencode

from django.urls import reverse

_STAND_IN_PK = "9876543210"


def evidence(stream_id: int, quantity: str, starts_at: datetime, ends_at: datetime) -> str:
    """Link to the frames of a period."""
    path = _pattern("evidence").format(stream_id)
    return f"{path}?quantity={quantity}&starts_at={_in_utc(starts_at)}&ends_at={_in_utc(ends_at)}"


def against_lab(filters: Mapping[str, object]) -> str:
    return f"{_fixed_path('agreement')}?{urlencode(filters)}"


def comparison(pk: int) -> str:
    return _pattern("comparison").format(pk)


def batch(pk: int) -> str:
    return _pattern("batch").format(pk)


def frame(pk: int) -> str:
    return _pattern("frame").format(pk)


def model(pk: int) -> str:
    return _pattern("model").format(pk)


def sample(pk: int) -> str:
    return _pattern("sample").format(pk)


def on_stream(route: str, pk: int) -> str:
    """Link to one of a stream's pages."""
    return _pattern(route).format(pk)


@cache
def _pattern(route: str) -> str:
    """Find a route's path, with {} in the place of its primary key."""
    return reverse(route, args=[_STAND_IN_PK]).replace(_STAND_IN_PK, "{}")


@cache
def _fixed_path(route: str) -> str:
    return reverse(route)


def _in_utc(time: datetime) -> str:
    """Write a time with a Z, since a query string would read the + of an offset as a space."""
    return time.astimezone(UTC).isoformat().replace("+00:00", "Z")
