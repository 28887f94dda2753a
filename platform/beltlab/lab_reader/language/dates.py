"""Dates and times as labs write them, without guessing which number is the day."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from dateutil import parser

from beltlab.lab_reader.language.words import plain
from estimators.errors import BadInput

_MONTHS = (
    "jan january januar janvier janv enero ene",
    "feb february februar fevrier fevr fev febrero",
    "mar march marz maerz mrz mars marzo",
    "apr april avril avr abril abr",
    "may mai mayo",
    "jun june juni juin junio",
    "jul july juli juillet juil julio",
    "aug august aout agosto ago",
    "sep sept september septembre septiembre",
    "oct october oktober okt octobre octubre",
    "nov november novembre noviembre",
    "dec december dezember dez decembre diciembre dic",
)
_IN_ENGLISH = {name: names[:3] for names in _MONTHS for name in names.split()}
_NUMERIC = re.compile(r"(\d\d?)([-./]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_NAMED_ZONE = re.compile(r"(\d|[AP]M ) *(?!UTC)[A-Z]{3,5}([-+][\d:]+)?$")


def day_order(text: str) -> str:
    """Give "dmy" or "mdy" if this date allows only one, and else ""."""
    found = _NUMERIC.match(text)
    if found is None:
        return ""
    if int(found[3]) > 12:
        return "mdy"
    return "dmy" if int(found[1]) > 12 or found[2] == "." else ""


def is_clock(text: str) -> bool:
    """Tell whether it is a time without a day."""
    return re.match(r"\d\d? ?[:h] ?\d\d", text) is not None


def read_time(text: str, ask_order: Callable[[str], str]) -> datetime:
    """Read it. A bare date is at midnight, and only an offset gives a zone."""
    if re.match(r"(19|20)\d\d-?\d\d-?\d\d", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text)
    english = re.sub(r"[^\W\d_]{3,}\.?", lambda m: _IN_ENGLISH.get(plain(m[0]), m[0]), text)
    english = re.sub(r"(?<=\d) ?h ?(?=\d\d)", ":", re.sub(r" (de|à|um|Uhr)\b", "", english))
    # dateutil reads UTC+2 as POSIX does: two hours behind.
    english = re.sub(r"(UTC|GMT) ?(?=[-+]\d)", "", english)
    try:
        if _NAMED_ZONE.search(english):
            raise ValueError("a zone's abbreviation can mean several offsets")
        found = _NUMERIC.match(english)
        if found:
            first, second, year = int(found[1]), int(found[3]), int(found[4])
            order = day_order(english) or ("dmy" if first == second else ask_order(text))
            day, month = (first, second) if order == "dmy" else (second, first)
            english = f"{year + 2000 * (year < 100)}-{month}-{day}{english[found.end() :]}"
            datetime(2000, month, day)  # noqa: DTZ001 - dateutil would swap an impossible pair
        # Two defaults, since dateutil would silently fill in a missing day, month or year.
        (time,) = {parser.parse(english, default=datetime(2000 + n, n, n)) for n in (1, 3)}  # noqa: DTZ001
    except BadInput:
        raise
    except (ValueError, OverflowError):
        raise BadInput(
            f"'{text}' is no date. Write it like 2027-03-31 or 2027-03-31 14:05."
        ) from None
    return time


def written_to_s(text: str) -> float | None:
    """Tell how exact a time is, as it is written. None if it is only a date."""
    if re.search(r"\d:\d\d:\d\d|T\d{6}", text):
        return 1
    return 60 if re.search(r"\d ?[:h] ?\d\d", text) else None
