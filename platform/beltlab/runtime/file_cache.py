"""The cache of a site without Valkey."""

from pathlib import Path
from typing import Any

from django.core.cache.backends.filebased import FileBasedCache
from filelock import FileLock


class FileCache(FileBasedCache):
    """Django's, but of two that add one key at the same moment only one succeeds."""

    def __init__(self, folder: Path, params: dict[str, Any]) -> None:
        super().__init__(str(folder), params)
        self._lock_path = folder / "add.lock"

    def add(self, *args: Any, **kwargs: Any) -> bool:
        with FileLock(self._lock_path):
            return super().add(*args, **kwargs)
