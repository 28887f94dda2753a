"""A watched folder, as line-scan and GigE software hands images over."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import watchfiles

from beltlab.agent.deleting import delete_sources
from beltlab.agent.spool_rows import CapturedImage, FileStamp, ImageOrigin
from beltlab.agent.state import AgentPart, SharedState
from beltlab.frames.capture import PathPattern, exif_time, stated_in_utc
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import read_file

log = logging.getLogger(__name__)

SETTLE_S = 0.25
"""A file is read once it has not changed for this long."""
SETTLE_UNCOMPRESSED_S = 2.0
"""A BMP or TIFF file can have its full length, and be readable, before its pixels are written."""
GIVE_UP_AFTER_S = 20.0
"""A file that has stayed incomplete for this long is reported. It is read again if it changes."""
LEAST_RESCAN_S = 1.0
PAUSE_PER_SCAN_TIME = 50
"""So that scanning a large folder takes only a small share of the time."""
MOST_GONE_FILES_REMEMBERED = 1000
READING_TURN_S = 0.5
READING_TURN_S_PER_FILE = 1 / 20_000
"""A longer backlog takes longer to sort, so it gets a longer turn."""


class _PendingFile(NamedTuple):
    path: Path
    stamp: FileStamp
    since: float
    """When it was first seen with this stamp, by the monotonic clock."""


class FolderWatcher:
    """The system's events make it quick. A scan now and then finds what a network share hides."""

    def __init__(self, state: SharedState) -> None:
        self._state = state
        self._root = Path(state.camera.source).resolve()
        self._pattern = PathPattern(state.camera.pattern) if state.camera.pattern else None
        self._seen = state.spool.seen()
        self._pending: dict[Path, _PendingFile] = {}
        self._next_scan_at = 0.0

    def run(self) -> None:
        self._scan()
        if self._state.once:
            self._drain()
        else:
            self._watch()

    def _drain(self) -> None:
        while self._pending and not self._state.stop.wait(0.05):
            self._read_settled_files()
            if not self._pending:
                self._scan()

    def _watch(self) -> None:
        events = watchfiles.watch(
            self._root,
            watch_filter=None,
            debounce=50,
            step=20,
            rust_timeout=50,
            yield_on_timeout=True,
            stop_event=self._state.stop,
        )
        for changes in events:
            for name in {name for _change, name in changes}:
                self._notice(Path(name))
            if time.monotonic() > self._next_scan_at:
                self._scan()
            self._read_settled_files()

    def _scan(self) -> None:
        started_at = time.monotonic()
        present = set()
        for path in _files_under(self._root):
            present.add(bytes(path))
            self._notice(path)
        self._state.clear_trouble(AgentPart.SOURCE)
        # A share that has dropped off can look like an empty folder, and must not come back as new.
        if present:
            self._forget_gone_files(present)
        if self._state.camera.delete:
            self._delete_leftovers(present)
        scan_s = time.monotonic() - started_at
        self._next_scan_at = time.monotonic() + max(LEAST_RESCAN_S, PAUSE_PER_SCAN_TIME * scan_s)

    def _forget_gone_files(self, present: set[bytes]) -> None:
        gone = [path for path in self._seen if path not in present]
        if len(gone) > MOST_GONE_FILES_REMEMBERED:
            self._state.spool.forget(gone)
            self._seen = self._state.spool.seen()

    def _delete_leftovers(self, present: set[bytes]) -> None:
        """Delete what the sender could not, as when the agent was killed just before."""
        stored = self._state.spool.stored_origins()
        delete_sources(self._state, [origin for origin in stored if origin.path in present])

    def _notice(self, path: Path) -> None:
        """Bring what is known of a file up to date: it may be new, changed, read or gone."""
        stamp = _stamp_of(path) if self._is_visible_photo(path) else None
        if stamp is None:
            self._pending.pop(path, None)
        elif self._seen.get(bytes(path)) != str(stamp) and not self._is_pending(path, stamp):
            self._pending[path] = _PendingFile(path, stamp, time.monotonic())

    def _is_visible_photo(self, path: Path) -> bool:
        below_root = path.parts[len(self._root.parts) :]
        if any(part.startswith(".") for part in below_root):
            return False
        return images.is_photo(path)

    def _is_pending(self, path: Path, stamp: FileStamp) -> bool:
        return path in self._pending and self._pending[path].stamp == stamp

    def _read_settled_files(self) -> None:
        """Read the newest first, and not for so long that a newer one has to wait."""
        now = time.monotonic()
        pending = self._pending.values()
        settled = [file for file in pending if now - file.since >= _settle_s(file.path)]
        settled.sort(key=lambda file: (file.stamp.modified_ns, file.path), reverse=True)
        turn_ends_at = now + READING_TURN_S + len(settled) * READING_TURN_S_PER_FILE
        for file in settled:
            if self._state.stop.is_set() or time.monotonic() > turn_ends_at:
                return
            self._spool_file(file.path, file.stamp, unchanged_s=now - file.since)

    def _spool_file(self, path: Path, stamp: FileStamp, unchanged_s: float) -> None:
        data = self._read_if_whole(path, stamp, unchanged_s)
        if data is None:
            return
        try:
            image = self._describe(path, data, stamp)
        except BadInput as error:
            self._pass_over(path, stamp, error)
            return
        if image and self._state.spool_image(image, ImageOrigin(bytes(path), str(stamp))):
            self._mark_seen(path, stamp)

    def _read_if_whole(self, path: Path, stamp: FileStamp, unchanged_s: float) -> bytes | None:
        """Read an image file. Give None if it is still being written, or will never be whole."""
        try:
            data = read_file(path, images.MAX_BYTES)
            if _stamp_of(path) != stamp:
                self._notice(path)
                return None
            images.verify(data)
        except BadInput as error:
            self._notice(path)
            if max(unchanged_s, time.time() - stamp.modified_s) > GIVE_UP_AFTER_S:
                self._pass_over(path, stamp, error)
            return None
        return data

    def _describe(self, path: Path, data: bytes, stamp: FileStamp) -> CapturedImage | None:
        """Find an image's time and sample. Give None if the agent stops meanwhile."""
        time_source = self._state.camera.time_source
        from_path = self._pattern.read(path.as_posix()) if self._pattern else None
        modified_at = datetime.fromtimestamp(stamp.modified_s, UTC)
        captured_at: datetime | None
        if time_source == "modified":
            captured_at = modified_at
        elif time_source == "name" and from_path:
            captured_at = self._in_utc(from_path.time, modified_at)
        else:
            captured_at = self._in_utc(exif_time(data), modified_at)
        if captured_at is None:
            return None
        # The camera's own clock wrote an EXIF time, so this machine's offset says nothing of it.
        correction_s = 0 if time_source == "exif" else self._state.clock_offset_s
        return CapturedImage(
            data=data,
            time=captured_at,
            time_source=time_source,
            name=path.name.encode(errors="replace").decode(),
            sample=from_path.sample if from_path else "",
            correction_s=correction_s,
        )

    def _in_utc(self, stated_at: datetime | None, modified_at: datetime) -> datetime | None:
        if stated_at is None:
            raise BadInput("It has no EXIF time.")
        zone = self._state.wait_for_zone()
        if zone is None:
            return None
        # In the hour that the clocks repeat, the file's own time tells which of the two it is.
        candidates = [stated_in_utc(stated_at, zone, fold) for fold in (0, 1)]
        return min(candidates, key=lambda candidate: abs(candidate - modified_at))

    def _pass_over(self, path: Path, stamp: FileStamp, error: BadInput) -> None:
        """Give up on a file. That is not noted on disk, so a restart gives it another chance."""
        if not self._is_pending(path, stamp):
            return
        log.error("%s is not sent. %s", path, error)
        self._state.unusable += 1
        self._mark_seen(path, stamp)

    def _mark_seen(self, path: Path, stamp: FileStamp) -> None:
        self._seen[bytes(path)] = str(stamp)
        del self._pending[path]


def _files_under(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in list(entries):
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                with suppress(FileNotFoundError, PermissionError):
                    yield from _files_under(Path(entry.path))
            else:
                yield Path(entry.path)


def _stamp_of(path: Path) -> FileStamp | None:
    try:
        return FileStamp.read(path)
    except OSError:
        return None


def _settle_s(path: Path) -> float:
    if path.suffix.lower() in (".bmp", ".tif", ".tiff"):
        return SETTLE_UNCOMPRESSED_S
    return SETTLE_S
