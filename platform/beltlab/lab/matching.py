"""Frames meet their samples by code, whichever of the two arrives first."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction

from beltlab.accounts.models import Plant
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample, SampleFrame

SAME_SAMPLE_WITHIN = timedelta(hours=12)
"""A code that comes again on another day, and later than this, has restarted."""


def samples_by_code(plant: Plant, codes: Collection[str]) -> defaultdict[str, list[Sample]]:
    found = defaultdict(list)
    ordered = sorted(codes)
    for start in range(0, len(ordered), 5000):
        for sample in plant.samples.filter(code__in=ordered[start : start + 5000]).order_by("pk"):
            found[sample.code].append(sample)
    return found


@transaction.atomic
def match_frames(plant: Plant, frame_ids: Collection[int] | None = None) -> None:
    """Link each frame that names a code to its sample, creating the sample if need be."""
    plant.lock()
    waiting = Frame.objects.filter(stream__plant=plant, link=None).exclude(sample_code="")
    if frame_ids is not None:
        waiting = waiting.filter(pk__in=frame_ids)
    frames = list(waiting.order_by("captured_at"))
    known = samples_by_code(plant, {frame.sample_code for frame in frames})
    links = [
        SampleFrame(sample=_sample_of(frame, plant, known[frame.sample_code]), frame=frame)
        for frame in frames
    ]
    SampleFrame.objects.bulk_create(links)
    for frame in frames:
        frame.pinned = True
    Frame.objects.bulk_update(frames, ["pinned"], 500)


def _sample_of(frame: Frame, plant: Plant, namesakes: list[Sample]) -> Sample:
    time, day = frame.captured_at, frame.captured_at.astimezone(plant.zone).date()
    others = [s for s in namesakes if s.ends_at is None]
    candidates = [
        *(s for s in namesakes if s.sampled_on == day),
        *(s for s in others if s.starts_at and abs(s.starts_at - time) <= SAME_SAMPLE_WITHIN),
        *(s for s in namesakes if s.sampled_on is None),
    ]
    sample = candidates[0] if candidates else Sample(plant=plant, code=frame.sample_code)
    if not candidates:
        namesakes.append(sample)
    if sample.ends_at is None and (sample.starts_at is None or time < sample.starts_at):
        sample.sampled_on, sample.starts_at = sample.sampled_on or day, time
        sample.save()
    return sample
