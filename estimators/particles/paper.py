"""Training the published network as its sections 2.2.2 and 2.2.4 describe."""

import math
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import swa_utils

from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.regression import splits
from estimators.particles.cutouts import SIDE_PX
from estimators.particles.network import ClassAndMass, MultitaskNet, as_input
from estimators.reports.error_figures import rmse
from estimators.values.arrays import Floats, Image, Integers

PATIENCE = 5
"""Training stops after this many epochs without a better validation loss."""
MAX_EPOCHS = 60
STONES_A_STEP = 16
BATCH_NORM_STONES = 128
"""The averaged network's batch norms are set from this many stones."""
MASS_JITTER = 0.05
GRID_SEEDS = (0, 1)


class Rotation(Enum):
    """The paper rotates "once" by 20 to 160 degrees clockwise, and "twice" by 200 to 340 back."""

    NONE = auto()
    ONCE = auto()
    TWICE = auto()


class PictureVariant(NamedTuple):
    rotation: Rotation = Rotation.NONE
    is_brighter: bool = False
    is_blurred: bool = False


VARIANTS = [
    PictureVariant(),
    PictureVariant(is_blurred=True),
    PictureVariant(is_brighter=True),
    PictureVariant(is_brighter=True, is_blurred=True),
    PictureVariant(Rotation.ONCE),
    PictureVariant(Rotation.ONCE, is_blurred=True),
    PictureVariant(Rotation.ONCE, is_brighter=True),
    PictureVariant(Rotation.TWICE),
    PictureVariant(Rotation.TWICE, is_blurred=True),
    PictureVariant(Rotation.TWICE, is_brighter=True),
]
"""The paper's ten versions of each picture. A version's number seeds its random draws."""


@dataclass(frozen=True)
class Settings:
    """What the grid search varies."""

    rate: float = 1e-3
    mass_weight: float = 0.1
    augment: bool = False


GRID = [
    Settings(rate, mass_weight, augment)
    for rate, mass_weight, augment in product((1e-5, 1e-4, 1e-3), (0.1, 0.2), (False, True))
]


class SettingsScore(NamedTuple):
    accuracy: float
    rmse_g: float


@dataclass(frozen=True)
class StoneBatch:
    pictures: Image
    """(stones, 225, 225, 3)."""
    classes: Integers
    """(stones,), from 0."""
    masses_g: Floats
    """(stones,)."""
    class_count: int

    def __getitem__(self, rows: Integers) -> "StoneBatch":
        return StoneBatch(
            self.pictures[rows], self.classes[rows], self.masses_g[rows], self.class_count
        )


def augmented(picture: Image, mass_g: float, variant: int, seed: list[int]) -> tuple[Image, float]:
    """Give one of the `VARIANTS` of a picture, and its jittered mass.

    The same seed gives the same version in every epoch, as a stored data set would.
    """
    changes = VARIANTS[variant]
    rng = np.random.default_rng([*seed, variant])
    if changes.rotation != Rotation.NONE:
        picture = _rotated(picture, degrees_of(changes.rotation, rng))
    if changes.is_brighter:
        picture = cv2.convertScaleAbs(picture, alpha=rng.uniform(1.2, 1.51))
    if changes.is_blurred:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.7, 1.01))
    if variant > 0:
        mass_g = mass_g * (1 + rng.uniform(-MASS_JITTER, MASS_JITTER))
    return picture, mass_g


def degrees_of(rotation: Rotation, rng: np.random.Generator) -> float:
    """Draw an angle, counterclockwise. The second turn alone would repeat the first's angles."""
    degrees = -rng.uniform(20, 160)
    if rotation == Rotation.TWICE:
        degrees += rng.uniform(200, 340)
    return degrees


def _rotated(picture: Image, degrees: float) -> Image:
    middle = (SIDE_PX - 1) / 2
    rotation = cv2.getRotationMatrix2D((middle, middle), degrees, 1)
    return cv2.warpAffine(picture, rotation, (SIDE_PX, SIDE_PX))


