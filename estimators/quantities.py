"""The three quantities, and where to find the estimator of each without importing the others."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module

from estimators.arrays import Image
from estimators.camera import Setup
from estimators.features import Features
from estimators.models import Example, Method, Model

RECIPES = ("auto", "paper")


@dataclass(frozen=True)
class Estimator:
    measure: Callable[[Image, Setup], Features]
    """May raise `Refusal`, for a picture that no model could judge."""
    fit: Callable[[Sequence[Example], Method], Model]
    model_type: type[Model]
    check_frame: Callable[[Features, Method], None] = lambda frame, method: None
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
    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict, compare=False)
    """Of the arrays that `measure` gives. A name that ends in ? is not always there."""

    @property
    def estimator(self) -> Estimator:
        found: Estimator = import_module(f"estimators.{self.name}.estimator").ESTIMATOR
        return found


_MASS = {"health": (4,), "side": (3,), "paper": (18,), "pieces": (2, 4, 8), "shades": (79,)}
_COPPER = {"screen": (2,), "mean": (3,), "sound": (3,), "defects": (1,), "card?": (3,)}
QUANTITIES = {
    "mass": Quantity(
        "mass", 1, "mass_g", shapes=_MASS | {"texture": (85,), "appearance?": (1536,)}
    ),
    "psd": Quantity(
        "psd", 1, shapes={"area": (120,), "volume": (120,), "frame": (4,), "texture": (11,)}
    ),
    "copper": Quantity("copper", 1, "copper_pct", at_most=100, shapes=_COPPER),
}
PARTICLES = Quantity("particles", extractor=1, column="mass_g")
"""Single stones' classes and masses. No stream measures it; a curve can be built from it."""
