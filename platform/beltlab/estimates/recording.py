"""The job of a frame: from its image to features, and from those to the estimate of record.

`estimate_frames` measures without any lock (`measuring.py`). Its commit then reads the stream anew
under the lock, and asks the model of each frame's time (`answering.py`). If the stream was changed
meanwhile so that the features no longer serve, the frame gets another job.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import product

from django.db.models import Exists, OuterRef
from django.utils.translation import gettext_noop

from beltlab.databases.steps import in_chunks, short_step
from beltlab.estimates.answering import Answering
from beltlab.estimates.checked_features import check_for, load_checked
from beltlab.estimates.damaged_models import alert_damaged
from beltlab.estimates.lumps import report_lumps, withdraw_lump
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.models import Estimate, FrameFeatures, of_record
from beltlab.estimates.rollups import mark_stale
from beltlab.estimates.stored_features import FOR_WANT_OF_IMAGE, StoredFeatures
from beltlab.events import EstimatesOutdated, EstimatesRecorded, LongPastOutdated, announce
from beltlab.frames.models import Frame
from beltlab.frames.own_scale import follow_stream
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.lab.models import LabResult, Sample
from beltlab.lab.windows import windows_around
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import DAMAGED, load_model
from beltlab.streams.models import CabinetCheck, SetupVersion, Stream
from beltlab.streams.thinned import thinned_beyond
from estimators.errors import Refusal
from estimators.mass.quantity import MASS
from estimators.psd.model import CurveModel
from estimators.values.answers import Answer, Refused

NO_MODEL = gettext_noop("no model yet: this stream needs lab samples and a first training run")
FAILED = gettext_noop("the image could not be processed; the server's log says why")
OUTDATED_AT_A_TIME = 20_000
LONG_PAST_FROM = 20_000
"""To look through more estimates would hold up live frames."""


def estimate_frames(frame_ids: list[int]) -> Commit:
    """Measure the frames, and return the step that records their estimates."""
    frames = list(Frame.objects.filter(pk__in=frame_ids).prefetch_related("stream").order_by("pk"))
    answering_for = cache(Answering)  # One for each stream.
    stored = StoredFeatures(frames)

    def needs_of(frame: Frame) -> Needs:
        return answering_for(frame.stream).needs(frame, stored)

    measure(frames, needs_of, stored, may_be_shown=True)

    def commit() -> None:
        for stream_id in sorted({frame.stream_id for frame in frames}):
            own_ids = [frame.pk for frame in frames if frame.stream_id == stream_id]
            _record(stream_id, own_ids, stored)

    return commit


def record_failure(frame_id: int) -> None:
    """Refuse a frame whose job has failed for good."""
    for frame in Frame.objects.filter(pk=frame_id):
        _record(frame.stream_id, [frame.pk], stored=None)


def _record(stream_id: int, frame_ids: list[int], stored: StoredFeatures | None) -> None:
    """Write the frames' estimates; without features, as failures. Runs in a transaction."""
    # With the lock, a first model either is seen here or sees these estimates and catches up.
    Stream(pk=stream_id).lock()
    stream = Stream.objects.get(pk=stream_id)
    # Read anew: a repeat may have brought a code, and a frame may be deleted or set aside.
    frames = list(stream.frames.filter(pk__in=frame_ids))
    if not frames:
        return
    if stored is not None:
        Estimate.objects.filter(frame__in=frames, answer__reason=FAILED).delete()

    changes = _work_out_changes(stream, frames, stored)
    Estimate.objects.filter(pk__in=changes.replaced_ids).update(of_record=False)
    _delete_same_beside_the_record(frames, changes.new)
    Estimate.objects.bulk_create(changes.new)

    for version in changes.damaged:
        alert_damaged(version)
    for estimate in changes.rescaled:
        _outdate_what_the_scale_gave(estimate.frame)
    if stored is not None:
        report_lumps(changes.first + changes.rescaled, stored)
    mark_stale(stream, [estimate.captured_at for estimate in changes.new])
    announce(EstimatesOutdated(stream.pk, changes.unmeasured_frame_ids, stream.has_outlines))
    windows = windows_around(stream, [frame.captured_at for frame in frames])
    announce(
        EstimatesRecorded(
            window_sample_ids=list(windows.values_list("pk", flat=True)),
            coded_frame_ids=[frame.pk for frame in frames if frame.sample_code],
        )
    )


