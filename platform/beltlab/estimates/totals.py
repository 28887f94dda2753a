"""Any period's total: from the largest roll-ups that fit in it, and from frames at its edges."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from http import HTTPStatus

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from msgspec.structs import asdict

from beltlab.estimates import tallies
from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.frame_tallies import frame_tallies
from beltlab.estimates.models import Rollup, Span
from beltlab.estimates.summaries import MassFlow, PeriodSummary, TimeShares, Total
from beltlab.estimates.summarising import summarise
from beltlab.estimates.tallies import Tally
from beltlab.estimates.tiling import NESTED, Tiling, rollups_in, tile
from beltlab.frames.intake import NotNow
from beltlab.registry.models import ModelVersion
from beltlab.streams.calendars import Calendar, read_calendars, still_regrouping
from beltlab.streams.models import Stream
from beltlab.streams.periods import Period
from estimators.errors import BadInput
from estimators.mass.quantity import MASS


class StillRegrouping(NotNow):
    """Some of the hours, shifts, days or weeks that were asked for are not built yet."""

    def __init__(self) -> None:
        message = _(
            "The past is being grouped by the plant's new time zone or shifts, the newest days "
            "first. Try again in a moment."
        )
        super().__init__(message, HTTPStatus.SERVICE_UNAVAILABLE, wait_s=10)


def total(stream: Stream, quantity: str, period: Period, spans: Sequence[str] = NESTED) -> Total:
    """Add up a period from those spans of roll-ups, and from single frames where none fits."""
    start, end = period
    if end <= start:
        raise BadInput("The period must end after it starts.")
    summary = summarise(tally_of(stream, quantity, period, spans), {})
    return shown(summary, stream, start, end)


def plant_totals(wanted: Sequence[tuple[Stream, str]], period: Period) -> list[Total]:
    """Give the totals of one plant's streams and quantities. Whole minutes take three queries."""
    if not wanted:
        return []
    period_tallies = _tallies_of(wanted, period, NESTED)
    version_ids = {surface.version_id for tally in period_tallies for surface in tally.surfaces}
    versions = ModelVersion.objects.in_bulk(version_ids)
    return [
        shown(summarise(tally, versions), stream, *period)
        for tally, (stream, _quantity) in zip(period_tallies, wanted, strict=True)
    ]


def tally_of(stream: Stream, quantity: str, period: Period, spans: Sequence[str] = NESTED) -> Tally:
    (tally,) = _tallies_of([(stream, quantity)], period, spans)
    return tally


def _tallies_of(
    wanted: Sequence[tuple[Stream, str]], period: Period, spans: Sequence[str]
) -> list[Tally]:
    """Tally the period for each stream and quantity."""
    calendars = {stream.pk: [Calendar(stream.plant.zone)] for stream, _quantity in wanted}
    tilings = {pk: tile(period, spans, own) for pk, own in calendars.items()}
    while True:
        parts = _stored_tallies(tilings, {quantity for _stream, quantity in wanted})
        # Only afterwards can one know which calendars those roll-ups were grouped by.
        calendars = read_calendars(tilings)
        right_tilings = {pk: tile(period, spans, calendars[pk]) for pk in tilings}
        if right_tilings == tilings:
            break
        tilings = right_tilings

    for stream, quantity in wanted:
        for edge in tilings[stream.pk].edges:
            for _time, tally in frame_tallies(stream, quantity, edge):
                parts[stream.pk, quantity].append(tally)
    return [tallies.added(parts[stream.pk, quantity]) for stream, quantity in wanted]


def _stored_tallies(
    tilings: dict[int, Tiling], quantities: set[str]
) -> dict[tuple[int, str], list[Tally]]:
    """Read each stream's runs. Streams that have the same runs take one query."""
    ids_by_runs = defaultdict(list)
    for stream_id, tiling in tilings.items():
        ids_by_runs[tuple(tiling.runs)].append(stream_id)
    parts = defaultdict(list)
    for runs, stream_ids in ids_by_runs.items():
        rollups = rollups_in(runs, stream_ids, quantities)
        for stream_id, quantity, stored in rollups.values_list("stream", "quantity", "tally"):
            parts[stream_id, quantity].append(unpack_tally(stored))
    return parts


def shown(
    summary: PeriodSummary, stream: Stream, starts_at: datetime, ends_at: datetime | None
) -> Total:
    """Add the period, and how much of it the frames stand for. The rest is a gap, not a zero."""
    curve = summary.curve
    if curve and stream.plant.linear_sizes:
        curve = curve.with_linear_sizes()
    time = None
    coverage_pct = None
    if stream.is_belt:
        time = _time_shares(summary, starts_at, ends_at)
        coverage_pct = time.running_pct + time.stopped_pct
    scale_coverage_pct = None
    if summary.scale:
        scale_s = summary.scale.seconds
        scale_coverage_pct = 100 * scale_s / max(_seconds_so_far(starts_at, ends_at), scale_s)
    fields = asdict(summary)
    fields["curve"] = curve
    return Total(
        **fields,
        starts_at=starts_at,
        ends_at=ends_at,
        coverage_pct=coverage_pct,
        time=time,
        scale_coverage_pct=scale_coverage_pct,
    )


