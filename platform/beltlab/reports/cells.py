"""The cells of a report's tables. Each has a value for programs, and a text for people."""

import math
from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from beltlab.badges import Badge, Style
from beltlab.languages import dates
from beltlab.languages.numbers import written
from beltlab.reports.number_formats import NOTHING, decimals_for, decimals_of_tonnes
from estimators.values.rounding import to_digits


class ReportCell(NamedTuple):
    value: Any
    """For spreadsheets and the API: text, a number, a time, a range's two ends, or None."""
    text: str
    """For pages and PDFs."""
    link: str = ""
    style: Style | None = None
    """Only a verdict has one."""


NO_VALUE = ReportCell(None, NOTHING)
BLANK = ReportCell(None, "")


def words(value: object, link: str = "") -> ReportCell:
    """Show anything as its text. None and the empty text leave the cell blank."""
    if not value:
        return BLANK
    text = str(value)
    return ReportCell(text, text, link)


def verdict(badge: Badge) -> ReportCell:
    text = str(badge.words)
    return ReportCell(text, text, style=badge.style)


def amount(
    value: float | None, link: str = "", *, decimals: int | None = None, signed: bool = False
) -> ReportCell:
    """Round a number, by default to as many decimals as suit its size."""
    if value is None:
        return NO_VALUE
    if decimals is None:
        decimals = decimals_for(value)
    sign = "+" if signed else ""
    text = written(value, f"{sign}z,.{decimals}f")
    if decimals == 0:
        return ReportCell(round(value), text, link)
    return ReportCell(round(value, decimals), text, link)


def whole(value: float | None, link: str = "") -> ReportCell:
    return amount(value, link, decimals=0)


def significant(value: float) -> ReportCell:
    """Round to three digits, for figures that span many orders of size, such as p-values."""
    if math.isnan(value):
        return NO_VALUE
    if 1000 <= abs(value) < math.inf:
        return whole(value)
    rounded = to_digits(value, 3)
    return ReportCell(rounded, written(rounded))


def exact(value: float | None, link: str = "") -> ReportCell:
    """Show a number that needs no rounding: a sieve, or a size that has been rounded already."""
    if value is None:
        return NO_VALUE
    return ReportCell(value, written(value), link)


def in_tonnes(value: float, link: str = "") -> ReportCell:
    return amount(value, link, decimals=decimals_of_tonnes(value))


def between(
    ends: Sequence[float] | None, *, decimals: int | None = None, signed: bool = False
) -> ReportCell:
    """Show a range, with each end rounded as an `amount`."""
    if not ends:
        return NO_VALUE
    low, high = ends
    return range_of(
        amount(low, decimals=decimals, signed=signed),
        amount(high, decimals=decimals, signed=signed),
    )


def range_of(low: ReportCell, high: ReportCell) -> ReportCell:
    return ReportCell(
        (low.value, high.value), _("{low} to {high}").format(low=low.text, high=high.text)
    )


def moment(time: datetime | None, zone: tzinfo, link: str = "") -> ReportCell:
    """Show a time by the plant's clock. In the hour that the clocks repeat, name the zone too."""
    if time is None:
        return NO_VALUE
    local = time.astimezone(zone).replace(microsecond=0)
    text = dates.minute_in_words(local)
    other_fold = local.replace(fold=1 - local.fold)
    if local.utcoffset() != other_fold.utcoffset():
        text += f" {local:%Z}"
    return ReportCell(local, text, link)


def day(time: datetime, zone: tzinfo, link: str = "") -> ReportCell:
    """Show only the day of a time, by the plant's clock."""
    local = time.astimezone(zone).replace(microsecond=0)
    return ReportCell(local, dates.with_weekday(local), link)
