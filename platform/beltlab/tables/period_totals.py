"""The totals that the tables of roll-ups and of size classes lay out."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from django.db.models import QuerySet
from rest_framework import serializers

from beltlab.accounts.models import Plant
from beltlab.estimates import totals
from beltlab.estimates.models import Rollup, Span
from beltlab.estimates.summaries import Total
from beltlab.streams.models import Shift
from beltlab.streams.periods import Period, shift_of
from beltlab.tables import chunks
from beltlab.tables.dates import Dates, DatesSerializer
from beltlab.tables.rows import IsoTime, Place, Row, place_of, utc_time, wall_clock
from beltlab.tables.selection import Query, Series
from estimators.errors import BadInput


class SpanSerializer(DatesSerializer):
    span = serializers.ChoiceField(Span.choices, required=False, help_text="Without it, one total.")


class PeriodRow(Row, frozen=True, kw_only=True):
    span: str
    starts_at: IsoTime
    ends_at: IsoTime | None
    starts_local: IsoTime
    shift_name: str
    batch: int | None
    batch_name: str


class PeriodFields(Place):
    span: str
    starts_at: IsoTime
    ends_at: IsoTime | None
    starts_local: IsoTime
    shift_name: str
    batch: int | None
    batch_name: str


class PeriodTotal(NamedTuple):
    fields: PeriodFields
    """Those that start each of its rows."""
    quantity: str
    total: Total


def period_for(span: str, dates: Dates, plant: Plant) -> Period:
    """Give the period of those roll-ups, or without a span of one total.

    As in the reports, a night shift belongs to the day of its start.
    """
    if not span:
        dates.require_both_ends()
    return dates.period(plant.zone, _shifts_for(span, plant))


def period_totals(series: Sequence[Series], query: Query) -> Iterator[list[PeriodTotal]]:
    """Read the roll-ups in chunks. Without a span, give each series' total over the period."""
    span = query.get("span", "")
    dates = Dates.in_query(query)
    periods = {each: period_for(span, dates, each.stream.plant) for each in series}
    if not span:
        return ([_whole_total(each, period)] for each, period in periods.items())
    if span == Span.SHIFT:
        _require_shifts({each.stream.plant for each in series})
    selections = [totals.series(*each, span, period) for each, period in periods.items()]
    chunks.refuse_above(chunks.MOST_RECORDS, "roll-ups", selections)
    return _rolled_up(periods, span)


def _require_shifts(plants: set[Plant]) -> None:
    """Refuse what could only be an empty table, which would read as if nothing had run."""
    if plants and not Shift.objects.filter(plant__in=plants).exists():
        raise BadInput("No shifts have been entered. Enter them for the plant, or use `span=day`.")


def _shifts_for(span: str, plant: Plant) -> list[Shift]:
    return list(plant.shifts.all()) if span == Span.SHIFT else []


def _whole_total(series: Series, period: Period) -> PeriodTotal:
    total = totals.total(series.stream, series.quantity, period)
    return PeriodTotal(_fields_of(series, total, "total"), series.quantity, total)


def _rolled_up(periods: dict[Series, Period], span: str) -> Iterator[list[PeriodTotal]]:
    for series, period in periods.items():
        shifts = _shifts_for(span, series.stream.plant)
        records_in = partial(_records_in, series, span)
        # No two of these start at one time, so what breaks a tie does not matter.
        for records in chunks.in_chunks(records_in, period, "starts_at", "stream_id"):
            yield [_total_of(series, span, shifts, record) for record in records]


def _records_in(series: Series, span: str, period: Period) -> QuerySet[Rollup, Any]:
    return totals.series(*series, span, period).values_list(
        "stream_id", "starts_at", "ends_at", "summary", "batch_id", "batch__name", named=True
    )


def _total_of(series: Series, span: str, shifts: Sequence[Shift], record: Any) -> PeriodTotal:
    total = totals.shown(record.summary, series.stream, record.starts_at, record.ends_at)
    fields = _fields_of(series, total, span)
    worked = shift_of(record.starts_at, series.stream.plant.zone, shifts)
    if worked:
        fields["shift_name"] = worked.shift.name
    if record.batch_id:
        fields["batch"] = record.batch_id
        fields["batch_name"] = record.batch__name
    return PeriodTotal(fields, series.quantity, total)


def _fields_of(series: Series, total: Total, span: str) -> PeriodFields:
    return {
        **place_of(series.stream),
        "span": span,
        "starts_at": utc_time(total.starts_at),
        "ends_at": utc_time(total.ends_at) if total.ends_at else None,
        "starts_local": wall_clock(total.starts_at, series.stream.plant.zone),
        "shift_name": "",
        "batch": None,
        "batch_name": "",
    }