def _outdate_what_the_scale_gave(frame: Frame) -> None:
    """Withdraw a photo's lump, and mark as outdated the models that have learnt from its sample."""
    withdraw_lump(frame)
    is_tested = Exists(LabResult.objects.filter(sample=OuterRef("pk")))
    for sample in Sample.objects.filter(is_tested, links__frame=frame):
        reason = f"Frame {frame.pk} was marked."
        sample.changes.create(
            what="A photo got a new scale.", changed_by=frame.setup.made_by, reason=reason
        )


@dataclass
class _Changes:
    """What is to be written for some frames of one stream."""

    new: list[Estimate] = field(default_factory=list)
    first: list[Estimate] = field(default_factory=list)
    """Those of the new ones that replace none."""
    rescaled: list[Estimate] = field(default_factory=list)
    """Those whose photos have been given a scale of their own, or another one."""
    replaced_ids: list[int] = field(default_factory=list)
    unmeasured_frame_ids: set[int] = field(default_factory=set)
    """The stream was changed while these were being measured."""
    damaged: set[ModelVersion] = field(default_factory=set)


def _work_out_changes(
    stream: Stream, frames: Sequence[Frame], stored: StoredFeatures | None
) -> _Changes:
    """Estimate each quantity of each frame, unless its estimate of record still holds."""
    on_record = {
        (estimate.frame_id, estimate.quantity): estimate
        for estimate in Estimate.objects.filter(frame__in=frames, of_record=True)
    }
    answering = Answering(stream)
    changes = _Changes()
    for quantity, frame in product(stream.quantities, frames):
        setup = frame.setup
        version = None
        features = None
        no_version = NO_MODEL
        if stored is not None:
            reader = answering.reader(quantity, [frame], stored)
            version = reader.version
            features = stored.find(frame, quantity, reader.outliner)
        if version and not answering.is_sound(version):
            # An estimate without a version is made again once there is one: see `_is_outdated`.
            changes.damaged.add(version)
            version = None
            no_version = DAMAGED

        old = on_record.get((frame.pk, quantity))
        check = check_for(stream, quantity, frame.captured_at)
        if old and _still_holds(old, setup, version, check, features):
            continue
        if old and thinned_beyond(stream.pk, frame.captured_at):
            continue  # It stays as its roll-ups have counted it.
        answer: Answer
        if stored is None:
            answer = Refused(reason=FAILED)
        elif features and _is_complete(frame, version, stored):
            answer = answer_from(features, version, setup, check, no_version)
        else:
            changes.unmeasured_frame_ids.add(frame.pk)
            continue

        new = Estimate.of(
            frame, quantity, version, setup, answer, of_record=True, features=features, check=check
        )
        changes.new.append(new)
        if old:
            changes.replaced_ids.append(old.pk)
        else:
            changes.first.append(new)
        if old and frame.own_setup_id and old.setup.optics != setup.optics:
            changes.rescaled.append(new)
    return changes


def _still_holds(
    estimate: Estimate,
    setup: SetupVersion,
    version: ModelVersion | None,
    check: CabinetCheck | None,
    features: FrameFeatures | None,
) -> bool:
    if estimate.cabinet_check_id != (check.pk if check else None):
        return False
    if _is_outdated(estimate.setup_id, estimate.version_id, setup, version):
        return False
    answer = estimate.answer
    lacked_image = isinstance(answer, Refused) and answer.reason in FOR_WANT_OF_IMAGE
    has_features_now = features is not None and features.refusal not in FOR_WANT_OF_IMAGE
    return not (lacked_image and has_features_now)


