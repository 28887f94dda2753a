"""One quantity on one stream as it stands now: state, key figures, curve, and the shift so far."""

from dataclasses import dataclass
from datetime import UTC
from typing import NamedTuple

from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from beltlab.badges import Badge, Style
from beltlab.estimates import totals
from beltlab.estimates.lumps import allowed_mm
from beltlab.estimates.models import Span
from beltlab.estimates.summaries import NO_FRAMES, Total
from beltlab.products.limits import is_lump
from beltlab.quality.distrust import TrustHistory
from beltlab.quality.models import Comparison
from beltlab.quality.scale_zero import is_off_zero
from beltlab.quality.trust_wording import distrust_in_words
from beltlab.reports import links, readings, trends
from beltlab.reports.charts.curves import grading
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.sparks import Spark, across, as_place, spark_of
from beltlab.reports.figures import Figure, figure, size_figure
from beltlab.reports.overview import OverviewRow
from beltlab.reports.readings import Reading
from beltlab.reports.scale_tables import notes_on_signals
from beltlab.reports.shift_timeline import BeltSpell, belt_spells
from beltlab.reports.sieve_rows import sieve_rows
from beltlab.reports.stream_cards import USUAL_TREND
from beltlab.reports.stream_state import StreamState, state_of
from beltlab.reports.wording import stone_size, time_in_whole_percent
from beltlab.streams.calendars import still_regrouping
from beltlab.streams.periods import DAY, HOUR, MINUTE, Period, day_of, shift_of
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.values.answers import CurveAnswer

SHOWN_SAMPLES = 3
SHORTEST_TIMELINE = 10 * MINUTE
MOST_TICKS = 5
TICK_STEPS = (5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 2 * HOUR, 3 * HOUR, 6 * HOUR, 2 * DAY)


class KeyFigure(NamedTuple):
    label: str
    figure: Figure | None
    link: str = ""
    is_lump: bool = False


class Tick(NamedTuple):
    x: str
    words: str


class DrawnSpell(NamedTuple):
    spell: BeltSpell
    x: str
    width: str


@dataclass(frozen=True)
class Course:
    """A streaming belt's shift so far, or else the last days."""

    title: str
    spark: Spark | None
    ticks: list[Tick]
    link: str
    total: Total | None = None
    spells: tuple[DrawnSpell, ...] = ()
    """These two are a streaming belt's."""

    @property
    def notes(self) -> list[str]:
        return list(notes_on_signals(self.total)) if self.total else []

    @property
    def shares_pct(self) -> list[int]:
        """Of running, stopped, not measured and no camera."""
        if self.total is None or self.total.time is None:
            return []
        return time_in_whole_percent(self.total.time)


@dataclass(frozen=True)
class QuantityNow:
    row: OverviewRow
    state: StreamState
    reading: Reading
    figures: list[KeyFigure]
    caveat: str
    """Why the figures are missing, or not to be relied on."""
    curve: Chart | None
    course: Course

    @property
    def verdict(self) -> Badge | None:
        """The verdict, where the state is another one. It is green only as the state."""
        verdict = self.row.verdict
        if verdict is None or verdict.words == self.state.badge.words:
            return None
        if verdict.style == Style.GOOD:
            return verdict._replace(style=Style.OPEN)
        return verdict


def quantity_now(row: OverviewRow) -> QuantityNow:
    (reading,) = readings.readings_of([row])
    has_timeline = row.stream.is_belt and row.is_streaming
    course = _shift_so_far(row) if has_timeline else _last_days(row)
    caveats = (readings.missing_for_flow(row, reading) or _distrust(row), _scale_off_zero(row))
    return QuantityNow(
        row=row,
        state=state_of(row),
        reading=reading,
        figures=_key_figures(row, reading, course),
        caveat=" ".join(caveat for caveat in caveats if caveat),
        curve=_curve_in_envelope(row, reading),
        course=course,
    )


def _distrust(row: OverviewRow) -> str:
    if row.latest is None or row.latest.refused:
        return ""
    distrust = TrustHistory(row.stream, row.quantity).distrust_of_latest(row.latest)
    return distrust_in_words(distrust, row.status.checked_by_scale) if distrust else ""


def _scale_off_zero(row: OverviewRow) -> str:
    today = row.today
    if today is None or today.scale is None or not readings.has_flow(row):
        return ""
    # The zero is held against the load, which stops and an empty belt must not water down.
    loaded_s = today.scale.seconds - today.stopped_s - today.empty_s
    if today.scale.tonnes <= 0 or loaded_s <= 0:
        return ""
    if not is_off_zero(row.stream, timezone.now(), 1000 * today.scale.tonnes / loaded_s):
        return ""
    return _("The belt scale reads a load on the empty belt, so it teaches nothing. Zero it.")


def _key_figures(row: OverviewRow, reading: Reading, course: Course) -> list[KeyFigure]:
    figures = [KeyFigure(reading.label, reading.figure)]
    if reading.curve:
        figures.append(KeyFigure("D80", size_figure(reading.curve, 80)))
        figures += _largest_stone(row, reading)
    elif readings.has_flow(row):
        if course.total and course.total.flow:
            figures.append(KeyFigure(course.title, readings.carried(course.total.flow)))
        if row.today and row.today.flow and course.title != _("Today"):
            figures.append(KeyFigure(_("Today"), readings.carried(row.today.flow)))
    elif not QUANTITIES[row.quantity].is_curve:
        figures += _mean_of_batch(row)
    figures += _by_scale(row, course)
    if reading.minutes and reading.minutes.motion:
        speed_m_s = reading.minutes.motion.belt_speed_m_s
        figures.append(KeyFigure(_("Belt speed"), figure(speed_m_s, None, "m/s")))
    return figures


