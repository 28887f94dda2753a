"""Frames on the plant's disk, from capture until the server has acknowledged them.

A frame and the note that its source has been read are one transaction, so a crash at any moment
neither loses a frame nor reads one twice.
"""

import hashlib
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from estimators.errors import BadInput

FORMAT = 1
SPARE_BYTES = 200 * 2**20
EPOCH, MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
SCHEMA = """
CREATE TABLE IF NOT EXISTS frames (
    time_us INTEGER PRIMARY KEY, sha256 TEXT, size INTEGER, name TEXT, sample TEXT, source TEXT,
    correction_s REAL, state TEXT, measured TEXT, remark TEXT);
CREATE INDEX IF NOT EXISTS by_state ON frames (state, time_us);
CREATE TABLE IF NOT EXISTS images (time_us INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS seen (path BLOB PRIMARY KEY, stamp TEXT, time_us INTEGER);
CREATE INDEX IF NOT EXISTS seen_times ON seen (time_us);
CREATE TABLE IF NOT EXISTS notes (key TEXT PRIMARY KEY, value);
"""


class Full(Exception):
    pass


@dataclass(frozen=True)
class Shot:
    data: bytes
    time: datetime
    time_source: str
    name: str
    sample: str = ""
    correction_s: float | None = None
    """None while the server's clock is unknown."""


@dataclass(frozen=True)
class Spooled:
    """It is `new`, then with --local `measured`, `kept` and perhaps `wanted`; or `rejected`."""

    time_us: int
    sha256: str
    size: int
    name: str
    sample: str
    source: str
    correction_s: float | None
    state: str
    measured: str | None

    @property
    def time(self) -> datetime:
        return EPOCH + self.time_us * MICROSECOND


