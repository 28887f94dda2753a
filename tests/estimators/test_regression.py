"""Ridge regression and LSSVR, on problems with known answers."""

import numpy as np
import pytest

from estimators.learning.regression import lssvr, rbf, ridge, splits
from estimators.validation.folds import grouped_folds


def test_lssvr_solves_suykens_system_and_its_shortcut_equals_refitting():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 1))
    y = np.sin(2 * x[:, 0]) + 0.3 * rng.normal(size=20)
    folds = grouped_folds([0, 0, 0, 1, 1, *range(2, 17)], 20)
    kernel, held_out = lssvr(x, y, folds, (0.5,))
    c = kernel.weights[0] / (y[0] - kernel.predict(x)[0])
    gram = rbf(kernel.centres, kernel.centres, 0.5)
    for learn, score in splits(folds):
        ones = np.ones((len(learn), 1))
        system = np.block(
            [[0, ones.T], [ones, gram[np.ix_(learn, learn)] + np.eye(len(learn)) / c]]
        )
        offset, *weights = np.linalg.solve(system, [0, *y[learn]])
        assert gram[np.ix_(score, learn)] @ weights + offset == pytest.approx(held_out[score])


def test_ridge_recovers_a_plane_and_does_not_fit_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 30))
    folds = grouped_folds(range(40))
    plane, _ = ridge(x[:, :2], x[:, :2] @ [2, -1] + 5, folds)
    assert plane.predict(np.ones((1, 2))) == pytest.approx(6, 1e-3)
    of_noise, _ = ridge(x, rng.normal(size=40), folds)
    assert of_noise.predict(x).std() < 0.5
