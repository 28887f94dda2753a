"""`beltlab.train`."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack

from beltlab.library.camera import setup_parts, sieves_in
from beltlab.library.model_choice import open_model
from beltlab.library.options import (
    AnyPath,
    CameraOptions,
    as_path,
    check_choice,
    check_keywords,
    optional_path,
    optional_text,
    optional_whole_number,
)
from beltlab.library.trained_models import TrainedModel, refuse_to_overwrite
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.exports.conversion import labels_from_path
from estimators.files.labels import LabelsFile
from estimators.files.photos import KINDS
from estimators.imaging.camera import Setup
from estimators.learning.from_labels import train_from_labels
from estimators.learning.progress import TrainingProgress
from estimators.learning.request import SEGMENTER, TrainingRequest
from estimators.psd.quantity import PSD
from estimators.quantity import RECIPES

LINES_WITH_AN_ERROR = 10


class _KeptLog(TrainingProgress):
    """Keeps a training's main lines, and passes each on as it comes."""

    def __init__(self, pass_on: Callable[[str], object] | None) -> None:
        self.lines: list[str] = []
        self._pass_on = pass_on

    def log(self, line: str) -> None:
        self.lines.append(line)
        if self._pass_on:
            self._pass_on(line)


def train(
    kind: str,
    labels: AnyPath,
    out: AnyPath | None = None,
    *,
    recipe: Literal["auto", "paper"] = "auto",
    seed: int = 0,
    model: AnyPath | TrainedModel | None = None,
    steps: int | None = None,
    no_pretrained: bool = False,
    augment: bool = False,
    grid_search: bool = False,
    target: str | None = None,
    mm_per_px: float | None = None,
    log: Callable[[str], object] | None = None,
    **options: Unpack[CameraOptions],
) -> TrainedModel:
    """Train "mass", "psd", "copper", "particles" or "segmenter", as `beltlab train` does.

    `labels` is a labels file, or for "segmenter" also COCO or LabelMe files. With `out`, the model
    and its report are written there. `log`, such as `print`, gets each line of progress.
    The other keywords are the command's options. Bad input raises `BadInput`.
    """
    check_choice("kind", kind, (*KINDS, SEGMENTER))
    check_choice("recipe", recipe, RECIPES)
    check_keywords(options, CameraOptions.__annotations__)
    labels_path = as_path("labels", labels)
    out_path = optional_path("out", out)
    request = TrainingRequest(
        kind=kind,
        recipe=recipe,
        seed=optional_whole_number("seed", seed, least=0) or 0,
        steps=optional_whole_number("steps", steps, least=1),
        augment=bool(augment),
        grid_search=bool(grid_search),
        no_pretrained=bool(no_pretrained),
        target=optional_text("target", target),
        sieves=sieves_in(options),
        start=_setup_to_build_on(kind, model),
        camera=setup_parts(mm_per_px, options),
    )
    progress = _KeptLog(log)
    with TemporaryDirectory() as scratch:
        labels_file = _read_labels(labels_path, Path(scratch), progress)
        training_files = frozenset(path.resolve() for path in (labels_path, *labels_file.files()))
        if out_path:
            refuse_to_overwrite(out_path, training_files)
        try:
            result = train_from_labels(request, labels_file, progress)
        except BadInput as error:
            # Without a model there is no log, which alone says why rows were left out.
            for line in progress.lines[:LINES_WITH_AN_ERROR]:
                error.add_note(line)
            raise

    trained = TrainedModel(
        kind=kind,
        chose=result.model.summary,
        figures=result.figures,
        log=tuple(progress.lines),
        data=modelfile.dumps(request.quantity, [result.model]),
        _labels=labels_path,
        _training_files=training_files,
        _report_parts=tuple(result.report),
    )
    if out_path:
        return trained.save(out_path)
    return trained


def _setup_to_build_on(kind: str, model: object) -> Setup | None:
    if model is None:
        return None
    if kind not in (PSD.name, SEGMENTER):
        raise BadInput("--model is only for psd and segmenter.")
    return open_model(PSD.name, model).method.setup


def _read_labels(path: Path, scratch: Path, progress: TrainingProgress) -> LabelsFile:
    """Read a labels file. Exported outlines are first turned into one, in `scratch`."""
    if path.suffix.lower() == ".json" or path.is_dir():
        return LabelsFile(labels_from_path(path, scratch, progress.log))
    return LabelsFile(path)
