"""How a camera's images look, in a few numbers that can be watched between lab results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from estimators.arrays import Floats
from estimators.copper.features import CopperFeatures
from estimators.features import Features
from estimators.mass.features import MassFeatures
from estimators.psd.features import SurfaceFeatures

Look = dict[str, tuple[float, float]]
"""Each trait's mean and standard deviation."""

CHANGED, BACK = 3.0, 2.0
"""In deviations, how far a trait's median moves before an episode starts, and when it ends."""
LEAST_DEVIATION = 0.04
"""Traits are logarithms, so a change of under 12 % never counts."""


def _log(values: Any) -> Any:
    return np.log(np.maximum(values, 0) + 1e-3)


def _mass(frame: MassFeatures) -> dict[str, float]:
    return {
        "brightness": _log(frame.median + 4),
        "shadows": _log(frame.darkest + 8),
        "sharpness": _log(frame.softness + 1),
    }


def _psd(frame: SurfaceFeatures) -> dict[str, float]:
    return {f"texture {number}": value for number, value in enumerate(_log(frame.texture), 1)}


def _copper(frame: CopperFeatures) -> dict[str, float]:
    lamp_rgb = np.ones(3) if frame.card_rgb is None else frame.card_rgb
    red, _, blue = _log(lamp_rgb)
    return {"brightness": _log(frame.sound_rgb).mean(), "the lamp's colour": red - blue}


TRAITS: dict[str, Callable[[Any], dict[str, float]]] = {
    "mass": _mass,
    "psd": _psd,
    "copper": _copper,
}


def look_of(quantity: str, frames: Sequence[Features]) -> Look:
    return {
        name: (float(values.mean()), float(values.std()))
        for name, values in _columns(quantity, frames).items()
    }


def furthest_trait(quantity: str, usual: Look, frames: Sequence[Features]) -> tuple[str, float]:
    """The trait whose median has moved most, and by how many of its usual deviations."""
    moves = {
        name: float(abs(np.median(values) - usual[name][0]) / max(usual[name][1], LEAST_DEVIATION))
        for name, values in _columns(quantity, frames).items()
    }
    name = max(moves, key=moves.__getitem__)
    return name.rstrip(" 0123456789"), moves[name]


def _columns(quantity: str, frames: Sequence[Features]) -> dict[str, Floats]:
    rows = [TRAITS[quantity](frame) for frame in frames]
    return {name: np.array([row[name] for row in rows], float) for name in rows[0]}
