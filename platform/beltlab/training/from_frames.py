"""A run in which a stream teaches itself its outlines, from its own frames."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import partial
from typing import TYPE_CHECKING

from django.http import Http404

from beltlab.estimates.outlines import OutlinedFrame
from beltlab.frames.models import Frame
from beltlab.streams import attachments
from beltlab.training import taught_weights
from beltlab.training.automation import BY_BELTLAB
from beltlab.training.models import Teaching, TrainingRun
from beltlab.training.teaching_frames import LEAST_CHECKED, LEAST_LEARNT, DatedFrame, frames_for
from estimators.errors import BadInput, Refusal
from estimators.files import modelfile
from estimators.imaging.camera import Setup
from estimators.imaging.drawing import picture
from estimators.imaging.placement import Placement
from estimators.learning.models import Method
from estimators.learning.progress import TrainingProgress
from estimators.psd.cells import Cells
from estimators.psd.outlining.scoring import Score
from estimators.psd.quantity import PSD
from estimators.values.arrays import Image

if TYPE_CHECKING:
    from estimators.psd.outlining.learning.lessons import Candidate
    from estimators.psd.outlining.learning.teaching import Checked, Taught

PICTURE_SIDE_PX = 1200


@dataclass(frozen=True)
class LearntFromFrames:
    taught: "Taught"
    earlier_weights: str
    learnt: list[DatedFrame]
    checked: list[DatedFrame]
    picture_files: list[dict[str, str]]
    """For each checked frame, by the names in `CheckedFrame.PICTURES`."""
    weights_file: str
    model_file: str
    """Both are "" unless the new weights are better."""


def learn(run: TrainingRun, progress: TrainingProgress) -> LearntFromFrames:
    """Do the slow part of the run. Raises `BadInput` if the frames do not suffice."""
    # torch is slow to import, so it waits until a stream is taught.
    from estimators.psd.outlining.learning.teaching import choose, teach

    frames = frames_for(run)
    learnable = _by_candidate(frames.learnable)
    held_back = _by_candidate(frames.held_back)
    stored_setup = run.stream.current_setup
    setup = Setup(outline_weights=stored_setup.camera.outline_weights)
    choice = choose(list(learnable), list(held_back), setup, progress)
    _check_enough(len(choice.to_learn), len(choice.to_check))
    taught = teach(choice, setup, run.steps, run.seed, progress)
    _check_enough(len(taught.learnt), len(taught.checked))  # Images may have gone meanwhile.
    is_better = taught.figures.is_better
    return LearntFromFrames(
        taught=taught,
        earlier_weights=stored_setup.outline_weights.name or "",
        learnt=[learnable[candidate] for candidate in taught.learnt],
        checked=[held_back[checked.lesson.candidate] for checked in taught.checked],
        picture_files=[_store_pictures(checked) for checked in taught.checked],
        weights_file=attachments.store(taught.weights) if is_better else "",
        model_file=_store_model(taught) if is_better else "",
    )


def _check_enough(to_learn: int, to_check: int) -> None:
    if to_learn < LEAST_LEARNT or to_check < LEAST_CHECKED:
        raise BadInput(
            f"Too few frames show different loads: {to_learn} of the {LEAST_LEARNT} to learn "
            f"from, and {to_check} of the {LEAST_CHECKED} to check on. Empty belts, repeated "
            "scenes and poor pictures do not count: see the log. Let the belt run for longer."
        )


def _by_candidate(frames: Iterable[DatedFrame]) -> dict["Candidate", DatedFrame]:
    from estimators.psd.outlining.learning.lessons import Candidate

    candidates = {}
    for dated in frames:
        correction = dated.correction.cells if dated.correction else None
        candidate = Candidate(
            partial(_region_of, dated.frame.pk),
            correction=correction,
            read_placement=partial(_placement_of, dated.frame.pk),
        )
        candidates[candidate] = dated
    return candidates


def _region_of(frame_id: int) -> Image:
    with _fetched_anew(frame_id) as outlined:
        return outlined.region


def _placement_of(frame_id: int) -> Placement | None:
    with _fetched_anew(frame_id) as outlined:
        return outlined.placement


@contextmanager
def _fetched_anew(frame_id: int) -> Iterator[OutlinedFrame]:
    """Fetch the frame anew, since it or its image may have been removed while the run goes on."""
    try:
        yield OutlinedFrame(Frame.objects.get(pk=frame_id))
    except (Frame.DoesNotExist, Http404, FileNotFoundError, BadInput):
        raise Refusal("the image is gone, is damaged, or does not fit the region") from None


def _store_pictures(checked: "Checked") -> dict[str, str]:
    photo = checked.lesson.photo
    reference = Cells(photo.labels.astype("int32"), cell_px=(1, 1))
    outlines = {"before": checked.before, "after": checked.after, "reference": reference}
    files = {}
    for name, cells in outlines.items():
        jpeg = picture(photo.image, PICTURE_SIDE_PX, cells)
        files[name] = attachments.store(jpeg, "reports", ".jpg")
    return files


def save(run: TrainingRun, learnt: LearntFromFrames) -> str:
    """Record before and after, and give the run's message."""
    figures = learnt.taught.figures
    teaching = Teaching.objects.create(
        run=run,
        weights=learnt.weights_file,
        earlier_weights=learnt.earlier_weights,
        figures=asdict(figures),
        learnt_days=_days_of(learnt.learnt),
        checked_days=_days_of(learnt.checked),
        learnt_corrections=sum(frame.correction is not None for frame in learnt.learnt),
    )
    _save_checked_frames(teaching, learnt)
    error_before = Score([frame.match_before for frame in learnt.taught.checked]).area_error
    error_after = Score([frame.match_after for frame in learnt.taught.checked]).area_error
    findings = (
        f"On {figures.tested} frames of other days, the error by area against the teacher is "
        f"{100 * error_after:.1f} %, and was {100 * error_before:.1f} %."
    )
    if not figures.is_better:
        return f"{findings} That is not clearly better, so the stream keeps its outlines."
    run.output = learnt.model_file
    if not run.stream.promotes_itself:
        return f"{findings} The new outlines are better."
    try:
        return f"{findings} {taught_weights.use(run, BY_BELTLAB)}"
    except BadInput as objection:
        return f"{findings} {objection}"


def _days_of(frames: Iterable[DatedFrame]) -> list[str]:
    return sorted({frame.day.isoformat() for frame in frames})


def _save_checked_frames(teaching: Teaching, learnt: LearntFromFrames) -> None:
    frames = zip(learnt.checked, learnt.taught.checked, learnt.picture_files, strict=True)
    for dated, checked, files in frames:
        teaching.checked_frames.create(
            captured_at=dated.frame.captured_at,
            is_corrected=dated.correction is not None,
            error_before_pct=100 * Score([checked.match_before]).area_error,
            error_after_pct=100 * Score([checked.match_after]).area_error,
            **files,
        )


def _store_model(taught: "Taught") -> str:
    """Store the weights as `train segmenter` would write them, and give the file's name."""
    from estimators.psd.model import CurveModel

    summary = f"outlines fine-tuned on {len(taught.learnt)} frames, model-labelled by SAM"
    method = Method(setup=Setup(outline_weights=taught.weights))
    data = modelfile.dumps(PSD, [CurveModel(method=method, summary=summary)])
    return attachments.store(data, "models", ".safetensors")
