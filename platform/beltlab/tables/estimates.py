"""The estimates of record: a row for each, and for a curve a row for each sieve."""

from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import QuerySet
from msgspec.structs import replace

from beltlab.accounts.access import Access
from beltlab.estimates.models import Estimate, as_shown, of_record
from beltlab.streams.periods import Period
from beltlab.streams.thinned import thinned_beyond
from beltlab.tables import chunks
from beltlab.tables.rows import Chunks, IsoTime, Row, Table, place_of, utc_time, wall_clock
from beltlab.tables.selection import DatedFilterSerializer, Query, Series, selected_periods
from estimators.quantities import QUANTITIES
from estimators.values.answers import AmountAnswer, CurveAnswer, Refused


class EstimateRow(Row, frozen=True, kw_only=True):
    frame: int | None
    image: str
    captured_at: IsoTime
    captured_local: IsoTime
    sample: str
    quantity: str
    model_version: int | None
    status: str
    reason: str = ""
    sieve_mm: float | None = None
    value: float | None = None
    unit: str
    interval_low: float | None = None
    interval_high: float | None = None
    inferred: bool | None = None
    d10_mm: float | None = None
    d50_mm: float | None = None
    d80_mm: float | None = None
    d90_mm: float | None = None
    oversize_pct: float | None = None
    largest_mm: float | None = None
    particles: int | None = None
    loaded_pct: float | None = None
    outlined_pct: float | None = None
    fines_pct: float | None = None
    unexplained_pct: float | None = None


def _read(access: Access, query: Query) -> Chunks:
    periods = selected_periods(access, query)
    selections = [_estimates_in(series, period) for series, period in periods.items()]
    chunks.refuse_above(chunks.MOST_RECORDS, "estimates", selections)
    return _chunks_of(periods)


def _estimates_in(series: Series, period: Period) -> QuerySet[Estimate]:
    start, end = period
    return of_record(*series).filter(captured_at__gte=start, captured_at__lt=end)


def _records_in(series: Series, period: Period) -> QuerySet[Estimate, Any]:
    """Fetch only the columns that are needed, which is quicker than making models."""
    return _estimates_in(series, period).values_list(
        "frame_id",
        "frame__name",
        "frame__sample_code",
        "captured_at",
        "version_id",
        "answer",
        named=True,
    )


def _chunks_of(periods: dict[Series, Period]) -> Chunks:
    for series, period in periods.items():
        start, _end = period
        if until := thinned_beyond(series.stream.pk, start):
            yield [_thinned_row(series, until)]
        records_in = partial(_records_in, series)
        for records in chunks.in_chunks(records_in, period, "captured_at", "frame_id"):
            yield _rows_of(series, records)


def _thinned_row(series: Series, until: datetime) -> EstimateRow:
    """Say that the rows up to that time are only a few of what there was."""
    return EstimateRow(
        **place_of(series.stream),
        frame=None,
        image="",
        captured_at=utc_time(until),
        captured_local=wall_clock(until, series.stream.plant.zone),
        sample="",
        quantity=series.quantity,
        model_version=None,
        status="thinned",
        reason="earlier frames are thinned: a few are listed, and the roll-ups count them all",
        unit=QUANTITIES[series.quantity].unit,
    )


def _rows_of(series: Series, records: list[Any]) -> list[Row]:
    place = place_of(series.stream)
    plant = series.stream.plant
    zone = plant.zone
    rows: list[Row] = []
    for record in records:
        answer = as_shown(record.answer, plant)
        row = EstimateRow(
            **place,
            frame=record.frame_id,
            image=record.frame__name,
            captured_at=utc_time(record.captured_at),
            captured_local=wall_clock(record.captured_at, zone),
            sample=record.frame__sample_code,
            quantity=series.quantity,
            model_version=record.version_id,
            status=answer.status,
            unit=QUANTITIES[series.quantity].unit,
        )
        if isinstance(answer, Refused):
            rows.append(replace(row, reason=answer.reason, largest_mm=answer.largest_mm))
        elif isinstance(answer, AmountAnswer):
            low, high = answer.interval or (None, None)
            rows.append(replace(row, value=answer.value, interval_low=low, interval_high=high))
        else:
            rows += _sieve_rows(row, answer)
    return rows


def _sieve_rows(row: EstimateRow, curve: CurveAnswer) -> list[EstimateRow]:
    """Give a row for each sieve. An empty belt has no curve, and one row without a sieve."""
    row = replace(
        row,
        d10_mm=curve.d10_mm,
        d50_mm=curve.d50_mm,
        d80_mm=curve.d80_mm,
        d90_mm=curve.d90_mm,
        oversize_pct=curve.oversize_pct,
        largest_mm=curve.largest_mm,
        particles=curve.particles,
        loaded_pct=curve.loaded_pct,
        outlined_pct=curve.outlined_pct,
        fines_pct=curve.fines_pct,
        unexplained_pct=curve.unexplained_pct,
    )
    if not curve.value:
        return [row]
    rows = []
    for index, sieve_mm in enumerate(curve.sieves_mm):
        low, high = curve.interval[index] if curve.interval else (None, None)
        sieve_row = replace(
            row,
            sieve_mm=sieve_mm,
            value=curve.value[index],
            interval_low=low,
            interval_high=high,
            inferred=curve.inferred[index],
        )
        rows.append(sieve_row)
    return rows


ESTIMATES = Table(
    name="estimates",
    description="A row for each estimate of record, refusals too. A curve has one for each sieve.",
    row=EstimateRow,
    query_serializer=DatedFilterSerializer,
    read=_read,
)
