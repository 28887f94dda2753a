"""Turning the polled numbers of each kind of signal into a track."""

from abc import ABC, abstractmethod

from beltlab.agent.belt.track import Track
from beltlab.agent.plc import values
from beltlab.agent.plc.settings import Role, SignalConfig
from beltlab.agent.plc.values import CHECK_THE_FORMAT, PlcNumber, Untrusted, in_words

LONGEST_WAIT_FOR_STEP_MS = 60_000
STEPS_TO_WAIT = 3
"""A total that has not moved for this many of its last intervals is taken to stand still."""
SCALE_LAG_MS = 2000
"""A scale may bring its total up to date this much later."""
COARSEST_STEP_KG = 10_000.0
MOST_GROWTH_AT_WRAP = 3
"""Times the step before. Any more, and the total was reset near the end of its range."""
MOST_BACKWARDS = 0.01
"""Of the total, and of what the belt can carry. An empty belt can count back a little."""


class Follower(ABC):
    def __init__(self, signal: SignalConfig) -> None:
        self.track = Track()
        self.open_from_ms: int | None = None
        """The track is final until here. None in a gap, where there is nothing to wait for."""
        self.doubt = ""
        """Why the track has a gap although numbers come."""
        self._signal = signal

    @abstractmethod
    def add(self, time_ms: int, number: PlcNumber) -> None:
        """Go on to this number. Raises `Untrusted`, after which `break_off` is due."""

    def settle(self, until_ms: int) -> None:  # noqa: B027
        """Close the track until then, if it is held open for something that may yet come."""

    def break_off(self) -> None:
        """Begin a gap."""
        self.open_from_ms = None


class RunningFollower(Follower):
    """Its track is 1 or 0, and changes when a change is seen."""

    is_running = False

    def add(self, time_ms: int, number: PlcNumber) -> None:
        is_running = values.is_running(self._signal, number)
        if self.open_from_ms is not None:
            self.track.add(self.open_from_ms, time_ms, self.is_running)
        self.open_from_ms = time_ms
        self.is_running = is_running


class LevelFollower(Follower):
    """Its track is a speed in m/s or a rate in kg/s, on straight lines between the polls."""

    def __init__(self, signal: SignalConfig, role: Role) -> None:
        super().__init__(signal)
        self._convert = values.speed_m_s if role == Role.SPEED else values.rate_kg_s
        self._level = 0.0

    def add(self, time_ms: int, number: PlcNumber) -> None:
        level = self._convert(self._signal, number)
        if self.open_from_ms is not None:
            self.track.add(self.open_from_ms, time_ms, (self._level + level) / 2)
        self.open_from_ms = time_ms
        self._level = level


class TotalFollower(Follower):
    """Its track is in kg/s, and adds up to what the totaliser counted.

    A step is spread over the time since the one before, so coarse steps give an even flow. After
    a jump, standing still is no proof of an empty belt, so the gap lasts until a plausible step.
    """

    def __init__(self, signal: SignalConfig) -> None:
        super().__init__(signal)
        self._kg_per_count = values.si_factor(Role.SCALE, signal)
        self._last: PlcNumber | None = None
        self._polled_at_ms = 0
        self._stepped_at_ms = 0
        self._last_step_kg = 0.0
        self._wait_ms = LONGEST_WAIT_FOR_STEP_MS

    def add(self, time_ms: int, number: PlcNumber) -> None:
        values.check_total(self._signal, number)
        if self._last is None:
            self._stepped_at_ms = time_ms
            self._restart_at(time_ms)
        elif time_ms <= self._polled_at_ms:
            return
        elif number.value == self._last.value:
            self.settle(time_ms - self._wait_ms)
        else:
            self._step(time_ms, self._last, number)
        self._last = number
        self._polled_at_ms = time_ms

    def settle(self, until_ms: int) -> None:
        """Stop waiting for a step: nothing has crossed the scale until then."""
        until_ms = min(until_ms, self._polled_at_ms)
        if self.open_from_ms is not None and until_ms > self.open_from_ms:
            self.track.add(self.open_from_ms, until_ms, 0)
            self.open_from_ms = until_ms

    def break_off(self) -> None:
        super().break_off()
        self._last = None

    def _restart_at(self, time_ms: int) -> None:
        self.open_from_ms = None if self.doubt else time_ms

    def _step(self, time_ms: int, last: PlcNumber, number: PlcNumber) -> None:
        step_kg = self._plausible_step_kg(time_ms, last, number)
        if step_kg is None:
            change = f"from {in_words(self._signal, last)} to {in_words(self._signal, number)}"
            advice = "Was it reset?" if number.value < last.value else CHECK_THE_FORMAT
            self.doubt = f"has jumped {change}. {advice}"
            raise Untrusted(self.doubt)
        if self.open_from_ms is not None:
            seconds = (time_ms - self.open_from_ms) / 1000
            self.track.add(self.open_from_ms, time_ms, step_kg / seconds)
        interval_ms = time_ms - self._stepped_at_ms
        # The first interval began with the polling, and so says nothing of the pace.
        if self._last_step_kg:
            self._wait_ms = min(STEPS_TO_WAIT * interval_ms, LONGEST_WAIT_FOR_STEP_MS)
        self._last_step_kg = step_kg
        self._stepped_at_ms = time_ms
        self.doubt = ""
        self._restart_at(time_ms)

    def _plausible_step_kg(self, time_ms: int, last: PlcNumber, number: PlcNumber) -> float | None:
        step_kg = (number.value - last.value) * self._kg_per_count
        finest_kg = last.resolution * self._kg_per_count
        max_kg_per_ms = self._signal.max_kg_s / 1000
        since_poll_kg = max_kg_per_ms * (time_ms - self._polled_at_ms + SCALE_LAG_MS)
        since_step_kg = max_kg_per_ms * (time_ms - self._stepped_at_ms + SCALE_LAG_MS)
        if step_kg > 0:
            most_kg = max(since_poll_kg, min(since_step_kg, COARSEST_STEP_KG)) + finest_kg
            return step_kg if step_kg <= most_kg else None
        total_kg = abs(last.value) * self._kg_per_count
        if -step_kg <= min(MOST_BACKWARDS * total_kg, MOST_BACKWARDS * since_poll_kg + finest_kg):
            return step_kg
        if number.is_float:
            return None
        wrapped_kg = (number.value - last.value + 2**number.bits) * self._kg_per_count
        if wrapped_kg <= MOST_GROWTH_AT_WRAP * abs(self._last_step_kg) + finest_kg:
            return wrapped_kg
        return None


def follower_of(role: Role, signal: SignalConfig) -> Follower:
    if role == Role.RUNNING:
        return RunningFollower(signal)
    if signal.is_total:
        return TotalFollower(signal)
    return LevelFollower(signal, role)
