"""A mass stream takes its own samples, with the belt scale in place of a lab.

From there on they go the way of any sample: compared, learnt from, and held to the gate.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import QuerySet

from beltlab.estimates.models import Span
from beltlab.events import SamplesChanged, ScaleAwaitsLook, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.lab.models import Lab, LabResult, Sample, valid_results
from beltlab.lab.revising import retract
from beltlab.quality.models import StreamStatus
from beltlab.quality.scale_zero import CASTS_DOUBT_BACK, is_off_zero, note_zero
from beltlab.quality.statuses import status_of
from beltlab.streams.models import Basis, Stream
from beltlab.streams.periods import MINUTE, day_of
from beltlab.training.automation import BY_BELTLAB
from beltlab.training.datasets import MOST_FROM_SCALE
from beltlab.training.scale_periods import ScalePeriod, is_worth_a_look
from estimators.mass.quantity import MASS

BELT_SCALE = "Belt scale"
"""Stands in place of a lab's name."""
MINUTES_AT_A_TIME = 120
MOST_A_DAY = 24
USUALLY_EVERY = timedelta(hours=2)
LEAST_APART = MINUTE
ENOUGH_OF_A_LOAD = 4
SAME_LOAD_WITHIN = 0.1
"""A load of which there are fewer samples, give or take this share, is taken at once."""
MOST_REVISED = 0.01

OFF_ZERO = "The belt scale read a load while the camera saw an empty belt."
REVISED = "The set-up now gives this window other tonnes."


class _Taken(NamedTuple):
    result: LabResult
    starts_at: datetime
    kg_per_s: float


def can_learn_from_scale(stream: Stream) -> bool:
    """A belt scale weighs the water too, so it cannot teach a dry mass."""
    is_weighable = MASS.name in stream.quantities and stream.mass_basis == Basis.WET
    return stream.is_belt and is_weighable and stream.learns_from_scale and not stream.retired_at


def learn_from_scale(stream_ids: list[int]) -> Commit:
    """Look at the minutes that have been rolled up since the last look, and take what is due."""
    (stream_id,) = stream_ids
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    if not can_learn_from_scale(stream):
        return nothing_to_commit
    status = status_of(stream, MASS.name)
    # A minute gets a new row whenever late frames or readings change it, so ids miss nothing.
    minutes = stream.rollups.filter(quantity=MASS.name, span=Span.MINUTE).defer("tally")
    rollups = list(minutes.filter(pk__gt=status.scale_looked_at).order_by("pk")[:MINUTES_AT_A_TIME])
    if not rollups:
        return nothing_to_commit
    periods = [
        ScalePeriod(stream, rollup.starts_at, rollup.summary.frames)
        for rollup in sorted(rollups, key=lambda rollup: rollup.starts_at)
        if is_worth_a_look(rollup.summary)
    ]
    empty = [period for period in periods if period.is_empty and _stays_empty(period)]
    steady = [period for period in periods if period.is_empty is False and period.is_steady]
    usable = [period for period in steady if _is_wanted(period) and period.is_fully_seen()]

    def commit() -> None:
        stream.plant.lock()
        _retract_revised(stream, periods)
        for period in empty:
            note_zero(stream, period.starts_at, period.kg_per_s)
        if empty:
            _retract_off_zero(stream, empty[0].starts_at, empty[-1].starts_at)
        for period in usable:
            # Asked again, since each that is taken makes others needless.
            if _is_wanted(period) and not is_off_zero(stream, period.starts_at, period.kg_per_s):
                _take(period)
        StreamStatus.objects.filter(pk=status.pk).update(scale_looked_at=rollups[-1].pk)
        if len(rollups) == MINUTES_AT_A_TIME:
            announce(ScaleAwaitsLook(stream_id))

    return commit


