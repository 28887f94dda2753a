"""Samples that are a stretch of time on a belt: a belt cut, or a bale between two weighings."""

from collections.abc import Collection
from datetime import datetime, timedelta

import numpy as np
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from beltlab.double_clicks import made_by_first_click
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.streams.models import Stream
from estimators.errors import BadInput

MOST_FRAMES = 1000
"""Of a longer window, this many evenly spread frames stand for all."""
USUAL_DURATION_S = 10.0
BUTTON_WITHIN_S = 2.0


def place(sample: Sample, stream: Stream) -> None:
    """Set the window in which the camera saw what later reached the sampling point."""
    assert sample.sampled_at
    setup = stream.setup_at(sample.sampled_at)
    half = timedelta(seconds=setup.sample_duration_s or USUAL_DURATION_S) / 2
    start, end = sample.sampled_at - half, sample.sampled_at + half
    if sample.sampled_until:
        start, end = sample.sampled_at, sample.sampled_until
    travel = timedelta(seconds=setup.travel_time_s or 0)
    sample.stream, sample.starts_at, sample.ends_at = stream, start - travel, end - travel


def move_windows(stream: Stream) -> None:
    timed = Sample.objects.filter(stream=stream, by_hand=False).exclude(sampled_at=None)
    for sample in timed.exclude(ends_at=None):
        before = sample.starts_at, sample.ends_at
        place(sample, stream)
        if (sample.starts_at, sample.ends_at) != before:
            sample.save(update_fields=["starts_at", "ends_at"])
            if sample.results.exists():
                what = "Its window moved, because the stream's set-up was corrected."
                sample.changes.create(what=what, changed_by="Beltlab", reason="")


@transaction.atomic
def take_sample(stream: Stream, purpose: str = Sample.Purpose.ROUTINE) -> Sample:
    """Someone is taking material off the belt right now. Codes count up through the day."""
    if not stream.adds_up:
        raise BadInput("Only a belt is sampled by time. Give this stream's photos a code.")
    plant, now = stream.plant, timezone.now()
    plant.lock()
    by_button = plant.samples.filter(stream=stream, time_within_s=BUTTON_WITHIN_S)
    just_taken = made_by_first_click(by_button, "created_at", now)
    if just_taken:
        return just_taken
    day = now.astimezone(plant.zone).date()
    used = set(
        plant.samples.filter(code__startswith=f"S{day:%y%m%d}-").values_list("code", flat=True)
    )
    code = next(c for n in range(1, len(used) + 2) if (c := f"S{day:%y%m%d}-{n:02}") not in used)
    sample = Sample(plant=plant, code=code, purpose=purpose, sampled_on=day, sampled_at=now)
    sample.time_within_s = BUTTON_WITHIN_S
    place(sample, stream)
    sample.save()
    announce(SamplesChanged([sample.pk]))
    return sample


def timed_frames(stream_id: int | None, starts_at: datetime, ends_at: datetime) -> QuerySet[Frame]:
    """The time of an upload says nothing of when material passed."""
    inside = Frame.objects.filter(
        stream=stream_id, captured_at__gte=starts_at, captured_at__lt=ends_at
    )
    return inside.exclude(time_source__in=Frame.UNTIMED).order_by("captured_at", "pk")


def frames_within(sample: Sample) -> list[Frame]:
    assert sample.starts_at and sample.ends_at
    inside = timed_frames(sample.stream_id, sample.starts_at, sample.ends_at)
    if len(first := list(inside[: MOST_FRAMES + 1])) <= MOST_FRAMES:
        return first
    ids = list(inside.values_list("pk", flat=True))
    spread = np.linspace(0, len(ids) - 1, MOST_FRAMES).round().astype(int)
    return list(inside.filter(pk__in=[ids[index] for index in spread]))


def frames_of(sample: Sample) -> list[Frame]:
    if sample.ends_at:
        return frames_within(sample)
    return list(Frame.objects.filter(link__sample=sample).order_by("captured_at")[:MOST_FRAMES])


def windows_around(stream: Stream, times: Collection[datetime]) -> QuerySet[Sample]:
    return Sample.objects.filter(stream=stream, starts_at__lte=max(times), ends_at__gt=min(times))


def pin_frames(sample: Sample) -> None:
    """With those that it may turn out to be, where its time is uncertain."""
    assert sample.starts_at and sample.ends_at
    doubt = timedelta(seconds=sample.time_within_s if sample.is_uncertain else 0)
    inside = timed_frames(sample.stream_id, sample.starts_at - doubt, sample.ends_at + doubt)
    inside.filter(pinned=False).update(pinned=True)
