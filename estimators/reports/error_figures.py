"""The figures that sum up a set of errors."""

import numpy as np

from estimators.values.arrays import Floats


def rmse(errors: Floats) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def mae(errors: Floats) -> float:
    return float(np.abs(errors).mean())
