"""The spool's SQLite file: its tables, and how a row becomes a frame."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from beltlab.agent.spool_rows import SpooledFrame
from estimators.errors import BadInput

FORMAT = 1
PAGE_BYTES = 32768
SCHEMA = f"""
PRAGMA page_size={PAGE_BYTES};
PRAGMA journal_mode=WAL;
PRAGMA synchronous=FULL;
PRAGMA secure_delete=OFF; -- Debian would write zeros over each image that leaves.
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
PRIMARY_CODE_MASK = 0xFF
"""The rest of SQLite's error code only gives details."""


class DamagedRow(sqlite3.DatabaseError):
    """SQLite can read it, but it holds what the agent never wrote."""

    sqlite_errorcode = sqlite3.SQLITE_CORRUPT


def connect(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, check_same_thread=False)
    db.row_factory = sqlite3.Row
    db.text_factory = _text_of
    return db


def prepare(db: sqlite3.Connection, path: Path) -> None:
    """Make the tables of a new file, and refuse a file of a later format."""
    with reading_schema():
        if db.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise BadInput(f"A newer Beltlab wrote the spool {path}. Upgrade the agent.")
        db.executescript(SCHEMA)


@contextmanager
def reading_schema() -> Iterator[None]:
    """SQLite's error quotes a damaged schema, and Python then fails to decode that error."""
    try:
        yield
    except UnicodeDecodeError:
        raise DamagedRow from None


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """Tell a damaged file from a full disk, a lock, and other failures that pass."""
    code = getattr(error, "sqlite_errorcode", 0) & PRIMARY_CODE_MASK
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def frame_of(row: sqlite3.Row) -> SpooledFrame:
    fields = {
        "time_us": row["time_us"],
        "sha256": row["sha256"],
        "size_bytes": row["size"],
        "name": row["name"],
        "sample": row["sample"],
        "time_source": row["source"],
        "correction_s": row["correction_s"],
        "state": row["state"],
        "measurement_json": row["measured"],
    }
    try:
        frame = msgspec.convert(fields, SpooledFrame)
        _ = frame.time, frame.measurement  # Each raises for nonsense.
    except (msgspec.DecodeError, OverflowError):
        raise DamagedRow from None
    return frame


def _text_of(stored: bytes) -> str:
    try:
        return stored.decode()
    except UnicodeDecodeError:
        raise DamagedRow from None
