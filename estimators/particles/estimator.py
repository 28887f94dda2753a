"""Models of single stones, by either recipe."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.errors import BadInput, Refusal
from estimators.imaging.camera import Setup
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model, Weights
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.particles.cutouts import SIDE_PX, centred, describe, isolate
from estimators.particles.shapes import ShapeReader
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import Spread
from estimators.values.arrays import Floats, Image, Integers
from estimators.values.features import Features
from estimators.values.results import Amount

if TYPE_CHECKING:
    from estimators.particles.network import MultitaskNet


class StoneFeatures(Features, frozen=True, kw_only=True):
    """One stone. These are never stored."""

    cutout: Image
    pixel_mm: tuple[float, float]
    """A pixel's width and height; zeros if the scale is not known."""


def measure(image: Image, setup: Setup) -> StoneFeatures:
    region = setup.region(setup.corrected(image))
    placement = setup.for_image(image).placement
    if placement:
        region[placement.is_outside] = 0
    stone = isolate(region)
    return StoneFeatures(cutout=stone, pixel_mm=setup.pixel_mm or (0, 0))


class GridSearchRow(NamedTuple):
    """One setting of the published network, and how it did."""

    rate: float
    mass_weight: float
    augment: bool
    accuracy: float
    rmse_g: float


class NetworkReader(Struct, frozen=True, tag=True, dict=True):
    """The published network, as a model file holds it."""

    weights: dict[str, Floats]
    mm_per_px: float
    """The scale of its 225 x 225 pictures: the photos' own, unless the largest stone is too big."""
    search: list[GridSearchRow] = []

    def network(self, classes: int) -> "MultitaskNet":
        """Build the network on first use, and keep it."""
        from estimators.particles.network import MultitaskNet

        cache = vars(self)  # The struct is frozen, but its dict is not.
        if "restored" not in cache:
            cache["restored"] = MultitaskNet.restore(classes, self.weights)
        return cache["restored"]


class ParticleModel(Model, frozen=True, kw_only=True):
    classes_mm: tuple[float, ...]
    """For each class, the sieve that retains it."""
    mm_per_px: float
    """The training photos' scale. 0 if it was not known: images must then have the same."""
    reader: ShapeReader | NetworkReader
    spread: Spread | None = None

    def read(self, stones: Sequence[StoneFeatures]) -> tuple[Floats, Floats]:
        """Give the sieve in mm that retains each stone, and its mass in g. Both are (stones,)."""
        if isinstance(self.reader, ShapeReader):
            classes, masses_g = self.reader.read(_shapes(stones, self.mm_per_px))
        else:
            network = self.reader.network(len(self.classes_mm))
            output = network.read(self.pictures(stones))
            classes = output.logits.argmax(1).numpy()
            masses_g = output.masses_g.clamp(min=0).double().numpy()
        return np.array(self.classes_mm)[classes], masses_g

    def pictures(self, stones: Sequence[StoneFeatures]) -> Image:
        """Give the stones as the network sees them, as (stones, 225, 225, 3)."""
        assert isinstance(self.reader, NetworkReader)
        return _pictures(stones, self.mm_per_px, self.reader.mm_per_px)

    def estimate_each(self, stones: Sequence[StoneFeatures]) -> list[Amount]:
        sieves_mm, masses_g = self.read(stones)
        amounts = []
        for sieve_mm, mass_g in zip(sieves_mm.tolist(), masses_g.tolist(), strict=True):
            interval = None
            if self.spread:
                half_width = self.spread.half_width(mass_g)
                interval = max(mass_g - half_width, 0), mass_g + half_width
            amounts.append(Amount(mass_g, "g", interval, retained_on_mm=sieve_mm))
        return amounts

    def estimate(self, frames: Sequence[StoneFeatures], weights: Weights = None) -> Amount:
        if len(frames) > 1:
            raise Refusal("a particle is estimated from one image")
        return self.estimate_each(frames)[0]

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Amount]) -> Self:
        estimates = np.array([amount.value for amount in held_out])
        truths = np.array([example.amount for example in examples])
        return replace(self, spread=Spread.fit(estimates, truths, may_grow=True))


