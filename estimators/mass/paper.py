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
from estimators.values.arrays import Floats, Image, Integers

MATERIAL_FROM_GREY = 40
NAMES = ("area", "mean", "deviation", "skewness", "kurtosis", *haralick.NAMES)


def paper_features(grey: Image) -> Floats:
    """The area at the fixed threshold, Table 3's four moments and Table 4's textures."""
    counts = cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel().astype(float)
    shares, levels = counts / counts.sum(), np.arange(256)
    mean = shares @ levels
    deviation = np.sqrt(shares @ (levels - mean) ** 2)
    standard = (levels - mean) / (deviation or 1)
    moments = [mean, deviation, shares @ standard**3, shares @ standard**4]
    return np.array([counts[MATERIAL_FROM_GREY:].sum(), *moments, *haralick.haralick(grey)])


def _least_squares(x: Floats, y: Floats) -> Linear:
    scaler = Scaler.fit(x)
    # Three features are exact combinations of others, so the matrix is never of full rank.
    return Linear(scaler, np.linalg.lstsq(scaler(x), y - y.mean(), rcond=1e-9)[0], float(y.mean()))


def _support_vectors(x: Floats, y: Floats, regularisation: float) -> Kernel:
    from sklearn.svm import SVR

    scaler, gamma = Scaler.fit(x), 1 / x.shape[1]
    svr = SVR(C=regularisation, gamma=gamma).fit(scaler(x), y)
    return Kernel(scaler, svr.support_vectors_, gamma, svr.dual_coef_[0], float(svr.intercept_[0]))


def _perceptron(x: Floats, y: Floats, regularisation: float) -> Perceptron:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPRegressor

    scaler, mean, deviation = Scaler.fit(x), y.mean(), y.std() or 1
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mlp = MLPRegressor(hidden_layer_sizes=(100,), alpha=regularisation, random_state=0)
        mlp.fit(scaler(x), (y - mean) / deviation)
    (hidden, weights), (hidden_offsets, offset) = mlp.coefs_, mlp.intercepts_
    return Perceptron(
        scaler, hidden, hidden_offsets, weights[:, 0] * deviation, offset[0] * deviation + mean
    )


_TERMS = tuple(enumerate((0.1, 1.0, 10.0), 1))
MODELS: dict[str, Callable[[Floats, Floats], Regression]] = {  # Table 6
    "Linear": _least_squares,
    **{f"SVM{n}": partial(_support_vectors, regularisation=term) for n, term in _TERMS},
    **{f"MLP{n}": partial(_perceptron, regularisation=term) for n, term in _TERMS},
}


def validation_errors(x: Floats, y: Floats, folds: Integers) -> dict[str, float]:
    """Each model's RMSE, averaged over the folds."""

    def rmse(
        fit: Callable[[Floats, Floats], Regression], learn: Integers, score: Integers
    ) -> float:
        return float(np.sqrt(np.mean((fit(x[learn], y[learn]).predict(x[score]) - y[score]) ** 2)))

    return {
        name: float(np.mean([rmse(fit, *split) for split in splits(folds)]))
        for name, fit in MODELS.items()
    }
