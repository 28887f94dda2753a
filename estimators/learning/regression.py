"""Fitted regressions as plain arrays, so that a model file holds no code and needs only numpy.

`x` is always (rows, inputs). `y`, `folds` and predictions are (rows,).
"""

from collections.abc import Iterator
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from msgspec import Struct

from estimators.values.arrays import Floats, Integers

PENALTIES = np.geomspace(1e-6, 1e3, 19)
"""Those that ridge regression tries."""
LSSVR_COSTS = (1.0, 10.0, 1e2, 1e3, 1e4)
"""The values of Suykens' C that are tried."""
MOST_EXACT = 150
"""Rows up to which LSSVR is solved exactly, at a cost that grows with their cube."""
CENTRES_AN_INPUT = 20
FIXED_SIZE_FOLDS = 5
LOCUS_POINTS = 301
LOCUS_GAMMAS = (0.03, 0.1, 0.3, 1.0, 3.0)
LOCUS_DEGREES_OF_FREEDOM = 8


class Scaler(Struct, frozen=True):
    """Standardises each input. Both arrays are (inputs,)."""

    mean: Floats
    deviation: Floats

    @classmethod
    def fit(cls, x: Floats) -> Self:
        deviation = x.std(axis=0)
        return cls(x.mean(axis=0), np.where(deviation > 1e-12, deviation, 1.0))

    def __call__(self, x: Floats) -> Floats:
        return (x - self.mean) / self.deviation


class Linear(Struct, frozen=True, tag=True):
    scaler: Scaler
    weights: Floats
    offset: float

    def predict(self, x: Floats) -> Floats:
        return self.scaler(x) @ self.weights + self.offset


class Kernel(Struct, frozen=True, tag=True):
    """A sum of radial basis functions, as support vector regression and LSSVR both give."""

    scaler: Scaler
    centres: Floats
    gamma: float
    weights: Floats
    offset: float

    def predict(self, x: Floats) -> Floats:
        return rbf(self.scaler(x), self.centres, self.gamma) @ self.weights + self.offset


class Perceptron(Struct, frozen=True, tag=True):
    """One hidden layer of rectified units."""

    scaler: Scaler
    hidden: Floats
    hidden_offsets: Floats
    weights: Floats
    offset: float

    def predict(self, x: Floats) -> Floats:
        units = np.maximum(self.scaler(x) @ self.hidden + self.hidden_offsets, 0)
        return units @ self.weights + self.offset


class Locus(Struct, frozen=True, tag=True):
    """The path that the inputs trace as the value rises, and their scatter about it."""

    scaler: Scaler
    values: Floats
    """(points,)."""
    path: Floats
    """(points, inputs): the scaled inputs to be expected at each of the values."""
    precision: Floats
    """(inputs, inputs): the inverse of the scatter's covariance."""

    def distances(self, x: Floats) -> Floats:
        """Give the squared distances in standard deviations, as (rows, points of the path)."""
        away = self.scaler(x)[:, None] - self.path
        return ((away @ self.precision) * away).sum(axis=2)

    def predict(self, x: Floats) -> Floats:
        # Student's t rather than a normal distribution, since the scatter is itself an estimate.
        freedom = LOCUS_DEGREES_OF_FREEDOM
        likelihood = (1 + self.distances(x) / freedom) ** (-(freedom + x.shape[1]) / 2)
        return likelihood @ self.values / likelihood.sum(axis=1)


Regression: TypeAlias = Linear | Kernel | Perceptron | Locus


def rbf(a: Floats, b: Floats, gamma: float) -> Floats:
    """Give the Gaussian kernel between the rows of two arrays, as (rows of a, rows of b)."""
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return np.exp(-gamma * np.maximum(squares, 0))


