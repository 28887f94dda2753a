"""Fitted regressions as plain arrays, so that a model file holds no code and needs only numpy."""

from collections.abc import Iterator
from typing import Self, TypeAlias

import numpy as np
from msgspec import Struct

from estimators.values.arrays import Floats, Integers

PENALTIES = np.geomspace(1e-6, 1e3, 19)
MOST_EXACT = 150
"""Rows up to which LSSVR is solved exactly, at a cost that grows with their cube."""


class Scaler(Struct, frozen=True):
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
    path: Floats
    precision: Floats

    def distances(self, x: Floats) -> Floats:
        """Squared, in standard deviations, from each row to each point of the path."""
        away = self.scaler(x)[:, None] - self.path
        return ((away @ self.precision) * away).sum(axis=2)

    def predict(self, x: Floats) -> Floats:
        # Student's t with 8 degrees of freedom, since the scatter is itself an estimate.
        likelihood = (1 + self.distances(x) / 8) ** (-(8 + x.shape[1]) / 2)
        return likelihood @ self.values / likelihood.sum(axis=1)


Regression: TypeAlias = Linear | Kernel | Perceptron | Locus


def rbf(a: Floats, b: Floats, gamma: float) -> Floats:
    squares = (a**2).sum(axis=1)[:, None] + (b**2).sum(axis=1) - 2 * a @ b.T
    return np.exp(-gamma * np.maximum(squares, 0))


def splits(folds: Integers) -> Iterator[tuple[Integers, Integers]]:
    """For each fold, the rows to learn from and the rows to score on."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def ridge(
    x: Floats, y: Floats, folds: Integers, through_zero: bool = False
) -> tuple[Linear, Floats]:
    """Ridge regression with the penalty that validates best, and its out-of-fold predictions."""
    models, held_out = ridges(x, y, folds, through_zero)
    best = ((held_out - y[:, None]) ** 2).sum(axis=0).argmin()
    return models[best], held_out[:, best]


def ridges(
    x: Floats, y: Floats, folds: Integers, through_zero: bool = False
) -> tuple[list[Linear], Floats]:
    """For each of `PENALTIES`, the regression and a column of out-of-fold predictions."""
    scaler = Scaler.fit(x)
    if through_zero:
        scaler = Scaler(np.zeros_like(scaler.mean), scaler.deviation)
    scaled = scaler(x)
    held_out = np.empty((len(y), len(PENALTIES)))
    for learn, score in splits(folds):
        weights, offsets = _ridge_path(scaled[learn], y[learn], through_zero)
        held_out[score] = scaled[score] @ weights + offsets
    weights, offsets = _ridge_path(scaled, y, through_zero)
    pairs = zip(weights.T.copy(), offsets.tolist(), strict=True)
    return [Linear(scaler, *pair) for pair in pairs], held_out


def _ridge_path(x: Floats, y: Floats, through_zero: bool) -> tuple[Floats, Floats]:
    """A column of weights and an offset for each penalty, from the smaller of the two Grams."""
    centre, mean = (np.zeros(x.shape[1]), 0) if through_zero else (x.mean(axis=0), y.mean())
    x, y, wide = x - centre, y - mean, x.shape[1] > len(x)
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    projected = vectors.T @ (y if wide else x.T @ y)
    solved = vectors @ (projected[:, None] / (values[:, None] + len(y) * PENALTIES))
    weights = x.T @ solved if wide else solved
    return weights, mean - centre @ weights


def lssvr(
    x: Floats, y: Floats, folds: Integers, gammas: tuple[float, ...]
) -> tuple[Kernel, Floats]:
    """Least squares support vector regression, tuned on `folds`, with out-of-fold predictions.

    Solves Suykens' system [[0, 1'], [1, K + I/C]] [b, a] = [0, y]. The errors on a left-out fold
    follow from a block of that system's inverse, so no fold is ever refitted.
    """
    if len(y) > MOST_EXACT:
        return _fixed_size_lssvr(x, y, folds, gammas)
    scaler = Scaler.fit(x)
    scaled = scaler(x)
    members = [score for _, score in splits(folds) if len(score) > 1]
    tried = []
    for gamma in gammas:
        values, vectors = np.linalg.eigh(rbf(scaled, scaled, gamma))
        for c in (1.0, 10.0, 1e2, 1e3, 1e4):
            inverse = (vectors / (values + 1 / c)) @ vectors.T
            ones = inverse.sum(axis=1)
            block = inverse - np.outer(ones, ones) / ones.sum()
            weights = block @ y
            errors = weights / block.diagonal()
            for rows in members:
                errors[rows] = np.linalg.solve(block[np.ix_(rows, rows)], weights[rows])
            offset = float(ones @ y / ones.sum())
            tried.append((Kernel(scaler, scaled, gamma, weights, offset), errors))
    kernel, errors = min(tried, key=lambda pair: float(pair[1] @ pair[1]))
    return kernel, y - errors


def _fixed_size_lssvr(
    x: Floats, y: Floats, folds: Integers, gammas: tuple[float, ...]
) -> tuple[Kernel, Floats]:
    """The same in the span of a few centres (Nystroem), at a cost that grows only with the rows."""
    scaler = Scaler.fit(x)
    scaled = scaler(x)
    # Each centre is the row farthest from those before it, so that rare colours get one too.
    chosen, away = [0], np.linalg.norm(scaled - scaled[0], axis=1)
    while len(chosen) < 20 * x.shape[1] and away.any():
        chosen.append(int(away.argmax()))
        away = np.minimum(away, np.linalg.norm(scaled - scaled[chosen[-1]], axis=1))
    centres, tried = scaled[chosen], []
    for gamma in gammas:
        values, vectors = np.linalg.eigh(rbf(centres, centres, gamma))
        kept = values > 1e-9 * values.max()
        basis = vectors[:, kept] / np.sqrt(values[kept])
        mapped, held_out = rbf(scaled, centres, gamma) @ basis, np.empty((len(y), len(PENALTIES)))
        for learn, score in splits(folds % 5):
            weights, offsets = _ridge_path(mapped[learn], y[learn], False)
            held_out[score] = mapped[score] @ weights + offsets
        best = ((held_out - y[:, None]) ** 2).sum(axis=0).argmin()
        weights, offsets = _ridge_path(mapped, y, False)
        kernel = Kernel(scaler, centres, gamma, basis @ weights[:, best], float(offsets[best]))
        tried.append((kernel, held_out[:, best]))
    return min(tried, key=lambda pair: float(((pair[1] - y) ** 2).sum()))


def locus(x: Floats, y: Floats, folds: Integers) -> Locus:
    """Calibrate the way a chemist does: fit the readings to the known values, then invert."""
    scaler = Scaler.fit(x)
    margin = 0.1 * np.ptp(y)
    grid = np.linspace(y.min() - margin, y.max() + margin, 301)
    curves = [
        lssvr(y[:, None], column, folds, (0.03, 0.1, 0.3, 1.0, 3.0)) for column in scaler(x).T
    ]
    misses = scaler(x) - np.column_stack([held_out for _, held_out in curves])
    scatter = misses.T @ misses / len(y)
    # With few samples the scatter's thin directions are luck, so they are widened.
    scatter += np.diag(np.diag(scatter) * 2 / len(y) + 1e-8)
    path = np.column_stack([curve.predict(grid[:, None]) for curve, _ in curves])
    return Locus(scaler, grid, path, np.linalg.inv(scatter))
