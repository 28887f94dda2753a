"""The mass paper's own evaluation, repeated on the user's data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_selection import f_regression

from estimators.learning.models import Example
from estimators.mass import paper
from estimators.mass.estimator import per_frame
from estimators.reports.content import (
    BarPlot,
    EstimatedValue,
    ParityPlot,
    ReportPart,
    TableValue,
    ValueTable,
)
from estimators.reports.error_figures import mae, rmse
from estimators.validation.folds import grouped_folds
from estimators.values.arrays import Floats, Integers

LIGHT_SHARE = 0.7
"""The paper's light range, below 22 g, held this share of its samples."""
TENTHS_FOR_TESTING = 3
VALIDATION_FOLDS = 5
LEAST_GROUPS = VALIDATION_FOLDS
WHOLE_RANGE = "General"


@dataclass(frozen=True)
class SplitSamples:
    """Each array has a row for each sample."""

    features: Floats
    """(samples, features), in the order of `paper.NAMES`."""
    mass_g: Floats
    groups: NDArray[np.generic]
    is_for_testing: NDArray[np.bool_]

    def are_enough(self, rows: Integers) -> bool:
        """Tell whether the samples in these rows can fill the folds."""
        return len(set(self.groups[rows])) >= LEAST_GROUPS


@dataclass(frozen=True)
class RangeFit:
    """The best of the paper's models on one range of masses."""

    training_rows: Integers
    test_rows: Integers
    validation_rmse_by_model: dict[str, float]
    best_model: str
    estimates_g: Floats
    """(samples,): also for those outside the range."""


def paper_report(examples: Sequence[Example], seed: int) -> Iterator[ReportPart]:
    frames, mass_g = per_frame(examples)
    groups = np.array([example.group for example in examples])
    samples = SplitSamples(
        features=np.array([frame.paper for frame in frames]),
        mass_g=mass_g,
        groups=groups,
        is_for_testing=grouped_folds(groups.tolist(), 10, seed) < TENTHS_FOR_TESTING,
    )
    training_rows = np.flatnonzero(~samples.is_for_testing)
    if not samples.are_enough(training_rows):
        return
    yield _f_tests(samples, training_rows)
    yield _models_on_ranges(samples, seed)


def _f_tests(samples: SplitSamples, rows: Integers) -> ReportPart:
    f_values, p_values = f_regression(samples.features[rows], samples.mass_g[rows])
    by_feature = list(zip(paper.NAMES, f_values, p_values, strict=True))
    return ReportPart(
        "F-tests: each feature against mass, on the 70 % for training",
        tables=[ValueTable(["Feature", "F", "p"], by_feature)],
    )


def _models_on_ranges(samples: SplitSamples, seed: int) -> ReportPart:
    mass_g = samples.mass_g
    light_below_g = np.quantile(mass_g, LIGHT_SHARE)
    ranges = {
        WHOLE_RANGE: np.full(len(mass_g), True),
        "Light": mass_g < light_below_g,
        "Heavy": mass_g >= light_below_g,
    }
    paragraphs = [
        f"Light is below {light_below_g:.3g}. The ranges are for this report only: choosing "
        "between their models would need the true mass."
    ]
    plots: list[ParityPlot | BarPlot] = []
    rows: list[list[TableValue]] = []
    general_estimates_g = np.zeros(len(mass_g))
    for name, is_inside in ranges.items():
        fit = _fit_range(samples, is_inside, seed)
        if fit is None:
            paragraphs.append(f"{name}: too few samples.")
            continue
        plots.append(BarPlot(f"{name}: five-fold RMSE", fit.validation_rmse_by_model))
        plots.append(_parity_plot(name, fit, mass_g))
        validation_rmse = fit.validation_rmse_by_model[fit.best_model]
        own = _test_figures(fit.estimates_g, mass_g, fit.test_rows)
        rows.append([name, fit.best_model, validation_rmse, *own])
        if name == WHOLE_RANGE:
            general_estimates_g = fit.estimates_g
        else:
            general = _test_figures(general_estimates_g, mass_g, fit.test_rows)
            rows.append([name, "the general one", None, *general])
    table = ValueTable(["Range", "Model", "Validation RMSE", "Test RMSE", "Test nMAE"], rows)
    return ReportPart("Seven models on three ranges", paragraphs, plots, tables=[table])


def _fit_range(samples: SplitSamples, is_inside: NDArray[np.bool_], seed: int) -> RangeFit | None:
    """Choose a model by cross-validation, and fit it. Give None if there are too few samples."""
    training_rows = np.flatnonzero(is_inside & ~samples.is_for_testing)
    test_rows = np.flatnonzero(is_inside & samples.is_for_testing)
    if not samples.are_enough(training_rows) or not len(test_rows):
        return None
    features = samples.features[training_rows]
    mass_g = samples.mass_g[training_rows]
    folds = grouped_folds(samples.groups[training_rows].tolist(), VALIDATION_FOLDS, seed)
    rmse_by_model = paper.validation_errors(features, mass_g, folds)
    best_model = min(rmse_by_model, key=lambda model: rmse_by_model[model])
    estimates_g = paper.MODELS[best_model](features, mass_g).predict(samples.features)
    return RangeFit(training_rows, test_rows, rmse_by_model, best_model, estimates_g)


def _parity_plot(range_name: str, fit: RangeFit, mass_g: Floats) -> ParityPlot:
    def values_in(rows: Integers) -> list[EstimatedValue]:
        return [EstimatedValue(mass_g[row], fit.estimates_g[row]) for row in rows]

    by_set = {"training": values_in(fit.training_rows), "test": values_in(fit.test_rows)}
    return ParityPlot(f"{range_name}: {fit.best_model}", "g", by_set)


def _test_figures(estimates_g: Floats, mass_g: Floats, rows: Integers) -> list[float]:
    """Work out the table's last two columns: the RMSE in g, and the MAE over the mean mass."""
    errors_g = estimates_g[rows] - mass_g[rows]
    mean_g = float(mass_g[rows].mean())
    # If every belt was empty, there is nothing to divide by.
    return [rmse(errors_g), mae(errors_g) / (mean_g or 1)]
