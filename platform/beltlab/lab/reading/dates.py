"""Dates and times as labs write them, without guessing which number is the day."""

import re
from datetime import datetime

from dateutil import parser

from estimators.errors import BadInput


def read_time(text: str) -> datetime:
    """Midnight where there is only a date; without a zone unless an offset is given."""
    year_first, dotted = bool(re.match(r"\d{4}", text)), bool(re.match(r"\d+\.\d+\.", text))
    orders = [False] if year_first else [True] if dotted else [True, False]
    try:
        if not re.search(r"(19|20)\d\d", text) or re.search(r"\d *(?!UTC)[A-Z]{3,5}$", text):
            raise ValueError("no full year, or a zone's abbreviation")
        # Two defaults, since dateutil would silently fill in a missing day or month.
        readings = {
            parser.parse(text, default=datetime(year, month, month), dayfirst=day_first)  # noqa: DTZ001
            for day_first in orders
            for year, month in ((2001, 1), (2002, 3))
        }
    except (ValueError, OverflowError):
        raise BadInput(
            f"'{text}' is no date. Write it like 2027-03-31 or 2027-03-31 14:05."
        ) from None
    if len(readings) > 1:
        raise BadInput(f"'{text}' can mean more than one day. Write it like 2027-03-31.")
    return readings.pop()
