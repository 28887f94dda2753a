"""Writing a run's progress and log to its row as it trains, and noticing that it is cancelled."""

import logging
import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from beltlab.training.models import TrainingRun
from estimators.learning.progress import TrainingProgress

WRITE_EVERY_S = 0.5
MOST_LINES = 500
MOST_PROGRESS_PCT = 95
"""The rest is for the work that follows the last counted step."""


class Cancelled(BaseException):
    """Not an `Exception`, so that nothing on the way up takes it for a fault of its own."""


class RunProgress(TrainingProgress):
    """Keeps a run's row up to date. Each callback raises `Cancelled` once the run is cancelled."""

    def __init__(self, run: TrainingRun) -> None:
        self._run = run
        self._started_s = time.monotonic()
        self._written_s = -math.inf
        self._is_cancelled = False
        self._lines = run.log.splitlines()
        if self._lines:
            self._lines.append("Its worker stopped. Starting again.")

    def advance(self, done: int, total: int) -> None:
        self._run.progress_pct = MOST_PROGRESS_PCT * done // total
        self.check_cancelled()

    def log(self, line: str) -> None:
        self.add_line(line)
        self.check_cancelled()

    def log_detail(self, line: str) -> None:
        self.log(line)

    def check_cancelled(self) -> None:
        self._write_if_due()
        if self._is_cancelled:
            raise Cancelled

    def add_line(self, line: str) -> None:
        """Add to the log, without ever raising `Cancelled`."""
        elapsed_s = time.monotonic() - self._started_s
        self._lines.append(f"{elapsed_s:7.1f} s  {line}")
        self._write_if_due()

    def write(self) -> None:
        """Update the row, unless someone has ended the run."""
        self._written_s = time.monotonic()
        self._run.log = "\n".join(self._lines[-MOST_LINES:])
        running = TrainingRun.objects.filter(pk=self._run.pk, state=TrainingRun.State.RUNNING)
        if not running.update(log=self._run.log, progress_pct=self._run.progress_pct):
            self._is_cancelled = True

    def _write_if_due(self) -> None:
        if time.monotonic() - self._written_s >= WRITE_EVERY_S:
            self.write()


class _CopyToRunLog(logging.Handler):
    """Copies what modules without a callback log, such as a missing pretrained network."""

    def __init__(self, progress: RunProgress) -> None:
        super().__init__()
        self._progress = progress
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        # Another thread may be working for another tenant.
        if record.thread == self._thread:
            self._progress.add_line(record.getMessage())


@contextmanager
def recording_progress(run: TrainingRun) -> Iterator[RunProgress]:
    """Give the run's callback. What the estimators log meanwhile goes to the run's log as well."""
    progress = RunProgress(run)
    handler = _CopyToRunLog(progress)
    log = logging.getLogger("estimators")
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        yield progress
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)
        log.propagate = True
        progress.write()