def _stays_empty(period: ScalePeriod) -> bool:
    """Look at the minutes beside it, so that a load between camera and scale does not count."""
    beside = (period.starts_at - MINUTE, period.starts_at + MINUTE)
    return all(ScalePeriod(period.stream, minute).is_empty for minute in beside)


def _results_of(stream: Stream) -> QuerySet[LabResult]:
    own = valid_results().filter(sample__stream=stream, sample__purpose=Sample.Purpose.BELT_SCALE)
    return own.select_related("sample")


def _as_taken(results: QuerySet[LabResult]) -> list[_Taken]:
    taken = []
    for result in results:
        sample = result.sample
        assert sample.starts_at and result.mass_g is not None
        taken.append(_Taken(result, sample.starts_at, result.mass_g / 1000 / sample.window_s))
    return taken


def _retract_revised(stream: Stream, periods: Sequence[ScalePeriod]) -> None:
    by_start = {period.starts_at: period for period in periods}
    for taken in _as_taken(_results_of(stream).filter(sample__starts_at__in=by_start)):
        period = by_start[taken.starts_at]
        is_same_window = period.ends_at == taken.result.sample.ends_at
        is_revised = abs(period.kg_per_s - taken.kg_per_s) > MOST_REVISED * taken.kg_per_s
        # A person's correction stands.
        if is_same_window and is_revised and taken.result.replaces_id is None:
            retract(taken.result, BY_BELTLAB, REVISED)


def _retract_off_zero(stream: Stream, first: datetime, last: datetime) -> None:
    near = (first - CASTS_DOUBT_BACK, last + CASTS_DOUBT_BACK)
    for taken in _as_taken(_results_of(stream).filter(sample__starts_at__range=near)):
        if is_off_zero(stream, taken.starts_at, taken.kg_per_s):
            retract(taken.result, BY_BELTLAB, OFF_ZERO)


def _is_wanted(period: ScalePeriod) -> bool:
    """Tell whether the period would add something: a later look at the belt, or another load."""
    stream = period.stream
    start, end = period.starts_at, period.ends_at
    samples = Sample.objects.filter(stream=stream)
    if samples.filter(starts_at__lt=end + LEAST_APART, ends_at__gt=start - LEAST_APART).exists():
        return False
    own = samples.filter(purpose=Sample.Purpose.BELT_SCALE)
    day_start, day_end = day_of(start, stream.plant.zone)
    if own.filter(starts_at__gte=day_start, starts_at__lt=day_end).count() >= MOST_A_DAY:
        return False
    if not own.filter(
        starts_at__gt=start - USUALLY_EVERY, ends_at__lt=end + USUALLY_EVERY
    ).exists():
        return True
    material_id = stream.material_id_at(start)
    newest = _as_taken(_results_of(stream).order_by("-pk")[:MOST_FROM_SCALE])
    alike = [
        taken
        for taken in newest
        if abs(taken.kg_per_s - period.kg_per_s) <= SAME_LOAD_WITHIN * period.kg_per_s
        and stream.material_id_at(taken.starts_at) == material_id
    ]
    return len(alike) < ENOUGH_OF_A_LOAD


def _take(period: ScalePeriod) -> None:
    stream = period.stream
    local_start = period.starts_at.astimezone(stream.plant.zone)
    sample = Sample.objects.create(
        plant=stream.plant,
        code=f"{BELT_SCALE} {stream.pk}-{local_start:%y%m%d-%H%M}",
        purpose=Sample.Purpose.BELT_SCALE,
        sampled_on=local_start.date(),
        stream=stream,
        starts_at=period.starts_at,
        ends_at=period.ends_at,
    )
    lab, _is_new = Lab.objects.get_or_create(name=BELT_SCALE)
    LabResult.objects.create(
        sample=sample,
        kind=LabResult.Kind.SCALE,
        lab=lab,
        mass_g=round(1000 * period.mass_kg, 3),
        basis=Basis.WET,
        entered_by=BY_BELTLAB,
    )
    announce(SamplesChanged([sample.pk]))
