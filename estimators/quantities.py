"""The three quantities, and where to find the estimator of each without importing the others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from estimators import packing
from estimators.arrays import Image
from estimators.camera import NEWEST_NETWORK, Setup
from estimators.features import Features
from estimators.models import Example, Method, Model

RECIPES = ("auto", "paper")


@dataclass(frozen=True)
class Estimator:
    measure: Callable[[Image, Setup], Features]
    """May raise `Refusal`, for a picture that no model could judge."""
    fit: Callable[[Sequence[Example], Method], Model]
    features_type: type[Features]
    model_type: type[Model]
    check_frame: Callable[[Any, Method], None] = lambda frame, method: None
    """Raises `Refusal` for a frame that this method must not learn from."""
    untrained: Model | None = None
    """The model that works before any lab result has arrived."""


@dataclass(frozen=True)
class Quantity:
    name: str
    extractor: int
    """Rises whenever `measure` changes, so that old and new features are never mixed."""
    column: str = ""
    at_most: float = math.inf

    @property
    def estimator(self) -> Estimator:
        found: Estimator = import_module(f"estimators.{self.name}.estimator").ESTIMATOR
        return found

    def unpack(self, data: bytes) -> Features:
        """Read a frame's features, in any format so far. Damaged data raises `ValueError`."""
        if packing.is_format_1(data):
            from estimators.format1 import read_features

            return read_features(self.name, data)
        return packing.unpack(data, self.estimator.features_type)


QUANTITIES = {
    "mass": Quantity("mass", extractor=1, column="mass_g"),
    "psd": Quantity("psd", extractor=NEWEST_NETWORK),
    "copper": Quantity("copper", extractor=1, column="copper_pct", at_most=100),
}
PARTICLES = Quantity("particles", extractor=1, column="mass_g")
"""Single stones' classes and masses. No stream measures it; a curve can be built from it."""
