"""What a plant's own signals say of its belt, added up over any stretch of time."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LONGEST_READING_S = 60.0
STANDING_M_S = 0.01
"""A slower belt stands."""


class Stretch(NamedTuple):
    start_s: float
    end_s: float

    def within(self, other: "Stretch") -> "Stretch | None":
        """Give the time that the two have in common, if any."""
        if self.end_s <= other.start_s or other.end_s <= self.start_s:
            return None
        return Stretch(max(self.start_s, other.start_s), min(self.end_s, other.end_s))


class Accrued(NamedTuple):
    seconds: float
    """For how much of the time there are readings."""
    amount: float


class Step(NamedTuple):
    start_s: float
    end_s: float
    amount: float

    @property
    def rate(self) -> float:
        return self.amount / (self.end_s - self.start_s)


class Steps:
    """Amounts that each accrued evenly over a short time. Between those times, nothing is known."""

    def __init__(self, steps: Sequence[Step] = ()) -> None:
        self._steps = sorted(steps)
        self._starts_s = [start_s for start_s, _end_s, _amount in self._steps]
        self._longest_s = max((end_s - start_s for start_s, end_s, _amount in steps), default=0)

    def __len__(self) -> int:
        return len(self._steps)

    def __iter__(self) -> Iterator[Step]:
        return iter(self._steps)

    def during(self, stretch: Stretch) -> Accrued:
        first = bisect_left(self._starts_s, stretch.start_s - self._longest_s)
        beyond_last = bisect_left(self._starts_s, stretch.end_s)
        seconds = 0.0
        accrued = 0.0
        for start_s, end_s, amount in self._steps[first:beyond_last]:
            inside_s = max(min(end_s, stretch.end_s) - max(start_s, stretch.start_s), 0)
            seconds += inside_s
            accrued += amount * inside_s / (end_s - start_s)
        return Accrued(seconds, accrued)

    def number_at(self, time_s: float) -> int | None:
        """Tell which step holds that moment, if any does."""
        number = bisect_right(self._starts_s, time_s) - 1
        if number < 0:
            return None
        _start_s, end_s, _amount = self._steps[number]
        return number if time_s < end_s else None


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
                stopped_s.append(Step(start_s, end_s, seconds if reading.is_stopped else 0))
            # No speed on a belt that is said to run is a sensor that has failed.
            speed_m_s = reading.speed_m_s or 0
            if not reading.is_stopped and speed_m_s >= STANDING_M_S:
                travelled_m.append(Step(start_s, end_s, speed_m_s * seconds))
            if reading.mass_kg is not None:
                later_s = reading.scale_after_s
                mass_kg.append(Step(start_s - later_s, end_s - later_s, reading.mass_kg))
        self.stopped_s = Steps(stopped_s)
        self.travelled_m = Steps(travelled_m)
        """Only while the belt ran."""
        self.mass_kg = Steps(mass_kg)
        """At the time when that material was under the camera."""

    def is_stopped_throughout(self, stretch: Stretch) -> bool:
        seconds = stretch.end_s - stretch.start_s
        return seconds > 0 and math.isclose(self.stopped_s.during(stretch).amount, seconds)

    def speed_m_s(self, stretch: Stretch) -> float | None:
        """Give the mean speed while the belt ran, if that is known."""
        travelled = self.travelled_m.during(stretch)
        return travelled.amount / travelled.seconds if travelled.seconds else None

    def __bool__(self) -> bool:
        return bool(self.stopped_s or self.mass_kg)


NO_SIGNALS = BeltSignals()
