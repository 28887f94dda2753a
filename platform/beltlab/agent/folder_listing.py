"""The photos under a folder, at any depth, and what could not be looked at."""

import os
import stat
from dataclasses import dataclass, field
from pathlib import Path

from beltlab.agent.spool_rows import FileStamp
from estimators.files.disk import is_hidden
from estimators.files.images import is_photo


@dataclass
class FolderListing:
    stamps: dict[Path, FileStamp] = field(default_factory=dict)
    unreadable: dict[Path, str] = field(default_factory=dict)
    """The system's reason, for each such folder or file."""


def list_photos(root: Path) -> FolderListing:
    """Look through a folder. Only a failure to read `root` itself raises."""
    listing = FolderListing()
    entries = _entries_of(root)
    entered = {root}
    while entries:
        entry = entries.pop()
        path = Path(entry.path)
        try:
            if entry.is_dir(follow_symlinks=False):
                # A junction of Windows passes for a folder, and may lead in a circle.
                real_path = path.resolve()
                if real_path not in entered:
                    entered.add(real_path)
                    entries += _entries_of(path)
            elif stamp := stamp_of_photo(path):
                listing.stamps[path] = stamp
        except FileNotFoundError:
            continue
        except OSError as error:
            listing.unreadable[path] = str(error.strerror)
    return listing


def stamp_of_photo(path: Path) -> FileStamp | None:
    """Give None for any other file, and for a pipe or a folder that is named like a photo."""
    if not is_photo(path):
        return None
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        return None
    return FileStamp(status.st_mtime_ns, status.st_size)


def _entries_of(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if not is_hidden(entry.name)]
