"""The default recipe for single stones: measured shape in, so a thousand stones are plenty."""

from functools import partial
from typing import Self

import numpy as np
from msgspec import Struct

from estimators.learning import ensemble
from estimators.learning.ensemble import Candidate, Member
from estimators.learning.regression import Linear, Scaler, lssvr, ridge
from estimators.values.arrays import Floats, Integers

MOST_FOR_A_KERNEL = 2000


def _terms(shapes: Floats) -> Floats:
    """The overall size, and every other length relative to it, so that none repeats another."""
    size = shapes[..., :1]
    return np.concatenate([size, shapes[..., 1:7] - size, shapes[..., 7:], np.exp(-size / 2)], -1)


VIEWS: ensemble.Views[Floats] = {"shape": _terms}


class ShapeReader(Struct, frozen=True, tag=True):
    size: Linear
    """A hidden size, on which the classes follow one another at `cuts`."""
    cuts: Floats
    mass: list[Member]

    @classmethod
    def fit(cls, shapes: Floats, classes: Integers, masses_g: Floats, folds: Integers) -> Self:
        candidates = [Candidate("shape", ridge, "log")]
        if len(shapes) <= MOST_FOR_A_KERNEL:
            candidates.append(Candidate("shape", partial(lssvr, gammas=(0.003,)), "log"))
        # A stone lighter than the scale's last digit is written down as nothing.
        floor = masses_g[masses_g > 0].min(initial=1) / 2
        y = np.maximum(masses_g, floor)
        mass, _ = ensemble.blend(ensemble.fit_each(candidates, VIEWS, list(shapes), y, folds), y)
        return cls(*_ordinal(_terms(shapes), classes), mass)

    def read(self, shapes: Floats) -> tuple[Integers, Floats]:
        classes = np.searchsorted(self.cuts, self.size.predict(_terms(shapes)))
        return classes, ensemble.predict(self.mass, VIEWS, list(shapes))


def _ordinal(x: Floats, classes: Integers) -> tuple[Linear, Floats]:
    """Ordered logistic regression: one set of weights for all classes, since size has one order."""
    from scipy.optimize import minimize
    from scipy.special import expit

    scaler, cuts = Scaler.fit(x), np.arange(classes.max())
    scaled, above = scaler(x), classes[:, None] > cuts

    def loss(parameters: Floats) -> tuple[float, Floats]:
        weights, at = np.split(parameters, [x.shape[1]])
        margins = (scaled @ weights)[:, None] - at
        misses, penalty = expit(margins) - above, np.append(1e-4, np.ones(len(weights) - 1))
        value = (np.logaddexp(0, margins) - above * margins).sum() + penalty @ weights**2 / 2
        slopes = scaled.T @ misses.sum(axis=1) + penalty * weights
        return value, np.append(slopes, -misses.sum(axis=0))

    found = minimize(loss, np.zeros(x.shape[1] + len(cuts)), jac=True, method="L-BFGS-B").x
    weights, at = np.split(found, [x.shape[1]])
    return Linear(scaler, weights, 0.0), np.sort(at)
