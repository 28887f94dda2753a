"""Cutting a belt's signals into readings. It has no clock of its own, and no threads."""

from datetime import timedelta

from beltlab.agent.belt.followers import RunningFollower, follower_of
from beltlab.agent.plc.polling import Answers
from beltlab.agent.plc.settings import Role, SignalConfig
from beltlab.agent.plc.values import PlcAnswer, Untrusted
from beltlab.agent.spool_rows import EPOCH
from beltlab.agent_messages import BeltReading

READING_MS = 5000
LONGEST_SILENCE_MS = 5000
"""Nothing is assumed of a signal between polls that are further apart."""
QUARANTINE_MS = 2000
"""After an untrusted number. Misread ones look plausible now and then, but not for long."""
SILENT = "is not answered in time. Check the PLC and its network."


class BeltSummer:
    def __init__(self, signals: dict[Role, SignalConfig]) -> None:
        self._followers = {role: follower_of(role, signal) for role, signal in signals.items()}
        self._polled_at_ms: dict[Role, int] = {}
        self._refused_at_ms: dict[Role, int] = {}
        self._problems: dict[Role, str] = {}
        self._next_starts_ms: int | None = None

    def add(self, time_ms: int, answers: Answers) -> None:
        """Take in one poll of one PLC."""
        if self._next_starts_ms is None:
            self._next_starts_ms = time_ms
        self._break_off_silent_signals(time_ms)
        has_stood = self._is_stopped()
        for role, answer in answers.items():
            self._follow(role, time_ms, answer)
        if has_stood:
            # A totaliser's next step must not be spread over a belt that stood.
            self._settle(time_ms)

    def take_readings(self, now_ms: int) -> list[BeltReading]:
        """Give the readings that have become complete."""
        self._break_off_silent_signals(now_ms)
        return self._cut(self._final_until_ms(now_ms), with_rest=False)

    def take_last_readings(self) -> list[BeltReading]:
        """Give all that is left, up to the last poll."""
        last_poll_ms = max(self._polled_at_ms.values(), default=0)
        self._settle(last_poll_ms)
        return self._cut(self._final_until_ms(last_poll_ms), with_rest=True)

    def take_problems(self) -> dict[Role, str]:
        """Give what has been wrong with each signal since the last call."""
        problems = self._problems
        self._problems = {}
        return problems

    def _is_stopped(self) -> bool:
        running = self._followers.get(Role.RUNNING)
        if not isinstance(running, RunningFollower) or running.open_from_ms is None:
            return False
        return not running.is_running

    def _follow(self, role: Role, time_ms: int, answer: PlcAnswer) -> None:
        follower = self._followers[role]
        self._polled_at_ms[role] = time_ms
        if isinstance(answer, Untrusted):
            self._refuse(role, time_ms, str(answer))
            return
        try:
            follower.add(time_ms, answer)
        except Untrusted as problem:
            self._refuse(role, time_ms, str(problem))
            return
        if follower.doubt:
            self._problems[role] = follower.doubt
        if role in self._refused_at_ms and time_ms - self._refused_at_ms[role] < QUARANTINE_MS:
            follower.break_off()

    def _refuse(self, role: Role, time_ms: int, problem: str) -> None:
        self._followers[role].break_off()
        self._refused_at_ms[role] = time_ms
        self._problems[role] = problem

    def _break_off_silent_signals(self, now_ms: int) -> None:
        for role, polled_at_ms in self._polled_at_ms.items():
            follower = self._followers[role]
            if follower.open_from_ms is not None and now_ms - polled_at_ms > LONGEST_SILENCE_MS:
                self._refuse(role, polled_at_ms, SILENT)

    def _settle(self, until_ms: int) -> None:
        for follower in self._followers.values():
            follower.settle(until_ms)

    def _final_until_ms(self, now_ms: int) -> int:
        until_ms = now_ms
        for follower in self._followers.values():
            if follower.open_from_ms is not None:
                until_ms = min(until_ms, follower.open_from_ms)
        return until_ms

    def _cut(self, until_ms: int, with_rest: bool) -> list[BeltReading]:
        readings = []
        while self._next_starts_ms is not None and self._next_starts_ms < until_ms:
            start_ms = self._next_starts_ms
            end_ms = self._end_of_reading_ms(start_ms)
            if end_ms > until_ms and not with_rest:
                break
            end_ms = min(end_ms, until_ms)
            reading = self._reading(start_ms, end_ms)
            if reading:
                readings.append(reading)
            for follower in self._followers.values():
                follower.track.forget_until(end_ms)
            self._next_starts_ms = end_ms
        return readings

    def _end_of_reading_ms(self, start_ms: int) -> int:
        end_ms = (start_ms // READING_MS + 1) * READING_MS
        if Role.RUNNING in self._followers:
            change_ms = self._followers[Role.RUNNING].track.first_change_ms()
            if change_ms is not None and start_ms < change_ms < end_ms:
                return change_ms
        return end_ms

    def _reading(self, start_ms: int, end_ms: int) -> BeltReading | None:
        means: dict[Role, float] = {}
        for role, follower in self._followers.items():
            mean = follower.track.mean(start_ms, end_ms)
            if mean is not None:
                means[role] = mean
        if not means:
            return None
        seconds = (end_ms - start_ms) / 1000
        return BeltReading(
            starts_at=EPOCH + timedelta(milliseconds=start_ms),
            ends_at=EPOCH + timedelta(milliseconds=end_ms),
            running=bool(means[Role.RUNNING]) if Role.RUNNING in means else None,
            speed_m_s=means.get(Role.SPEED),
            mass_kg=means[Role.SCALE] * seconds if Role.SCALE in means else None,
        )


def problems_in_words(problems: dict[Role, str]) -> str:
    """Write a sentence for each problem, and name together the signals that share it."""
    sentences = []
    for problem in dict.fromkeys(problems.values()):
        roles = [role for role in Role if problems.get(role) == problem]
        sentences.append(f"The signal for {' and '.join(roles)} {problem}")
    return " ".join(sentences)
