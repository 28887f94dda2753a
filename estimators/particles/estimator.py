"""Models of single stones, by either recipe."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from estimators.errors import BadInput, Refusal
from estimators.imaging.camera import Setup
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example, Method, Model, Weights
from estimators.particles.cutouts import SIDE_PX, centred, describe, isolate
from estimators.particles.shapes import ShapeReader
from estimators.validation.folds import grouped_folds
from estimators.validation.intervals import Spread
from estimators.values.arrays import Floats, Image, Integers
from estimators.values.features import Features
from estimators.values.results import Amount

if TYPE_CHECKING:
    from estimators.particles.network import MultitaskNet

log = logging.getLogger(__name__)


class StoneFeatures(Features, frozen=True, kw_only=True):
    """One stone. These are never stored."""

    cutout: Image
    pixel_mm: tuple[float, float]
    """A pixel's width and height; zeros if the scale is not known."""


def measure(image: Image, setup: Setup) -> StoneFeatures:
    stone = isolate(setup.region(setup.corrected(image)))
    return StoneFeatures(cutout=stone, pixel_mm=setup.pixel_mm or (0, 0))


class NetworkReader(Struct, frozen=True, tag=True, dict=True):
    weights: dict[str, Floats]
    mm_per_px: float
    """Of the 225 x 225 pictures: the photos' own, unless the largest stone would not fit."""
    search: list[tuple[float, float, bool, float, float]] = []
    """Rate, mass weight, augmentation, accuracy and RMSE of each setting that was tried."""

    def network(self, classes: int) -> "MultitaskNet":
        from estimators.particles.network import MultitaskNet

        if "restored" not in vars(self):
            vars(self)["restored"] = MultitaskNet.restore(classes, self.weights)
        return vars(self)["restored"]


class ParticleModel(Model, frozen=True, kw_only=True):
    classes_mm: tuple[float, ...]
    mm_per_px: float
    """Of the training photos; 0 if it was not known, and images must then be at the same scale."""
    reader: ShapeReader | NetworkReader
    spread: Spread | None = None

    def read(self, stones: Sequence[StoneFeatures]) -> tuple[Floats, Floats]:
        """The sieve that retains each stone, and its mass in grams."""
        if isinstance(self.reader, ShapeReader):
            classes, masses_g = self.reader.read(_shapes(stones, self.mm_per_px))
        else:
            logits, masses = self.reader.network(len(self.classes_mm)).read(self.pictures(stones))
            classes, masses_g = logits.argmax(1).numpy(), masses.clamp(min=0).double().numpy()
        return np.array(self.classes_mm)[classes], masses_g

    def pictures(self, stones: Sequence[StoneFeatures]) -> Image:
        assert isinstance(self.reader, NetworkReader)
        return _pictures(stones, self.mm_per_px, self.reader.mm_per_px)

    def estimate_each(self, stones: Sequence[StoneFeatures]) -> list[Amount]:
        amounts = []
        for sieve_mm, mass_g in zip(*(part.tolist() for part in self.read(stones)), strict=True):
            half = self.spread.half_width(mass_g) if self.spread else None
            interval = None if half is None else (max(mass_g - half, 0), mass_g + half)
            amounts.append(Amount(mass_g, "g", interval, retained_on_mm=sieve_mm))
        return amounts

    def estimate(self, frames: Sequence[StoneFeatures], weights: Weights = None) -> Amount:
        if len(frames) > 1:
            raise Refusal("a particle is estimated from one image")
        return self.estimate_each(frames)[0]

    def with_intervals(self, examples: Sequence[Example], held_out: Sequence[Amount]) -> Self:
        estimates, truths = [a.value for a in held_out], [example.amount for example in examples]
        return replace(self, spread=Spread.fit(np.array(estimates), np.array(truths), True))


def _pixel_mm(stone: StoneFeatures, trained_at: float) -> tuple[float, float]:
    wide, high = stone.pixel_mm
    return (wide, high) if wide and trained_at else (trained_at or 1.0,) * 2


def _shapes(stones: Sequence[StoneFeatures], trained_at: float) -> Floats:
    return np.array([describe(stone.cutout, _pixel_mm(stone, trained_at)) for stone in stones])


def _pictures(stones: Sequence[StoneFeatures], trained_at: float, mm_per_px: float) -> Image:
    zooms = [np.divide(_pixel_mm(stone, trained_at), mm_per_px) for stone in stones]
    return np.array([centred(s.cutout, (x, y)) for s, (x, y) in zip(stones, zooms, strict=True)])


def fit(examples: Sequence[Example], method: Method) -> ParticleModel:
    stones = [example.frames[0] for example in examples]
    classes_mm, classes = np.unique([e.retained_on_mm for e in examples], return_inverse=True)
    if len(classes_mm) < 2:
        raise BadInput("All the particles are of one class. Give at least two.")
    masses_g = np.array([example.amount for example in examples])
    scales = [float(stone.pixel_mm[0]) for stone in stones]
    if any(scales) and not all(scales):
        raise BadInput("Some particles have a scale and some have none.")
    mm_per_px, groups = float(np.median(scales)), [example.group for example in examples]
    reader: ShapeReader | NetworkReader
    if method.recipe == "paper":
        reader, summary = _fit_network(stones, mm_per_px, classes, masses_g, groups, method)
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
    trained_at: float,
    classes: Integers,
    masses_g: Floats,
    groups: list[str],
    method: Method,
) -> tuple[NetworkReader, str]:
    from estimators.particles import paper

    longest = max(max(s.cutout.shape[:2]) * max(_pixel_mm(s, trained_at)) for s in stones)
    mm_per_px = max(trained_at or 1.0, float(longest) / SIDE_PX)
    pictures = _pictures(stones, trained_at, mm_per_px)
    data = paper.StoneBatch(pictures, classes, masses_g, int(classes.max()) + 1)
    table = (
        paper.grid_search(data, grouped_folds(groups, 5, method.seed)) if method.grid_search else {}
    )
    settings = paper.best_of(table) if table else paper.Settings(augment=method.augment)
    watched = grouped_folds(groups, 10, method.seed) == 0
    network, _ = paper.train(data[~watched], data[watched], settings, method.seed)
    search = [(s.rate, s.mass_weight, s.augment, *scores) for s, scores in table.items()]
    summary = (
        f"CDW-MT-CNN at rate {settings.rate:g}, mass weight {settings.mass_weight:g}, "
        f"{'with' if settings.augment else 'without'} augmentation"
    )
    return NetworkReader(network.weights(), mm_per_px, search), summary


ESTIMATOR = Estimator(
    measure=measure, fit=fit, features_type=StoneFeatures, model_type=ParticleModel
)
