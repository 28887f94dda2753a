"""A version's estimates for frames of the past, beside those of record."""

from datetime import datetime
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.estimates.answering import Answering
from beltlab.estimates.checked_features import check_for
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.models import Estimate, of_record
from beltlab.estimates.recording import answer_from
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.events import ReprocessingDue, announce
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model, outliner_of
from beltlab.streams.periods import Period
from beltlab.streams.thinned import check_has_all_frames
from beltlab.training.models import Reprocessing
from estimators.quantities import QUANTITIES

AT_A_TIME = 200
"""One job takes the frames of this many moments, and then asks for the next job."""


class _NextFrames(NamedTuple):
    frames: list[Frame]
    reached: datetime
    """With them, all the frames before this are done."""


@transaction.atomic
def start_reprocessing(version: ModelVersion, period: Period, by: str) -> None:
    start, end = period
    version.stream.lock()
    check_has_all_frames(version.stream, start)
    task = version.reprocessings.create(starts_at=start, ends_at=end, reached=start, started_by=by)
    audit(by, f"Reprocessed frames of {version.stream} with {version}.", version.stream.plant_id)
    announce(ReprocessingDue(task.pk, version.stream_id))


def reprocess(task_ids: list[int]) -> Commit:
    """Estimate the task's next frames."""
    task = Reprocessing.objects.select_related("version__stream").get(pk=task_ids[0])
    stream = task.version.stream
    frames, reached = _next_frames(task)
    estimates = _estimate(task.version, frames)

    def commit() -> None:
        stream.lock()
        Estimate.objects.bulk_create(estimates, ignore_conflicts=True)
        Reprocessing.objects.filter(pk=task.pk).update(
            reached=reached, frames=F("frames") + len(estimates)
        )
        if reached < task.ends_at:
            announce(ReprocessingDue(task.pk, stream.pk))

    return commit


def _next_frames(task: Reprocessing) -> _NextFrames:
    version = task.version
    stream = version.stream
    remaining = of_record(stream, version.quantity).order_by("captured_at")
    remaining = remaining.filter(captured_at__gte=task.reached, captured_at__lt=task.ends_at)
    times = list(remaining.values_list("captured_at", flat=True).distinct()[: AT_A_TIME + 1])
    reached = times[AT_A_TIME] if len(times) > AT_A_TIME else task.ends_at
    frame_ids = remaining.filter(captured_at__lt=reached).values("frame")
    frames = list(stream.frames.filter(pk__in=frame_ids))
    if version.material_id:
        frames = [
            frame
            for frame in frames
            if stream.material_id_at(frame.captured_at) == version.material_id
        ]
    return _NextFrames(frames, reached)


def _estimate(version: ModelVersion, frames: list[Frame]) -> list[Estimate]:
    """Measure what the frames lack for the version, and give its unsaved estimates."""
    stream = version.stream
    quantity = version.quantity
    outliner = outliner_of(version)
    if outliner is None and QUANTITIES[quantity].is_curve:
        outliner = Answering(stream).best_outliner(timezone.now())
    needs = Needs.of_model(load_model(version), quantity, outliner)
    stored = StoredFeatures(frames)
    measure(frames, lambda frame: needs, stored)

    estimates = []
    for frame in frames:
        setup = frame.setup
        features = stored.find(frame, quantity, outliner)
        assert features
        check = check_for(stream, quantity, frame.captured_at)
        answer = answer_from(features, version, setup, check)
        estimates.append(
            Estimate.of(
                frame,
                quantity,
                version,
                setup,
                answer,
                of_record=False,
                features=features,
                check=check,
            )
        )
    return estimates


def show_failure(task_id: int) -> None:
    Reprocessing.objects.filter(pk=task_id).update(failed=True)
