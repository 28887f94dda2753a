"""Frames meet their samples by code, whichever of the two arrives first.

Codes restart, so a plant can have several samples of one code. These are called namesakes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import NamedTuple

from django.db import transaction
from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.databases.steps import in_chunks, short_step
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.lab.making_way import touch_all, touch_codes
from beltlab.lab.models import Sample, SampleFrame
from beltlab.lab.pairs import samples_on
from beltlab.lab.windows import move_windows
from beltlab.streams.models import Stream

SURELY_SAME_SAMPLE_WITHIN = timedelta(minutes=30)
SAME_SAMPLE_WITHIN = timedelta(hours=12)
"""A code that comes again on another day, and later than this, has restarted."""
CODES_A_QUERY = 5000
UPDATES_A_QUERY = 500
SAMPLES_AT_A_TIME = 50


class PlacedFrames(NamedTuple):
    samples: list[Sample]
    """That of each frame."""
    changed: list[Sample]
    """Those that are new, or have got more than just another frame."""


def samples_by_code(plant: Plant, codes: Collection[str]) -> defaultdict[str, list[Sample]]:
    """Look up each code's samples, the oldest first."""
    by_code = defaultdict(list)
    for some_codes in in_chunks(sorted(codes), CODES_A_QUERY):
        for sample in plant.samples.filter(code__in=some_codes).order_by("pk"):
            by_code[sample.code].append(sample)
    return by_code


@transaction.atomic
def match_frames(plant: Plant, frame_ids: Collection[int] | None = None) -> None:
    """Link each frame that names a code to its sample, creating the sample if need be."""
    plant.lock()
    unlinked = unlinked_frames(plant)
    if frame_ids is not None:
        unlinked = unlinked.filter(pk__in=frame_ids)
    frames = list(unlinked.order_by("captured_at"))
    by_code = samples_by_code(plant, {frame.sample_code for frame in frames})
    samples, changed = place_frames(plant, frames, by_code)
    touch_codes(plant.pk, {sample.code for sample in changed})
    for sample in changed:
        sample.save()
    SampleFrame.objects.bulk_create(
        SampleFrame(sample=sample, frame=frame)
        for sample, frame in zip(samples, frames, strict=True)
    )
    for frame in frames:
        frame.pinned = True
    Frame.objects.bulk_update(frames, ["pinned"], UPDATES_A_QUERY)


def match_frames_in_steps(plant: Plant) -> None:
    """Link all that wait, of which an archive may have left thousands."""
    waiting = unlinked_frames(plant).order_by("captured_at").values_list("pk", flat=True)
    for frame_ids in in_chunks(waiting, SAMPLES_AT_A_TIME):
        with short_step():
            match_frames(plant, frame_ids)


def unlinked_frames(plant: Plant) -> QuerySet[Frame]:
    return Frame.objects.filter(stream__plant=plant, link=None).exclude(sample_code="")


def place_frames(
    plant: Plant, frames: Sequence[Frame], by_code: defaultdict[str, list[Sample]]
) -> PlacedFrames:
    """Find or start each frame's sample, in memory. Frames come in order of capture."""
    samples = []
    changed = {}
    for frame in frames:
        namesakes = by_code[frame.sample_code]
        day = frame.captured_at.astimezone(plant.zone).date()
        sample = next(_likeliest_first(namesakes, frame.captured_at, day), None)
        if sample is None:
            sample = Sample(plant=plant, code=frame.sample_code)
            namesakes.append(sample)
        if not _is_just_another_frame(sample, frame.captured_at, day):
            changed[id(sample)] = sample  # By identity, since it may be unsaved.
        _take_in_frame(sample, frame.captured_at, day)
        samples.append(sample)
    return PlacedFrames(samples, list(changed.values()))


def _is_just_another_frame(sample: Sample, time: datetime, day: date) -> bool:
    """Tell whether a frame of that time and local day changes nothing on which a plan rests."""
    if sample.starts_at is None or sample.ends_at:
        return False
    return sample.starts_at <= time and sample.sampled_on == day


def _likeliest_first(namesakes: list[Sample], time: datetime, day: date) -> Iterator[Sample]:
    """Yield the samples to which a frame of that time and local day may belong."""
    # One that the camera saw just now.
    yield from _seen_near(namesakes, time, SURELY_SAME_SAMPLE_WITHIN)
    # One of that day that waits for its first frame.
    for sample in namesakes:
        if sample.starts_at is None and sample.sampled_on == day:
            yield sample
    # The latest of that day.
    for sample in reversed(namesakes):
        if sample.sampled_on == day and not _has_lost_its_code(sample, namesakes):
            yield sample
    # One that runs over midnight.
    for sample in _seen_near(namesakes, time, SAME_SAMPLE_WITHIN):
        if not _has_lost_its_code(sample, namesakes):
            yield sample
    # One that the lab has reported without a date.
    for sample in namesakes:
        if sample.sampled_on is None:
            yield sample


def _seen_near(samples: list[Sample], time: datetime, within: timedelta) -> list[Sample]:
    """List those that the camera first saw that close to the time, the closest first."""

    def distance(sample: Sample) -> timedelta:
        if sample.starts_at is None:
            return timedelta.max
        return abs(sample.starts_at - time)

    near = [sample for sample in samples if distance(sample) <= within]
    return sorted(near, key=distance)


def _has_lost_its_code(sample: Sample, namesakes: list[Sample]) -> bool:
    """Tell whether the lab has since given this code to another sample, which has no frame yet."""
    return any(
        other.sampled_on is None and other.created_at > sample.created_at for other in namesakes
    )


def _take_in_frame(sample: Sample, time: datetime, day: date) -> None:
    """Let the sample start with the frame of that time, if that is its earliest."""
    if sample.ends_at:
        if sample.sampled_until or sample.by_hand:
            return  # A weighing, or a window that someone chose, stays a window.
        # A code says more than a clock does.
        sample.stream = None
        sample.starts_at = None
        sample.ends_at = None
    if sample.starts_at is None or time < sample.starts_at:
        sample.starts_at = time
        sample.sampled_on = sample.sampled_on or day


def match_again(stream_ids: list[int]) -> Commit:
    """Move the stream's windows to where its set-up now puts them, and compare its samples anew."""
    (stream_id,) = stream_ids
    stream = Stream.objects.get(pk=stream_id)
    with short_step():
        stream.plant.lock()
        # An import that may be using the old set-up has ended, or starts again.
        touch_all(stream.plant_id)
    windows = Sample.objects.filter(stream=stream).values_list("pk", flat=True)
    for some_ids in in_chunks(windows, SAMPLES_AT_A_TIME):
        with short_step():
            stream.plant.lock()
            touch_all(stream.plant_id)
            move_windows(Stream.objects.get(pk=stream_id), some_ids)
    sample_ids = list(samples_on(stream).values_list("pk", flat=True))
    return partial(announce, SamplesChanged(sample_ids))