def _seconds_so_far(starts_at: datetime, ends_at: datetime | None) -> float:
    now = timezone.now()
    so_far = min(ends_at, now) if ends_at else now
    return (so_far - starts_at).total_seconds()


def _time_shares(
    summary: PeriodSummary, starts_at: datetime, ends_at: datetime | None
) -> TimeShares:
    """Divide the part of the period that has passed."""
    with_frames_s = summary.covered_s + summary.unmeasured_s
    # The frames at its edges can stand for a little time outside it.
    whole_s = max(_seconds_so_far(starts_at, ends_at), with_frames_s, 1e-9)
    return TimeShares(
        running_pct=100 * (summary.covered_s - summary.stopped_s) / whole_s,
        stopped_pct=100 * summary.stopped_s / whole_s,
        not_measured_pct=100 * summary.unmeasured_s / whole_s,
        no_camera_pct=100 * (whole_s - with_frames_s) / whole_s,
        empty_pct=100 * summary.empty_s / whole_s,
        disputed_pct=100 * summary.disputed_s / whole_s,
    )


def series(stream: Stream, quantity: str, span: str, period: Period) -> QuerySet[Rollup]:
    """Find one quantity's roll-ups of that span during the period, in order."""
    check_regrouped([stream.pk], span, period)
    return during(span, period).filter(stream=stream, quantity=quantity)


def check_regrouped(stream_ids: Collection[int], span: str, period: Period) -> None:
    """Raise `StillRegrouping` unless the period's roll-ups of that span are the plant's own."""
    if span in (Span.MINUTE, Span.BATCH):
        return
    start, _end = period
    if still_regrouping(stream_ids, since=start - _longest(span)):
        raise StillRegrouping


def _longest(span: str) -> timedelta:
    """Give a length that no roll-up of the span reaches. Only a batch has none."""
    return timedelta(days=8 if span == Span.WEEK else 2)


def during(span: str, period: Period) -> QuerySet[Rollup]:
    """Find the roll-ups that start in the period, or are running when it starts.

    Each is true of its own times. Call `check_regrouped` before showing them as the whole period.
    """
    start, end = period
    rows = Rollup.objects.filter(span=span, starts_at__lt=end)
    # A bound on the start lets the index pass over the past.
    if span != Span.BATCH:
        rows = rows.filter(starts_at__gt=start - _longest(span))
    return rows.exclude(ends_at__lte=start).defer("tally").order_by("starts_at")


def belt_flow(stream: Stream, period: Period) -> MassFlow:
    """Give the camera's tonnes or, where it has none, the belt scale's."""
    try:
        return mass_flow(stream, period)
    except BadInput:
        quantity = max(stream.measured, key=lambda each: each.is_curve)
        whole = total(stream, quantity.name, period)
        if whole.scale is None:
            raise
    starts_at, ends_at = period
    assert whole.scale_coverage_pct is not None
    assert whole.time
    return MassFlow(
        starts_at=starts_at,
        ends_at=ends_at,
        frames=whole.frames,
        tonnes=whole.scale.tonnes,
        tonnes_interval=None,
        kg_per_h=1000 * whole.scale.t_per_h,
        seen_pct=None,
        outage_pct=100 - whole.scale_coverage_pct,
        time=whole.time,
        motion=whole.motion,
        source="belt scale",
        scale_fields=whole.scale_as_json(),
    )


def mass_flow(stream: Stream, period: Period, spans: Sequence[str] = NESTED) -> MassFlow:
    """Give the tonnes that a belt carried. Raises `BadInput`, naming what is missing for that."""
    if not stream.is_belt or MASS.name not in stream.quantities:
        raise BadInput(
            "Only a belt that measures mass has a mass flow, or one with readings of a belt scale."
        )
    mass = total(stream, MASS.name, period, spans)
    if not mass.covered_s or not mass.frames:
        raise BadInput(
            "A mass flow needs a live model, and frames within minutes of each other "
            "from a camera that is not frozen."
        )
    if mass.flow is None:
        raise BadInput(
            "A mass flow needs the scale in the stream's set-up, and the belt's speed "
            "unless its frames overlap."
        )
    starts_at, ends_at = period
    assert mass.coverage_pct is not None
    assert mass.time
    return MassFlow(
        starts_at=starts_at,
        ends_at=ends_at,
        frames=mass.frames,
        tonnes=mass.flow.tonnes,
        tonnes_interval=mass.flow.tonnes_interval,
        kg_per_h=mass.flow.kg_per_h,
        seen_pct=mass.flow.seen_pct * mass.coverage_pct / 100,
        outage_pct=100 - mass.coverage_pct,
        time=mass.time,
        motion=mass.motion,
        source="camera",
        scale_fields=mass.scale_as_json(),
    )
