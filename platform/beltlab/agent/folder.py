"""A watched folder, as line-scan and GigE software hands images over."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import watchfiles

from beltlab.agent.deleting import delete_sources
from beltlab.agent.file_names import as_valid_text
from beltlab.agent.folder_listing import FolderListing, list_photos, stamp_of_photo
from beltlab.agent.spool_rows import EPOCH, CapturedImage, FileStamp, ImageOrigin
from beltlab.agent.state import AgentPart, SharedState
from beltlab.frames.capture import PathPattern, exif_time, stated_in_utc
from estimators.errors import BadInput
from estimators.files import images
from estimators.files.disk import Unreadable, is_hidden, read_file

log = logging.getLogger(__name__)

SETTLE_S = 0.25
"""A file is read once it has not changed for this long."""
SETTLE_UNCOMPRESSED_S = 2.0
"""A BMP or TIFF file can have its full length, and be readable, before its pixels are written."""
GIVE_UP_AFTER_S = 20.0
"""A file that has stayed incomplete for this long is reported. It is read again if it changes."""
LONGEST_RETRY_S = 5.0
"""Between two tries at a file that is incomplete or locked."""
TICK_S = 0.05
WITHOUT_EVENTS_FOR_S = 60.0
"""After the system's events have failed, before they are asked for again."""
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
    due_at: float
    """When to read it."""
    trouble: str = ""
    """Why the system has been refusing it for long."""


