"""Files in a folder, written so that they survive a power cut."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

CHUNK_BYTES = 4 * 2**20


class DiskSpace(NamedTuple):
    free_bytes: int
    total_bytes: int


def free_disk_bytes() -> int | None:
    """Give the room that is left for files. None for a storage without a disk, such as a bucket."""
    disk = getattr(default_storage, "disk", None)
    if disk is None:
        return None
    free_bytes, _total_bytes = disk()
    return free_bytes


class DurableStorage(FileSystemStorage):
    """A storage whose names contain the content's hash, so writing a name again changes nothing."""

    def __init__(self) -> None:
        super().__init__(allow_overwrite=True)

    def prepare(self) -> None:
        Path(self.location).mkdir(exist_ok=True)

    def delete_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path(folder))

    def disk(self) -> DiskSpace:
        self.prepare()
        usage = shutil.disk_usage(self.location)
        return DiskSpace(free_bytes=usage.free, total_bytes=usage.total)

    def _save(self, name: str, content: File[bytes]) -> str:
        path = Path(self.path(name))
        new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)

        # Written under another name first, so that the real name never has half a file.
        partial = path.with_name(f".{uuid4()}")
        try:
            with partial.open("wb") as file:
                file.writelines(content.chunks(CHUNK_BYTES))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

        # A new name is safe only once the folder that lists it is on the disk too.
        for entry in (path, *new_folders):
            _sync_folder(entry.parent)
        return name


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
