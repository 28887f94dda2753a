"""Frames on the plant's disk, from capture until the server has acknowledged them.

A frame and the note that its source has been read are one transaction, so a crash at any moment
neither loses a frame nor reads one twice.
"""

import hashlib
import logging
import shutil
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import msgspec
from filelock import FileLock, Timeout

from beltlab.agent.spool_file import FORMAT, DamagedRow, connect, frame_of, is_damage, prepare
from beltlab.agent.spool_rows import (
    NOT_STORED,
    UNSENT,
    CapturedImage,
    ImageOrigin,
    SpooledFrame,
    SpoolNote,
    SpoolState,
    microseconds_of,
)
from beltlab.agent.spool_salvage import finish_salvage, is_image_of, salvage, unlink_source
from beltlab.agent_messages import PackedMeasurement
from estimators.errors import BadInput

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

SPARE_BYTES = 200 * 2**20
"""Left free on the disk, for the plant's other programs."""
FILES_ARE_READ_AGAIN = "A file that is still in the watched folder is read again."


class SpoolFull(Exception):
    pass


class FrameLost(OSError):
    """Its image is damaged or gone, and the frame has left the spool."""


class Damage(NamedTuple):
    message: str
    found_at: float
    """By the monotonic clock."""


def _mending(
    method: Callable[Concatenate["Spool", Arguments], Result],
) -> Callable[Concatenate["Spool", Arguments], Result]:
    """Give a method its turn. If it meets damage, mend the file and call the method again."""

    @wraps(method)
    def call(spool: "Spool", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with spool._thread_lock:
            try:
                return method(spool, *args, **kwargs)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
            spool._mend()
            return method(spool, *args, **kwargs)

    return call


class Spool:
    """One camera's SQLite file. Its threads share one connection, and take turns with it."""

    def __init__(self, path: Path, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self.lost = 0
        """Frames that damage has cost since the start."""
        self.damage: Damage | None = None
        """The latest."""
        self._path = path
        self._thread_lock = threading.RLock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file_lock = FileLock(path.with_suffix(".lock"), thread_local=False)
            self._file_lock.acquire(blocking=False)
            finish_salvage(path)
            self._db = connect(path)
            self._prepare()
        except Timeout:
            raise BadInput(f"Another agent is using {path}. Stop it first.") from None
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(f"Cannot use the spool {path}: {error}.") from None

    @property
    def graphs_folder(self) -> Path:
        """Where `--local` keeps this stream's outline networks."""
        return self._path.with_suffix(".graphs")

    def close(self) -> None:
        with self._thread_lock:
            self._db.close()
        self._file_lock.release()

    def count(self, *states: SpoolState) -> int:
        return sum(self._frames_by_state[state] for state in states)

    @property
    def held_bytes(self) -> int:
        """The size of the images that cannot be given up to make room."""
        return sum(self._bytes_by_state[state] for state in UNSENT)

    @_mending
    def add(self, image: CapturedImage, origin: ImageOrigin | None = None) -> None:
        """Store a new frame, and note that its origin has been read. Raises `SpoolFull`.

        A frame with an origin can be read again after a power cut, so it waits for no disk. Call
        `sync` after a run of them.
        """
        sha256 = hashlib.sha256(image.data).hexdigest()
        size_bytes = len(image.data)
        if origin and self._link_to_unclaimed_frame(image, sha256, origin):
            return
        with self._transaction():
            self._make_room(size_bytes)
        with self._transaction(waits_for_disk=origin is None):
            time_us = self._unused_time_us(image.time, origin)
            self._db.execute(
                "INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, '')",
                [
                    time_us,
                    sha256,
                    size_bytes,
                    image.name,
                    image.sample,
                    image.time_source,
                    image.correction_s,
                    SpoolState.NEW,
                ],
            )
            self._db.execute("REPLACE INTO images VALUES (?, ?)", [time_us, image.data])
            if origin:
                self._note_as_seen(origin, time_us)
            self._count_in(SpoolState.NEW, size_bytes)

    @_mending
    def newest_frames(self, state: SpoolState, count: int) -> list[SpooledFrame]:
        return self._select("state = ? ORDER BY time_us DESC LIMIT ?", state, count)

    @_mending
    def newest_frame(self, state: SpoolState) -> SpooledFrame | None:
        return self._select_one("state = ? ORDER BY time_us DESC", state)

    @_mending
    def find(self, time: datetime, sha256: str) -> SpooledFrame | None:
        return self._select_one("time_us = ? AND sha256 = ?", microseconds_of(time), sha256)

    def image(self, frame: SpooledFrame) -> bytes:
        """Give the very bytes that were stored, or raise `FrameLost`."""
        data = self._stored_image(frame)
        if not is_image_of(frame, data):
            # In two steps, so that the others go on even if there is no room to mend the file.
            self._lose(frame)
            self._delete_unclaimed_image(frame)
            raise FrameLost(f"The spool has lost {frame.name}.")
        return data

    @_mending
    def move(
        self,
        frames: list[SpooledFrame],
        state: SpoolState,
        measurement: PackedMeasurement | None = None,
        remark: str = "",
    ) -> None:
        """Give frames a new state, but for those that another thread has moved meanwhile."""
        measured = msgspec.json.encode(measurement).decode() if measurement else None
        update = (
            "UPDATE frames SET state = ?, measured = ?, remark = ? WHERE time_us = ? AND state = ?"
        )
        with self._transaction():
            for frame in frames:
                values = [state, measured, remark, frame.time_us, frame.state]
                if self._db.execute(update, values).rowcount:
                    self._count_out(frame.state, frame.size_bytes)
                    self._count_in(state, frame.size_bytes)

    @_mending
    def remove(self, *frames: SpooledFrame) -> None:
        """Without waiting for the disk, since the server knows a frame that comes again."""
        with self._transaction(waits_for_disk=False):
            for frame in frames:
                self._delete(frame)

    @_mending
    def sync(self) -> None:
        """Wait until all that has been added is on the disk, as any other write does too."""
        self._db.execute(f"PRAGMA user_version={FORMAT}")

    @_mending
    def seen(self) -> dict[bytes, str]:
        """Give the stamp of each file that has been read, by its path."""
        return {origin.path: origin.stamp for origin in self._select_origins("TRUE")}

    @_mending
    def origins_of(self, frames: list[SpooledFrame]) -> list[ImageOrigin]:
        """List the files that these frames were read from."""
        origins = []
        for frame in frames:
            origins += self._select_origins("time_us = ?", frame.time_us)
        return origins

    @_mending
    def stored_origins(self) -> list[ImageOrigin]:
        """List the files whose frames the server has stored, as images or as features."""
        not_stored = "SELECT time_us FROM frames WHERE state IN (?, ?, ?)"
        condition = f"time_us IS NOT NULL AND time_us NOT IN ({not_stored})"
        return self._select_origins(condition, *NOT_STORED)

    @_mending
    def forget(self, paths: list[bytes]) -> None:
        with self._transaction():
            self._db.executemany("DELETE FROM seen WHERE path = ?", [[path] for path in paths])

    @_mending
    def note(self, key: SpoolNote, default: Any = None) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return row["value"] if row else default

    @_mending
    def write_notes(self, notes: Mapping[SpoolNote, str | float]) -> None:
        with self._transaction():
            self._db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    @_mending
    def _prepare(self) -> None:
        prepare(self._db, self._path)
        self._recount()

    def _mend(self) -> None:
        self._db.close()  # Windows cannot rename a file that is open.
        try:
            outcome = salvage(self._path)
        finally:
            finish_salvage(self._path)
            self._db = connect(self._path)
        prepare(self._db, self._path)
        self._recount()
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

    def _stored_image(self, frame: SpooledFrame) -> bytes:
        """Give no bytes if they cannot be read."""
        query = "SELECT data FROM images WHERE time_us = ?"
        try:
            with self._thread_lock:
                row = self._db.execute(query, [frame.time_us]).fetchone()
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            return b""
        return row["data"] if row else b""

    @_mending
    def _lose(self, frame: SpooledFrame) -> None:
        stored = self._select_one("time_us = ? AND sha256 = ?", frame.time_us, frame.sha256)
        if stored is None:
            return
        with self._transaction():
            self._db.execute("DELETE FROM frames WHERE time_us = ?", [stored.time_us])
            unlink_source(self._db, stored.time_us, stored)
            self._count_out(stored.state, stored.size_bytes)
        self._report_damage(1, f"{stored.name} is lost. {FILES_ARE_READ_AGAIN}")

    @_mending
    def _delete_unclaimed_image(self, frame: SpooledFrame) -> None:
        unclaimed = "time_us = ?1 AND NOT EXISTS (SELECT 1 FROM frames WHERE time_us = ?1)"
        with self._transaction():
            self._db.execute(f"DELETE FROM images WHERE {unclaimed}", [frame.time_us])

    def _link_to_unclaimed_frame(
        self, image: CapturedImage, sha256: str, origin: ImageOrigin
    ) -> bool:
        """Recognise a file that is read again because damage took the note of its first reading."""
        time_us = microseconds_of(image.time)
        same = "time_us = ? AND sha256 = ? AND name = ?"
        if not self._select_one(same, time_us, sha256, image.name):
            return False
        if self._select_origins("time_us = ?", time_us):
            return False
        with self._transaction():
            self._note_as_seen(origin, time_us)
        return True

    def _note_as_seen(self, origin: ImageOrigin, time_us: int) -> None:
        self._db.execute("REPLACE INTO seen VALUES (?, ?, ?)", [origin.path, origin.stamp, time_us])

    @contextmanager
    def _transaction(self, waits_for_disk: bool = True) -> Iterator[None]:
        try:
            if not waits_for_disk:
                self._db.execute("PRAGMA synchronous=NORMAL")
            with self._db:
                yield
        except Exception:
            self._recount()  # The counts have changes that were rolled back.
            raise
        finally:
            if not waits_for_disk:
                self._db.execute("PRAGMA synchronous=FULL")

    def _recount(self) -> None:
        frames = Counter[str]()
        sizes = Counter[str]()
        query = "SELECT state, COUNT(*), SUM(size) FROM frames GROUP BY state"
        for state, count, size_bytes in self._db.execute(query):
            if state not in list(SpoolState) or not isinstance(size_bytes, int):
                raise DamagedRow
            frames[state] = count
            sizes[state] = size_bytes
        self._frames_by_state = frames
        self._bytes_by_state = sizes

    def _count_in(self, state: SpoolState, size_bytes: int) -> None:
        self._frames_by_state[state] += 1
        self._bytes_by_state[state] += size_bytes

    def _count_out(self, state: SpoolState, size_bytes: int) -> None:
        self._frames_by_state[state] -= 1
        self._bytes_by_state[state] -= size_bytes

    def _unused_time_us(self, time: datetime, origin: ImageOrigin | None) -> int:
        """Find the first free microsecond: equal files with equal times are still two frames."""
        is_used = (
            "SELECT 1 FROM frames WHERE time_us = ?1 "
            "UNION SELECT 1 FROM seen WHERE time_us = ?1 AND path != ?2"
        )
        path = origin.path if origin else b""
        time_us = microseconds_of(time)
        while self._db.execute(is_used, [time_us, path]).fetchone():
            time_us += 1
        return time_us

    def _make_room(self, size_bytes: int) -> None:
        """Give up the oldest images that the server has not asked for, until this much fits."""
        while not self._has_room(size_bytes):
            oldest = self._oldest_frame(SpoolState.KEPT) or self._oldest_frame(SpoolState.REJECTED)
            if oldest is None:
                self._db.commit()  # What has been given up so far stays given up.
                raise SpoolFull
            if oldest.state == SpoolState.REJECTED:
                # A file whose frame has simply left the spool would pass for stored.
                unlink = "UPDATE seen SET time_us = NULL WHERE time_us = ?"
                self._db.execute(unlink, [oldest.time_us])
            self._delete(oldest)

    def _has_room(self, size_bytes: int) -> bool:
        free_on_disk = max(shutil.disk_usage(self._path.parent).free - SPARE_BYTES, 0)
        free_in_file = self._pragma("freelist_count") * self._pragma("page_size")
        if free_on_disk + free_in_file < size_bytes:
            return False
        used_bytes = self._bytes_by_state.total()
        # An empty spool takes any image, or one above the limit would block its source for ever.
        return used_bytes == 0 or used_bytes + size_bytes <= self.limit_bytes

    def _delete(self, frame: SpooledFrame) -> None:
        stored = self._select_one("time_us = ?", frame.time_us)  # Its state may have changed.
        if stored:
            self._count_out(stored.state, frame.size_bytes)
        self._db.execute("DELETE FROM frames WHERE time_us = ?", [frame.time_us])
        self._db.execute("DELETE FROM images WHERE time_us = ?", [frame.time_us])

    def _oldest_frame(self, state: SpoolState) -> SpooledFrame | None:
        return self._select_one("state = ? ORDER BY time_us", state)

    def _select(self, condition: str, *values: str | int) -> list[SpooledFrame]:
        rows = self._db.execute(f"SELECT * FROM frames WHERE {condition}", values).fetchall()
        return [frame_of(row) for row in rows]

    def _select_one(self, condition: str, *values: str | int) -> SpooledFrame | None:
        frames = self._select(f"{condition} LIMIT 1", *values)
        return frames[0] if frames else None

    def _select_origins(self, condition: str, *values: str | int) -> list[ImageOrigin]:
        rows = self._db.execute(f"SELECT path, stamp FROM seen WHERE {condition}", values)
        return [ImageOrigin(row["path"], row["stamp"]) for row in rows]

    def _pragma(self, name: str) -> int:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]
