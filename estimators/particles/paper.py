"""Training the published network as its sections 2.2.2 and 2.2.4 describe."""

import logging
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import swa_utils

from estimators.learning.regression import splits
from estimators.particles.cutouts import SIDE_PX
from estimators.particles.network import MultitaskNet, as_input
from estimators.values.arrays import Floats, Image, Integers

log = logging.getLogger(__name__)

PATIENCE = 5
MAX_EPOCHS = 60
BATCH = 16
MASS_JITTER = 0.05
VARIANTS = [
    v for v in product(range(3), (False, True), (False, True)) if v[0] == 0 or not all(v[1:])
]
"""Ten versions of each picture: (which rotation, brighter, blurred), from the plain one up."""


@dataclass(frozen=True)
class Settings:
    rate: float = 1e-3
    mass_weight: float = 0.1
    augment: bool = False


GRID = [Settings(*row) for row in product((1e-5, 1e-4, 1e-3), (0.1, 0.2), (False, True))]


@dataclass(frozen=True)
class StoneBatch:
    pictures: Image
    classes: Integers
    masses_g: Floats
    class_count: int

    def __getitem__(self, rows: Integers) -> "StoneBatch":
        return StoneBatch(
            self.pictures[rows], self.classes[rows], self.masses_g[rows], self.class_count
        )


def augmented(picture: Image, mass_g: float, variant: int, seed: list[int]) -> tuple[Image, float]:
    """The same seed gives the same version in every epoch, as a stored data set would."""
    turn, brighter, blurred = VARIANTS[variant]
    rng = np.random.default_rng([*seed, variant])
    if turn:
        degrees = -rng.uniform(20, 160) if turn == 1 else rng.uniform(200, 340)
        rotation = cv2.getRotationMatrix2D(((SIDE_PX - 1) / 2,) * 2, degrees, 1)
        picture = cv2.warpAffine(picture, rotation, (SIDE_PX, SIDE_PX))
    if brighter:
        picture = cv2.convertScaleAbs(picture, alpha=rng.uniform(1.2, 1.51))
    if blurred:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.7, 1.01))
    return picture, mass_g * (1 + rng.uniform(-MASS_JITTER, MASS_JITTER) * (variant > 0))


def train(
    learn: StoneBatch, watch: StoneBatch, settings: Settings, seed: int
) -> tuple[MultitaskNet, float]:
    """The network at its lowest loss on `watch`, and that loss. Only `learn` is augmented."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    network = MultitaskNet(learn.class_count, float(learn.masses_g.std()) or 1.0)
    optimiser = torch.optim.Adam(network.parameters(), settings.rate, (0.92, 0.997), 1e-8)
    versions = len(VARIANTS) if settings.augment else 1
    best_loss, best_epoch, best = np.inf, 0, network.weights()
    for epoch in range(MAX_EPOCHS // (3 if settings.augment else 1)):
        # Single steps are too noisy to stop by, so the mean of the epoch's weights is judged.
        mean = swa_utils.AveragedModel(network.train())
        order = rng.permutation(len(learn.classes) * versions)
        for batch in np.array_split(order, -(-len(order) // BATCH)):
            rows, variants = np.divmod(batch, versions)
            shown = [
                augmented(learn.pictures[row], learn.masses_g[row], variant, [seed, row])
                for row, variant in zip(rows, variants, strict=True)
            ]
            pictures, masses_g = map(np.array, zip(*shown, strict=True))
            optimiser.zero_grad()
            _loss(network(as_input(pictures)), learn.classes[rows], masses_g, settings).backward()
            optimiser.step()
            mean.update_parameters(network)
        judged: MultitaskNet = mean.module  # type: ignore[assignment]
        swa_utils.update_bn([as_input(learn.pictures[order[:128] // versions])], judged)
        loss = float(_loss(judged.read(watch.pictures), watch.classes, watch.masses_g, settings))
        log.info("Epoch %d: validation loss %.3f", epoch + 1, loss)
        if loss < best_loss:
            best_loss, best_epoch, best = loss, epoch, judged.weights()
        elif epoch - best_epoch >= PATIENCE:
            break
    return MultitaskNet.restore(learn.class_count, best), best_loss


def grid_search(stones: StoneBatch, folds: Integers) -> dict[Settings, tuple[float, float]]:
    """Each setting's accuracy and mass RMSE, averaged over the folds and two seeds."""
    table = {}
    for settings in GRID:
        log.info("Trying %s", settings)
        scores = []
        for seed, (learn, watch) in product((0, 1), splits(folds)):
            held = stones[watch]
            logits, masses = train(stones[learn], held, settings, seed)[0].read(held.pictures)
            right, errors = logits.argmax(1).numpy() == held.classes, masses.numpy() - held.masses_g
            scores.append((right.mean(), np.sqrt(np.mean(errors**2))))
        table[settings] = tuple(np.mean(scores, axis=0).tolist())
    return table


def best_of(table: dict[Settings, tuple[float, float]]) -> Settings:
    """The lowest sum of the ranks by accuracy and by RMSE."""
    ranks = (np.array([*table.values()]) * [-1, 1]).argsort(axis=0).argsort(axis=0)
    return list(table)[ranks.sum(axis=1).argmin()]


def _loss(
    output: tuple[Tensor, Tensor], classes: Integers, masses_g: Floats, settings: Settings
) -> Tensor:
    """Cross-entropy, plus the weighted Huber loss on grams (equations 1 and 2)."""
    logits, masses = output
    wrong_class = functional.cross_entropy(logits, torch.as_tensor(classes, device=logits.device))
    wrong_mass = functional.huber_loss(masses, torch.as_tensor(masses_g).to(masses))
    return wrong_class + settings.mass_weight * wrong_mass
