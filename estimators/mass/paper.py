"""The published method: 18 features of the whole grey image, and the best of seven regressions.

"The Integration of Image Intensity and Texture for the Estimation of Particle Mass in Sorting
Processes"; the tables cited are its own.
"""

import warnings
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

from estimators.learning.regression import Kernel, Linear, Perceptron, Regression, Scaler, splits
from estimators.mass import haralick
from estimators.reports.error_figures import rmse
from estimators.values.arrays import Floats, Image, Integers

MATERIAL_FROM_GREY = 40
NAMES = ("area", "mean", "deviation", "skewness", "kurtosis", *haralick.NAMES)


def paper_features(grey: Image) -> Floats:
    """Measure the (18,) `NAMES`: the area in pixels, Table 3's moments and Table 4's textures."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(float)
    shares = counts / counts.sum()
    levels = np.arange(256)
    mean = shares @ levels
    deviation = np.sqrt(shares @ (levels - mean) ** 2)
    standard = (levels - mean) / (deviation or 1)
    skewness = shares @ standard**3
    kurtosis = shares @ standard**4
    area_px = counts[MATERIAL_FROM_GREY:].sum()
    return np.array([area_px, mean, deviation, skewness, kurtosis, *haralick.haralick(grey)])


def _least_squares(x: Floats, y: Floats) -> Linear:
    scaler = Scaler.fit(x)
    # Three features are exact combinations of others, so the matrix is never of full rank.
    weights = np.linalg.lstsq(scaler(x), y - y.mean(), rcond=1e-9)[0]
    return Linear(scaler, weights, float(y.mean()))


def _support_vectors(x: Floats, y: Floats, regularisation: float) -> Kernel:
    from sklearn.svm import SVR

    scaler = Scaler.fit(x)
    gamma = 1 / x.shape[1]
    # The masses are standardised too, or the regularisation would depend on their unit.
    deviation = y.std() or 1
    svr = SVR(C=regularisation, gamma=gamma).fit(scaler(x), y / deviation)
    weights = svr.dual_coef_[0] * deviation
    return Kernel(scaler, svr.support_vectors_, gamma, weights, svr.intercept_[0] * deviation)


def _perceptron(x: Floats, y: Floats, regularisation: float) -> Perceptron:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    scaler = Scaler.fit(x)
    mean = y.mean()
    deviation = y.std() or 1
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mlp = MLPRegressor(hidden_layer_sizes=(100,), alpha=regularisation, random_state=0)
        mlp.fit(scaler(x), (y - mean) / deviation)
    hidden_weights, output_weights = mlp.coefs_
    hidden_offsets, output_offsets = mlp.intercepts_
    # The output layer is scaled back to the unit of `y`.
    weights = output_weights[:, 0] * deviation
    offset = output_offsets[0] * deviation + mean
    return Perceptron(scaler, hidden_weights, hidden_offsets, weights, offset)


MODELS: dict[str, Callable[[Floats, Floats], Regression]] = {
    "Linear": _least_squares,
    "SVM1": partial(_support_vectors, regularisation=0.1),
    "SVM2": partial(_support_vectors, regularisation=1.0),
    "SVM3": partial(_support_vectors, regularisation=10.0),
    "MLP1": partial(_perceptron, regularisation=0.1),
    "MLP2": partial(_perceptron, regularisation=1.0),
    "MLP3": partial(_perceptron, regularisation=10.0),
}
"""Table 6. Each fits (examples, features) to (examples,)."""


def held_out_by_model(x: Floats, y: Floats, folds: Integers) -> dict[str, Floats]:
    """Give each model's (examples,) out-of-fold predictions. `x` is (examples, features)."""
    held_out = {}
    for name, fit in MODELS.items():
        held_out[name] = np.empty(len(y))
        for train_rows, test_rows in splits(folds):
            held_out[name][test_rows] = fit(x[train_rows], y[train_rows]).predict(x[test_rows])
    return held_out


def validation_errors(x: Floats, y: Floats, folds: Integers) -> dict[str, float]:
    """Give each model's RMSE, averaged over the folds. `x` is (examples, features)."""
    mean_rmse = {}
    for name, held_out in held_out_by_model(x, y, folds).items():
        rmse_by_fold = [rmse((held_out - y)[test_rows]) for _, test_rows in splits(folds)]
        mean_rmse[name] = float(np.mean(rmse_by_fold))
    return mean_rmse
