"""Samples that are a stretch of time on a belt: a belt cut, or a bale between two weighings."""

from collections.abc import Collection
from datetime import date, datetime, timedelta

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.double_clicks import made_by_first_click
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.lab.making_way import touch_codes
from beltlab.lab.models import Sample
from beltlab.lab.statements import SamplingTime, Statement, submit
from beltlab.streams.models import Stream
from beltlab.streams.thinned import has_lost_frames
from estimators.errors import BadInput

MOST_FRAMES = 1000
"""Of a longer window, this many evenly spread frames stand for all."""
USUAL_DURATION_S = 10.0
"""How long taking a sample lasts, where the set-up does not say."""
BUTTON_WITHIN_S = 2.0
"""How exactly a press of the button tells the time of sampling."""


def place_window(sample: Sample, stream: Stream) -> None:
    """Set, in memory, the window in which the camera saw what later reached the sampling point."""
    assert sample.sampled_at
    setup = stream.setup_at(sample.sampled_at)
    if sample.sampled_until:
        start = sample.sampled_at
        end = sample.sampled_until
    else:
        duration = timedelta(seconds=setup.sample_duration_s or USUAL_DURATION_S)
        start = sample.sampled_at - duration / 2
        end = sample.sampled_at + duration / 2
    travel_time = timedelta(seconds=setup.travel_time_s or 0)
    sample.stream = stream
    sample.starts_at = start - travel_time
    sample.ends_at = end - travel_time


def move_windows(stream: Stream, sample_ids: Collection[int]) -> None:
    """Place these windows anew by the stream's set-up, except those that someone chose."""
    samples = Sample.objects.filter(stream=stream, pk__in=sample_ids, by_hand=False)
    for sample in samples.exclude(sampled_at=None).exclude(ends_at=None):
        window_before = (sample.starts_at, sample.ends_at)
        place_window(sample, stream)
        if (sample.starts_at, sample.ends_at) == window_before:
            continue
        sample.save(update_fields=["starts_at", "ends_at"])
        if sample.results.exists():
            what = "Its window moved, because the stream's set-up was corrected."
            sample.changes.create(what=what, changed_by="Beltlab", reason="")


@transaction.atomic
def take_sample(stream: Stream, purpose: str = Sample.Purpose.ROUTINE) -> Sample:
    """Record that someone is taking material off the belt right now."""
    if not stream.is_belt:
        raise BadInput("Only a belt is sampled by time. Give this stream's photos a code.")
    stream.check_not_retired()
    plant = stream.plant
    now = timezone.now()
    plant.lock()
    # No lab file states a time as exactly as the button does.
    by_button = plant.samples.filter(stream=stream, time_within_s=BUTTON_WITHIN_S)
    just_taken = made_by_first_click(by_button, "created_at", now)
    if just_taken:
        return just_taken

    day = now.astimezone(plant.zone).date()
    sample = Sample(
        plant=plant,
        code=_next_code(plant, day),
        purpose=purpose,
        sampled_on=day,
        sampled_at=now,
        time_within_s=BUTTON_WITHIN_S,
    )
    place_window(sample, stream)
    touch_codes(plant.pk, [sample.code])
    sample.save()
    time = SamplingTime(now, None, BUTTON_WITHIN_S)
    pressed = Statement(day=day, time=time, belt_id=stream.pk, prevails=True, purpose=purpose)
    submit(plant, {sample.pk: [pressed]})
    announce(SamplesChanged([sample.pk]))
    return sample


def _next_code(plant: Plant, day: date) -> str:
    """Give the day's first free code, such as S270331-02."""
    prefix = f"S{day:%y%m%d}-"
    used = set(plant.samples.filter(code__startswith=prefix).values_list("code", flat=True))
    number = 1
    while f"{prefix}{number:02}" in used:
        number += 1
    return f"{prefix}{number:02}"


def frames_of(sample: Sample) -> list[Frame]:
    """List the frames in its window, or else those that are linked to it, in order of capture."""
    if sample.ends_at:
        return frames_in_window(sample)
    return list(Frame.objects.filter(link__sample=sample).order_by("captured_at")[:MOST_FRAMES])


def frames_in_window(sample: Sample, margin: timedelta = timedelta(0)) -> list[Frame]:
    """List them in order of capture, spread evenly if over `MOST_FRAMES`. A margin widens it.

    A window that has lost frames to thinning has none, since the rest cannot stand for it.
    """
    assert sample.starts_at and sample.ends_at
    window = (sample.starts_at - margin, sample.ends_at + margin)
    if sample.stream_id and has_lost_frames(sample.stream_id, window):
        return []
    inside = _timed_frames(sample.stream_id, *window)
    frames = list(inside[: MOST_FRAMES + 1])
    if len(frames) <= MOST_FRAMES:
        return frames
    ids = list(inside.values_list("pk", flat=True))
    positions = np.linspace(0, len(ids) - 1, MOST_FRAMES).round().astype(int)
    return list(inside.filter(pk__in=[ids[position] for position in positions]))


def windows_around(stream: Stream, times: Collection[datetime]) -> QuerySet[Sample]:
    """Find the samples whose windows overlap the span of these times."""
    return Sample.objects.filter(stream=stream, starts_at__lte=max(times), ends_at__gt=min(times))


def pin_frames(sample: Sample) -> None:
    """Keep the window's images for good; with an uncertain time, also those that it may mean."""
    assert sample.starts_at and sample.ends_at
    margin = timedelta(seconds=sample.time_within_s if sample.is_uncertain else 0)
    inside = _timed_frames(sample.stream_id, sample.starts_at - margin, sample.ends_at + margin)
    inside.filter(pinned=False).update(pinned=True)


def _timed_frames(stream_id: int | None, starts_at: datetime, ends_at: datetime) -> QuerySet[Frame]:
    inside = Frame.objects.filter(
        stream=stream_id, captured_at__gte=starts_at, captured_at__lt=ends_at
    )
    # The time of an upload says nothing of when material passed.
    return inside.exclude(time_source__in=Frame.UNTIMED).order_by("captured_at", "pk")
