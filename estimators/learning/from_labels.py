"""Every recipe of `beltlab train`, from a labels file. The admin's uploads take the same way."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from estimators.errors import BadInput
from estimators.files.labels import LabelsFile, Photo
from estimators.files.photos import KINDS, setup_for
from estimators.imaging.camera import NEWEST_NETWORK, Setup
from estimators.learning import examples
from estimators.learning.models import Example, Method, Model
from estimators.learning.training import train
from estimators.mass.appearance import is_available
from estimators.mass.quantity import MASS
from estimators.psd.networks import network_of
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.reports import page
from estimators.reports.validation import validation_report
from estimators.sieving.curve import Curve

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingRequest:
    """What to train, and how. The names are those of the command's options."""

    kind: str
    recipe: str = "auto"
    seed: int = 0
    steps: int | None = None
    augment: bool = False
    grid_search: bool = False
    no_pretrained: bool = False
    target: str | None = None
    sieves: Sequence[float] | None = None
    start: Setup | None = None
    """What an earlier model, or a stream, remembers of the camera."""
    camera: Mapping[str, Any] = field(default_factory=dict)
    """Parts of a `Setup` that overrule both that and the labels file."""

    def __post_init__(self) -> None:
        kind, paper = self.kind, self.recipe == "paper"
        network = kind == "particles" and paper, "the paper's particles"
        for option, given, applies, where in (
            (
                "--target",
                self.target,
                kind in QUANTITIES and not self.quantity.is_curve,
                "mass and copper",
            ),
            ("--sieves", self.sieves, kind == PSD.name, "psd"),
            ("--steps", self.steps, kind == "segmenter", "segmenter"),
            ("--recipe paper", paper, not self.quantity.is_curve, "mass, copper and particles"),
            ("--augment", self.augment, *network),
            ("--grid-search", self.grid_search, *network),
        ):
            if given and not applies:
                raise BadInput(f"{option} is only for {where}.")

    @property
    def quantity(self) -> Quantity:
        if self.kind == "segmenter":
            return PSD
        return KINDS[self.kind]

    def method(self, setup: Setup) -> Method:
        tries = (self.kind, self.recipe) == (MASS.name, "auto") and not self.no_pretrained
        setup = replace(setup, pretrained=tries and is_available(), network=NEWEST_NETWORK)
        target = None if self.target == self.quantity.column else self.target
        return Method(self.recipe, setup, target, self.seed, self.augment, self.grid_search)


@dataclass(frozen=True)
class TrainingResult:
    model: Model
    figures: Any
    report: Iterable[str]


def train_from_labels(order: TrainingRequest, labels: LabelsFile) -> TrainingResult:
    one_scale = len({photo.mm_per_px for photo in labels.photos}) == 1
    setup = setup_for(order.camera, labels.photos[0] if one_scale else None, order.start or Setup())
    return TRAINERS.get(order.kind, _amounts)(order, labels, order.method(setup))


def paper_report(
    order: TrainingRequest, found: Sequence[Example], defective: Sequence[bool] = ()
) -> Iterator[str]:
    """What the published method reports, if it is that which was trained."""
    report = order.quantity.estimator.paper_report
    if order.recipe == "paper" and report:
        yield from report(found, defective or [False] * len(found), order.seed)


def _measured(
    order: TrainingRequest,
    method: Method,
    labels: LabelsFile,
    truths: Sequence[float | Curve | None],
) -> list[examples.MeasuredPhoto]:
    def setup_of(photo: Photo) -> Setup:
        return setup_for(order.camera, photo, method.setup)

    return examples.measure_rows(order.quantity, setup_of, labels, truths)


def _amounts(order: TrainingRequest, labels: LabelsFile, method: Method) -> TrainingResult:
    quantity = order.quantity
    limits = (-float("inf"), float("inf")) if method.target else (0, quantity.at_most)
    truths = labels.amounts(method.target or quantity.column, limits)
    rows = _measured(order, method, labels, truths)
    usable = [row.example for row in examples.learnable(quantity, method, rows)]
    trained = train(quantity.estimator, usable, method)
    defects = labels.texts("defect") or [""] * len(labels.photos)
    defective = [defects[row.index].lower() not in ("", "none") for row in rows]
    published = paper_report(order, [row.example for row in rows], defective)
    return TrainingResult(
        trained.model, trained.figures, [*validation_report(trained, usable), *published]
    )


def _curves(order: TrainingRequest, labels: LabelsFile, method: Method) -> TrainingResult:
    from estimators.psd.model import CurveModel

    rows = _measured(order, method, labels, examples.sample_curves(labels))
    samples = examples.by_sample(examples.learnable(PSD, method, rows))
    trained = train(PSD.estimator, samples, method)
    assert isinstance(trained.model, CurveModel)
    model = trained.model.on_sieves(order.sieves or ())
    return TrainingResult(model, trained.figures, validation_report(trained, samples))


def _particles(order: TrainingRequest, labels: LabelsFile, method: Method) -> TrainingResult:
    from estimators.particles.report import particles_report
    from estimators.particles.training import train_particles

    sieves, masses = (labels.amounts(name, (0, 1e9)) for name in ("retained_on_mm", "mass_g"))
    known = [None if sieve is None else mass for sieve, mass in zip(sieves, masses, strict=True)]
    rows = _measured(order, method, labels, known)
    stones = [replace(row.example, retained_on_mm=sieves[row.index] or 0.0) for row in rows]
    trained = train_particles(stones, method)
    return TrainingResult(trained.model, trained.figures, particles_report(trained))


def _segmenter(order: TrainingRequest, labels: LabelsFile, method: Method) -> TrainingResult:
    from estimators.psd.model import CurveModel
    from estimators.psd.outlining.learning.finetuning import STEPS, fine_tune

    photos, groups = examples.outlined(labels, method.setup), [p.sample for p in labels.photos]
    start, steps = method.setup.outline_weights, order.steps or STEPS
    if network_of(method.setup) != NEWEST_NETWORK:
        log.warning("The earlier weights are of an older network. Starting from the shipped ones.")
        start = None
    weights, figures = fine_tune(photos, groups, start, steps, method.seed)
    setup = replace(method.setup, outline_weights=weights, sam=False)
    by_sam = labels.paths("mask").count(None)
    summary = f"outlines fine-tuned on {len(photos) - figures.tested} photos"
    summary += f"; {by_sam} of all {len(photos)} are model-labelled by SAM" if by_sam else ""
    model = CurveModel(method=Method(setup=setup), summary=summary)
    return TrainingResult(model, figures, [page.paragraph(f"{summary.capitalize()}. {figures}")])


TRAINERS = {PSD.name: _curves, "particles": _particles, "segmenter": _segmenter}
