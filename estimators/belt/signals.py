"""What a plant's own signals say of its belt, added up over any stretch of time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estimators.values.arrays import Floats

LONGEST_READING_S = 60.0
STANDING_M_S = 0.01
"""A slower belt stands."""


class Steps:
    """Amounts that each accrued evenly over a short time. Between those times, nothing is known."""

    def __init__(self, steps: Sequence[tuple[float, float, float]] = ()) -> None:
        """Each step is its start and end in seconds, and its amount."""
        table: Floats = np.array(sorted(steps), float).reshape(-1, 3)
        self._starts_s, self._ends_s, self._amounts = table.T.copy()

    def __len__(self) -> int:
        return len(self._starts_s)

    def between(self, start_s: float, end_s: float) -> "Accrued":
        first, beyond = self._starts_s.searchsorted([start_s - LONGEST_READING_S, end_s])
        if first >= beyond:
            return Accrued(0.0, 0.0)
        starts_s = self._starts_s[first:beyond]
        ends_s = self._ends_s[first:beyond]
        inside_s = np.maximum(np.minimum(ends_s, end_s) - np.maximum(starts_s, start_s), 0)
        amount = (inside_s / (ends_s - starts_s)) @ self._amounts[first:beyond]
        return Accrued(float(inside_s.sum()), float(amount))

    def number_at(self, time_s: float) -> int | None:
        """Tell which step holds that moment, if any does."""
        number = int(self._starts_s.searchsorted(time_s, side="right")) - 1
        if number < 0 or self._ends_s[number] <= time_s:
            return None
        return number


class Accrued(NamedTuple):
    seconds: float
    """For how much of the time there are readings."""
    amount: float


class Reading(NamedTuple):
    """Of at most `LONGEST_READING_S`. None stands for a signal that is missing."""

    start_s: float
    end_s: float
    running: bool | None = None
    speed_m_s: float | None = None
    mass_kg: float | None = None
    scale_after_s: float = 0.0
    """How long after the camera the scale has the same material."""

    @property
    def is_stopped(self) -> bool | None:
        """Go by the running signal, or else by the speed."""
        if self.running is not None:
            return not self.running
        if self.speed_m_s is not None:
            return self.speed_m_s < STANDING_M_S
        return None


class BeltSignals:
    """A belt's readings, one signal at a time."""

    def __init__(self, readings: Sequence[Reading] = ()) -> None:
        stopped_s = []
        travelled_m = []
        mass_kg = []
        for reading in readings:
            start_s, end_s = reading.start_s, reading.end_s
            seconds = end_s - start_s
            if reading.is_stopped is not None:
                stopped_s.append((start_s, end_s, seconds if reading.is_stopped else 0))
            # No speed on a belt that is said to run is a sensor that has failed.
            speed_m_s = reading.speed_m_s or 0
            if not reading.is_stopped and speed_m_s >= STANDING_M_S:
                travelled_m.append((start_s, end_s, speed_m_s * seconds))
            if reading.mass_kg is not None:
                later_s = reading.scale_after_s
                mass_kg.append((start_s - later_s, end_s - later_s, reading.mass_kg))
        self.stopped_s = Steps(stopped_s)
        self.travelled_m = Steps(travelled_m)
        """Only while the belt ran."""
        self.mass_kg = Steps(mass_kg)
        """At the time when that material was under the camera."""

    def __bool__(self) -> bool:
        return bool(self.stopped_s or self.mass_kg)


NO_SIGNALS = BeltSignals()
