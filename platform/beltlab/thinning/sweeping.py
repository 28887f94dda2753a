"""Deleting the frames of thinned time, with their features and estimates, unless they are kept."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from beltlab.alerts.models import Alert
from beltlab.estimates.models import Correction, Lump
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit, TryAgain
from beltlab.lab.models import SampleFrame
from beltlab.streams.models import Stream, Thinning
from beltlab.streams.thinned import SEAM
from beltlab.training.models import TrainingRun
from estimators.learning.request import SEGMENTER

FRAMES_AT_A_TIME = 400
"""Few enough that live frames never wait long for the locks."""


def sweep_next_frames(thinning: Thinning) -> Commit | None:
    """Choose the oldest frames that can go. None if there is nothing to do now."""
    stream = thinning.stream
    if thinning.thinned_until is None or _is_teaching(stream):
        return None
    end = thinning.thinned_until - SEAM
    if thinning.swept_until == end:
        return None
    frames = _not_kept(stream)
    if thinning.swept_until:
        frames = frames.filter(captured_at__gte=thinning.swept_until)
    oldest_first = (
        frames.filter(captured_at__lt=end).order_by("captured_at").values_list("pk", "captured_at")
    )
    times_by_id = dict(oldest_first[:FRAMES_AT_A_TIME])
    reached = max(times_by_id.values()) if len(times_by_id) == FRAMES_AT_A_TIME else end

    def commit() -> None:
        if _is_teaching(stream):
            raise TryAgain("A teaching has started meanwhile.")
        # Asked again, since one of them may have been corrected or given to a sample since.
        still_unneeded = frames.filter(pk__in=times_by_id, captured_at__lte=reached)
        gone = list(still_unneeded.only("pk", "stream", "image", "size_bytes"))
        with_image = [frame for frame in gone if frame.image]
        Frame.objects.filter(pk__in=[frame.pk for frame in gone]).only("pk").delete()
        stream.count_bytes(-sum(frame.size_bytes for frame in with_image))
        Thinning.objects.filter(pk=thinning.pk).update(
            swept_until=reached, spare_images=[frame.image.name for frame in with_image]
        )

    return commit


def _is_teaching(stream: Stream) -> bool:
    """Tell whether a run may be reading old frames that belong to no sample."""
    return stream.training_runs.filter(quantity=SEGMENTER, state=TrainingRun.State.RUNNING).exists()


def _not_kept(stream: Stream) -> QuerySet[Frame]:
    """Find the frames that nothing refers to. `stream.frames` has none that is set aside."""
    time = OuterRef("captured_at")
    is_kept = Q(Exists(stream.kept_periods.filter(starts_at__lte=time, ends_at__gt=time)))
    for model in (SampleFrame, Lump, Correction, Alert):
        is_kept |= Q(Exists(model.objects.filter(frame=OuterRef("pk"))))
    frames = stream.frames.filter(~is_kept, pinned=False, sample_code="", own_setup=None)
    # A repeat of one that was moved states its old time, and only its row tells it for a repeat.
    return frames.exclude(time_source=Frame.TimeSource.MENDED)
