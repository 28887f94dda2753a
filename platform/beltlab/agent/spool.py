"""Frames on the plant's disk, from capture until the server has acknowledged them.

A frame and the note that its source has been read are one transaction, so a crash at any moment
neither loses a frame nor reads one twice.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial, wraps
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import msgspec

from beltlab.agent.spool_connection import Damage, SpoolConnection
from beltlab.agent.spool_file import FORMAT, frame_of, is_damage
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
from beltlab.agent.spool_salvage import is_image_of, unlink_source
from beltlab.agent_messages import PackedMeasurement

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class SpoolFull(Exception):
    pass


class FrameLost(OSError):
    """Its image is damaged or gone, and the frame has left the spool."""


def _mending(
    method: Callable[Concatenate["Spool", Arguments], Result],
) -> Callable[Concatenate["Spool", Arguments], Result]:
    """Have a method wait for its turn, and start again once any damage is mended."""

    @wraps(method)
    def call(spool: "Spool", /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        return spool._file.run_mending(partial(method, spool, *args, **kwargs))

    return call


class Spool:
    """One camera's frames, the files that they were read from, and its notes."""

    def __init__(self, path: Path, limit_bytes: int) -> None:
        self.limit_bytes = limit_bytes
        self._file = SpoolConnection(path)
        self._counts = self._file.counts

    @property
    def lost(self) -> int:
        """Frames that damage has cost since the start."""
        return self._file.lost

    @property
    def damage(self) -> Damage | None:
        """The latest."""
        return self._file.damage

    @property
    def graphs_folder(self) -> Path:
        """Where `--local` keeps this stream's outline networks."""
        return self._file.path.with_suffix(".graphs")

    def close(self) -> None:
        self._file.close()

    def count(self, *states: SpoolState) -> int:
        return sum(self._counts.frames[state] for state in states)

    @property
    def held_bytes(self) -> int:
        """The size of the images that cannot be given up to make room."""
        return sum(self._counts.size_bytes[state] for state in UNSENT)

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
        with self._file.transaction():
            self._make_room(size_bytes)
        with self._file.transaction(waits_for_disk=origin is None):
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
            self._counts.count_in(SpoolState.NEW, size_bytes)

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
        with self._file.transaction():
            for frame in frames:
                values = [state, measured, remark, frame.time_us, frame.state]
                if self._db.execute(update, values).rowcount:
                    self._counts.count_out(frame.state, frame.size_bytes)
                    self._counts.count_in(state, frame.size_bytes)

    @_mending
    def remove(self, *frames: SpooledFrame) -> None:
        """Without waiting for the disk, since the server knows a frame that comes again."""
        with self._file.transaction(waits_for_disk=False):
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
        with self._file.transaction():
            self._db.executemany("DELETE FROM seen WHERE path = ?", [[path] for path in paths])

    @_mending
    def note(self, key: SpoolNote, default: Any = None) -> Any:
        row = self._db.execute("SELECT value FROM notes WHERE key = ?", [key]).fetchone()
        return row["value"] if row else default

    @_mending
    def write_notes(self, notes: Mapping[SpoolNote, str | float]) -> None:
        with self._file.transaction():
            self._db.executemany("REPLACE INTO notes VALUES (?, ?)", notes.items())

    @property
    def _db(self) -> sqlite3.Connection:
        """Mending replaces it."""
        return self._file.db

    def _stored_image(self, frame: SpooledFrame) -> bytes:
        """Give no bytes if they cannot be read."""
        query = "SELECT data FROM images WHERE time_us = ?"
        try:
            with self._file.turn:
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
        with self._file.transaction():
            self._db.execute("DELETE FROM frames WHERE time_us = ?", [stored.time_us])
            unlink_source(self._db, stored.time_us, stored)
            self._counts.count_out(stored.state, stored.size_bytes)
        self._file.report_lost_frame(stored.name)

    @_mending
    def _delete_unclaimed_image(self, frame: SpooledFrame) -> None:
        unclaimed = "time_us = ?1 AND NOT EXISTS (SELECT 1 FROM frames WHERE time_us = ?1)"
        with self._file.transaction():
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
        with self._file.transaction():
            self._note_as_seen(origin, time_us)
        return True

    def _note_as_seen(self, origin: ImageOrigin, time_us: int) -> None:
        self._db.execute("REPLACE INTO seen VALUES (?, ?, ?)", [origin.path, origin.stamp, time_us])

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
        if self._file.free_bytes() < size_bytes:
            return False
        used_bytes = self._counts.size_bytes.total()
        # An empty spool takes any image, or one above the limit would block its source for ever.
        return used_bytes == 0 or used_bytes + size_bytes <= self.limit_bytes

    def _delete(self, frame: SpooledFrame) -> None:
        stored = self._select_one("time_us = ?", frame.time_us)  # Its state may have changed.
        if stored:
            self._counts.count_out(stored.state, frame.size_bytes)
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
