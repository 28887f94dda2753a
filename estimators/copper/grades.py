"""Copper grades, and whether an estimate can tell that a melt is in one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grade:
    name: str
    low_pct: float
    high_pct: float

    def verdict(self, interval: tuple[float, float]) -> bool | None:
        """In the grade, out of it, or None if that is too close to call."""
        low, high = interval
        if high < self.low_pct or low > self.high_pct:
            return False
        return True if self.low_pct <= low and high <= self.high_pct else None

    def can_be_decided_by(self, interval: tuple[float, float]) -> bool:
        return interval[1] - interval[0] <= self.high_pct - self.low_pct


# Starting points from secondary sources, each named after its specification. Not the standards.
PRESETS = (
    Grade("ISRI Birch/Cliff", 94, 100),
    Grade("CW614N, CW617N", 57, 59),
    Grade("HPb59-1", 57, 60),
    Grade("H62", 60.5, 63.5),
)
