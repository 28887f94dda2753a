"""Train a model of single stones, and score it on a stratified fifth that it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.errors import BadInput
from estimators.learning.models import Example, Method
from estimators.particles.estimator import ParticleModel, fit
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


def train_particles(examples: Sequence[Example], method: Method) -> TrainedParticles:
    """The default recipe then learns again from all the stones; the network takes too long."""
    if len({example.group for example in examples}) < MIN_PARTICLES:
        raise BadInput(f"Training needs {MIN_PARTICLES} particles with their class and mass.")
    left_out = _stratified_fifth(examples, method.seed)
    tested = [example for example in examples if example.group in left_out]
    model = fit([example for example in examples if example.group not in left_out], method)
    estimates = model.estimate_each([example.frames[0] for example in tested])
    if method.recipe != "paper":
        model = fit(examples, method)
    if len(tested) >= MIN_SAMPLES:
        model = model.with_intervals(tested, estimates)
    return TrainedParticles(model, score(tested, estimates, len(examples)), tested, estimates)


def score(
    tested: Sequence[Example], estimates: Sequence[Amount], particles: int
) -> ParticleFigures:
    from sklearn.metrics import matthews_corrcoef

    true, found, errors = outcomes(tested, estimates)
    return ParticleFigures(
        particles=particles,
        tested=len(tested),
        accuracy=float(np.mean(true == found)),
        mcc=float(matthews_corrcoef(true.astype(str), found.astype(str))),
        rmse=float(np.sqrt(np.mean(errors**2))),
        mae=float(np.abs(errors).mean()),
    )


def outcomes(
    tested: Sequence[Example], estimates: Sequence[Amount]
) -> tuple[Floats, Floats, Floats]:
    """The true classes, the estimated ones, and the errors of the masses."""
    pairs = zip(tested, estimates, strict=True)
    rows = [(e.retained_on_mm, a.retained_on_mm, a.value - e.amount) for e, a in pairs]
    true, found, errors = np.array(rows, float).T
    return true, found, errors


def _stratified_fifth(examples: Sequence[Example], seed: int) -> set[str]:
    """Every fifth group, going through the classes in order."""
    sieve_of = {example.group: example.retained_on_mm for example in examples}
    shuffled = np.random.default_rng(seed).permutation(list(sieve_of)).tolist()
    return set(sorted(shuffled, key=sieve_of.__getitem__)[2::5])