def train(
    learn: StoneBatch,
    watch: StoneBatch,
    settings: Settings,
    seed: int,
    progress: TrainingProgress = SILENT,
) -> MultitaskNet:
    """Give the network as it was at its lowest loss on `watch`. Only `learn` is augmented."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = MultitaskNet(learn.class_count, typical_g=float(learn.masses_g.std()) or 1.0)
    optimiser = torch.optim.Adam(network.parameters(), settings.rate, (0.92, 0.997), 1e-8)
    versions = len(VARIANTS) if settings.augment else 1
    epochs = MAX_EPOCHS // 3 if settings.augment else MAX_EPOCHS

    best_loss = math.inf
    best_epoch = 0
    best_weights = network.weights()
    for epoch in range(epochs):
        # Single steps are too noisy to stop by, so the mean of the epoch's weights is judged.
        averaged = swa_utils.AveragedModel(network.train())
        shuffled = rng.permutation(len(learn.classes) * versions)
        for numbers in np.array_split(shuffled, math.ceil(len(shuffled) / STONES_A_STEP)):
            progress.check_cancelled()
            rows, variants = np.divmod(numbers, versions)
            batch = _augmented_batch(learn, rows, variants, seed)
            optimiser.zero_grad()
            _loss(network(as_input(batch.pictures)), batch, settings).backward()
            optimiser.step()
            averaged.update_parameters(network)

        judged: MultitaskNet = averaged.module  # type: ignore[assignment]
        some_rows = shuffled[:BATCH_NORM_STONES] // versions
        swa_utils.update_bn([as_input(learn.pictures[some_rows])], judged)
        loss = float(_loss(judged.read(watch.pictures), watch, settings))
        progress.log(f"Epoch {epoch + 1}: validation loss {loss:.3f}")
        if loss < best_loss:
            best_loss = loss
            best_epoch = epoch
            best_weights = judged.weights()
        elif epoch - best_epoch >= PATIENCE:
            break
    return MultitaskNet.restore(learn.class_count, best_weights)


def _augmented_batch(
    stones: StoneBatch, rows: Integers, variants: Integers, seed: int
) -> StoneBatch:
    pictures = []
    masses_g = []
    for row, variant in zip(rows, variants, strict=True):
        picture, mass_g = augmented(
            stones.pictures[row], stones.masses_g[row], variant, [seed, row]
        )
        pictures.append(picture)
        masses_g.append(mass_g)
    classes = stones.classes[rows]
    return StoneBatch(np.array(pictures), classes, np.array(masses_g), stones.class_count)


def grid_search(
    stones: StoneBatch, folds: Integers, progress: TrainingProgress = SILENT
) -> dict[Settings, SettingsScore]:
    """Score each of the `GRID`, as the mean over the folds and two seeds."""
    mean_scores = {}
    for done, settings in enumerate(GRID):
        progress.advance(done, len(GRID))
        progress.log(f"Trying {settings}")
        scores = []
        for seed, (learn, watch) in product(GRID_SEEDS, splits(folds)):
            watched = stones[watch]
            network = train(stones[learn], watched, settings, seed, progress)
            scores.append(_score(network, watched))
        accuracy, rmse_g = np.mean(scores, axis=0).tolist()
        mean_scores[settings] = SettingsScore(accuracy, rmse_g)
    return mean_scores


def _score(network: MultitaskNet, stones: StoneBatch) -> SettingsScore:
    output = network.read(stones.pictures)
    is_right = output.logits.argmax(1).numpy() == stones.classes
    errors_g = output.masses_g.numpy() - stones.masses_g
    return SettingsScore(is_right.mean(), rmse(errors_g))


def best_of(scores: dict[Settings, SettingsScore]) -> Settings:
    """Choose the settings with the lowest sum of their ranks by accuracy and by RMSE."""
    accuracies = np.array([score.accuracy for score in scores.values()])
    rmses_g = np.array([score.rmse_g for score in scores.values()])
    rank_sums = _ranks(-accuracies) + _ranks(rmses_g)
    return list(scores)[rank_sums.argmin()]


def _ranks(values: Floats) -> Integers:
    return values.argsort().argsort()


def _loss(output: ClassAndMass, truth: StoneBatch, settings: Settings) -> Tensor:
    """Add the cross-entropy and the weighted Huber loss on grams (equations 1 and 2)."""
    classes = torch.as_tensor(truth.classes, device=output.logits.device)
    masses_g = torch.as_tensor(truth.masses_g).to(output.masses_g)
    class_loss = functional.cross_entropy(output.logits, classes)
    mass_loss = functional.huber_loss(output.masses_g, masses_g)
    return class_loss + settings.mass_weight * mass_loss
