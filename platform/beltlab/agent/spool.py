"""Frames on the plant's disk, from capture until the server has acknowledged them.

A frame and the note that its source has been read are one transaction, so a crash at any moment
neither loses a frame nor reads one twice.
"""

import hashlib
import shutil
import sqlite3
import threading
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock, Timeout

from beltlab.agent.spool_rows import (
    CapturedImage,
    ImageOrigin,
    SpooledFrame,
    SpoolNote,
    SpoolState,
    microseconds_of,
)
from beltlab.agent_messages import PackedMeasurement
from estimators.errors import BadInput

FORMAT = 1
SPARE_BYTES = 200 * 2**20
"""Left free on the disk, for the plant's other programs."""
SCHEMA = f"""
PRAGMA page_size=32768;
PRAGMA journal_mode=WAL;
PRAGMA synchronous=FULL;
PRAGMA user_version={FORMAT};
CREATE TABLE IF NOT EXISTS frames (
    time_us INTEGER PRIMARY KEY, sha256 TEXT, size INTEGER, name TEXT, sample TEXT, source TEXT,
    correction_s REAL, state TEXT, measured TEXT, remark TEXT);
CREATE INDEX IF NOT EXISTS by_state ON frames (state, time_us);
CREATE TABLE IF NOT EXISTS images (time_us INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS seen (path BLOB PRIMARY KEY, stamp TEXT, time_us INTEGER);
CREATE INDEX IF NOT EXISTS seen_times ON seen (time_us);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value);
"""
UNSENT = (SpoolState.NEW, SpoolState.MEASURED, SpoolState.WANTED)
NOT_STORED = (SpoolState.NEW, SpoolState.MEASURED, SpoolState.REJECTED)


class SpoolFull(Exception):
    pass


class Spool:
    """One camera's SQLite file. Its threads share one connection, and take turns with it."""

    def __init__(self, path: Path, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._path = path
        self._thread_lock = threading.RLock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._file_lock = FileLock(path.with_suffix(".lock"), thread_local=False)
            self._file_lock.acquire(blocking=False)
            self._db = sqlite3.connect(path, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            if self._pragma("user_version") > FORMAT:
                raise BadInput(f"A newer Beltlab wrote the spool {path}. Upgrade the agent.")
            self._db.executescript(SCHEMA)
        except Timeout:
            raise BadInput(f"Another agent is using {path}. Stop it first.") from None
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(f"Cannot use the spool {path}: {error}.") from None
        self._recount()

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

    def add(self, image: CapturedImage, origin: ImageOrigin | None = None) -> None:
        """Store a new frame, and note that its origin has been read. Raises `SpoolFull`."""
        sha256 = hashlib.sha256(image.data).hexdigest()
        size_bytes = len(image.data)
        with self._transaction():
            self._make_room(size_bytes)
        with self._transaction():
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
            self._db.execute("INSERT INTO images VALUES (?, ?)", [time_us, image.data])
            if origin:
                seen = [origin.path, origin.stamp, time_us]
                self._db.execute("REPLACE INTO seen VALUES (?, ?, ?)", seen)
            self._count_in(SpoolState.NEW, size_bytes)

    def newest_frames(self, state: SpoolState, count: int) -> list[SpooledFrame]:
        return self._select("state = ? ORDER BY time_us DESC LIMIT ?", state, count)

    def newest_frame(self, state: SpoolState) -> SpooledFrame | None:
        return self._select_one("state = ? ORDER BY time_us DESC", state)

    def find(self, time: datetime, sha256: str) -> SpooledFrame | None:
        return self._select_one("time_us = ? AND sha256 = ?", microseconds_of(time), sha256)

    def image(self, frame: SpooledFrame) -> bytes:
        with self._thread_lock:
            query = "SELECT data FROM images WHERE time_us = ?"
            return bytes(self._db.execute(query, [frame.time_us]).fetchone()["data"])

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

    def remove(self, frame: SpooledFrame) -> None:
        with self._transaction():
            self._delete(frame)

    def seen(self) -> dict[bytes, str]:
        """Give the stamp of each file that has been read, by its path."""
        with self._thread_lock:
            rows = self._db.execute("SELECT path, stamp FROM seen")
            return {row["path"]: row["stamp"] for row in rows}

    def origins_of(self, frames: list[SpooledFrame]) -> list[ImageOrigin]:
        """List the files that these frames were read from."""
        origins = []
        for frame in frames:
            origins += self._select_origins("time_us = ?", frame.time_us)
        return origins

    def stored_origins(self) -> list[ImageOrigin]:
        """List the files whose frames the server has stored, as images or as features."""
        not_stored = "SELECT time_us FROM frames WHERE state IN (?, ?, ?)"
        condition = f"time_us IS NOT NULL AND time_us NOT IN ({not_stored})"
        return self._select_origins(condition, *NOT_STORED)

    def forget(self, paths: list[bytes]) -> None:
        with self._transaction():
            self._db.executemany("DELETE FROM seen WHERE path = ?", [[path] for path in paths])

    def note(self, key: SpoolNote, default: Any = None) -> Any:
        with self._thread_lock:
            row = self._db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return row["value"] if row else default

    def write_notes(self, notes: Mapping[SpoolNote, str | float]) -> None:
        with self._transaction():
            self._db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._thread_lock:
            try:
                with self._db:
                    yield
            except Exception:
                self._recount()  # The counts have changes that were rolled back.
                raise

    def _recount(self) -> None:
        frames = Counter[str]()
        sizes = Counter[str]()
        query = "SELECT state, COUNT(*), SUM(size) FROM frames GROUP BY state"
        for state, count, size_bytes in self._db.execute(query):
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
        free_on_disk = max(shutil.disk_usage(self._path).free - SPARE_BYTES, 0)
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
        with self._thread_lock:
            rows = self._db.execute(f"SELECT * FROM frames WHERE {condition}", values).fetchall()
        return [_frame_of(row) for row in rows]

    def _select_one(self, condition: str, *values: str | int) -> SpooledFrame | None:
        frames = self._select(f"{condition} LIMIT 1", *values)
        return frames[0] if frames else None

    def _select_origins(self, condition: str, *values: str | int) -> list[ImageOrigin]:
        with self._thread_lock:
            rows = self._db.execute(f"SELECT path, stamp FROM seen WHERE {condition}", values)
            return [ImageOrigin(row["path"], row["stamp"]) for row in rows]

    def _pragma(self, name: str) -> int:
        return self._db.execute(f"PRAGMA {name}").fetchone()[0]


def _frame_of(row: sqlite3.Row) -> SpooledFrame:
    return SpooledFrame(
        time_us=row["time_us"],
        sha256=row["sha256"],
        size_bytes=row["size"],
        name=row["name"],
        sample=row["sample"],
        time_source=row["source"],
        correction_s=row["correction_s"],
        state=SpoolState(row["state"]),
        measurement_json=row["measured"],
    )
