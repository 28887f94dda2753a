"""Drift, sisters and recalibration, on simulated plants."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.simulated_plants import method, plant
from benchmarks.timing import report
from estimators.learning.models import Example, Model
from estimators.learning.samples import error_of, estimate_or_none
from estimators.learning.sisters import with_prior
from estimators.quantities import QUANTITIES
from estimators.validation.drift import LEAST_BASELINE, ewma
from estimators.values.arrays import Floats
from estimators.values.results import Amount

PLANTS, SAMPLES, CHARTS, LONGEST = 6, 40, 1000, 2000


def errors(
    model: Model, quantity: str, learnt: Sequence[Example], tested: Sequence[Example]
) -> list[Floats]:
    """A refusal counts as the answer that one would give without the model."""
    plain = QUANTITIES[quantity].estimator.untrained

    def guess(example: Example) -> object:
        if plain:
            return plain.estimate(example.frames)
        return Amount(float(np.mean([e.amount for e in learnt])), "")

    return [error_of(estimate_or_none(model, e) or guess(e), e) for e in tested]  # type: ignore[arg-type]


def _sisters(quantity: str, plants: dict[str, list[Example]]) -> None:
    estimator, squares = QUANTITIES[quantity].estimator, np.zeros(3)
    for name, own in plants.items():
        others = {other: found[:30] for other, found in list(plants.items()) if other != name}
        helped = with_prior(estimator, dict(list(others.items())[:3]))
        for start in range(0, SAMPLES, 10):
            first, tested = own[start : start + 10], own[:start] + own[start + 10 :]
            for way, (how, count) in enumerate(((estimator, 5), (helped, 5), (estimator, 10))):
                model = how.fit(first[:count], method(quantity))
                squares[way] += np.mean(
                    np.concatenate(errors(model, quantity, first[:count], tested)) ** 2
                )
    alone, sisters, ten = np.sqrt(squares / (len(plants) * SAMPLES / 10))
    figure = f"{sisters:.3g}; 10 alone {ten:.3g}; 5 alone {alone:.3g}"
    report(f"{quantity}: a new plant's RMSE with 5 samples and 3 sisters", figure)


def _drift(quantity: str, plants: dict[str, list[Example]]) -> None:
    """Each chart draws from the errors that the plants' models really made, with their tails."""
    pool = []
    for own in plants.values():
        for learnt, tested in ((own[::2], own[1::2]), (own[1::2], own[::2])):
            model = QUANTITIES[quantity].estimator.fit(learnt, method(quantity))
            pool += [
                error_of(answer, e).mean() for e in tested if (answer := estimate_or_none(model, e))
            ]
    rng, bias = np.random.default_rng(0), 2 * np.std(pool)

    def first_signal(shift: float) -> int:
        chart = ewma(rng.choice(pool, LEAST_BASELINE), rng.choice(pool, LONGEST) + shift)
        return [*chart.signals, True].index(True) + 1

    caught = np.median([first_signal(bias * (-1) ** n) for n in range(CHARTS)])
    quiet = [first_signal(0) for _ in range(CHARTS)]
    report(f"{quantity}: samples until a bias of 2 s is caught, median", f"{caught:.0f}")
    figure = f"mean {np.mean(quiet):.0f}, median {np.median(quiet):.0f}, cut off at {LONGEST}"
    report(f"{quantity}: samples until a false alarm", figure)


def run(data: Path, scratch: Path) -> None:
    for quantity in QUANTITIES:
        plants = {str(seed): plant(quantity, seed, SAMPLES) for seed in range(100, 100 + PLANTS)}
        _sisters(quantity, plants)
        _drift(quantity, plants)
