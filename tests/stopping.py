"""A progress callback that stops a training, as a cancellation does."""

from estimators.learning.progress import TrainingProgress


class Stopped(Exception):
    pass


class StopAtCall(TrainingProgress):
    """Raises `Stopped` at the given chance to stop, counted from 1, and keeps what it is told."""

    def __init__(self, number):
        self._chances_left = number
        self.steps = []
        self.lines = []

    def advance(self, done, total):
        self.steps.append((done, total))
        self.check_cancelled()

    def check_cancelled(self):
        self._chances_left -= 1
        if not self._chances_left:
            raise Stopped

    def log(self, line):
        self.lines.append(line)