def _delete_same_beside_the_record(frames: Sequence[Frame], new: Sequence[Estimate]) -> None:
    """Make room for the new estimates: reprocessing may have given the same answers already."""
    # The columns of the constraint "same_estimate".
    new_keys = {(each.frame_id, each.quantity, each.version_id, each.setup_id) for each in new}
    beside = Estimate.objects.filter(frame__in=frames, of_record=False)
    same_ids = []
    rows = beside.values_list("pk", "frame", "quantity", "version", "setup")
    for pk, frame_id, quantity, version_id, setup_id in rows:
        if (frame_id, quantity, version_id, setup_id) in new_keys:
            same_ids.append(pk)
    Estimate.objects.filter(pk__in=same_ids).delete()


def catch_up(stream_ids: list[int]) -> Commit:
    """Find the frames that a first model, a corrected set-up or an added quantity concerns."""
    (stream_id,) = stream_ids
    if Estimate.objects.filter(stream=stream_id)[LONG_PAST_FROM:].exists():
        return partial(announce, LongPastOutdated(stream_id))
    return catch_up_on_all(stream_ids)


def catch_up_on_all(stream_ids: list[int]) -> Commit:
    """Do that however long it takes."""
    (stream_id,) = stream_ids
    stream = Stream.objects.get(pk=stream_id)
    outdated = set()
    for quantity in stream.quantities:
        history = DeploymentHistory(stream, quantity)
        estimates = of_record(stream, quantity)
        rows = estimates.values_list("frame", "captured_at", "setup", "version", "frame__own_setup")
        for frame_id, time, setup_id, version_id, own_id in rows.iterator():
            setup = stream.setup_numbered(own_id) if own_id else stream.setup_at(time)
            if _is_outdated(setup_id, version_id, setup, history.version_at(time)):
                outdated.add(frame_id)
        without_this_quantity = stream.estimates.exclude(frame__in=estimates.values("frame"))
        outdated.update(without_this_quantity.values_list("frame", flat=True))

    # These steps can be repeated: a frame that is up to date stays as it is.
    follow_stream(stream_id)
    for frame_ids in in_chunks(sorted(outdated, reverse=True), OUTDATED_AT_A_TIME):
        with short_step():
            announce(EstimatesOutdated(stream.pk, frame_ids, stream.has_outlines))
    return nothing_to_commit


def _is_outdated(
    setup_id: int, version_id: int | None, setup: SetupVersion, version: ModelVersion | None
) -> bool:
    """Tell whether an estimate of those ids must be made again, under that set-up and version.

    A later model is no reason: what was reported at the time stands. A first model is.
    """
    has_first_model = version_id is None and version is not None
    return setup_id != setup.pk or has_first_model


def _is_complete(frame: Frame, version: ModelVersion | None, stored: StoredFeatures) -> bool:
    """Tell whether its features hold all that the version needs, and the frame can give."""
    if version is None or version.quantity != MASS.name:
        return True
    return not Needs.of_model(load_model(version), MASS.name, None).lacking(frame, stored)


def answer_from(
    features: FrameFeatures,
    version: ModelVersion | None,
    setup: SetupVersion,
    check: CabinetCheck | None = None,
    no_version: str = NO_MODEL,
) -> Answer:
    """Let the version read one frame's features, on the set-up's sieves if it has any.

    `no_version` is the reason to give if there is none.
    """
    try:
        loaded = load_checked(features, check)
        if version is None:
            raise Refusal(no_version)
        model = load_model(version)
        if isinstance(model, CurveModel) and setup.sieves_mm:
            model = model.on_sieves(setup.sieves_mm)
        return model.estimate([loaded]).as_answer()
    except Refusal as reason:
        return Refused(reason=str(reason))
