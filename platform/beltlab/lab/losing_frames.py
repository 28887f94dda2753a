"""What becomes of samples when frames are deleted or set aside."""

from collections.abc import Sequence

from django.db.models import Q

from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.lab.making_way import touch_codes
from beltlab.lab.models import Sample, SampleFrame
from beltlab.streams.models import Stream


def take_from_samples(stream: Stream, frames: Sequence[Frame], by: str, reason: str) -> None:
    """Unlink the frames, and have their samples compared again. The caller locks the plant.

    A window loses a frame by itself, once that is deleted or set aside in the same transaction.
    """
    times = [frame.captured_at for frame in frames]
    by_window = Q(stream=stream, starts_at__lte=max(times), ends_at__gt=min(times))
    by_code = Q(links__frame__in=frames)
    samples = list(Sample.objects.filter(by_window | by_code).distinct())
    touch_codes(stream.plant_id, {sample.code for sample in samples})
    SampleFrame.objects.filter(frame__in=frames).delete()
    for sample in samples:
        _update_after_losing_frames(sample, by, reason)


def _update_after_losing_frames(sample: Sample, by: str, reason: str) -> None:
    first_linked_at = sample.first_linked_at()
    has_window = sample.ends_at is not None
    if not first_linked_at and not has_window and not sample.results.exists():
        sample.delete()
        return
    if not has_window:
        sample.starts_at = first_linked_at
        if not first_linked_at and not sample.sampled_at:
            sample.sampled_on = None  # So that the next frame with its code can claim it.
        sample.save()
    sample.changes.create(what="It lost frames.", changed_by=by, reason=reason)
    announce(SamplesChanged([sample.pk]))
