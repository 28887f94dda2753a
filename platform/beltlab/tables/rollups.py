"""Roll-ups: one row for each period, so that frames and tonnes add up down their columns."""

from msgspec.structs import asdict, replace

from beltlab.accounts.access import Access
from beltlab.tables.period_totals import PeriodRow, PeriodTotal, SpanSerializer, period_totals
from beltlab.tables.rows import Chunks, Table
from beltlab.tables.selection import Query, StreamFilterSerializer, selected_series
from estimators.quantities import QUANTITIES


class RollupFilterSerializer(StreamFilterSerializer, SpanSerializer):
    pass


class RollupRow(PeriodRow, frozen=True, kw_only=True):
    quantity: str
    frames: int
    refused: int
    coverage_pct: float | None
    value: float | None = None
    unit: str = ""
    interval_low: float | None = None
    interval_high: float | None = None
    deviation: float | None = None
    tonnes: float | None = None
    tonnes_low: float | None = None
    tonnes_high: float | None = None
    kg_per_h: float | None = None
    seen_pct: float | None = None
    scale_tonnes: float | None = None
    t_per_h: float | None = None
    scale_coverage_pct: float | None
    d10_mm: float | None = None
    d50_mm: float | None = None
    d80_mm: float | None = None
    d90_mm: float | None = None
    largest_mm: float | None = None
    largest_frame: int | None = None
    particles: int | None = None
    running_pct: float | None = None
    stopped_pct: float | None = None
    not_measured_pct: float | None = None
    no_camera_pct: float | None = None
    empty_pct: float | None = None
    disputed_pct: float | None = None
    belt_speed_m_s: float | None = None
    belt_direction_deg: float | None = None


def _read(access: Access, query: Query) -> Chunks:
    chunks = period_totals(selected_series(access, query), query)
    return ([_row_of(period) for period in chunk] for chunk in chunks)


def _row_of(period: PeriodTotal) -> RollupRow:
    total = period.total
    row = RollupRow(
        **period.fields,
        quantity=period.quantity,
        frames=total.frames,
        refused=total.refused,
        coverage_pct=total.coverage_pct,
        scale_coverage_pct=total.scale_coverage_pct,
    )
    if total.amount:
        low, high = total.amount.interval or (None, None)
        row = replace(
            row,
            value=total.amount.value,
            unit=QUANTITIES[period.quantity].unit,
            interval_low=low,
            interval_high=high,
            deviation=total.amount.deviation,
        )
    if total.flow:
        low, high = total.flow.tonnes_interval or (None, None)
        row = replace(
            row,
            tonnes=total.flow.tonnes,
            tonnes_low=low,
            tonnes_high=high,
            kg_per_h=total.flow.kg_per_h,
            seen_pct=total.flow.seen_pct,
        )
    if total.scale:
        row = replace(row, scale_tonnes=total.scale.tonnes, t_per_h=total.scale.t_per_h)
    if total.curve:
        row = replace(
            row,
            d10_mm=total.curve.d10_mm,
            d50_mm=total.curve.d50_mm,
            d80_mm=total.curve.d80_mm,
            d90_mm=total.curve.d90_mm,
            particles=total.curve.particles,
        )
    if total.largest:
        row = replace(row, largest_mm=total.largest.size_mm, largest_frame=total.largest.frame_id)
    if total.time:
        row = replace(row, **asdict(total.time))
    if total.motion:
        row = replace(row, **asdict(total.motion))
    return row


ROLLUPS = Table(
    name="rollups",
    description="A row for each period, stream and quantity. Its curve is in the size classes.",
    row=RollupRow,
    query_serializer=RollupFilterSerializer,
    read=_read,
)
