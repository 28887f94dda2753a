"""The arithmetic of a sieve test, washed or not, as EN 933-1 lays it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from estimators.errors import BadInput
from estimators.sieving.curve import Curve, sieve_series

CLOSURE_WITHIN_PCT = 1.0


@dataclass(frozen=True)
class Worksheet:
    retained_g: Mapping[float, float]
    """By sieve size in mm."""
    pan_g: float | None = None
    dry_g: float | None = None
    """M1, before washing. Without it, the whole is what was found on the sieves and in the pan."""
    washed_g: float | None = None
    """M2, dried again after washing."""

    def __post_init__(self) -> None:
        sieve_series(self.retained_g)
        if not (self.dry_g or self._found_g) > 0:
            raise BadInput("The masses add up to nothing.")
        if self.washed_g and self.washed_g > (self.dry_g or 0):
            raise BadInput("A mass after washing needs a dry mass before washing that is no less.")

    @property
    def _found_g(self) -> float:
        return sum(self.retained_g.values()) + (self.pan_g or 0)

    @property
    def closure_pct(self) -> float | None:
        """How much of what was sieved was not found again. Without a pan, only a gain shows."""
        if not (sieved_g := self.washed_g or self.dry_g):
            return None
        lost_pct = 100 * (sieved_g - self._found_g) / sieved_g
        return round(lost_pct, 9) if self.pan_g is not None or lost_pct < 0 else None

    @property
    def fault(self) -> str:
        if abs(closure := self.closure_pct or 0) <= CLOSURE_WITHIN_PCT:
            return ""
        return f"its closure is {closure:.2f} %, and may be {CLOSURE_WITHIN_PCT:g} % at most"

    @property
    def curve(self) -> Curve:
        """Never rescaled to 100. What passes the finest sieve is the fines that were weighed."""
        whole_g, sieves_mm = self.dry_g or self._found_g, sorted(self.retained_g, reverse=True)
        coarser_g = accumulate(self.retained_g[size] for size in sieves_mm)
        passing = [max(100 - 100 * mass_g / whole_g, 0) for mass_g in coarser_g]
        if self.pan_g is not None:
            fines = 100 * (whole_g - (self.washed_g or whole_g) + self.pan_g) / whole_g
            passing[-1] = min(fines, *passing[-2:-1], 100)
        return Curve(tuple(sieves_mm[::-1]), tuple(round(p, 9) + 0.0 for p in passing[::-1]))

    def as_json(self) -> dict[str, Any]:
        retained = sorted(map(list, self.retained_g.items()), reverse=True)
        given = {**vars(self), "retained_g": retained, "closure_pct": self.closure_pct}
        return {name: value for name, value in given.items() if value is not None}
