"""Showing on standard error what a long command is doing."""

import sys

from estimators.learning.progress import TrainingProgress


class PrintedProgress(TrainingProgress):
    """Prints a training's main lines, and neither its details nor its steps."""

    def log(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)
