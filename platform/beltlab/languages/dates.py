"""Days and times in the active language. A time is written by the clock that it carries."""

from datetime import date, datetime

from django.utils.dates import MONTHS, MONTHS_3, WEEKDAYS_ABBR
from django.utils.translation import pgettext


def day_in_words(day: date) -> str:
    """Write a day, such as "3 Mar 2026"."""
    month = str(MONTHS_3[day.month]).title()
    return pgettext("date", "{day} {month} {year}").format(day=day.day, month=month, year=day.year)


def with_weekday(day: date) -> str:
    return f"{WEEKDAYS_ABBR[day.weekday()]} {day_in_words(day)}"


def month_in_words(day: date) -> str:
    return f"{MONTHS[day.month]} {day.year}"


def minute_in_words(time: datetime) -> str:
    return f"{day_in_words(time)}, {time:%H:%M}"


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
