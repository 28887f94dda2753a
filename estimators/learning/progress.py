"""How a training tells whoever started it how far it has come, and how it is stopped."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")


class TrainingProgress:
    """A callback that is passed down to every long loop. This one ignores all that it is told.

    Any method may raise, to stop the training. Call them only from the training's own thread.
    """

    def advance(self, done: int, total: int) -> None:
        """Report how many steps of the current stage are done, such as folds or images."""

    def check_cancelled(self) -> None:
        """Give a chance to stop, in a loop whose steps are not counted."""

    def log(self, line: str) -> None:
        """Add a line that is worth showing to someone who waits."""

    def log_detail(self, line: str) -> None:
        """Add a line that is worth keeping in a stored log, but would clutter a terminal."""

    def cancellable(self, items: Iterable[Item]) -> Iterator[Item]:
        """Yield the items, with a chance to stop before each."""
        for item in items:
            self.check_cancelled()
            yield item

    def counting(self, items: Sequence[Item]) -> Iterator[Item]:
        """Yield the items, each as one step."""
        for done, item in enumerate(items):
            self.advance(done, len(items))
            yield item


class Stage(TrainingProgress):
    """Reports its steps as a stretch of a longer training, so that one bar fills only once."""

    def __init__(self, whole: TrainingProgress, from_pct: int, to_pct: int) -> None:
        self._whole = whole
        self._from_pct = from_pct
        self._span_pct = to_pct - from_pct

    def advance(self, done: int, total: int) -> None:
        self._whole.advance(self._from_pct + self._span_pct * done // total, 100)

    def check_cancelled(self) -> None:
        self._whole.check_cancelled()

    def log(self, line: str) -> None:
        self._whole.log(line)

    def log_detail(self, line: str) -> None:
        self._whole.log_detail(line)


SILENT = TrainingProgress()
