"""What is kept of a frame: a few named arrays, from which any model of its quantity estimates."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
import safetensors.numpy

from estimators.arrays import Floats

Features: TypeAlias = dict[str, Floats]


def pack(features: Features) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(a) for name, a in features.items()})


def unpack(data: bytes) -> Features:
    return safetensors.numpy.load(data)


def average(frames: Sequence[Features], weights: Sequence[float] | None = None) -> Features:
    shared = set.intersection(*map(set, frames))
    return {
        name: np.average(np.array([f[name] for f in frames], float), 0, weights) for name in shared
    }
