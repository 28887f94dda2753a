"""A run's log and progress, from what the estimators say as they work."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from beltlab.training.models import TrainingRun

WRITE_EVERY_S = 0.5
MOST_LINES = 500


class Cancelled(BaseException):
    """Not an `Exception`, so that nothing on the way up takes it for a fault of its own."""


class _Reporter(logging.Handler):
    def __init__(self, run: TrainingRun) -> None:
        super().__init__()
        self._run, self._thread = run, threading.get_ident()
        self._started = time.monotonic()
        self._written = 0.0
        self._lines = (
            [*run.log.splitlines(), "Its worker stopped. Starting again."] if run.log else []
        )

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread != self._thread:
            return
        self._lines.append(f"{time.monotonic() - self._started:7.1f} s  {record.getMessage()}")
        if counted := re.match(
            r"(?:Fold|Step|Measuring image|SAM: tile) (\d+) of (\d+)", record.getMessage()
        ):
            self._run.progress_pct = 95 * int(counted[1]) // int(counted[2])
        if time.monotonic() - self._written > WRITE_EVERY_S and not self.write():
            raise Cancelled

    def write(self) -> bool:
        """Whether the run is still wanted."""
        self._written, self._run.log = time.monotonic(), "\n".join(self._lines[-MOST_LINES:])
        running = TrainingRun.objects.filter(pk=self._run.pk, state=TrainingRun.State.RUNNING)
        return bool(running.update(log=self._run.log, progress_pct=self._run.progress_pct))


@contextmanager
def reporting(run: TrainingRun) -> Iterator[None]:
    """Raises `Cancelled` from the next line that is logged after someone has cancelled the run."""
    log, reporter = logging.getLogger("estimators"), _Reporter(run)
    log.addHandler(reporter)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(reporter)
        log.setLevel(logging.NOTSET)
        log.propagate = True
        reporter.write()
