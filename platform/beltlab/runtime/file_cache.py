"""The cache of a site without Valkey."""

from pathlib import Path
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT
from django.core.cache.backends.filebased import FileBasedCache
from django.core.cache.backends.locmem import LocMemCache
from filelock import FileLock

from beltlab.jobs.outages import is_full_disk


class FileCache(FileBasedCache):
    """Django's, but of two that add one key at the same moment only one succeeds.

    What a full disk cannot take stays in memory, so that pages open and limits on signing in hold.
    """

    def __init__(self, folder: Path, params: dict[str, Any]) -> None:
        super().__init__(str(folder), params)
        self._lock_path = folder / "add.lock"
        self._in_memory = LocMemCache(str(folder), {})

    def add(self, *args: Any, **kwargs: Any) -> bool:
        with FileLock(self._lock_path):
            return super().add(*args, **kwargs)

    def set(
        self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None
    ) -> None:
        try:
            super().set(key, value, timeout, version)
        except OSError as error:
            if not is_full_disk(error):
                raise
            self._in_memory.set(key, value, timeout, version)
            super().delete(key, version)  # An older value.
        else:
            self._in_memory.delete(key, version)

    def get(self, key: str, default: Any = None, version: int | None = None) -> Any:
        return super().get(key, self._in_memory.get(key, default, version), version)

    def has_key(self, key: str, version: int | None = None) -> bool:
        return super().has_key(key, version) or self._in_memory.has_key(key, version)

    def delete(self, key: str, version: int | None = None) -> bool:
        was_in_memory = self._in_memory.delete(key, version)
        return super().delete(key, version) or was_in_memory

    def clear(self) -> None:
        self._in_memory.clear()
        super().clear()
