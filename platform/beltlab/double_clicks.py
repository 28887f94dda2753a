"""A button that is clicked twice acts once."""

from datetime import datetime, timedelta
from typing import TypeVar

from django.db.models import Model, QuerySet

DOUBLE_CLICK = timedelta(seconds=3)

Row = TypeVar("Row", bound=Model)


def made_by_first_click(alike: QuerySet[Row], time_field: str, clicked_at: datetime) -> Row | None:
    """Find, among the rows like the one to be made, one that is only a moment old."""
    just_now = alike.filter(**{f"{time_field}__gt": clicked_at - DOUBLE_CLICK})
    return just_now.order_by("pk").last()
