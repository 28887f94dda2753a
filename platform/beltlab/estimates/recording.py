"""From features to the estimate of record."""

from collections.abc import Sequence
from functools import cache

from beltlab.estimates.answering import Answering
from beltlab.estimates.lumps import report_lumps
from beltlab.estimates.measuring import can_gain_appearance, measure
from beltlab.estimates.models import Estimate, FrameFeatures
from beltlab.estimates.rolling import mark_stale
from beltlab.estimates.stored import StoredFeatures, holds
from beltlab.frames.intake import ask_for_estimates
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit, enqueue
from beltlab.lab.windows import windows_around
from beltlab.registry.deployments import History
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load
from beltlab.streams.models import SetupVersion, Stream
from estimators.answers import Answer, Refused
from estimators.errors import Refusal
from estimators.psd.model import CurveModel

NO_MODEL = "no model yet: this stream needs lab samples and a first training run"
FAILED = "the image could not be processed; the server's log says why"


def estimate_frames(frames: Sequence[Frame]) -> Commit:
    """Measures the frames, and returns the step that records their estimates."""
    answering = cache(Answering)
    stored = StoredFeatures(frames)
    measure(
        frames,
        lambda frame: answering(frame.stream).needs(frame, stored),
        stored,
        may_be_shown=True,
    )

    def commit() -> None:
        for stream_id in sorted({frame.stream_id for frame in frames}):
            record(stream_id, [frame for frame in frames if frame.stream_id == stream_id], stored)

    return commit


def record(stream_id: int, frames: Sequence[Frame], stored: StoredFeatures | None) -> None:
    """Write the frames' estimates; without features, as failures. Runs in a transaction."""
    # With the lock, a first model either is seen here or sees these estimates and catches up.
    Stream(pk=stream_id).lock()
    stream = Stream.objects.get(pk=stream_id)
    if stored is not None:
        Estimate.objects.filter(frame__in=frames, answer__reason=FAILED).delete()
    standing = {
        (estimate.frame_id, estimate.quantity): estimate
        for estimate in Estimate.objects.filter(frame__in=frames, of_record=True)
    }
    # Read anew: a repeat upload may have brought a code, and an archive may have been undone.
    frames = list(stream.frames.filter(pk__in=[frame.pk for frame in frames]))
    if not frames:
        return
    new, replaced, stale = [], [], set()
    answering = Answering(stream)
    answer: Answer
    for quantity in stream.quantities:
        for frame in frames:
            setup = stream.setup_at(frame.captured_at)
            version = None
            features = None
            if stored is not None:
                reader = answering.reader(quantity, [frame], stored)
                version = reader.version
                features = stored.find(frame, quantity, reader.outliner)
            if features and not holds(features, frame):
                setup = stream.setup_numbered(features.setup_id)  # It cannot be measured again.
            old = standing.get((frame.pk, quantity))
            if old and not _is_outdated(old.setup_id, old.version_id, setup, version):
                continue
            if stored is None:
                answer = Refused(reason=FAILED)
            elif features and _is_complete(features, frame, version):
                answer = answer_from(features, version, setup)
            else:
                stale.add(frame.pk)  # The stream was changed while its frame was being measured.
                continue
            replaced += [old.pk] if old else []
            new.append(
                Estimate.of(
                    frame, quantity, version, setup, answer, of_record=True, features=features
                )
            )
    Estimate.objects.filter(pk__in=replaced).update(of_record=False)
    # Reprocessing may have given the same answer already, beside the record.
    keys = {(e.frame_id, e.quantity, e.version_id, e.setup_id) for e in new}
    beside = Estimate.objects.filter(frame__in=frames, of_record=False)
    rows = beside.values_list("pk", "frame", "quantity", "version", "setup")
    Estimate.objects.filter(pk__in=[row[0] for row in rows if row[1:] in keys]).delete()
    Estimate.objects.bulk_create(new)
    first = [each for each in new if (each.frame_id, each.quantity) not in standing]
    if stored is not None:
        report_lumps(first, stored)
    mark_stale(stream, [estimate.captured_at for estimate in new])
    ask_for_estimates(stream, stale, "again")
    windows = windows_around(stream, [frame.captured_at for frame in frames])
    enqueue("compare window", windows.values_list("pk", flat=True))
    enqueue("compare frame", [frame.pk for frame in frames if frame.sample_code])


def outdated_frames(stream: Stream) -> list[int]:
    """Those that a first model, a corrected set-up or an added quantity has more to say about."""
    seen = set()
    for quantity in stream.quantities:
        history = History(stream, quantity)
        of_record = stream.estimates.filter(quantity=quantity, of_record=True)
        rows = of_record.values_list("frame", "captured_at", "setup", "version")
        for frame_id, time, setup_id, version_id in rows.iterator():
            if _is_outdated(setup_id, version_id, stream.setup_at(time), history.version_at(time)):
                seen.add(frame_id)
        others = stream.estimates.exclude(frame__in=of_record.values("frame"))
        seen.update(others.values_list("frame", flat=True))
    return sorted(seen, reverse=True)


def _is_outdated(
    setup_id: int, version_id: int | None, setup: SetupVersion, version: ModelVersion | None
) -> bool:
    """A later model is no reason: what was reported at the time stands."""
    return setup_id != setup.pk or (version_id is None and version is not None)


def _is_complete(features: FrameFeatures, frame: Frame, version: ModelVersion | None) -> bool:
    needs_more = version and load(version).method.setup.pretrained
    return not (needs_more and can_gain_appearance(features, frame))


def answer_from(
    features: FrameFeatures, version: ModelVersion | None, setup: SetupVersion
) -> Answer:
    try:
        frame = features.load()
        if version is None:
            raise Refusal(NO_MODEL)
        model = load(version)
        if isinstance(model, CurveModel) and setup.sieves_mm:
            model = model.on_sieves(setup.sieves_mm)
        return model.estimate([frame]).as_answer()
    except Refusal as reason:
        return Refused(reason=str(reason))