def splits(folds: Integers) -> Iterator[tuple[Integers, Integers]]:
    """Yield, for each fold, the rows to learn from and the rows to score on."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


class _RidgePath(NamedTuple):
    """A ridge regression for each of `PENALTIES`."""

    weights: Floats
    """(inputs, penalties)."""
    offsets: Floats
    """(penalties,)."""


def ridge(
    x: Floats, y: Floats, folds: Integers, through_zero: bool = False
) -> tuple[Linear, Floats]:
    """Fit with the penalty that validates best. Also give the out-of-fold predictions."""
    models, held_out = ridges(x, y, folds, through_zero)
    best = _best_penalty(held_out, y)
    return models[best], held_out[:, best]


def ridges(
    x: Floats, y: Floats, folds: Integers, through_zero: bool = False
) -> tuple[list[Linear], Floats]:
    """Fit with each of `PENALTIES`. Also give the (rows, penalties) out-of-fold predictions."""
    scaler = Scaler.fit(x)
    if through_zero:
        scaler = Scaler(np.zeros_like(scaler.mean), scaler.deviation)
    scaled = scaler(x)
    held_out = _ridge_held_out(scaled, y, folds, through_zero)
    path = _ridge_path(scaled, y, through_zero)
    models = []
    for weights, offset in zip(path.weights.T.copy(), path.offsets.tolist(), strict=True):
        models.append(Linear(scaler, weights, offset))
    return models, held_out


def _ridge_held_out(x: Floats, y: Floats, folds: Integers, through_zero: bool) -> Floats:
    """Predict each row from the other folds, as (rows, penalties)."""
    held_out = np.empty((len(y), len(PENALTIES)))
    for learn, score in splits(folds):
        path = _ridge_path(x[learn], y[learn], through_zero)
        held_out[score] = x[score] @ path.weights + path.offsets
    return held_out


def _best_penalty(held_out: Floats, y: Floats) -> int:
    squared_errors = (held_out - y[:, None]) ** 2
    return int(squared_errors.sum(axis=0).argmin())


def _ridge_path(x: Floats, y: Floats, through_zero: bool) -> _RidgePath:
    """Solve for all the penalties at once, from the smaller of the two Gram matrices."""
    x_mean = np.zeros(x.shape[1]) if through_zero else x.mean(axis=0)
    y_mean = 0 if through_zero else y.mean()
    x = x - x_mean
    y = y - y_mean

    def solve(gram: Floats, right_side: Floats) -> Floats:
        values, vectors = np.linalg.eigh(gram)
        projected = vectors.T @ right_side
        return vectors @ (projected[:, None] / (values[:, None] + len(y) * PENALTIES))

    is_wide = x.shape[1] > len(x)
    weights = x.T @ solve(x @ x.T, y) if is_wide else solve(x.T @ x, x.T @ y)
    return _RidgePath(weights, y_mean - x_mean @ weights)


class _KernelTrial(NamedTuple):
    kernel: Kernel
    held_out: Floats
    squared_error: float


def lssvr(
    x: Floats, y: Floats, folds: Integers, gammas: tuple[float, ...]
) -> tuple[Kernel, Floats]:
    """Fit least squares support vector regression, tuned on `folds`.

    Also give the out-of-fold predictions.
    """
    if len(y) > MOST_EXACT:
        trials = _fixed_size_lssvr_trials(x, y, folds, gammas)
    else:
        trials = _exact_lssvr_trials(x, y, folds, gammas)
    best = min(trials, key=lambda trial: trial.squared_error)
    return best.kernel, best.held_out


def _exact_lssvr_trials(
    x: Floats, y: Floats, folds: Integers, gammas: tuple[float, ...]
) -> list[_KernelTrial]:
    """Solve Suykens' system [[0, 1'], [1, K + I/C]] [b, a] = [0, y] for each gamma and C.

    The errors on a left-out fold follow from a block of that system's inverse, so no fold is
    ever refitted.
    """
    scaler = Scaler.fit(x)
    scaled = scaler(x)
    folds_of_several_rows = [score for _, score in splits(folds) if len(score) > 1]
    trials = []
    for gamma in gammas:
        values, vectors = np.linalg.eigh(rbf(scaled, scaled, gamma))
        for cost in LSSVR_COSTS:
            inverse = (vectors / (values + 1 / cost)) @ vectors.T
            row_sums = inverse.sum(axis=1)
            block = inverse - np.outer(row_sums, row_sums) / row_sums.sum()
            weights = block @ y
            errors = weights / block.diagonal()  # Right for each row that is a fold by itself.
            for rows in folds_of_several_rows:
                errors[rows] = np.linalg.solve(block[np.ix_(rows, rows)], weights[rows])
            offset = float(row_sums @ y / row_sums.sum())
            kernel = Kernel(scaler, scaled, gamma, weights, offset)
            trials.append(_KernelTrial(kernel, y - errors, float(errors @ errors)))
    return trials


def _fixed_size_lssvr_trials(
    x: Floats, y: Floats, folds: Integers, gammas: tuple[float, ...]
) -> list[_KernelTrial]:
    """Solve in the span of a few centres (Nystroem), at a cost that grows only with the rows."""
    scaler = Scaler.fit(x)
    scaled = scaler(x)
    centres = _spread_centres(scaled, CENTRES_AN_INPUT * x.shape[1])
    trials = []
    for gamma in gammas:
        values, vectors = np.linalg.eigh(rbf(centres, centres, gamma))
        kept = values > 1e-9 * values.max()
        basis = vectors[:, kept] / np.sqrt(values[kept])
        mapped = rbf(scaled, centres, gamma) @ basis
        held_out = _ridge_held_out(mapped, y, folds % FIXED_SIZE_FOLDS, through_zero=False)
        best = _best_penalty(held_out, y)
        path = _ridge_path(mapped, y, through_zero=False)
        weights = basis @ path.weights[:, best]
        kernel = Kernel(scaler, centres, gamma, weights, float(path.offsets[best]))
        squared_error = float(((held_out[:, best] - y) ** 2).sum())
        trials.append(_KernelTrial(kernel, held_out[:, best], squared_error))
    return trials


def _spread_centres(x: Floats, most: int) -> Floats:
    """Choose rows, each the farthest from those before it, so that rare colours get one too."""
    chosen = [0]
    distances = np.linalg.norm(x - x[0], axis=1)
    while len(chosen) < most and distances.any():
        farthest = int(distances.argmax())
        chosen.append(farthest)
        distances = np.minimum(distances, np.linalg.norm(x - x[farthest], axis=1))
    return x[chosen]


def locus(x: Floats, y: Floats, folds: Integers) -> Locus:
    """Calibrate the way a chemist does: fit the readings to the known values, then invert."""
    scaler = Scaler.fit(x)
    scaled = scaler(x)
    margin = 0.1 * np.ptp(y)
    values = np.linspace(y.min() - margin, y.max() + margin, LOCUS_POINTS)
    path_columns = []
    held_out_columns = []
    for readings in scaled.T:
        curve, held_out = lssvr(y[:, None], readings, folds, LOCUS_GAMMAS)
        path_columns.append(curve.predict(values[:, None]))
        held_out_columns.append(held_out)
    misses = scaled - np.column_stack(held_out_columns)
    scatter = misses.T @ misses / len(y)
    # With few samples the scatter's thin directions are luck, so they are widened.
    scatter += np.diag(np.diag(scatter) * 2 / len(y) + 1e-8)
    return Locus(scaler, values, np.column_stack(path_columns), np.linalg.inv(scatter))
