"""What happens in a demo plant, and when.

A story's clock is at zero when the demo starts, and negative in the hours before. Every event
recurs, so the same story gives the shift's past and all that follows.
"""

import math
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from beltlab.demo.cameras import Conditions

MINUTE = timedelta(minutes=1)
SWING_PERIOD = 70 * MINUTE
SWING = 0.08
USUAL_LEVEL = 0.5
DRIFTED_LEVEL = 0.77
SHARE_SPENT_RISING = 0.6
"""Of a drift. For the rest it stays at its worst, until someone puts it right."""


@dataclass(frozen=True)
class Recurring:
    starts: timedelta
    """One of the times at which it does, by the story's clock."""
    every: timedelta
    lasts: timedelta = timedelta(seconds=1)

    def since_start(self, clock: timedelta) -> timedelta:
        """Give the time since it last began."""
        return (clock - self.starts) % self.every

    def is_on(self, clock: timedelta) -> bool:
        return self.since_start(clock) < self.lasts


@dataclass(frozen=True, kw_only=True)
class Story:
    samples: Recurring
    """Frames whose material goes to the lab."""
    batches: Recurring | None = None
    stops: Recurring | None = None
    lumps: Recurring | None = None
    drifts: Recurring | None = None
    """The level creeps up, as when a crusher's gap works loose."""

    def loaded_at(self, clock: timedelta) -> timedelta:
        """Give the time at which the material that is in view arrived there."""
        if self.stops and self.stops.is_on(clock):
            return clock - self.stops.since_start(clock)
        return clock

    def conditions_at(self, clock: timedelta, rng: np.random.Generator) -> Conditions:
        level = USUAL_LEVEL + SWING * math.sin(2 * math.pi * (clock / SWING_PERIOD))
        if self.drifts and self.drifts.is_on(clock):
            share_passed = self.drifts.since_start(clock) / self.drifts.lasts
            level += min(share_passed / SHARE_SPENT_RISING, 1) * (DRIFTED_LEVEL - level)
        has_lump = self.lumps is not None and self.lumps.is_on(clock)
        return Conditions(level + rng.normal(0, 0.04), age=1, has_lump=has_lump)