class FolderWatcher:
    """The system's events make it quick. A scan now and then finds what a network share hides."""

    def __init__(self, state: SharedState) -> None:
        self._state = state
        self._root = Path(state.camera.source).resolve()
        self._pattern = PathPattern(state.camera.pattern) if state.camera.pattern else None
        self._seen = state.spool.seen()
        self._pending: dict[Path, _PendingFile] = {}
        self._next_scan_at = 0.0
        self._unreadable: dict[Path, str] = {}
        self._known_damage = state.spool.damage

    def run(self) -> None:
        self._scan()
        if self._state.once:
            self._drain()
        else:
            self._watch()

    def _drain(self) -> None:
        while self._pending and not self._state.stop.wait(TICK_S):
            self._read_settled_files()
            if not self._pending:
                self._scan()
        self._state.unusable += len(self._unreadable)

    def _watch(self) -> None:
        for changed in self._changed_paths():
            for path in changed:
                self._notice(path)
            if time.monotonic() > self._next_scan_at:
                self._scan()
            self._read_settled_files()

    def _changed_paths(self) -> Iterator[set[Path]]:
        """Yield at every tick until the agent stops, also while the system gives no events."""
        stop = self._state.stop
        while not stop.is_set():
            try:
                for changes in watchfiles.watch(
                    self._root,
                    watch_filter=None,
                    debounce=50,
                    step=20,
                    rust_timeout=round(1000 * TICK_S),
                    yield_on_timeout=True,
                    stop_event=stop,
                    ignore_permission_denied=True,
                ):
                    yield {Path(name) for _change, name in changes}
            except (OSError, RuntimeError, UnicodeError) as error:
                log.warning("%s gives no events, so it is only scanned: %s", self._root, error)
                ask_again_at = time.monotonic() + WITHOUT_EVENTS_FOR_S
                while time.monotonic() < ask_again_at and not stop.wait(TICK_S):
                    yield set()

    def _scan(self) -> None:
        started_at = time.monotonic()
        if self._state.spool.damage != self._known_damage:
            self._known_damage = self._state.spool.damage
            self._seen = self._state.spool.seen()  # It has forgotten the files of lost frames.
        listing = list_photos(self._root)
        for path, stamp in listing.stamps.items():
            self._note_stamp(path, stamp)
        self._report_unreadable(listing)
        present = {bytes(path) for path in listing.stamps}
        # A share that has dropped off can look like an empty folder, and must not come back as new.
        if present:
            self._forget_gone_files(present)
        if self._state.camera.delete:
            self._delete_leftovers(present)
        scan_s = time.monotonic() - started_at
        self._next_scan_at = time.monotonic() + max(LEAST_RESCAN_S, PAUSE_PER_SCAN_TIME * scan_s)

    def _report_unreadable(self, listing: FolderListing) -> None:
        self._unreadable = listing.unreadable
        troubles = [f"Cannot read {path}: {why}." for path, why in listing.unreadable.items()]
        troubles += [file.trouble for file in self._pending.values() if file.trouble]
        if not troubles:
            self._state.clear_trouble(AgentPart.SOURCE)
            return
        others = f" So it is with {len(troubles) - 1} more." if len(troubles) > 1 else ""
        self._state.report_trouble(AgentPart.SOURCE, f"{troubles[0]}{others} The rest is sent.")

    def _forget_gone_files(self, present: set[bytes]) -> None:
        out_of_sight = tuple(bytes(path) for path in self._unreadable)
        absent = self._seen.keys() - present
        gone = [path for path in absent if not path.startswith(out_of_sight)]
        if len(gone) > MOST_GONE_FILES_REMEMBERED:
            self._state.spool.forget(gone)
            self._seen = self._state.spool.seen()

    def _delete_leftovers(self, present: set[bytes]) -> None:
        """Delete what the sender could not, as when the agent was killed just before."""
        stored = self._state.spool.stored_origins()
        if delete_sources(self._state, [origin for origin in stored if origin.path in present]):
            self._state.clear_trouble(AgentPart.DELETING)

    def _notice(self, path: Path) -> None:
        """Bring what is known of a file up to date: it may be new, changed, read or gone."""
        below_root = path.parts[len(self._root.parts) :]
        stamp = None if any(map(is_hidden, below_root)) else _stamp_of(path)
        if stamp is None:
            self._pending.pop(path, None)
        else:
            self._note_stamp(path, stamp)

    def _note_stamp(self, path: Path, stamp: FileStamp) -> None:
        if self._seen.get(bytes(path)) != str(stamp) and not self._is_pending(path, stamp):
            now = time.monotonic()
            self._pending[path] = _PendingFile(path, stamp, now, due_at=now + _settle_s(path))

    def _is_pending(self, path: Path, stamp: FileStamp) -> bool:
        return path in self._pending and self._pending[path].stamp == stamp

    def _read_settled_files(self) -> None:
        """Read the newest first, and not for so long that a newer one has to wait."""
        now = time.monotonic()
        pending = self._pending.values()
        settled = [file for file in pending if now >= file.due_at]
        settled.sort(key=lambda file: (file.stamp.modified_ns, file.path), reverse=True)
        turn_ends_at = now + READING_TURN_S + len(settled) * READING_TURN_S_PER_FILE
        for file in settled:
            if self._state.stop.is_set() or time.monotonic() > turn_ends_at:
                break
            self._spool_file(file)
        if any(file.path not in self._pending for file in settled):
            self._state.spool.sync()

    def _spool_file(self, file: _PendingFile) -> None:
        path, stamp = file.path, file.stamp
        try:
            data = self._read_if_whole(file)
            image = self._describe(path, data, stamp) if data else None
        except BadInput as error:
            self._pass_over(path, stamp, str(error))
            return
        except (OSError, sqlite3.Error):
            raise  # The spool has failed, and the file is not to blame.
        except Exception as error:  # A damaged file can make a decoder raise anything.
            self._pass_over(path, stamp, f"Reading it failed: {error!r}.")
            return
        if image and self._state.spool_image(image, ImageOrigin(bytes(path), str(stamp))):
            self._mark_seen(path, stamp)

    def _read_if_whole(self, file: _PendingFile) -> bytes | None:
        """Read an image file. Give None if it may become whole, and raise if it will not."""
        waited_s = time.monotonic() - file.since
        try:
            data = read_file(file.path, images.MAX_BYTES, patience_s=0)
            if _stamp_of(file.path) != file.stamp:
                self._notice(file.path)
                return None
            images.verify(data)
        except Unreadable as error:
            # A lock goes, and rights are given, without any change to the file's stamp.
            is_overdue = waited_s > GIVE_UP_AFTER_S
            if is_overdue and self._state.once:
                raise
            self._try_later(file, waited_s, f"{file.path}: {error}" if is_overdue else "")
            return None
        except BadInput:
            if max(waited_s, time.time() - file.stamp.modified_s) > GIVE_UP_AFTER_S:
                raise
            self._try_later(file, waited_s)
            return None
        return data

    def _try_later(self, file: _PendingFile, waited_s: float, trouble: str = "") -> None:
        due_at = time.monotonic() + min(waited_s / 4, LONGEST_RETRY_S)
        self._pending[file.path] = file._replace(due_at=due_at, trouble=trouble)
        self._notice(file.path)

    def _describe(self, path: Path, data: bytes, stamp: FileStamp) -> CapturedImage | None:
        """Find an image's time and sample. Give None if the agent stops meanwhile."""
        time_source = self._state.camera.time_source
        from_path = self._pattern.read(path.as_posix()) if self._pattern else None
        # Windows has no `fromtimestamp` before 1970.
        modified_at = EPOCH + timedelta(seconds=stamp.modified_s)
        captured_at: datetime | None
        if time_source == "modified":
            captured_at = stated_in_utc(modified_at, UTC)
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
            name=as_valid_text(path.name),
            sample=as_valid_text(from_path.sample) if from_path else "",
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

    def _pass_over(self, path: Path, stamp: FileStamp, reason: str) -> None:
        """Give up on a file. That is not noted on disk, so a restart gives it another chance."""
        self._notice(path)
        if not self._is_pending(path, stamp):
            return
        log.error("%s is not sent. %s", path, reason)
        self._state.unusable += 1
        self._mark_seen(path, stamp)

    def _mark_seen(self, path: Path, stamp: FileStamp) -> None:
        self._seen[bytes(path)] = str(stamp)
        del self._pending[path]


def _stamp_of(path: Path) -> FileStamp | None:
    try:
        return stamp_of_photo(path)
    except OSError:
        return None


def _settle_s(path: Path) -> float:
    if path.suffix.lower() in (".bmp", ".tif", ".tiff"):
        return SETTLE_UNCOMPRESSED_S
    return SETTLE_S
