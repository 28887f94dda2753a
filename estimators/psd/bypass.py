"""What goes round a calibration: lumps, and more sand than any of its samples had.

It has learnt nothing about those, and must never erase what the camera sees.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from estimators.psd.surface import Surface, fines_passing
from estimators.sieving.curve import Curve
from estimators.values.arrays import Floats

SIZING_ERROR = 1.4
"""A stone that passes a sieve may look this much larger than it."""
FINES_MARGIN = 0.05
SHARE_ERROR = 2.0
"""What goes round has a share of the load that is uncertain by this factor: its depth is unseen."""


class Usual(Struct, frozen=True):
    """How far a calibration's samples went."""

    largest_mm: float
    fines_share: float
    """By area, of stones and fines together."""

    @classmethod
    def of(cls, surfaces: Sequence[Surface], curves: Sequence[Curve], sieves_mm: Floats) -> "Usual":
        most_fines = max(surface.fines_share for surface in surfaces)
        return cls(_usual_largest_mm(surfaces, curves, sieves_mm), most_fines + FINES_MARGIN)

    def has_lumps(self, largest_mm: float | None) -> bool:
        return largest_mm is not None and largest_mm > self.largest_mm


def _usual_largest_mm(
    surfaces: Sequence[Surface], curves: Sequence[Curve], sieves_mm: Floats
) -> float:
    """At least half of the samples have no larger stone. A few lumps in the rest do not count."""
    median_mm, high_mm = np.quantile([surface.largest_mm or 0 for surface in surfaces], [0.5, 0.9])
    seen_mm = min(1.1 * high_mm, 1.5 * median_mm)
    all_pass = np.all([curve.passing_at(sieves_mm) == 100 for curve in curves], axis=0)
    if not all_pass.any():
        return float(max(seen_mm, sieves_mm[-1]))
    top_mm = sieves_mm[all_pass.argmax()]
    return float(np.clip(seen_mm, top_mm, max(SIZING_ERROR * top_mm, 1.25 * median_mm)))


@dataclass(frozen=True)
class BypassPart:
    share: float
    """Of the load, from 0 to 1."""
    passing_pct: Floats
    """Of this part alone, on the sieves that are reported."""


@dataclass(frozen=True)
class Bypass:
    """A surface, divided into what goes round the calibration and the rest, which goes through."""

    lumps: BypassPart
    sand: BypassPart
    rest: Surface

    @classmethod
    def on(cls, surface: Surface, usual: Usual | None, sieves_mm: Sequence[float]) -> "Bypass":
        lumps = sand = BypassPart(0.0, np.zeros(len(sieves_mm)))
        if usual is None:
            return cls(lumps, sand, surface)
        rest = surface
        if usual.has_lumps(surface.largest_mm):
            lumps = _lumps_on(surface, usual.largest_mm, sieves_mm)
            rest = rest.without_stones_above(usual.largest_mm)
        if rest.fines_share > usual.fines_share:
            beyond = (rest.fines_share - usual.fines_share) / (1 - usual.fines_share)
            passing_pct = 100 * fines_passing(sieves_mm, rest.resolved_mm)
            sand = BypassPart(beyond * (1 - lumps.share), passing_pct)
            rest = rest.without_fines(beyond / rest.fines_share)
        return cls(lumps, sand, rest)

    @property
    def rest_share(self) -> float:
        return max(1 - self.lumps.share - self.sand.share, 0)

    def added_to(self, rest_pct: Floats, coarser: float = 1.0) -> Floats:
        """The whole load's curve, with that many times the lumps, and less and coarser sand."""
        shares = [self.rest_share, self.lumps.share * coarser, self.sand.share / coarser]
        # How the sand divides is a guess too.
        sand_pct = 100 * (self.sand.passing_pct / 100) ** (coarser**2)
        curves = [rest_pct, self.lumps.passing_pct, sand_pct]
        return np.average(curves, axis=0, weights=shares)


def _lumps_on(surface: Surface, from_mm: float, sieves_mm: Sequence[float]) -> BypassPart:
    *passing_pct, rest_pct = surface.passing_pct([*sieves_mm, from_mm])
    lumps_pct = max(100 - rest_pct, 1e-12)
    own_pct = 100 * np.clip((np.array(passing_pct) - rest_pct) / lumps_pct, 0, 1)
    return BypassPart(lumps_pct / 100, own_pct)
