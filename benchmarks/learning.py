"""Drift, sisters and recalibration, on simulated plants."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.held_out import mean_amount
from benchmarks.simulated_plants import CAMERAS, measured_samples, method_for
from benchmarks.timing import report
from estimators.learning.estimator import Estimator
from estimators.learning.models import Example
from estimators.learning.samples import error_of, estimate_or_none
from estimators.learning.sisters import with_prior
from estimators.quantities import QUANTITIES
from estimators.validation.drift import LEAST_BASELINE, ewma

PLANTS = 6
SAMPLES = 40
SISTERS = 3
SAMPLES_PER_SISTER = 30
CHARTS = 1000
LONGEST_CHART = 2000

SamplesByPlant = dict[str, list[Example]]


def run(data: Path, scratch: Path) -> None:
    for quantity in QUANTITIES:
        if quantity not in CAMERAS:
            continue
        seeds = range(100, 100 + PLANTS)
        plants = {str(seed): measured_samples(quantity, seed, SAMPLES) for seed in seeds}
        _report_sisters(quantity, plants)
        _report_drift(quantity, plants)


def _report_sisters(quantity: str, plants: SamplesByPlant) -> None:
    """Compare a new plant's first model with and without what its sisters have learnt."""
    estimator = QUANTITIES[quantity].estimator
    five_alone = []
    five_with_sisters = []
    ten_alone = []
    for name, samples in plants.items():
        sisters = [other for other in plants if other != name][:SISTERS]
        helped = with_prior(
            estimator, {other: plants[other][:SAMPLES_PER_SISTER] for other in sisters}
        )
        for start in range(0, SAMPLES, 10):
            ten = samples[start : start + 10]
            tested = samples[:start] + samples[start + 10 :]
            five_alone.append(_mean_square_error(quantity, estimator, ten[:5], tested))
            five_with_sisters.append(_mean_square_error(quantity, helped, ten[:5], tested))
            ten_alone.append(_mean_square_error(quantity, estimator, ten, tested))

    def rmse(mean_squares: list[float]) -> str:
        return f"{np.sqrt(np.mean(mean_squares)):.3g}"

    figure = f"{rmse(five_with_sisters)}; 10 alone {rmse(ten_alone)}; 5 alone {rmse(five_alone)}"
    report(f"{quantity}: a new plant's RMSE with 5 samples and {SISTERS} sisters", figure)


def _mean_square_error(
    quantity: str, estimator: Estimator, training: Sequence[Example], tested: Sequence[Example]
) -> float:
    """Fit and test a model. A refusal counts as the answer that one would give without it."""
    model = estimator.fit(training, method_for(quantity))
    untrained = QUANTITIES[quantity].estimator.untrained
    errors = []
    for example in tested:
        answer = estimate_or_none(model, example)
        if not answer:
            answer = untrained.estimate(example.frames) if untrained else mean_amount(training)
        errors.append(error_of(answer, example))
    return float(np.mean(np.concatenate(errors) ** 2))


def _report_drift(quantity: str, plants: SamplesByPlant) -> None:
    """Run drift charts on errors drawn from those that the models really made, with their tails."""
    errors = _held_out_errors(quantity, plants)
    rng = np.random.default_rng(0)

    def samples_until_signal(bias: float) -> int:
        baseline = rng.choice(errors, LEAST_BASELINE)
        chart = ewma(baseline, rng.choice(errors, LONGEST_CHART) + bias)
        # A chart that never signals counts as signalling just after its end.
        signals = [*chart.signals, True]
        return signals.index(True) + 1

    two_deviations = 2 * float(np.std(errors))
    biases = [two_deviations, -two_deviations] * (CHARTS // 2)
    until_caught = np.median([samples_until_signal(bias) for bias in biases])
    until_false_alarm = [samples_until_signal(0) for _ in range(CHARTS)]
    report(f"{quantity}: samples until a bias of 2 s is caught, median", f"{until_caught:.0f}")
    report(
        f"{quantity}: samples until a false alarm",
        f"mean {np.mean(until_false_alarm):.0f}, median {np.median(until_false_alarm):.0f}, "
        f"cut off at {LONGEST_CHART}",
    )


def _held_out_errors(quantity: str, plants: SamplesByPlant) -> list[float]:
    """Train on each half of each plant's samples, and give the errors on the other half."""
    estimator = QUANTITIES[quantity].estimator
    errors = []
    for samples in plants.values():
        even = samples[::2]
        odd = samples[1::2]
        for training, tested in ((even, odd), (odd, even)):
            model = estimator.fit(training, method_for(quantity))
            for example in tested:
                answer = estimate_or_none(model, example)
                if answer:
                    errors.append(error_of(answer, example).mean())
    return errors
