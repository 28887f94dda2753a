"""Copying all that is whole from a damaged spool into a new file, which then takes its place."""

import errno
import hashlib
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from beltlab.agent.spool_file import (
    PAGE_BYTES,
    DamagedRow,
    connect,
    frame_of,
    is_damage,
    prepare,
    reading_schema,
)
from beltlab.agent.spool_rows import NOT_STORED, SpooledFrame
from estimators.files.disk import when_unlocked

LOWEST_KEY = -(2**63)
HIGHEST_KEY = 2**63 - 1
FRAMES_IN_A_TRANSACTION = 20
PAGE_COUNT_IN_HEADER = slice(28, 32)
"""With zeros there, SQLite goes by the file's size."""


class Salvage(NamedTuple):
    lost_frames: int
    """At least this many: a frame is not counted if no trace of it is left."""
    kept_as: Path | None
    """Where the damaged file is now. It is kept unless every frame was saved."""


def salvage(path: Path) -> Salvage:
    """Replace a damaged spool, which nobody may have open. A crash meanwhile loses nothing."""
    new_path = _new_path(path)
    _remove(new_path)
    with closing(connect(new_path)) as new:
        prepare(new, new_path)
    if not _has_readable_tables(path):
        _replace_first_page(path, like=new_path)
    with closing(connect(path)) as old, closing(connect(new_path)) as new:
        lost_frames, knows_all = _copy(old, new, path)
    damaged_path = path.with_suffix(".damaged")
    _remove(damaged_path)
    when_unlocked(partial(path.replace, damaged_path))
    finish_salvage(path)
    if lost_frames or not knows_all:
        return Salvage(lost_frames, kept_as=damaged_path)
    _remove(damaged_path)
    return Salvage(0, kept_as=None)


def finish_salvage(path: Path) -> None:
    """Move the new file into place, if the damaged one has left it."""
    if _new_path(path).exists() and not path.exists():
        _remove(path)  # SQLite would apply the damaged file's log to the new one.
        when_unlocked(partial(_new_path(path).replace, path))


def unlink_source(db: sqlite3.Connection, time_us: int, frame: SpooledFrame | None) -> None:
    """Have a lost frame's file read again. It must never pass for stored, and be deleted."""
    if frame and frame.state not in NOT_STORED:
        return
    # A video's stamp has a third part. Read again, all of its other frames would come twice.
    db.execute("DELETE FROM seen WHERE time_us = ? AND stamp NOT LIKE '% % %'", [time_us])


def is_image_of(frame: SpooledFrame, data: object) -> bool:
    return isinstance(data, bytes) and hashlib.sha256(data).hexdigest() == frame.sha256


def _new_path(path: Path) -> Path:
    return path.with_suffix(".salvaged")


def _remove(path: Path) -> None:
    for ending in ("-wal", "-shm", ""):
        when_unlocked(partial(Path(f"{path}{ending}").unlink, missing_ok=True))


def _has_readable_tables(path: Path) -> bool:
    try:
        with closing(connect(path)) as db, reading_schema():
            db.execute("SELECT name FROM sqlite_master").fetchall()
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        return False
    return True


def _replace_first_page(path: Path, like: Path) -> None:
    """That page only says where the tables begin, which is the same in every spool."""
    page = bytearray(like.read_bytes()[:PAGE_BYTES])
    page[PAGE_COUNT_IN_HEADER] = bytes(4)
    with path.open("r+b") as file:
        file.write(page)


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, path: Path) -> tuple[int, bool]:
    """Give the number of frames that are lost, and whether that number is certain."""
    frames, images = _DamagedTable(old, "frames"), _DamagedTable(old, "images")
    known: dict[int, SpooledFrame | None] = dict.fromkeys([*frames.rowids, *images.rowids])
    for row in frames.rows():
        with suppress(DamagedRow):
            known[row["time_us"]] = frame_of(row)
    _check_room(path, sum(frame.size_bytes for frame in known.values() if frame))

    for row in _DamagedTable(old, "notes").rows():
        new.execute("REPLACE INTO notes VALUES (?, ?)", row)
    for row in _DamagedTable(old, "seen").rows():
        if isinstance(row["path"], bytes) and isinstance(row["stamp"], str):
            new.execute("REPLACE INTO seen VALUES (?, ?, ?)", row)

    lost_frames = 0
    for number, (time_us, frame) in enumerate(known.items()):
        image = images.row(time_us)
        if frame and image and is_image_of(frame, image["data"]):
            values = frames.row(time_us) or ()
            new.execute("INSERT INTO frames VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
            new.execute("INSERT INTO images VALUES (?, ?)", image)
        else:
            unlink_source(new, time_us, frame)
            lost_frames += 1
        if number % FRAMES_IN_A_TRANSACTION == 0:
            new.commit()  # Or SQLite's log would need as much room as the file.

    knows_all = frames.is_whole or images.is_whole
    if not knows_all:
        # The file of a frame that is lost without a trace would pass for stored.
        gone = "time_us NOT IN (SELECT time_us FROM frames)"
        new.execute(f"UPDATE seen SET time_us = NULL WHERE {gone}")
    new.commit()
    return lost_frames, knows_all


def _check_room(path: Path, needed_bytes: int) -> None:
    if shutil.disk_usage(path.parent).free < needed_bytes:
        reason = f"It is damaged, and mending it needs {needed_bytes // 10**6 + 1} MB of free disk"
        raise OSError(errno.ENOSPC, reason, str(path))


class _DamagedTable:
    """Reads row by row, since SQLite ends a query at the first damaged page."""

    def __init__(self, db: sqlite3.Connection, name: str) -> None:
        self._db = db
        self._name = name
        self.is_whole = True
        self.rowids = list(self._find_rowids())

    def rows(self) -> Iterator[sqlite3.Row]:
        return filter(None, map(self.row, self.rowids))

    def row(self, rowid: int) -> sqlite3.Row | None:
        rows = self._query(f"SELECT * FROM {self._name} WHERE rowid = ?", rowid)
        return rows[0] if rows else None

    def _find_rowids(self) -> Iterator[int]:
        start = LOWEST_KEY
        while start <= HIGHEST_KEY:
            found = self._first_from(start)
            if found is None:
                self.is_whole = False
                start = self._behind_damage(start)
            elif found:
                yield found[0]
                start = found[0] + 1
            else:
                return

    def _behind_damage(self, damaged: int) -> int:
        """Find where reading works again: by growing leaps, and then by halving the last one."""
        leap = 1
        while self._first_from(damaged + leap) is None:
            damaged += leap
            leap *= 2
        readable = damaged + leap
        while readable - damaged > 1:
            middle = (damaged + readable) // 2
            if self._first_from(middle) is None:
                damaged = middle
            else:
                readable = middle
        return readable

    def _first_from(self, start: int) -> list[int] | None:
        """Give the next rowid, or none at the table's end. None means that damage is in the way."""
        if start > HIGHEST_KEY:
            return []
        query = f"SELECT rowid FROM {self._name} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
        rows = self._query(query, start)
        if rows is None or (rows and rows[0][0] < start):
            return None
        return [row[0] for row in rows]

    def _query(self, query: str, value: int) -> list[Any] | None:
        try:
            return self._db.execute(query, [value]).fetchall()
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                return None
            raise
