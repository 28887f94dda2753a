"""How a training tells whoever started it how far it has come, and how it is stopped."""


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


SILENT = TrainingProgress()
