"""Train a model of single stones, and score it on a stratified fifth that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.errors import BadInput
from estimators.learning.models import Example, Method
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.particles.estimator import ParticleModel, fit
from estimators.reports.error_figures import mae, rmse
from estimators.validation.intervals import MIN_SAMPLES
from estimators.values.arrays import Floats
from estimators.values.results import Amount

MIN_PARTICLES = 20


@dataclass(frozen=True)
class ParticleFigures:
    particles: int
    tested: int
    accuracy: float
    mcc: float
    """Matthews' correlation coefficient of the classes."""
    rmse: float
    mae: float

    def __str__(self) -> str:
        return (
            f"On {self.tested} of {self.particles} particles, left out: "
            f"accuracy {self.accuracy:.1%}, MCC {self.mcc:.2f}, "
            f"mass RMSE {self.rmse:.3g} g, MAE {self.mae:.3g} g."
        )


@dataclass(frozen=True)
class TrainedParticles:
    model: ParticleModel
    figures: ParticleFigures
    tested: list[Example]
    estimates: list[Amount]


class ParticleOutcomes(NamedTuple):
    """Each array is (stones,). A class is given as the sieve that retains it."""

    true_mm: Floats
    estimated_mm: Floats
    mass_errors_g: Floats


def train_particles(
    examples: Sequence[Example], method: Method, progress: TrainingProgress = SILENT
) -> TrainedParticles:
    if len({example.group for example in examples}) < MIN_PARTICLES:
        raise BadInput(f"Training needs {MIN_PARTICLES} particles with their class and mass.")
    left_out = _stratified_fifth(examples, method.seed)
    tested = [example for example in examples if example.group in left_out]
    learnt = [example for example in examples if example.group not in left_out]
    model = fit(learnt, method, progress)
    estimates = model.estimate_each([example.frames[0] for example in tested])
    if method.recipe != "paper":
        # Learn again from all the stones. The published network would take too long for that.
        progress.check_cancelled()
        model = fit(examples, method, progress)
    if len(tested) >= MIN_SAMPLES:
        model = model.with_intervals(tested, estimates)
    return TrainedParticles(model, score(tested, estimates, len(examples)), tested, estimates)


def score(
    tested: Sequence[Example], estimates: Sequence[Amount], particles: int
) -> ParticleFigures:
    from sklearn.metrics import matthews_corrcoef

    true_mm, estimated_mm, errors_g = outcomes(tested, estimates)
    return ParticleFigures(
        particles=particles,
        tested=len(tested),
        accuracy=float(np.mean(true_mm == estimated_mm)),
        mcc=float(matthews_corrcoef(true_mm.astype(str), estimated_mm.astype(str))),
        rmse=rmse(errors_g),
        mae=mae(errors_g),
    )


def outcomes(tested: Sequence[Example], estimates: Sequence[Amount]) -> ParticleOutcomes:
    true_g = np.array([example.amount for example in tested], float)
    estimated_g = np.array([estimate.value for estimate in estimates], float)
    return ParticleOutcomes(
        true_mm=np.array([example.retained_on_mm for example in tested], float),
        estimated_mm=np.array([estimate.retained_on_mm for estimate in estimates], float),
        mass_errors_g=estimated_g - true_g,
    )


def _stratified_fifth(examples: Sequence[Example], seed: int) -> set[str]:
    """Choose every fifth group, going through the classes from the finest."""
    sieve_mm_of = {example.group: example.retained_on_mm for example in examples}
    shuffled = np.random.default_rng(seed).permutation(list(sieve_mm_of)).tolist()
    by_class = sorted(shuffled, key=lambda group: sieve_mm_of[group])
    return set(by_class[2::5])
