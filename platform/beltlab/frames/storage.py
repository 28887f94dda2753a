"""Files in a folder, written so that they survive a power cut."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from django.core.files import File
from django.core.files.storage import FileSystemStorage


class DurableStorage(FileSystemStorage):
    """Names contain the content's hash, so writing a name again changes nothing."""

    def __init__(self) -> None:
        super().__init__(allow_overwrite=True)

    def prepare(self) -> None:
        Path(self.location).mkdir(exist_ok=True)

    def delete_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self.path(folder))

    def disk(self) -> tuple[int, int]:
        """Its free bytes, and all its bytes."""
        self.prepare()
        usage = shutil.disk_usage(self.location)
        return usage.free, usage.total

    def _save(self, name: str, content: File[bytes]) -> str:
        path = Path(self.path(name))
        new_folders = [folder for folder in path.parents if not folder.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{uuid4()}")
        try:
            with partial.open("wb") as file:
                file.writelines(content.chunks(2**22))
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
        for entry in (path, *new_folders):
            folder = os.open(entry.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        return name
