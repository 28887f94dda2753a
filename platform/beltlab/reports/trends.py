"""A stream's one figure over time, with the lab's points and the limits. It reads roll-ups."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q

from beltlab.estimates import totals
from beltlab.estimates.models import Span
from beltlab.estimates.summaries import PeriodSummary
from beltlab.lab.models import SAMPLE_BY_SCALE
from beltlab.products.limits import Limit
from beltlab.quality.models import Comparison
from beltlab.reports.overview import OverviewRow
from beltlab.reports.readings import has_flow
from beltlab.reports.shift_timeline import RolledUp, is_gap_after
from beltlab.streams.models import Batch, ProductVersion, Shift
from beltlab.streams.periods import Period
from estimators.sieving.curve import Curve

_Key = tuple[int, str]
"""A stream's id and a quantity."""


class CameraValue(NamedTuple):
    starts_at: datetime
    ends_at: datetime
    value: float
    follows_gap: bool
    """Whether a streaming belt gave no value for a while before it."""


class LabValue(NamedTuple):
    at: datetime
    value: float


class LimitBand(NamedTuple):
    """What a product allowed for a time. An end that is None limits nothing."""

    starts_at: datetime
    ends_at: datetime
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Trend:
    period: Period
    camera: list[CameraValue]
    lab: list[LabValue] = field(default_factory=list)
    limits: list[LimitBand] = field(default_factory=list)


def trends_of(rows: Sequence[OverviewRow], period: Period, span: Span) -> list[Trend]:
    """Give each row's trend, in at most six queries."""
    return trends_from(rows, period, rolled_up(rows, period, span))


def rolled_up(
    rows: Sequence[OverviewRow], period: Period, span: Span
) -> dict[_Key, list[RolledUp]]:
    """Read the rows' roll-ups, in order. In a plant without shifts, days take their place."""
    ids_by_span = {span: {row.stream.pk for row in rows}}
    if span == Span.SHIFT:
        with_shifts = set(Shift.objects.values_list("plant", flat=True))
        without = {row.stream.pk for row in rows if row.stream.plant_id not in with_shifts}
        if without:
            ids_by_span[Span.DAY] = without
    found = defaultdict(list)
    for own_span, stream_ids in ids_by_span.items():
        quantities = {row.quantity for row in rows}
        own = totals.during(own_span, period).filter(stream__in=stream_ids, quantity__in=quantities)
        # `during` looks back by days, which are thousands of minutes.
        if own_span == Span.MINUTE:
            own = own.filter(starts_at__gte=period[0])
        columns = own.values_list("stream", "quantity", "starts_at", "ends_at", "summary")
        for stream_id, quantity, starts_at, ends_at, summary in columns:
            assert ends_at
            found[stream_id, quantity].append(RolledUp(starts_at, ends_at, summary))
    return found


def trends_from(
    rows: Sequence[OverviewRow], period: Period, rollups: dict[_Key, list[RolledUp]]
) -> list[Trend]:
    comparisons = _comparisons(rows, period)
    bands = _limit_bands(rows, period)
    trends = []
    for row in rows:
        key = (row.stream.pk, row.quantity)
        camera = _camera_values(row, rollups.get(key, []), period)
        lab = _lab_values(row, comparisons[key], camera)
        trends.append(Trend(period, camera, lab, bands[key]))
    return trends


def _camera_values(row: OverviewRow, rollups: list[RolledUp], period: Period) -> list[CameraValue]:
    start, end = period
    values = []
    before = None
    for rollup in rollups:
        value = _figure_in(row, rollup.summary)
        if value is None:
            continue
        follows_gap = bool(row.is_streaming and before and is_gap_after(before, rollup.starts_at))
        own_period = (max(rollup.starts_at, start), min(rollup.ends_at, end))
        values.append(CameraValue(*own_period, value, follows_gap))
        before = rollup
    return values


def _figure_in(row: OverviewRow, summary: PeriodSummary) -> float | None:
    if has_flow(row):
        return summary.flow.kg_per_h if summary.flow else None
    if summary.curve:
        return summary.curve.curve.size_at(50, row.stream.plant.linear_sizes)
    return summary.amount.value if summary.amount else None


def _comparisons(rows: Sequence[OverviewRow], period: Period) -> dict[_Key, list[Comparison]]:
    own = Comparison.objects.filter(
        stream__in={row.stream.pk for row in rows},
        quantity__in={row.quantity for row in rows},
        captured_at__range=period,
    ).exclude(SAMPLE_BY_SCALE)
    found = defaultdict(list)
    for each in own.only("stream", "quantity", "captured_at", "sieves_mm", "lab", "estimate"):
        found[each.stream_id, each.quantity].append(each)
    return found


def _lab_values(
    row: OverviewRow, comparisons: list[Comparison], camera: list[CameraValue]
) -> list[LabValue]:
    values = []
    for comparison in comparisons:
        value = comparison.lab
        if has_flow(row):
            value = _flow_by_lab(comparison, camera)
        elif comparison.sieves_mm:
            curve = Curve(tuple(comparison.sieves_mm), tuple(comparison.lab))
            value = curve.size_at(50, row.stream.plant.linear_sizes)
        if value is not None:
            values.append(LabValue(comparison.captured_at, value))
    return values


def _flow_by_lab(comparison: Comparison, camera: list[CameraValue]) -> float | None:
    """Scale the flow of the sample's time by lab over camera: the lab weighs grams, not kg/h."""
    for flow in camera:
        if comparison.estimate and flow.starts_at <= comparison.captured_at < flow.ends_at:
            return float(flow.value * comparison.lab / comparison.estimate)
    return None


def _limit_bands(rows: Sequence[OverviewRow], period: Period) -> dict[_Key, list[LimitBand]]:
    start, end = period
    linear = {row.stream.pk: row.stream.plant.linear_sizes for row in rows}
    during = Batch.objects.filter(Q(ends_at=None) | Q(ends_at__gt=start), stream__in=linear)
    in_order = during.filter(product__isnull=False).order_by("starts_at")
    batches = list(in_order.values_list("stream", "product", "starts_at", "ends_at"))
    product_ids = {product_id for _stream_id, product_id, _start, _end in batches}
    products = ProductVersion.objects.select_related("product").in_bulk(product_ids)

    found: dict[_Key, list[LimitBand]] = defaultdict(list)
    for stream_id, product_id, starts_at, ends_at in batches:
        product = products[product_id]
        low, high = _allowed(product.limits, linear[stream_id])
        if low is None and high is None:
            continue
        band = LimitBand(max(starts_at, start), ends_at or end, low, high)
        bands = found[stream_id, product.product.quantity]
        if bands and bands[-1][1:] == (band.starts_at, low, high):
            band = band._replace(starts_at=bands.pop().starts_at)
        bands.append(band)
    return found


def _allowed(limits: list[Limit], linear: bool) -> tuple[float | None, float | None]:
    """Give a grade's two ends, or the sizes at which an envelope's two edges cross 50 %."""
    sieves_mm = tuple(limit.sieve_mm for limit in limits if limit.sieve_mm)
    if not limits:
        return None, None
    if not sieves_mm:
        return limits[0].low_pct, limits[0].high_pct
    finest = Curve(sieves_mm, tuple(limit.high_pct for limit in limits))
    coarsest = Curve(sieves_mm, tuple(limit.low_pct for limit in limits))
    return finest.size_at(50, linear), coarsest.size_at(50, linear)
