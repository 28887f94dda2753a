"""A watched folder, as line-scan and GigE software hands images over."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import watchfiles

from beltlab.agent.spool import Shot
from beltlab.agent.state import State
from beltlab.frames.capture import PathPattern, exif_time, in_utc
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import read_file

log = logging.getLogger(__name__)

SETTLE_S = 0.25
SETTLE_UNCOMPRESSED_S = 2.0
"""A BMP or TIFF file can have its full length, and be readable, before its pixels are written."""
GIVE_UP_AFTER_S = 20.0
"""A file that has stayed incomplete for this long is reported. It is read again if it changes."""
LEAST_RESCAN_S = 1.0


class Folder:
    """The system's events make it quick. A scan now and then finds what a network share hides."""

    def __init__(self, state: State) -> None:
        self._state, self._root = state, Path(state.camera.source).resolve()
        self._pattern = PathPattern(state.camera.pattern) if state.camera.pattern else None
        self._seen = state.spool.seen()
        self._pending: dict[Path, tuple[str, float]] = {}
        """Each file's stamp, and since when it has had it."""
        self._unusable: set[tuple[Path, str]] = set()
        self._scan_at = 0.0

    def run(self) -> None:
        state = self._state
        self._scan()
        if state.once:
            while self._pending and not state.stop.wait(0.05):
                self._take_settled()
                if not self._pending:
                    self._scan()
            return
        events = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=50,
            step=20,
            rust_timeout=50,
            yield_on_timeout=True,
            stop_event=state.stop,
        )
        for changes in events:
            for path in map(Path, {name for _, name in changes}):
                self._notice(path)
            if time.monotonic() > self._scan_at:
                self._scan()
            self._take_settled()

    def _scan(self) -> None:
        started, present = time.monotonic(), set()
        for path in self._walk(self._root):
            present.add(bytes(path))
            self._notice(path)
        self._state.is_well("source")
        # A share that has dropped off can look like an empty folder, and must not come back as new.
        if present and len(gone := [path for path in self._seen if path not in present]) > 1000:
            self._state.spool.forget(gone)
            self._seen = self._state.spool.seen()
        self._scan_at = time.monotonic() + max(LEAST_RESCAN_S, 50 * (time.monotonic() - started))

    def _walk(self, folder: Path) -> Iterator[Path]:
        with os.scandir(folder) as entries:
            for entry in list(entries):
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    with suppress(FileNotFoundError, PermissionError):
                        yield from self._walk(Path(entry.path))
                else:
                    yield Path(entry.path)

    def _notice(self, path: Path) -> None:
        hidden = any(part.startswith(".") for part in path.parts[len(self._root.parts) :])
        if hidden or not images.is_photo(path) or (stamp := _stamp(path)) is None:
            self._pending.pop(path, None)
        elif self._seen.get(bytes(path)) == stamp:
            self._dispose(path, stamp)
        elif self._pending.get(path, ("",))[0] != stamp:
            self._pending[path] = stamp, time.monotonic()

    def _take_settled(self) -> None:
        """The newest first, and not for so long that a newer one has to wait."""
        now = time.monotonic()
        due = [
            (path, stamp, now - since)
            for path, (stamp, since) in self._pending.items()
            if now - since >= _settle_s(path)
        ]
        for path, stamp, unchanged_s in sorted(
            due, key=lambda entry: (int(entry[1].split()[0]), entry[0]), reverse=True
        ):
            if self._state.stop.is_set() or time.monotonic() > now + 0.5 + len(due) / 20_000:
                return
            self._take(path, stamp, unchanged_s)

    def _take(self, path: Path, stamp: str, unchanged_s: float) -> None:
        state, modified = self._state, int(stamp.split()[0]) / 1e9
        try:
            data = read_file(path, images.MAX_BYTES)
            if _stamp(path) != stamp:
                return self._notice(path)
            images.verify(data)
        except BadInput as error:
            self._notice(path)
            if max(unchanged_s, time.time() - modified) > GIVE_UP_AFTER_S:
                self._pass_over(path, stamp, error)
            return None
        try:
            shot = self._shot(path, data, modified)
        except BadInput as error:
            return self._pass_over(path, stamp, error)
        if shot and state.take(shot, (bytes(path), stamp)):
            self._seen[bytes(path)] = stamp
            del self._pending[path]
            self._dispose(path, stamp)
        return None

    def _shot(self, path: Path, data: bytes, modified: float) -> Shot | None:
        state, source = self._state, self._state.camera.time_source
        named = self._pattern.read(path.as_posix()) if self._pattern else None
        taken = written = datetime.fromtimestamp(modified, UTC)
        if source != "modified":
            stated = named.time if named and source == "name" else exif_time(data)
            if stated is None:
                raise BadInput("It has no EXIF time.")
            if (zone := state.zone()) is None:
                return None
            # In the hour that the clocks repeat, the file's own time tells which round it is.
            taken = min(
                (in_utc(stated, zone, fold) for fold in (0, 1)), key=lambda t: abs(t - written)
            )
        name = path.name.encode(errors="replace").decode()
        # The camera's own clock wrote an EXIF time, so this machine's offset says nothing of it.
        correction_s = 0 if source == "exif" else state.clock_offset_s
        return Shot(data, taken, source, name, named.sample if named else "", correction_s)

    def _pass_over(self, path: Path, stamp: str, error: BadInput) -> None:
        """Not noted on disk, so that it gets another chance when the agent starts again."""
        if self._pending.get(path, ("",))[0] == stamp:
            log.error("%s is not sent. %s", path, error)
            self._state.unusable += 1
            self._seen[bytes(path)] = stamp
            self._unusable.add((path, stamp))
            del self._pending[path]

    def _dispose(self, path: Path, stamp: str) -> None:
        if (
            self._state.camera.delete
            and (path, stamp) not in self._unusable
            and _stamp(path) == stamp
        ):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                self._state.complain("deleting", f"Cannot delete {path}: {error.strerror}.")


def _stamp(path: Path) -> str | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_mtime_ns} {status.st_size}"


def _settle_s(path: Path) -> float:
    return SETTLE_UNCOMPRESSED_S if path.suffix.lower() in (".bmp", ".tif", ".tiff") else SETTLE_S
