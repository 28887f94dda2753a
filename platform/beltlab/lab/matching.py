"""Frames meet their samples by code, whichever of the two arrives first."""

from collections import defaultdict
from collections.abc import Collection
from datetime import timedelta

from django.db import transaction

from beltlab.accounts.models import Plant
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.lab.models import Sample, SampleFrame
from beltlab.lab.pairs import samples_on
from beltlab.lab.windows import move_windows
from beltlab.streams.models import Stream

SAME_SAMPLE_WITHIN = timedelta(hours=12)
"""A code that comes again on another day, and later than this, has restarted."""
SURELY_THE_SAME = timedelta(minutes=30)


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
    SampleFrame.objects.bulk_create(link_frames(plant, frames))
    for frame in frames:
        frame.pinned = True
    Frame.objects.bulk_update(frames, ["pinned"], 500)


def link_frames(plant: Plant, frames: list[Frame]) -> list[SampleFrame]:
    """The samples are saved, and the links are not. The frames come in order of capture."""
    known = samples_by_code(plant, {frame.sample_code for frame in frames})
    return [
        SampleFrame(sample=_sample_of(frame, plant, known[frame.sample_code]), frame=frame)
        for frame in frames
    ]


def _sample_of(frame: Frame, plant: Plant, namesakes: list[Sample]) -> Sample:
    time, day = frame.captured_at, frame.captured_at.astimezone(plant.zone).date()

    def seen_within(span: timedelta) -> list[Sample]:
        seen = [s for s in namesakes if s.starts_at and abs(s.starts_at - time) <= span]
        return sorted(seen, key=lambda sample: abs((sample.starts_at or time) - time))

    candidates = [
        *seen_within(SURELY_THE_SAME),
        *(s for s in namesakes if s.starts_at is None and s.sampled_on == day),
        *(s for s in reversed(namesakes) if s.sampled_on == day and not _is_followed(s, namesakes)),
        *(s for s in seen_within(SAME_SAMPLE_WITHIN) if not _is_followed(s, namesakes)),
        *(s for s in namesakes if s.sampled_on is None),
    ]
    sample = candidates[0] if candidates else Sample(plant=plant, code=frame.sample_code)
    if not candidates:
        namesakes.append(sample)
    if sample.ends_at and not (sample.sampled_until or sample.by_hand):
        # A code says more than a clock does.
        sample.stream, sample.starts_at, sample.ends_at = None, None, None
    if sample.ends_at is None and (sample.starts_at is None or time < sample.starts_at):
        sample.sampled_on, sample.starts_at = sample.sampled_on or day, time
        sample.save()
    return sample


def _is_followed(sample: Sample, namesakes: list[Sample]) -> bool:
    """The lab has since called another sample by this code, and that one has no frame yet."""
    return any(s.sampled_on is None and s.created_at > sample.created_at for s in namesakes)


def match_again(stream_ids: list[int]) -> Commit:
    """Move the stream's windows to where its set-up now puts them, and compare its samples anew."""
    (stream_id,) = stream_ids

    # All under the lock, which waits for an import that may still be using the old set-up.
    def commit() -> None:
        stream = Stream.objects.get(pk=stream_id)
        stream.plant.lock()
        move_windows(stream)
        announce(SamplesChanged(list(samples_on(stream).values_list("pk", flat=True))))

    return commit
