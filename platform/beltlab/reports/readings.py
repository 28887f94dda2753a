"""What each stream reads now: a belt's last minutes together, or else the latest photo."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q
from django.utils.translation import gettext as _

from beltlab.estimates import tallies, totals
from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.models import Rollup, Span
from beltlab.estimates.summaries import CurveSummary, FlowSummary, ScaleSummary, Total
from beltlab.estimates.summarising import summarise
from beltlab.products.limits import Limit
from beltlab.products.running_batch import JUDGED_OVER
from beltlab.registry.models import ModelVersion
from beltlab.reports.figures import Figure, d50_figure, figure, tonnes_figure
from beltlab.reports.number_formats import number, tonnes
from beltlab.reports.output_figures import flow_level, grade_of
from beltlab.reports.overview import OverviewRow
from beltlab.reports.shift_timeline import BeltState, belt_state_in
from beltlab.streams.periods import Period, minute_of, start_of_minute
from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES
from estimators.values.answers import AmountAnswer, CurveAnswer


@dataclass(frozen=True)
class Reading:
    label: str
    figure: Figure | None = None
    curve: CurveAnswer | CurveSummary | None = None
    minutes: Total | None = None
    """What it was read from, unless that was one photo."""

    @property
    def length_s(self) -> float:
        if self.minutes is None or self.minutes.ends_at is None:
            return 0
        return (self.minutes.ends_at - self.minutes.starts_at).total_seconds()


def has_flow(row: OverviewRow) -> bool:
    """Tell whether its figure is kg/h."""
    return row.stream.is_belt and QUANTITIES[row.quantity].is_mass


def readings_of(rows: Sequence[OverviewRow]) -> list[Reading]:
    """Give each row's reading, in two queries."""
    periods = {(row.stream.pk, row.quantity): _last_minutes(row) for row in rows}
    tallies_by_key = _tallies_during({key: period for key, period in periods.items() if period})
    version_ids = {part.version_id for tally in tallies_by_key.values() for part in tally.surfaces}
    versions = ModelVersion.objects.in_bulk(version_ids)
    readings = []
    for row in rows:
        key = (row.stream.pk, row.quantity)
        period = periods[key]
        if period and key in tallies_by_key:
            summary = summarise(tallies_by_key[key], versions)
            readings.append(_of_minutes(row, totals.shown(summary, row.stream, *period)))
        else:
            readings.append(_of_latest_frame(row))
    return readings


def _last_minutes(row: OverviewRow) -> Period | None:
    """Give the minutes that the verdict judges, for a belt whose frames are read together."""
    if row.latest is None or not (row.is_streaming or has_flow(row)):
        return None
    _start, end = minute_of(row.latest.captured_at)
    start = end - JUDGED_OVER
    batch = row.status.batch
    if batch and batch.starts_at <= row.latest.captured_at:
        start = max(start, start_of_minute(batch.starts_at))
    return start, end


def _tallies_during(periods: dict[tuple[int, str], Period]) -> dict[tuple[int, str], tallies.Tally]:
    """Add up the minutes of each stream's id and quantity. Those without any are left out."""
    wanted = Q(pk__in=[])
    for (stream_id, quantity), (start, end) in periods.items():
        minutes = Q(span=Span.MINUTE, starts_at__gte=start, starts_at__lt=end)
        wanted |= Q(stream=stream_id, quantity=quantity) & minutes
    parts = defaultdict(list)
    rows = Rollup.objects.filter(wanted).values_list("stream", "quantity", "tally")
    for stream_id, quantity, stored in rows:
        parts[stream_id, quantity].append(unpack_tally(stored))
    return {key: tallies.added(own) for key, own in parts.items()}


def _of_minutes(row: OverviewRow, minutes: Total) -> Reading:
    shown = None
    if has_flow(row):
        shown = _rate_now(row, minutes)
    elif minutes.curve:
        shown = d50_figure(minutes.curve)
    elif minutes.amount:
        shown = amount_figure(row, minutes.amount.value, minutes.amount.interval)
    return Reading(_label_of(row), shown, minutes.curve, minutes)


def _of_latest_frame(row: OverviewRow) -> Reading:
    answer = row.latest.shown if row.latest else None
    if isinstance(answer, CurveAnswer) and answer.value:
        return Reading(_label_of(row), d50_figure(answer), answer)
    if isinstance(answer, AmountAnswer) and not has_flow(row):
        return Reading(
            _label_of(row), figure(answer.value, answer.interval, answer.unit, _grade(row))
        )
    return Reading(_label_of(row))


def amount_figure(row: OverviewRow, value: float, interval: Sequence[float] | None) -> Figure:
    """Round an amount, but never across the running batch's limit."""
    return figure(value, interval, QUANTITIES[row.quantity].unit, _grade(row))


def _grade(row: OverviewRow) -> Limit | None:
    return grade_of(row.status.batch.product) if row.status.batch else None


def _label_of(row: OverviewRow) -> str:
    if has_flow(row):
        return _("Flow")
    if QUANTITIES[row.quantity].is_curve:
        return "D50"
    return label_of(row.quantity)


def _rate_now(row: OverviewRow, minutes: Total) -> Figure | None:
    flow = minutes.flow
    if flow is None:
        return None
    if belt_state_in(row.last_minute) == BeltState.STOPPED:
        return figure(0, None, "kg/h")
    level = flow_level(flow)
    return figure(level.value, level.interval, level.unit)


def scale_rate(row: OverviewRow) -> Figure | None:
    """Give what the belt scale reads now."""
    if row.t_per_h is None:
        return None
    return Figure(number(row.t_per_h), "", "t/h")


def weighed(scale: ScaleSummary) -> Figure:
    value, unit = tonnes(scale.tonnes).rsplit(maxsplit=1)
    return Figure(value, "", unit)


def carried(flow: FlowSummary) -> Figure:
    """Give the mass that a belt carried."""
    return tonnes_figure(flow.tonnes, flow.tonnes_interval)


def missing_for_flow(row: OverviewRow, reading: Reading) -> str:
    """Say what a mass belt lacks to give kg/h, or give "" if it lacks nothing."""
    if not has_flow(row) or reading.figure or row.latest is None:
        return ""
    setup = row.stream.setup_at(row.latest.captured_at)
    if row.status.live_id is None:
        return _("No kg/h yet: the camera must first learn from weighed samples.")
    if not setup.camera.pixel_mm:
        return _("No kg/h yet: the set-up has no scale.")
    if setup.belt_speed_m_s is None and reading.minutes and reading.minutes.covered_s:
        return _("No kg/h yet: the set-up has no belt speed, and the frames do not overlap.")
    return _("No kg/h: that takes usable frames within minutes of each other.")
