"""The open spool file: who may use it, its transactions, and mending it when damage is met."""

import logging
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TypeVar

from filelock import FileLock, Timeout

from beltlab.agent.spool_counts import SpoolCounts
from beltlab.agent.spool_file import connect, is_damage, prepare
from beltlab.agent.spool_salvage import finish_salvage, salvage
from estimators.errors import BadInput

log = logging.getLogger(__name__)

Result = TypeVar("Result")

SPARE_BYTES = 200 * 2**20
"""Left free on the disk, for the plant's other programs."""
FILES_ARE_READ_AGAIN = "A file that is still in the watched folder is read again."


class Damage(NamedTuple):
    message: str
    found_at: float
    """By the monotonic clock."""


class SpoolConnection:
    """It keeps other agents out. One camera's threads share it, and take turns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts = SpoolCounts()
        self.lost = 0
        self.damage: Damage | None = None
        self.turn = threading.RLock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file_lock = FileLock(path.with_suffix(".lock"), thread_local=False)
            self._file_lock.acquire(blocking=False)
            finish_salvage(path)
            self.db = connect(path)
            self.run_mending(self._prepare)
        except Timeout:
            raise BadInput(f"Another agent is using {path}. Stop it first.") from None
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(f"Cannot use the spool {path}: {error}.") from None

    def close(self) -> None:
        with self.turn:
            self.db.close()
        self._file_lock.release()

    def run_mending(self, work: Callable[[], Result]) -> Result:
        """Give the work its turn. If it meets damage, mend the file and do the work again."""
        with self.turn:
            try:
                return work()
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            self._mend()
            return work()

    @contextmanager
    def transaction(self, waits_for_disk: bool = True) -> Iterator[None]:
        try:
            if not waits_for_disk:
                self.db.execute("PRAGMA synchronous=NORMAL")
            with self.db:
                yield
        except Exception:
            self.counts.recount(self.db)  # They have changes that were rolled back.
            raise
        finally:
            if not waits_for_disk:
                self.db.execute("PRAGMA synchronous=FULL")

    def free_bytes(self) -> int:
        """Give the room in the file's unused pages, and what the disk can spare."""
        free_on_disk = max(shutil.disk_usage(self.path.parent).free - SPARE_BYTES, 0)
        free_in_file = self._pragma("freelist_count") * self._pragma("page_size")
        return free_on_disk + free_in_file

    def report_lost_frame(self, name: str) -> None:
        self._report_damage(1, f"{name} is lost. {FILES_ARE_READ_AGAIN}")

    def _prepare(self) -> None:
        prepare(self.db, self.path)
        self.counts.recount(self.db)

    def _mend(self) -> None:
        self.db.close()  # Windows cannot rename a file that is open.
        try:
            outcome = salvage(self.path)
        finally:
            finish_salvage(self.path)
            self.db = connect(self.path)
        self._prepare()
        if outcome.kept_as is None:
            self._report_damage(0, "It is mended, and no frame is lost.")
            return
        self._report_damage(
            outcome.lost_frames,
            f"It is mended, but at least {outcome.lost_frames or 'some'} of its frames are lost. "
            f"{FILES_ARE_READ_AGAIN} The damaged spool is kept as {outcome.kept_as}.",
        )

    def _report_damage(self, lost_frames: int, outcome: str) -> None:
        self.lost += lost_frames
        self.damage = Damage(f"The spool was damaged. {outcome} Check the disk.", time.monotonic())
        log.error("%s", self.damage.message)

    def _pragma(self, name: str) -> int:
        return self.db.execute(f"PRAGMA {name}").fetchone()[0]