class Spool:
    def __init__(self, path: Path, limit_bytes: int) -> None:
        self._path, self.limit_bytes, self._turn = path, limit_bytes, threading.RLock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
            self._lock.acquire(blocking=False)
            self._db = sqlite3.connect(path, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                raise BadInput(f"A newer Beltlab wrote the spool {path}. Upgrade the agent.")
            settings = (
                f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA user_version={FORMAT};"
            )
            self._db.executescript(f"PRAGMA page_size=32768; {settings}{SCHEMA}")
        except Timeout:
            raise BadInput(f"Another agent is using {path}. Stop it first.") from None
        except (OSError, sqlite3.DatabaseError) as error:
            raise BadInput(f"Cannot use the spool {path}: {error}.") from None
        self._sizes = self._measure()

    def close(self) -> None:
        with self._turn:
            self._db.close()
        self._lock.release()

    def _measure(self) -> dict[str, list[int]]:
        rows = self._db.execute("SELECT state, COUNT(*), SUM(size) FROM frames GROUP BY state")
        states = ("new", "measured", "kept", "wanted", "rejected")
        return {state: [0, 0] for state in states} | {state: [n, size] for state, n, size in rows}

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._turn:
            try:
                with self._db:
                    yield self._db
            except Exception:
                self._sizes = self._measure()
                raise

    def _tally(self, state: str, sign: int, size: int) -> None:
        self._sizes[state][0] += sign
        self._sizes[state][1] += sign * size

    def count(self, *states: str) -> int:
        return sum(self._sizes[state][0] for state in states)

    @property
    def held_bytes(self) -> int:
        """What cannot be given up to make room."""
        return sum(self._sizes[state][1] for state in ("new", "measured", "wanted"))

    def add(self, shot: Shot, origin: tuple[bytes, str] | None = None) -> None:
        """`origin` is a path, with what tells this content of it from any other."""
        sha256, time_us = hashlib.sha256(shot.data).hexdigest(), (shot.time - EPOCH) // MICROSECOND
        with self._changing() as db:
            self._make_room(len(shot.data))
        with self._changing() as db:
            # Equal files with equal times are still two frames, so their times must differ.
            used = (
                "SELECT 1 FROM frames WHERE time_us = ?1 "
                "UNION SELECT 1 FROM seen WHERE time_us = ?1 AND path != ?2"
            )
            while db.execute(used, [time_us, origin[0] if origin else b""]).fetchone():
                time_us += 1
            row = [
                time_us,
                sha256,
                len(shot.data),
                shot.name,
                shot.sample,
                shot.time_source,
                shot.correction_s,
            ]
            db.execute("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, 'new', NULL, '')", row)
            db.execute("INSERT INTO images VALUES (?, ?)", [time_us, shot.data])
            if origin:
                db.execute("REPLACE INTO seen VALUES (?, ?, ?)", [*origin, time_us])
            self._tally("new", 1, len(shot.data))

    def _make_room(self, size: int) -> None:
        """Gives up the oldest images that the server has not asked for."""

        def is_short() -> bool:
            pragmas = [
                self._db.execute(f"PRAGMA {p}").fetchone()[0]
                for p in ("freelist_count", "page_size")
            ]
            free = (
                max(shutil.disk_usage(self._path).free - SPARE_BYTES, 0) + pragmas[0] * pragmas[1]
            )
            used = sum(size for _, size in self._sizes.values())
            return free < size or (used > 0 and used + size > self.limit_bytes)

        while is_short():
            if not (
                oldest := self.newest("kept", 1, reverse=True)
                or self.newest("rejected", 1, reverse=True)
            ):
                self._db.commit()
                raise Full
            self._delete(oldest[0])

    def newest(self, state: str, count: int, reverse: bool = False) -> list[Spooled]:
        order = "ASC" if reverse else "DESC"
        with self._turn:
            query = f"SELECT * FROM frames WHERE state = ? ORDER BY time_us {order} LIMIT ?"
            return [Spooled(*row[:-1]) for row in self._db.execute(query, [state, count])]

    def find(self, time: datetime, sha256: str) -> Spooled | None:
        with self._turn:
            query = "SELECT * FROM frames WHERE time_us = ? AND sha256 = ?"
            row = self._db.execute(query, [(time - EPOCH) // MICROSECOND, sha256]).fetchone()
        return Spooled(*row[:-1]) if row else None

    def image(self, frame: Spooled) -> bytes:
        with self._turn:
            return bytes(
                self._db.execute(
                    "SELECT data FROM images WHERE time_us = ?", [frame.time_us]
                ).fetchone()[0]
            )

    def move(
        self, frames: list[Spooled], state: str, measured: str | None = None, remark: str = ""
    ) -> None:
        with self._changing() as db:
            for frame in frames:
                update = (
                    "UPDATE frames SET state = ?, measured = ?, remark = ? "
                    "WHERE time_us = ? AND state = ?"
                )
                if db.execute(
                    update, [state, measured, remark, frame.time_us, frame.state]
                ).rowcount:
                    self._tally(frame.state, -1, frame.size)
                    self._tally(state, 1, frame.size)

    def remove(self, frame: Spooled) -> None:
        with self._changing():
            self._delete(frame)

    def _delete(self, frame: Spooled) -> None:
        for (state,) in self._db.execute(
            "SELECT state FROM frames WHERE time_us = ?", [frame.time_us]
        ).fetchall():
            self._tally(state, -1, frame.size)
        for table in ("frames", "images"):
            self._db.execute(f"DELETE FROM {table} WHERE time_us = ?", [frame.time_us])

    def seen(self) -> dict[bytes, str]:
        with self._turn:
            return dict(self._db.execute("SELECT path, stamp FROM seen"))

    def forget(self, paths: list[bytes]) -> None:
        with self._changing() as db:
            db.executemany("DELETE FROM seen WHERE path = ?", [[path] for path in paths])

    def note(self, key: str, default: Any = None) -> Any:
        with self._turn:
            row = self._db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return row[0] if row else default

    def write_notes(self, **notes: str | float) -> None:
        with self._changing() as db:
            db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())
