"""Camera against lab: a row for each sample, and for a curve a row for each sieve."""

from datetime import date
from functools import partial
from typing import Any

from django.db.models import QuerySet
from msgspec.structs import replace

from beltlab.accounts.access import Access
from beltlab.quality.models import Comparison
from beltlab.streams.periods import Period
from beltlab.tables import chunks
from beltlab.tables.rows import Chunks, IsoTime, Row, Table, place_of, utc_time, wall_clock
from beltlab.tables.selection import DatedFilterSerializer, Query, Series, selected_periods
from estimators.quantities import QUANTITIES

DIFFERENCE_DECIMALS = 9
"""Enough to keep every measured digit, and to drop those that only subtraction makes."""


class ComparisonRow(Row, frozen=True, kw_only=True):
    comparison: int
    sample: str
    purpose: str
    """`belt-scale` where the scale, and no lab, gave the value."""
    sampled_on: date | None
    captured_at: IsoTime
    captured_local: IsoTime
    time_uncertain: bool
    frames: int
    material_name: str
    lab_name: str
    quantity: str
    model_version: int | None
    out_of_fold: bool
    status: str
    reason: str
    sieve_mm: float | None = None
    estimate: float | None = None
    lab: float | None = None
    difference: float | None = None
    unit: str
    interval_low: float | None = None
    interval_high: float | None = None
    inferred: bool | None = None


def _read(access: Access, query: Query) -> Chunks:
    periods = selected_periods(access, query)
    selections = [_comparisons_in(series, period) for series, period in periods.items()]
    chunks.refuse_above(chunks.MOST_RECORDS, "comparisons", selections)
    return _chunks_of(periods)


def _comparisons_in(series: Series, period: Period) -> QuerySet[Comparison]:
    start, end = period
    comparisons = Comparison.objects.filter(stream=series.stream, quantity=series.quantity)
    comparisons = comparisons.filter(captured_at__gte=start, captured_at__lt=end)
    return comparisons.select_related("sample", "material", "tested_by")


def _chunks_of(periods: dict[Series, Period]) -> Chunks:
    for series, period in periods.items():
        records_in = partial(_comparisons_in, series)
        for comparisons in chunks.in_chunks(records_in, period, "captured_at", "sample_id"):
            yield [row for comparison in comparisons for row in _rows_of(series, comparison)]


def _rows_of(series: Series, comparison: Comparison) -> list[ComparisonRow]:
    sample = comparison.sample
    row = ComparisonRow(
        **place_of(series.stream),
        comparison=comparison.pk,
        sample=sample.code,
        purpose=sample.purpose,
        sampled_on=sample.sampled_on,
        captured_at=utc_time(comparison.captured_at),
        captured_local=wall_clock(comparison.captured_at, series.stream.plant.zone),
        time_uncertain=sample.is_uncertain,
        frames=comparison.frames,
        material_name=comparison.material.name if comparison.material else "",
        lab_name=comparison.tested_by.name,
        quantity=series.quantity,
        model_version=comparison.version_id,
        out_of_fold=comparison.out_of_fold,
        status="refused" if comparison.reason else "ok",
        reason=comparison.reason,
        unit=QUANTITIES[series.quantity].unit,
    )
    if not comparison.sieves_mm:
        return [_with_values(row, comparison.lab, comparison.estimate, comparison.interval)]

    rows = []
    for index, sieve_mm in enumerate(comparison.sieves_mm):
        sieve_row = _with_values(
            replace(row, sieve_mm=sieve_mm, inferred=_at(comparison.inferred, index)),
            lab=comparison.lab[index],
            estimate=_at(comparison.estimate, index),
            interval=_at(comparison.interval, index),
        )
        rows.append(sieve_row)
    return rows


def _at(along_sieves: list[Any] | None, index: int) -> Any:
    return along_sieves[index] if along_sieves else None


def _with_values(
    row: ComparisonRow, lab: float, estimate: float | None, interval: list[float] | None
) -> ComparisonRow:
    if estimate is None:
        return replace(row, lab=lab)
    low, high = interval or (None, None)
    return replace(
        row,
        estimate=estimate,
        lab=lab,
        difference=round(estimate - lab, DIFFERENCE_DECIMALS),
        interval_low=low,
        interval_high=high,
    )


COMPARISONS = Table(
    name="comparisons",
    description=(
        "A row for each sample with a lab result, also where the camera refused. "
        "A curve has one for each sieve."
    ),
    row=ComparisonRow,
    query_serializer=DatedFilterSerializer,
    read=_read,
)
