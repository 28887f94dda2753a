"""Days and times in the active language. A time is written by the clock that it carries."""

from datetime import date, datetime
from functools import cache
from typing import NamedTuple

from django.utils.dates import MONTHS, MONTHS_3, WEEKDAYS_ABBR
from django.utils.translation import pgettext

from beltlab.languages.catalogue import active_language, speaking


class _DayWording(NamedTuple):
    pattern: str
    months: dict[int, str]
    weekdays: dict[int, str]


@cache
def _wording_in(language: str) -> _DayWording:
    """Translate the parts of a day once, since a chart writes hundreds of days."""
    with speaking(language):
        return _DayWording(
            pattern=pgettext("date", "{day} {month} {year}"),
            months={number: str(name).title() for number, name in MONTHS_3.items()},
            weekdays={number: str(name) for number, name in WEEKDAYS_ABBR.items()},
        )


def day_in_words(day: date) -> str:
    """Write a day, such as "3 Mar 2026"."""
    wording = _wording_in(active_language())
    return wording.pattern.format(day=day.day, month=wording.months[day.month], year=day.year)


def with_weekday(day: date) -> str:
    weekday = _wording_in(active_language()).weekdays[day.weekday()]
    return f"{weekday} {day_in_words(day)}"


def month_in_words(day: date) -> str:
    return f"{MONTHS[day.month]} {day.year}"


def minute_in_words(time: datetime) -> str:
    return f"{day_in_words(time)}, {time.hour:02}:{time.minute:02}"


def minute_with_zone(time: datetime) -> str:
    return f"{minute_in_words(time)} {_zone_name(time)}"


def second_with_zone(time: datetime) -> str:
    return f"{day_in_words(time)}, {time:%H:%M:%S} {_zone_name(time)}"


def _zone_name(time: datetime) -> str:
    """Name the zone. Many have only an offset for a name, which alone would read as a number."""
    name = f"{time:%Z}"
    if name.startswith(("+", "-")):
        return f"UTC{name}"
    return name
