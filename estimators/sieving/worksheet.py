"""The arithmetic of a sieve test, washed or not, as EN 933-1 lays it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from estimators.errors import BadInput
from estimators.sieving.curve import Curve, sieve_series
from estimators.translation import gettext_noop

CLOSURE_WITHIN_PCT = 1.0
DECIMALS = 9
"""Percentages are rounded to this many, which takes off only the noise of floating point."""


@dataclass(frozen=True)
class Worksheet:
    """The masses that a lab weighed in one sieve test."""

    retained_g: Mapping[float, float]
    """By sieve size in mm."""
    pan_g: float | None = None
    dry_g: float | None = None
    """M1, before washing. Without it, the whole is what was found on the sieves and in the pan."""
    washed_g: float | None = None
    """M2, dried again after washing."""

    def __post_init__(self) -> None:
        sieve_series(self.retained_g)
        if not self._whole_g > 0:
            raise BadInput("The masses add up to nothing.")
        if self.washed_g and self.washed_g > (self.dry_g or 0):
            raise BadInput("A mass after washing needs a dry mass before washing that is no less.")

    @property
    def _recovered_g(self) -> float:
        """The mass on the sieves and in the pan."""
        return sum(self.retained_g.values()) + (self.pan_g or 0)

    @property
    def _whole_g(self) -> float:
        """The mass that counts as 100 %."""
        return self.dry_g or self._recovered_g

    @property
    def closure_pct(self) -> float | None:
        """How much of what was sieved was not found again. Without a pan, only a gain shows."""
        sieved_g = self.washed_g or self.dry_g
        if not sieved_g:
            return None
        lost_pct = 100 * (sieved_g - self._recovered_g) / sieved_g
        if self.pan_g is not None or lost_pct < 0:
            return round(lost_pct, DECIMALS)
        return None

    @property
    def fault(self) -> str:
        """Why the test does not count, or "" if it does."""
        closure_pct = self.closure_pct or 0
        if abs(closure_pct) <= CLOSURE_WITHIN_PCT:
            return ""
        return gettext_noop(
            f"its closure is {closure_pct:.2f} %, and may be {CLOSURE_WITHIN_PCT:g} % at most"
        )

    @property
    def curve(self) -> Curve:
        """The grading curve, which is never rescaled to 100.

        With a pan, what passes the finest sieve is the fines that were weighed.
        """
        whole_g = self._whole_g
        sieves_mm = sorted(self.retained_g)
        passing_pct: list[float] = []
        coarser_g = 0.0
        for sieve_mm in reversed(sieves_mm):
            coarser_g += self.retained_g[sieve_mm]
            passing_pct.insert(0, max(100 - 100 * coarser_g / whole_g, 0))

        if self.pan_g is not None:
            washed_out_g = whole_g - (self.washed_g or whole_g)
            fines_pct = 100 * (washed_out_g + self.pan_g) / whole_g
            # No more can pass the finest sieve than passes the next one.
            next_pct = passing_pct[1] if len(passing_pct) > 1 else 100
            passing_pct[0] = min(fines_pct, next_pct, 100)

        # Adding 0.0 makes a float of each, and turns -0.0 into 0.0.
        rounded_pct = tuple(round(passing, DECIMALS) + 0.0 for passing in passing_pct)
        return Curve(tuple(sieves_mm), rounded_pct)

    def as_json(self) -> dict[str, Any]:
        """Give the masses that are known, with the sieves from the coarsest to the finest."""
        retained = [[sieve_mm, mass_g] for sieve_mm, mass_g in self.retained_g.items()]
        fields = {
            "retained_g": sorted(retained, reverse=True),
            "pan_g": self.pan_g,
            "dry_g": self.dry_g,
            "washed_g": self.washed_g,
            "closure_pct": self.closure_pct,
        }
        return {name: value for name, value in fields.items() if value is not None}
