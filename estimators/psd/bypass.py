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
"""A load may have this much more of its area in fines than any sample, and still be usual."""
SHARE_ERROR = 2.0
"""What goes round has a share of the load that is uncertain by this factor: its depth is unseen."""


class UsualLoad(Struct, frozen=True):
    """How far a calibration's samples went."""

    largest_mm: float
    """A larger stone is a lump."""
    fines_share: float
    """By area, of stones and fines together."""

    @classmethod
    def of(
        cls, surfaces: Sequence[Surface], curves: Sequence[Curve], sieves_mm: Floats
    ) -> "UsualLoad":
        """Learn it from what the camera saw of each sample, and from the lab's curves."""
        most_fines = max(surface.fines_share for surface in surfaces)
        return cls(
            largest_mm=_usual_largest_mm(surfaces, curves, sieves_mm),
            fines_share=most_fines + FINES_MARGIN,
        )

    def has_lumps(self, largest_mm: float | None) -> bool:
        """Tell whether a load whose largest stone has this size holds a lump."""
        return largest_mm is not None and largest_mm > self.largest_mm


def _usual_largest_mm(
    surfaces: Sequence[Surface], curves: Sequence[Curve], sieves_mm: Floats
) -> float:
    """Find the size above which a stone is a lump.

    At least half of the samples have no larger stone. A few lumps in the rest do not count.
    """
    largest_mm = [surface.largest_mm or 0 for surface in surfaces]
    median_mm, high_mm = np.quantile(largest_mm, [0.5, 0.9])
    # A little above nine samples in ten, unless more than that one in ten holds a lump.
    seen_mm = min(1.1 * high_mm, 1.5 * median_mm)

    all_pass = np.all([curve.passing_at(sieves_mm) == 100 for curve in curves], axis=0)
    if not all_pass.any():
        return float(max(seen_mm, sieves_mm[-1]))
    # The lab found no stone above this sieve, so the limit stays close to it.
    top_mm = sieves_mm[all_pass.argmax()]
    at_most_mm = max(SIZING_ERROR * top_mm, 1.25 * median_mm)
    return float(np.clip(seen_mm, top_mm, at_most_mm))


@dataclass(frozen=True)
class BypassPart:
    """The lumps or the sand that go round."""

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
    def divide(
        cls, surface: Surface, usual: UsualLoad | None, sieves_mm: Sequence[float]
    ) -> "Bypass":
        """Take out of the surface what lies beyond the usual load, if that is known."""
        nothing = BypassPart(share=0.0, passing_pct=np.zeros(len(sieves_mm)))
        if usual is None:
            return cls(lumps=nothing, sand=nothing, rest=surface)

        lumps = nothing
        rest = surface
        if usual.has_lumps(surface.largest_mm):
            lumps = _lumps_on(surface, usual.largest_mm, sieves_mm)
            rest = rest.without_stones_above(usual.largest_mm)

        sand = nothing
        if rest.fines_share > usual.fines_share:
            # Taking this share of the rest away, all of it fines, leaves the usual share of fines.
            excess = (rest.fines_share - usual.fines_share) / (1 - usual.fines_share)
            passing_pct = 100 * fines_passing(sieves_mm, rest.resolved_mm)
            sand = BypassPart(excess * (1 - lumps.share), passing_pct)
            rest = rest.without_fines(excess / rest.fines_share)
        return cls(lumps, sand, rest)

    @property
    def rest_share(self) -> float:
        return max(1 - self.lumps.share - self.sand.share, 0)

    def added_to(self, rest_pct: Floats, coarser: float = 1.0) -> Floats:
        """Mix the lumps and the sand into the (sieves,) curve of the rest.

        For the ends of an interval, take `coarser` times the lumps, and less and coarser sand.
        """
        shares = [self.rest_share, self.lumps.share * coarser, self.sand.share / coarser]
        # How the sand divides is a guess too.
        sand_pct = 100 * (self.sand.passing_pct / 100) ** (coarser**2)
        curves = [rest_pct, self.lumps.passing_pct, sand_pct]
        return np.average(curves, axis=0, weights=shares)


def _lumps_on(surface: Surface, from_mm: float, sieves_mm: Sequence[float]) -> BypassPart:
    """Give the share and the curve of the stones that are larger than `from_mm`."""
    passing_pct = surface.passing_pct([*sieves_mm, from_mm])
    rest_pct = passing_pct[-1]
    lumps_pct = max(100 - rest_pct, 1e-12)
    passing_share = np.clip((passing_pct[:-1] - rest_pct) / lumps_pct, 0, 1)
    return BypassPart(lumps_pct / 100, 100 * passing_share)
