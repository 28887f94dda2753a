"""A version's estimates for frames of the past, beside those of record."""

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from beltlab.accounts.audit import audit
from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.models import Estimate, of_record
from beltlab.estimates.recording import answer_from
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.events import ReprocessingDue, announce
from beltlab.jobs.kinds import Commit
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model, outliner_of
from beltlab.streams.periods import Period
from beltlab.training.models import Reprocessing
from estimators.quantities import QUANTITIES

AT_A_TIME = 200


@transaction.atomic
def start_reprocessing(version: ModelVersion, period: Period, by: str) -> None:
    start, end = period
    task = version.reprocessings.create(starts_at=start, ends_at=end, reached=start, started_by=by)
    audit(by, f"Reprocessed frames of {version.stream} with {version}.", version.stream.plant_id)
    announce(ReprocessingDue(task.pk, version.stream_id))


def reprocess(task_ids: list[int]) -> Commit:
    task = Reprocessing.objects.select_related("version__stream").get(pk=task_ids[0])
    version, stream = task.version, task.version.stream
    rest = of_record(stream, version.quantity).order_by("captured_at")
    rest = rest.filter(captured_at__gte=task.reached, captured_at__lt=task.ends_at)
    times = list(rest.values_list("captured_at", flat=True).distinct()[: AT_A_TIME + 1])
    reached = times[AT_A_TIME] if times[AT_A_TIME:] else task.ends_at
    frames = list(stream.frames.filter(pk__in=rest.filter(captured_at__lt=reached).values("frame")))
    if version.material_id:
        frames = [f for f in frames if stream.material_id_at(f.captured_at) == version.material_id]
    outliner = outliner_of(version)
    if outliner is None and QUANTITIES[version.quantity].is_curve:
        outliner = Answering(stream).best_outliner(timezone.now())
    needs = Needs([version.quantity], outliner, load_model(version).method.setup.pretrained)
    stored = StoredFeatures(frames)
    measure(frames, lambda frame: needs, stored)
    new = []
    for frame in frames:
        setup = stream.setup_at(frame.captured_at)
        features = stored.find(frame, version.quantity, outliner)
        assert features
        answer = answer_from(features, version, setup)
        new.append(
            Estimate.of(
                frame, version.quantity, version, setup, answer, of_record=False, features=features
            )
        )

    def commit() -> None:
        stream.lock()
        Estimate.objects.bulk_create(new, ignore_conflicts=True)
        Reprocessing.objects.filter(pk=task.pk).update(
            reached=reached, frames=F("frames") + len(new)
        )
        if reached < task.ends_at:
            announce(ReprocessingDue(task.pk, stream.pk))

    return commit


def show_failure(task_id: int) -> None:
    Reprocessing.objects.filter(pk=task_id).update(failed=True)
