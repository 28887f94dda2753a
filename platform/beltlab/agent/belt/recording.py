"""Giving one camera's belt signals the server's time, and storing their readings."""

import threading
import time
from collections import deque

from beltlab.agent.belt.store import ReadingStore
from beltlab.agent.belt.summing import BeltSummer, problems_in_words
from beltlab.agent.plc.polling import Answers
from beltlab.agent.state import AgentPart, SharedState
from beltlab.agent_messages import BeltReading

RECORD_EVERY_S = 0.5
CLOCK_JUMP_S = 1.0
DOUBTFUL_JUMP_S = 5.0
"""After a larger jump, only the server can say what time it is."""
SHOW_PROBLEM_S = 15.0
"""So that a heartbeat carries even a short one."""
MOST_UNSAVED = 20_000
"""A day's readings, which wait in memory while the disk takes none."""
CLOCK_UNKNOWN = "The belt's signals are not recorded until the server has told the time."
CLOCK_JUMPED = "The clock has jumped, which leaves a gap in the belt's signals."
STORE_FULL = "The oldest belt readings are being given up. Restore the link."


class BeltRecorder:
    def __init__(self, state: SharedState, store: ReadingStore) -> None:
        self.finish = threading.Event()
        """Set it to have the last readings stored."""
        self.finished = threading.Event()
        self.has_stored = threading.Event()
        self._state = state
        self._store = store
        self._lock = threading.Lock()
        """The PLCs' threads use the summer and the shift too."""
        self._summer: BeltSummer | None = None
        self._shift_s: float | None = None
        """From the monotonic clock to the server's. It is fixed for as long as a summer lasts."""
        self._doubted_at: float | None = None
        self._unsaved: deque[BeltReading] = deque(maxlen=MOST_UNSAVED)
        self._problem_at = 0.0

    def hear(self, polled_at: float, answers: Answers) -> None:
        with self._lock:
            if self._summer:
                self._summer.add(self._server_ms(polled_at), answers)

    def run(self) -> None:
        """Record until the agent stops or finishes."""
        while not self.finish.is_set():
            self.record()
            self.finish.wait(RECORD_EVERY_S)
        self.record()
        with self._lock:
            if self._summer:
                self._unsaved += self._summer.take_last_readings()
            self._summer = None
        self._save()
        self.finished.set()

    def record(self) -> None:
        """Store the readings that have become complete, and report what is wrong."""
        clock_offset_s = self._state.clock_offset_s
        with self._lock:
            problem = self._follow_clock(clock_offset_s)
            if self._summer:
                self._unsaved += self._summer.take_readings(self._server_ms(time.monotonic()))
                problem = problem or problems_in_words(self._summer.take_problems())
        self._save()
        if self._store.is_full:
            problem = f"{STORE_FULL} {problem}".strip()
        if problem:
            self._report(problem)
        elif time.monotonic() - self._problem_at > SHOW_PROBLEM_S:
            self._state.clear_trouble(AgentPart.BELT)

    def _follow_clock(self, clock_offset_s: float | None) -> str:
        """Keep a summer for as long as the time is known and runs evenly. Give any problem."""
        if clock_offset_s is None:
            # The server has never answered, which the link's own trouble says.
            return ""
        now = time.monotonic()
        shift_s = time.time() + clock_offset_s - now
        jump_s = 0 if self._shift_s is None else abs(shift_s - self._shift_s)
        if self._shift_s is None or jump_s > CLOCK_JUMP_S:
            self._shift_s = shift_s
            self._summer = None
        if jump_s > DOUBTFUL_JUMP_S:
            self._doubted_at = now
        if self._doubted_at is not None and (self._state.heard_at or 0) <= self._doubted_at:
            return f"{CLOCK_JUMPED} {CLOCK_UNKNOWN}"
        if self._summer is None:
            self._summer = BeltSummer(self._state.camera.signals)
        return CLOCK_JUMPED if jump_s > CLOCK_JUMP_S else ""

    def _server_ms(self, monotonic_s: float) -> int:
        assert self._shift_s is not None
        return round(1000 * (monotonic_s + self._shift_s))

    def _save(self) -> None:
        if not self._unsaved:
            return
        try:
            self._store.add(list(self._unsaved))
        except OSError as error:
            self._report(str(error))
            return
        self._unsaved.clear()
        self.has_stored.set()

    def _report(self, problem: str) -> None:
        self._problem_at = time.monotonic()
        self._state.report_trouble(AgentPart.BELT, problem)