def _by_scale(row: OverviewRow, course: Course) -> list[KeyFigure]:
    scale = course.total.scale if course.total else None
    if scale is None and row.t_per_h is None:
        return []
    figures = [KeyFigure(_("Belt scale"), readings.scale_rate(row))]
    if scale and not readings.has_flow(row):
        figures.append(KeyFigure(course.title, readings.weighed(scale), course.link))
    return figures


def _largest_stone(row: OverviewRow, reading: Reading) -> list[KeyFigure]:
    assert row.latest
    size_mm = None
    frame_id = row.latest.frame_id
    if isinstance(reading.curve, CurveAnswer):
        size_mm = reading.curve.largest_mm
    elif reading.minutes and reading.minutes.largest:
        size_mm = reading.minutes.largest.size_mm
        frame_id = reading.minutes.largest.frame_id
    if size_mm is None:
        return []
    limit_mm = allowed_mm(row.latest.frame)
    value, unit = stone_size(size_mm, limit_mm).rsplit(maxsplit=1)
    shown = Figure(value, "", unit)
    return [KeyFigure(_("Largest stone"), shown, links.frame(frame_id), is_lump(size_mm, limit_mm))]


def _mean_of_batch(row: OverviewRow) -> list[KeyFigure]:
    """Give the mean of the running melt's photos, once it has several."""
    running = row.stream.rollups.filter(quantity=row.quantity, span=Span.BATCH, ends_at=None)
    rollup = running.defer("tally").first()
    if rollup is None or rollup.summary.amount is None or rollup.summary.frames < 2:
        return []
    assert rollup.batch_id
    mean = rollup.summary.amount
    shown = readings.amount_figure(row, mean.value, mean.interval)
    return [KeyFigure(_("The whole batch"), shown, links.batch(rollup.batch_id))]


def _curve_in_envelope(row: OverviewRow, reading: Reading) -> Chart | None:
    """Draw the curve with the running batch's limits, and the lab's latest curves of that batch."""
    if reading.curve is None:
        return None
    assert row.latest
    batch = row.status.batch
    limits = batch.product.limits if batch and batch.product else []
    since = batch.starts_at if batch else row.latest.captured_at - DAY
    own = Comparison.objects.filter(stream=row.stream, quantity=row.quantity)
    latest = own.filter(captured_at__gte=since).select_related("sample").order_by("-captured_at")
    lab_curves = {
        each.sample.code: Curve(tuple(each.sieves_mm or ()), tuple(each.lab))
        for each in latest[:SHOWN_SAMPLES]
    }
    return grading(sieve_rows(reading.curve), limits, lab_curves)


def _last_days(row: OverviewRow) -> Course:
    now = timezone.now()
    period = (now - USUAL_TREND.length, now)
    (trend,) = trends.trends_of([row], period, Span.HOUR)
    link = links.evidence(row.stream.pk, row.quantity, *period)
    return Course(str(USUAL_TREND.name), spark_of(trend), _ticks(row, period), link)


def _shift_so_far(row: OverviewRow) -> Course:
    """Lay out the running shift, or today outside any shift."""
    plant = row.stream.plant
    now = timezone.now()
    worked = shift_of(now, plant.zone, list(plant.shifts.all()))
    title, span = (_("This shift"), Span.SHIFT) if worked else (_("Today"), Span.DAY)
    start, end = worked.period if worked else day_of(now, plant.zone)
    axis = (start, max(now, start + SHORTEST_TIMELINE))

    rollups = trends.rolled_up([row], (start, now), Span.MINUTE)
    (trend,) = trends.trends_from([row], axis, rollups)
    spells = belt_spells(rollups[row.stream.pk, row.quantity], (start, now))
    whole = row.stream.rollups.filter(quantity=row.quantity, span=span, starts_at=start)
    summary = whole.values_list("summary", flat=True).first() or NO_FRAMES
    total = totals.shown(summary, row.stream, start, end)
    if still_regrouping([row.stream.pk], since=start):
        total = totals.total(row.stream, row.quantity, (start, end))
    return Course(
        title=title,
        spark=spark_of(trend),
        ticks=_ticks(row, axis),
        link=links.evidence(row.stream.pk, row.quantity, start, end),
        total=total,
        spells=tuple(_drawn(spell, axis) for spell in spells),
    )


def _drawn(spell: BeltSpell, axis: Period) -> DrawnSpell:
    left = across(spell.starts_at, axis)
    return DrawnSpell(spell, as_place(left), as_place(across(spell.ends_at, axis) - left))


def _ticks(row: OverviewRow, period: Period) -> list[Tick]:
    """Place a few round times of the plant's clock."""
    start, end = period
    zone = row.stream.plant.zone
    step = next(step for step in TICK_STEPS if (end - start) / step <= MOST_TICKS)
    time = day_of(start, zone)[0].astimezone(zone)
    ticks = []
    while time < end:
        if time >= start:
            words = date_format(time, "j M" if step >= DAY else "H:i")
            ticks.append(Tick(as_place(across(time.astimezone(UTC), period)), words))
        time += step
    return ticks
