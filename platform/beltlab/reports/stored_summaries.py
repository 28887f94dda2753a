"""Roll-ups' summaries, left as the text of their column until they are shown.

A year's report lists thousands, of which its page shows a few and only adds up the rest.
"""

from typing import NamedTuple

import msgspec
from django.db import connection
from django.db.models import TextField
from django.db.models.functions import Cast
from msgspec import Struct

from beltlab.estimates.columns import SummaryField
from beltlab.estimates.summaries import PeriodSummary
from beltlab.struct_fields import FORMAT

SUMMARY_AS_TEXT = Cast("summary", TextField())


class Addends(NamedTuple):
    """Those figures of a summary that add up over periods."""

    frames: int
    refused: int
    tonnes: float
    scale_tonnes: float


class _Tonnes(Struct):
    tonnes: float


class _Excerpt(Struct):
    """Some fields of a stored `PeriodSummary`, by the same names."""

    frames: int = 0
    refused: int = 0
    flow: _Tonnes | None = None
    scale: _Tonnes | None = None
    format: int = 1


_COLUMN = SummaryField()


def read_summary(text: str) -> PeriodSummary:
    summary: PeriodSummary = _COLUMN.from_db_value(text, None, connection)
    return summary


def read_addends(text: str) -> Addends:
    """Read them without the rest, unless the summary is in another format."""
    excerpt = msgspec.json.decode(text, type=_Excerpt)
    if excerpt.format != FORMAT:
        return addends_of(read_summary(text))
    return addends_of(excerpt)


def addends_of(summary: PeriodSummary | _Excerpt) -> Addends:
    tonnes = summary.flow.tonnes if summary.flow else 0.0
    scale_tonnes = summary.scale.tonnes if summary.scale else 0.0
    return Addends(summary.frames, summary.refused, tonnes, scale_tonnes)