def _pixel_mm(stone: StoneFeatures, trained_mm_per_px: float) -> tuple[float, float]:
    """Give a pixel's width and height. If either scale is unknown, both are taken as the same."""
    if not trained_mm_per_px:
        return 1.0, 1.0
    width_mm, height_mm = stone.pixel_mm
    if not width_mm:
        return trained_mm_per_px, trained_mm_per_px
    return width_mm, height_mm


def _shapes(stones: Sequence[StoneFeatures], trained_mm_per_px: float) -> Floats:
    shapes = [describe(stone.cutout, _pixel_mm(stone, trained_mm_per_px)) for stone in stones]
    return np.array(shapes)


def _pictures(
    stones: Sequence[StoneFeatures], trained_mm_per_px: float, picture_mm_per_px: float
) -> Image:
    pictures = []
    for stone in stones:
        width_mm, height_mm = _pixel_mm(stone, trained_mm_per_px)
        zoom_across = width_mm / picture_mm_per_px
        zoom_down = height_mm / picture_mm_per_px
        pictures.append(centred(stone.cutout, zoom_across, zoom_down))
    return np.array(pictures)


def fit(
    examples: Sequence[Example], method: Method, progress: TrainingProgress = SILENT
) -> ParticleModel:
    stones = [example.frames[0] for example in examples]
    sieves_mm = [example.retained_on_mm for example in examples]
    classes_mm, classes = np.unique(sieves_mm, return_inverse=True)
    if len(classes_mm) < 2:
        raise BadInput("All the particles are of one class. Give at least two.")
    scales = [float(stone.pixel_mm[0]) for stone in stones]
    if any(scales) and not all(scales):
        raise BadInput("Some particles have a scale and some have none.")
    mm_per_px = float(np.median(scales))
    masses_g = np.array([example.amount for example in examples])
    groups = [example.group for example in examples]

    reader: ShapeReader | NetworkReader
    if method.recipe == "paper":
        reader, summary = _fit_network(
            stones, mm_per_px, classes, masses_g, groups, method, progress
        )
    else:
        folds = grouped_folds(groups, 5, method.seed)
        reader = ShapeReader.fit(_shapes(stones, mm_per_px), classes, masses_g, folds)
        summary = "ordered classes and log mass from each stone's measured shape"
    return ParticleModel(
        method=method,
        summary=summary,
        classes_mm=tuple(classes_mm.tolist()),
        mm_per_px=mm_per_px,
        reader=reader,
    )


def _fit_network(
    stones: Sequence[StoneFeatures],
    trained_mm_per_px: float,
    classes: Integers,
    masses_g: Floats,
    groups: list[str],
    method: Method,
    progress: TrainingProgress,
) -> tuple[NetworkReader, str]:
    """Train the published network. Also give the model's summary."""
    from estimators.particles import paper

    longest_mm = max(
        max(stone.cutout.shape[:2]) * max(_pixel_mm(stone, trained_mm_per_px)) for stone in stones
    )
    picture_mm_per_px = max(trained_mm_per_px or 1.0, float(longest_mm) / SIDE_PX)
    pictures = _pictures(stones, trained_mm_per_px, picture_mm_per_px)
    batch = paper.StoneBatch(pictures, classes, masses_g, class_count=int(classes.max()) + 1)

    settings = paper.Settings(augment=method.augment)
    search = []
    if method.grid_search:
        scores = paper.grid_search(batch, grouped_folds(groups, 5, method.seed), progress)
        settings = paper.best_of(scores)
        for tried, score in scores.items():
            search.append(
                GridSearchRow(
                    tried.rate, tried.mass_weight, tried.augment, score.accuracy, score.rmse_g
                )
            )

    # A tenth of the stones decides when to stop.
    is_watched = grouped_folds(groups, 10, method.seed) == 0
    network = paper.train(batch[~is_watched], batch[is_watched], settings, method.seed, progress)
    summary = (
        f"CDW-MT-CNN at rate {settings.rate:g}, mass weight {settings.mass_weight:g}, "
        f"{'with' if settings.augment else 'without'} augmentation"
    )
    return NetworkReader(network.weights(), picture_mm_per_px, search), summary


ESTIMATOR = Estimator(
    measure=measure, fit=fit, features_type=StoneFeatures, model_type=ParticleModel
)
