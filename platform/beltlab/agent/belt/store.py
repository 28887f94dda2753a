"""Belt readings on the plant's disk, until the server has acknowledged them."""

import logging
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from beltlab.agent.spool_file import is_damage, reading_schema
from beltlab.agent.spool_rows import MICROSECOND, microseconds_of
from beltlab.agent_messages import BeltReading
from beltlab.frames.capture import MOST_AHEAD
from estimators.errors import BadInput

log = logging.getLogger(__name__)

FORMAT = 1
MOST_KEPT = 1_000_000
"""Eight weeks of readings."""
SCHEMA = f"""
PRAGMA synchronous=FULL;
PRAGMA user_version={FORMAT};
CREATE TABLE IF NOT EXISTS readings (ends_us INTEGER PRIMARY KEY, reading BLOB);
CREATE TABLE IF NOT EXISTS latest (id INTEGER PRIMARY KEY, ends_us INTEGER);
"""
_MOST_AHEAD_US = MOST_AHEAD // MICROSECOND


class ReadingStore:
    """One camera's SQLite file. The lock on the spool beside it keeps other agents out."""

    def __init__(self, path: Path, most_kept: int = MOST_KEPT) -> None:
        self._path = path
        self._most_kept = most_kept
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._count = 0

    @property
    def is_full(self) -> bool:
        return self._count >= self._most_kept

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def add(self, readings: list[BeltReading]) -> None:
        """Keep readings, but none that overlaps the one before. The oldest give way if need be."""
        with self._transaction() as db:
            [latest_us] = db.execute("SELECT COALESCE(MAX(ends_us), 0) FROM latest").fetchone()
            for reading in readings:
                # Further back than this, the clock was so far ahead that the server took nothing.
                if 0 < latest_us - microseconds_of(reading.starts_at) <= _MOST_AHEAD_US:
                    continue
                latest_us = microseconds_of(reading.ends_at)
                row = [latest_us, _packed(reading)]
                insert = "INSERT OR IGNORE INTO readings VALUES (?, ?)"
                self._count += db.execute(insert, row).rowcount
            db.execute("REPLACE INTO latest VALUES (1, ?)", [latest_us])
            oldest = "SELECT ends_us FROM readings ORDER BY ends_us LIMIT ?"
            give_up = f"DELETE FROM readings WHERE ends_us IN ({oldest})"
            self._count -= db.execute(give_up, [max(self._count - self._most_kept, 0)]).rowcount

    def oldest(self, count: int) -> list[BeltReading]:
        readings = []
        with self._transaction() as db:
            query = "SELECT ends_us, CAST(reading AS BLOB) FROM readings ORDER BY ends_us LIMIT ?"
            for ends_us, data in db.execute(query, [count]).fetchall():
                reading = _intact_reading(ends_us, data)
                if reading:
                    readings.append(reading)
                else:
                    log.error("A belt reading in %s is damaged, and is left out.", self._path)
                    self._delete(db, [ends_us])
        return readings

    def remove(self, readings: list[BeltReading]) -> None:
        with self._transaction() as db:
            self._delete(db, [microseconds_of(reading.ends_at) for reading in readings])

    def _delete(self, db: sqlite3.Connection, ends_us: list[int]) -> None:
        keys = [[end_us] for end_us in ends_us]
        self._count -= db.executemany("DELETE FROM readings WHERE ends_us = ?", keys).rowcount

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                with reading_schema():
                    db = self._connect()
                with db:
                    yield db
            except sqlite3.DatabaseError as error:
                self._disconnect()  # The next connection counts afresh.
                if not is_damage(error):
                    raise OSError(f"Cannot keep belt readings in {self._path}: {error}.") from None
                # Not plain `.damaged`, which is the name of the damaged spool beside it.
                aside = self._path.replace(self._path.with_suffix(".belt.damaged"))
                raise OSError(f"Unsent belt readings are lost: {aside} is damaged.") from None

    def _connect(self) -> sqlite3.Connection:
        if self._db is None:
            self._db = sqlite3.connect(self._path, check_same_thread=False)
            if self._db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
                self._disconnect()
                raise BadInput(f"A newer Beltlab wrote {self._path}. Upgrade the agent.")
            self._db.executescript(SCHEMA)
            [self._count] = self._db.execute("SELECT COUNT(*) FROM readings").fetchone()
        return self._db

    def _disconnect(self) -> None:
        if self._db:
            self._db.close()
        self._db = None


def _intact_reading(ends_us: int, data: bytes | None) -> BeltReading | None:
    checksum, packed = (data or b"")[:4], (data or b"")[4:]
    if not packed or checksum != _checksum(packed):
        return None
    reading = msgspec.msgpack.decode(packed, type=BeltReading)
    return reading if microseconds_of(reading.ends_at) == ends_us else None


def _packed(reading: BeltReading) -> bytes:
    """SQLite does not notice a changed byte within a value, so each has a checksum."""
    packed = msgspec.msgpack.encode(reading)
    return _checksum(packed) + packed


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
