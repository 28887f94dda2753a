"""The report on a period, or on a batch."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise

from beltlab.accounts.models import Plant
from beltlab.estimates.models import Span
from beltlab.reports.batch_verdict import with_verdict
from beltlab.reports.documents import Document
from beltlab.reports.melt_faces import with_faces
from beltlab.reports.output_queries import outputs_of_batch, outputs_of_period
from beltlab.reports.output_section import section_of
from beltlab.reports.wording import days_in_words, local
from beltlab.streams.models import Batch, Shift, Stream
from beltlab.streams.periods import Period, days_from, shift_of
from estimators.errors import BadInput


class ReportStep(NamedTuple):
    """How finely a report divides its period."""

    words: StrOrPromise
    most_days: int
    """The longest period that a report covers in such steps."""


STEPS = {
    Span.HOUR.value: ReportStep(gettext_lazy("by hour"), most_days=62),
    Span.SHIFT.value: ReportStep(gettext_lazy("by shift"), most_days=732),
    Span.DAY.value: ReportStep(gettext_lazy("by day"), most_days=1830),
    Span.WEEK.value: ReportStep(gettext_lazy("by week"), most_days=7320),
}
USUAL_DAYS = 14

# Where nobody chooses the step:
MOST_DAYS_BY_HOUR = 2
MOST_DAYS_BY_DAY = 120
LONGEST_BATCH_BY_HOUR = timedelta(days=4)


def usual_days(plant: Plant, since: date | None, until: date | None) -> tuple[date, date]:
    """Fill in the first and the last day, where they are not given."""
    if until is None:
        until = timezone.now().astimezone(plant.zone).date()
        if since is not None:
            until = max(until, since)
    if since is None:
        since = until - timedelta(days=USUAL_DAYS - 1)
    return since, until


def on_period(
    plant: Plant,
    stream: Stream | None,
    since: date | None = None,
    until: date | None = None,
    by: str = "",
) -> Document:
    """Report on one stream or on all, from the start of `since` to the end of `until`.

    The days go by the plant's clock, and by shift each lasts until its last shift ends. `by` is one
    of `STEPS`, or empty for the one that fits.
    """
    since, until = usual_days(plant, since, until)
    span = checked_span(by, days=(until - since).days + 1)
    shifts = _shifts_of(plant) if span == Span.SHIFT else []
    if stream:
        # This spares a query. The streams of `plant.streams` know their plant already.
        stream.plant = plant
        streams = [stream]
        place = f"{plant}, {stream}"
    else:
        streams = list(plant.streams.all())
        place = plant.name

    period = working_days(since, until, plant.zone, shifts)
    outputs = outputs_of_period(streams, period, span, shifts)
    step_in_words = str(STEPS[span].words)
    sections = [section_of(output, span, step_in_words, with_batches=True) for output in outputs]
    title = _("{place}, {step}").format(place=place, step=step_in_words)
    subtitle = f"{days_in_words(since, until)}, {plant.time_zone}"
    if period != days_from(since, until, plant.zone):
        start, end = period
        subtitle = _("{days}. Its shifts run from {start} to {end}").format(
            days=subtitle, start=local(start, plant), end=local(end, plant)
        )
    return Document(title, subtitle, plant.organisation.simulated, sections)


def working_days(first: date, last: date, zone: tzinfo, shifts: Sequence[Shift]) -> Period:
    """Give the period of those days, with a shift that passes midnight in the day of its start."""
    start, end = days_from(first, last, zone)
    return _after_night_shift(start, zone, shifts), _after_night_shift(end, zone, shifts)


def _after_night_shift(midnight: datetime, zone: tzinfo, shifts: Sequence[Shift]) -> datetime:
    worked = shift_of(midnight, zone, shifts)
    if worked is None:
        return midnight
    start, end = worked.period
    return end if start < midnight else midnight


def checked_span(chosen: str, days: int) -> str:
    if days < 1:
        raise BadInput(_("The dates are the wrong way round."))
    span = chosen or _span_that_fits(days)
    step = STEPS[span]
    if days > step.most_days:
        too_long = _("A report {step} covers at most {days} days.")
        raise BadInput(too_long.format(step=step.words, days=step.most_days))
    return span


def _span_that_fits(days: int) -> Span:
    if days <= MOST_DAYS_BY_HOUR:
        return Span.HOUR
    if days <= MOST_DAYS_BY_DAY:
        return Span.DAY
    return Span.WEEK


def _shifts_of(plant: Plant) -> list[Shift]:
    shifts = list(plant.shifts.all())
    if not shifts:
        raise BadInput(_("This plant has no shifts. A manager can enter them in its settings."))
    return shifts


def on_batch(batch: Batch) -> Document:
    """Report on a batch, up to now if it is still running."""
    plant = batch.stream.plant
    start = batch.starts_at
    end = batch.ends_at or max(timezone.now(), start)
    span = Span.HOUR if end - start <= LONGEST_BATCH_BY_HOUR else Span.DAY

    sections = []
    for output in outputs_of_batch(batch, (start, end), span):
        section = section_of(output, span, str(STEPS[span].words), with_batches=False)
        # Of a batch, the curve in its envelope matters more than its course.
        section = replace(section, charts=sorted(section.charts, key=lambda chart: chart.zooms))
        sections.append(with_faces(with_verdict(section, batch, output), output))

    title = _("Batch {name}").format(name=batch)
    subtitle = _("{plant}, {stream}. {start} to {end}")
    if batch.ends_at is None:
        subtitle = _("{plant}, {stream}. {start} to {end}, still running")
    subtitle = subtitle.format(
        plant=plant, stream=batch.stream, start=local(start, plant), end=local(end, plant)
    )
    return Document(title, subtitle, plant.organisation.simulated, sections)
