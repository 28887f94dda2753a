"""Every kind of `beltlab train`, from a labels file. The admin's uploads take the same way."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from estimators.files.labels import LabelsFile, Photo
from estimators.files.photos import setup_for, with_shared_size
from estimators.imaging.camera import Setup
from estimators.learning.examples import (
    MeasuredPhoto,
    learnable_examples,
    measure_rows,
    merge_by_sample,
    sample_curves,
)
from estimators.learning.models import Method, Model
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.request import SEGMENTER, TrainingRequest, paper_report
from estimators.learning.training import OutOfFoldFigures, train
from estimators.particles.kind import PARTICLES
from estimators.reports.content import ReportPart
from estimators.reports.validation import validation_report
from estimators.sieving.curve import Curve

if TYPE_CHECKING:
    from estimators.particles.training import ParticleFigures
    from estimators.psd.outlining.learning.figures import OutlineFigures

PARTICLE_LIMITS = (0, 1e9)
"""For a particle's sieve in mm and for its mass in g."""
CAMERA_SIZE_SHARE = 0.75
"""A size that this share of the photos has is the camera's, and the others are strays."""


@dataclass(frozen=True)
class TrainingResult:
    model: Model
    figures: "OutOfFoldFigures | ParticleFigures | OutlineFigures"
    report: Iterable[ReportPart]
    """Its parts, which may be made only as they are read."""


def train_from_labels(
    request: TrainingRequest, labels: LabelsFile, progress: TrainingProgress = SILENT
) -> TrainingResult:
    # The model remembers the labels file's scale only if all its photos have the same.
    # A ball that lies in them is no part of the next photo.
    first = labels.photos[0]
    are_alike = all(photo.own_setup == first.own_setup for photo in labels.photos)
    typical_photo = first if are_alike and not first.known_objects else None
    setup = setup_for(request.camera, typical_photo, request.start or Setup())
    # Cut-outs and outlined crops have any size at one scale.
    least_share = 1 if request.kind in (SEGMENTER, PARTICLES.name) else CAMERA_SIZE_SHARE
    method = request.method(with_shared_size(setup, labels.photos, least_share))

    if request.kind == SEGMENTER:
        return _train_segmenter(request, labels, method, progress)
    if request.kind == PARTICLES.name:
        return _train_particles(request, labels, method, progress)
    if request.quantity.is_curve:
        return _train_curve(request, labels, method, progress)
    return _train_amount(request, labels, method, progress)


def _train_amount(
    request: TrainingRequest, labels: LabelsFile, method: Method, progress: TrainingProgress
) -> TrainingResult:
    quantity = request.quantity
    if method.target:
        truths = labels.amounts(method.target, (-math.inf, math.inf))
    else:
        truths = labels.amounts(quantity.column, (0, quantity.at_most))
    rows = _measure(request, labels, method, truths, progress)
    examples = learnable_examples(quantity, method, rows, progress)
    trained = train(quantity.estimator, examples, method, progress)

    # The paper's report also covers the images that the model could not learn from.
    all_examples = [row.example for row in rows]
    defects = labels.texts("defect") or [""] * len(labels.photos)
    defective = [defects[row.index].lower() not in ("", "none") for row in rows]
    report = list(validation_report(trained, examples))
    report.extend(paper_report(request, all_examples, defective))
    return TrainingResult(trained.model, trained.figures, report)


def _train_curve(
    request: TrainingRequest, labels: LabelsFile, method: Method, progress: TrainingProgress
) -> TrainingResult:
    from estimators.psd.model import CurveModel

    quantity = request.quantity
    rows = _measure(request, labels, method, sample_curves(labels), progress)
    examples = merge_by_sample(learnable_examples(quantity, method, rows, progress))
    trained = train(quantity.estimator, examples, method, progress)
    assert isinstance(trained.model, CurveModel)
    model = trained.model.on_sieves(request.sieves or ())
    return TrainingResult(model, trained.figures, validation_report(trained, examples))


def _train_particles(
    request: TrainingRequest, labels: LabelsFile, method: Method, progress: TrainingProgress
) -> TrainingResult:
    from estimators.particles.report import particles_report
    from estimators.particles.training import train_particles

    sieves_mm = labels.amounts("retained_on_mm", PARTICLE_LIMITS)
    masses_g = labels.amounts("mass_g", PARTICLE_LIMITS)
    # A stone without a class is left out, as one without a mass is.
    truths = []
    for sieve_mm, mass_g in zip(sieves_mm, masses_g, strict=True):
        truths.append(None if sieve_mm is None else mass_g)
    rows = _measure(request, labels, method, truths, progress)
    stones = [replace(row.example, retained_on_mm=sieves_mm[row.index] or 0.0) for row in rows]
    trained = train_particles(stones, method, progress)
    return TrainingResult(trained.model, trained.figures, particles_report(trained))


def _train_segmenter(
    request: TrainingRequest, labels: LabelsFile, method: Method, progress: TrainingProgress
) -> TrainingResult:
    from estimators.psd.model import CurveModel
    from estimators.psd.outlining.learning.labelled_photos import choose_among
    from estimators.psd.outlining.learning.teaching import teach

    choice = choose_among(labels, method.setup, method.seed, progress)
    taught = teach(choice, method.setup, request.steps, method.seed, progress)
    figures = taught.figures

    summary = f"outlines fine-tuned on {figures.learnt} photos"
    outlined_by_sam = sum(photo.given is None for photo in choice.to_learn + choice.to_check)
    if outlined_by_sam:
        summary += f"; {outlined_by_sam} of all {figures.photos} are model-labelled by SAM"
    setup = replace(method.setup, outline_weights=taught.weights, sam=False)
    model = CurveModel(method=Method(setup=setup), summary=summary)
    report = [ReportPart(paragraphs=[f"{summary.capitalize()}. {figures}"])]
    return TrainingResult(model, figures, report)


def _measure(
    request: TrainingRequest,
    labels: LabelsFile,
    method: Method,
    truths: Sequence[float | Curve | None],
    progress: TrainingProgress,
) -> list[MeasuredPhoto]:
    def setup_of(photo: Photo) -> Setup:
        setup = setup_for(request.camera, photo, method.setup)
        if not photo.own_setup:
            # The options are for the camera, and do not vouch for a stray photo's size.
            return replace(setup, image_size=method.setup.image_size)
        return setup

    return measure_rows(request.quantity, setup_of, labels, truths, progress)
