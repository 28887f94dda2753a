"""Stones beyond what a calibration has learnt: it must never erase what the camera sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from estimators.arrays import Floats
from estimators.psd.surface import Surface
from estimators.sieving.curve import Curve

SIZING_ERROR = 1.4
"""A stone that passes a sieve may look this much larger than it."""
SHARE_ERROR = 2.0
"""The lumps' share of the load is uncertain by this factor, since the load's depth is unseen."""


def lumps_from(surfaces: Sequence[Surface], curves: Sequence[Curve], sieves_mm: Floats) -> float:
    """The size in mm above which a stone is unlike those of a calibration's samples."""
    largest_mm = [surface.largest_mm or 0 for surface in surfaces]
    usual_mm = 1.1 * float(np.quantile(largest_mm, 0.9))
    all_pass = np.all([curve.passing_at(sieves_mm) == 100 for curve in curves], axis=0)
    if not all_pass.any():
        return max(usual_mm, float(sieves_mm[-1]))
    top_mm = float(sieves_mm[all_pass.argmax()])
    return float(np.clip(usual_mm, top_mm, SIZING_ERROR * top_mm))


@dataclass(frozen=True)
class Lumps:
    """The stones of a surface that go round the calibration, and the rest, which goes through."""

    share: float
    """Of the load, from 0 to 1."""
    passing_pct: Floats
    """Of the lumps alone, on the sieves that are reported."""
    rest: Surface

    @classmethod
    def on(cls, surface: Surface, from_mm: float | None, sieves_mm: Sequence[float]) -> "Lumps":
        none = cls(0.0, np.zeros(len(sieves_mm)), surface)
        if from_mm is None or (surface.largest_mm or 0) <= from_mm:
            return none
        *passing_pct, rest_pct = surface.passing_pct([*sieves_mm, from_mm])
        lumps_pct = 100 - rest_pct
        if lumps_pct < 1e-6:
            return none
        own_pct = 100 * np.clip((np.array(passing_pct) - rest_pct) / lumps_pct, 0, 1)
        return cls(lumps_pct / 100, own_pct, surface.without_stones_above(from_mm))

    def added_to(self, rest_pct: Floats, odds_factor: float = 1.0) -> Floats:
        """The whole load's curve, with the lumps taken that many times."""
        share = odds_factor * self.share / (odds_factor * self.share + 1 - self.share)
        return (1 - share) * rest_pct + share * np.minimum(self.passing_pct, rest_pct)
