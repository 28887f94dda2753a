"""Showing on standard error what a long command is doing."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Self, TypeVar

from estimators.learning.progress import TrainingProgress

Item = TypeVar("Item")


class PrintedProgress(TrainingProgress):
    """Prints a training's main lines, and neither its details nor its steps."""

    def log(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)


class ImageCounter:
    """One line on a terminal that counts several images, and is gone at the end.

    rich's bar would take over standard output, and rewrap the lines that programs read.
    """

    def __init__(self, total: int) -> None:
        self._total = total
        self._done = 0
        self._first_done_at = 0.0
        self._is_shown = total > 1 and sys.stderr.isatty()
        self._width = 0

    def __enter__(self) -> Self:
        self._show(f"0 of {self._total:,} images")
        return self

    def __exit__(self, *error: object) -> None:
        self._show("")

    def advance(self) -> None:
        self._done += 1
        line = f"{self._done:,} of {self._total:,} images"
        # The first image also loads the networks, so it says nothing of the pace.
        if self._done == 1:
            self._first_done_at = time.monotonic()
        else:
            each_s = (time.monotonic() - self._first_done_at) / (self._done - 1)
            left_s = round(each_s * (self._total - self._done))
            line += f", {timedelta(seconds=left_s)} left"
        self._show(line)

    def making_room(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield the items, and clear the line before each, so that it can be printed there."""
        for item in items:
            self._show("")
            yield item

    def _show(self, line: str) -> None:
        """Write over the last line, and go back to its start."""
        if self._is_shown:
            print(line.ljust(self._width), end="\r", file=sys.stderr, flush=True)
            self._width = len(line)
