"""The default recipe for single stones: measured shape in, so a thousand stones are plenty."""

from functools import partial
from typing import Self

import numpy as np
from msgspec import Struct

from estimators.learning import ensemble
from estimators.learning.ensemble import Candidate, Member
from estimators.learning.regression import Linear, Scaler, lssvr, ridge
from estimators.particles.cutouts import LENGTHS
from estimators.values.arrays import Floats, Integers

MOST_FOR_A_KERNEL = 2000
"""With more stones than this, mass is learnt by ridge regression alone."""
SIZE_PENALTY = 1e-4
"""The overall size is what decides the class, so its weight is hardly held back."""


def _terms(shapes: Floats) -> Floats:
    """Turn (..., 13) shapes into (..., 14) inputs of a regression.

    Lengths are taken relative to the overall size, so that none repeats another.
    """
    size = shapes[..., :1]
    proportions = shapes[..., 1:LENGTHS] - size
    colour_and_shading = shapes[..., LENGTHS:]
    smallness = np.exp(-size / 2)
    return np.concatenate([size, proportions, colour_and_shading, smallness], axis=-1)


VIEWS: ensemble.Views[Floats] = {"shape": _terms}


class ShapeReader(Struct, frozen=True, tag=True):
    """Regressions from what `cutouts.describe` measures to a stone's class and mass."""

    size: Linear
    """A hidden size, on which the classes follow one another at `cuts`."""
    cuts: Floats
    mass: list[Member]

    @classmethod
    def fit(cls, shapes: Floats, classes: Integers, masses_g: Floats, folds: Integers) -> Self:
        """Learn from (stones, 13) shapes. The other arrays are (stones,)."""
        candidates = [Candidate("shape", ridge, "log")]
        if len(shapes) <= MOST_FOR_A_KERNEL:
            candidates.append(Candidate("shape", partial(lssvr, gammas=(0.003,)), "log"))
        # A stone lighter than the scale's last digit is written down as nothing.
        least_g = masses_g[masses_g > 0].min(initial=1) / 2
        masses_g = np.maximum(masses_g, least_g)
        fitted = ensemble.fit_each(candidates, VIEWS, list(shapes), masses_g, folds)
        mass = ensemble.blend(fitted, masses_g).members
        size, cuts = _fit_ordered_classes(_terms(shapes), classes)
        return cls(size, cuts, mass)

    def read(self, shapes: Floats) -> tuple[Integers, Floats]:
        """Give the class and the mass in g for each of (stones, 13) shapes."""
        classes = np.searchsorted(self.cuts, self.size.predict(_terms(shapes)))
        return classes, ensemble.predict(self.mass, VIEWS, list(shapes))


def _fit_ordered_classes(x: Floats, classes: Integers) -> tuple[Linear, Floats]:
    """Fit ordered logistic regression to (stones, inputs). Give the hidden size, and its cuts.

    All classes share one set of weights, since size has one order.
    """
    from scipy.optimize import minimize
    from scipy.special import expit

    scaler = Scaler.fit(x)
    scaled = scaler(x)
    input_count = x.shape[1]
    cut_count = classes.max()
    is_above_cut = classes[:, None] > np.arange(cut_count)
    penalties = np.ones(input_count)
    penalties[0] = SIZE_PENALTY

    def loss_and_gradient(parameters: Floats) -> tuple[float, Floats]:
        weights, cuts = np.split(parameters, [input_count])
        margins = (scaled @ weights)[:, None] - cuts
        cross_entropy = (np.logaddexp(0, margins) - is_above_cut * margins).sum()
        misses = expit(margins) - is_above_cut
        by_weight = scaled.T @ misses.sum(axis=1) + penalties * weights
        by_cut = -misses.sum(axis=0)
        return cross_entropy + penalties @ weights**2 / 2, np.append(by_weight, by_cut)

    start = np.zeros(input_count + cut_count)
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    weights, cuts = np.split(best, [input_count])
    return Linear(scaler, weights, 0.0), np.sort(cuts)
