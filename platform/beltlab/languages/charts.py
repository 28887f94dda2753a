"""A chart's numbers, months and weekdays in the active language."""

from typing import Any

from django.utils.dates import MONTHS, MONTHS_3, WEEKDAYS, WEEKDAYS_ABBR

from beltlab.languages.catalogue import ENGLISH, active_language
from beltlab.languages.numbers import with_local_marks

SUNDAY_FIRST = (6, 0, 1, 2, 3, 4, 5)


def with_locale(spec: dict[str, Any]) -> dict[str, Any]:
    """Copy a Vega-Lite spec with the locale in its configuration. English is Vega's own."""
    if active_language() == ENGLISH:
        return spec
    number = {
        "decimal": with_local_marks("."),
        "thousands": with_local_marks(","),
        "grouping": [3],
        "currency": ["", ""],
    }
    time = {
        "dateTime": "%x %X",
        "date": "%Y-%m-%d",
        "time": "%H:%M:%S",
        "periods": ["AM", "PM"],
        "days": [str(WEEKDAYS[day]) for day in SUNDAY_FIRST],
        "shortDays": [str(WEEKDAYS_ABBR[day]) for day in SUNDAY_FIRST],
        "months": [str(name) for name in MONTHS.values()],
        "shortMonths": [str(name).title() for name in MONTHS_3.values()],
    }
    config = spec.get("config", {}) | {"locale": {"number": number, "time": time}}
    return spec | {"config": config}
