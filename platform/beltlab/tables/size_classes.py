"""Each period's curve as size classes. With a belt scale, their tonnes add up to the period's."""

from msgspec.structs import replace

from beltlab.accounts.access import Access
from beltlab.estimates.summaries import CurveSummary, SizeClass
from beltlab.tables.period_totals import PeriodRow, PeriodTotal, SpanSerializer, period_totals
from beltlab.tables.rows import Chunks, Table
from beltlab.tables.selection import PlaceSerializer, Query, selected_series
from estimators.quantities import QUANTITIES

NOT_SIZED = "not sized"
SHARE_DECIMALS = 6


class SizeClassFilterSerializer(PlaceSerializer, SpanSerializer):
    pass


class SizeClassRow(PeriodRow, frozen=True, kw_only=True):
    size_class: str
    from_mm: float | None = None
    to_mm: float | None = None
    tonnes: float | None = None
    tonnes_low: float | None = None
    tonnes_high: float | None = None
    share_pct: float | None = None
    """Of what was sized."""
    passing_pct: float | None = None
    """The curve at `to_mm`."""
    passing_low_pct: float | None = None
    passing_high_pct: float | None = None
    inferred: bool | None = None
    coverage_pct: float | None
    scale_coverage_pct: float | None


def _read(access: Access, query: Query) -> Chunks:
    series = [each for each in selected_series(access, query) if QUANTITIES[each.quantity].is_curve]
    chunks = period_totals(series, query)
    return ([row for period in chunk for row in _rows_of(period)] for chunk in chunks)


def _rows_of(period: PeriodTotal) -> list[SizeClassRow]:
    """Give the classes from fine to coarse, and then what no usable frame stood for."""
    curve = period.total.curve
    scale = period.total.scale
    row = SizeClassRow(
        **period.fields,
        size_class=NOT_SIZED,
        coverage_pct=period.total.coverage_pct,
        scale_coverage_pct=period.total.scale_coverage_pct,
    )
    rows = []
    if scale and scale.size_classes:
        rows = _weighed_classes(row, scale.size_classes)
    elif curve:
        rows = _unweighed_classes(row, curve)
    if curve:
        rows = [_with_passing(class_row, curve) for class_row in rows]
    if scale:
        rows.append(replace(row, tonnes=scale.not_sized_tonnes))
    return rows or [row]


def _weighed_classes(row: SizeClassRow, classes: list[SizeClass]) -> list[SizeClassRow]:
    sized_tonnes = sum(each.tonnes for each in classes)
    rows = []
    for each in classes:
        low, high = each.tonnes_interval or (None, None)
        share_pct = None
        if sized_tonnes:
            share_pct = round(100 * each.tonnes / sized_tonnes, SHARE_DECIMALS)
        class_row = replace(
            _between(row, each.from_mm, each.to_mm),
            tonnes=each.tonnes,
            tonnes_low=low,
            tonnes_high=high,
            share_pct=share_pct,
        )
        rows.append(class_row)
    return rows


def _unweighed_classes(row: SizeClassRow, curve: CurveSummary) -> list[SizeClassRow]:
    from_mm = [0.0, *curve.sieves_mm]
    to_mm = [*curve.sieves_mm, None]
    passing_pct = [0.0, *curve.value, 100.0]
    rows = []
    for index in range(len(from_mm)):
        share_pct = round(passing_pct[index + 1] - passing_pct[index], SHARE_DECIMALS)
        rows.append(replace(_between(row, from_mm[index], to_mm[index]), share_pct=share_pct))
    return rows


def _between(row: SizeClassRow, from_mm: float, to_mm: float | None) -> SizeClassRow:
    name = f"over {from_mm:g} mm" if to_mm is None else f"{from_mm:g} to {to_mm:g} mm"
    return replace(row, size_class=name, from_mm=from_mm, to_mm=to_mm)


def _with_passing(row: SizeClassRow, curve: CurveSummary) -> SizeClassRow:
    if row.to_mm is None or row.to_mm not in curve.sieves_mm:
        return row
    index = curve.sieves_mm.index(row.to_mm)
    low, high = curve.interval[index] if curve.interval else (None, None)
    return replace(
        row,
        passing_pct=curve.value[index],
        passing_low_pct=low,
        passing_high_pct=high,
        inferred=curve.inferred[index],
    )


SIZE_CLASSES = Table(
    name="size-classes",
    description=(
        "A row for each period, stream and size class, and one for what was not sized. "
        "Their tonnes add up to the belt scale's."
    ),
    row=SizeClassRow,
    query_serializer=SizeClassFilterSerializer,
    read=_read,
)
