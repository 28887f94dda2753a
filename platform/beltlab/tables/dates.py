"""The parameters `since` and `until`, which each plant reads by its own clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, tzinfo
from typing import Any, Self

from django.utils.dateparse import parse_date, parse_datetime
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from beltlab.frames.capture import stated_in_utc
from beltlab.reports.production import working_days
from beltlab.streams.models import Shift
from beltlab.streams.periods import FIRST_DAY, LAST_DAY, Period
from estimators.errors import BadInput

DayOrTime = date | datetime


@extend_schema_field(OpenApiTypes.STR)
class DayOrTimeField(serializers.Field[DayOrTime, str, str, Any]):
    default_error_messages = {
        "invalid": (
            "Give a day such as 2027-03-31, or a time such as 2027-03-31T14:00:00Z. "
            "In an address, an offset's + is written %2B."
        ),
    }

    def to_internal_value(self, data: str) -> DayOrTime:
        try:
            value = parse_date(data) or parse_datetime(data)
        except ValueError:
            value = None
        if value is None:
            self.fail("invalid")
        return value


class DatesSerializer(serializers.Serializer[None]):
    since = DayOrTimeField(
        required=False, help_text="A day or a time. Without an offset, by the plant's clock."
    )
    until = DayOrTimeField(
        required=False, help_text="A day, which is included, or a time, which is not."
    )


@dataclass(frozen=True)
class Dates:
    """The ends of a period as they were asked for. None leaves an end open."""

    since: DayOrTime | None = None
    until: DayOrTime | None = None

    def __post_init__(self) -> None:
        for end in (self.since, self.until):
            if end and not FIRST_DAY <= _day_of(end) <= LAST_DAY:
                raise BadInput(f"{_day_of(end)} is no day from {FIRST_DAY} to {LAST_DAY}.")

    @classmethod
    def in_query(cls, query: Mapping[str, Any]) -> Self:
        return cls(query.get("since"), query.get("until"))

    @property
    def is_all_time(self) -> bool:
        return self.since is None and self.until is None

    def require_both_ends(self) -> None:
        if self.since is None or self.until is None:
            raise BadInput("A total needs its period. Give both `since` and `until`.")

    def period(self, zone: tzinfo, shifts: Sequence[Shift] = ()) -> Period:
        """Give the period in UTC. With `shifts`, a day lasts until its night shift ends."""
        since = self.since or FIRST_DAY
        until = self.until or LAST_DAY
        start, end = working_days(_day_of(since), _day_of(until), zone, shifts)
        if isinstance(since, datetime):
            start = stated_in_utc(since, zone)
        if isinstance(until, datetime):
            end = stated_in_utc(until, zone)
        if end <= start:
            raise BadInput("The period must end after it starts.")
        return start, end


def _day_of(value: DayOrTime) -> date:
    return value.date() if isinstance(value, datetime) else value
