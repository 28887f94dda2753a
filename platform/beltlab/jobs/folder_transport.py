"""Celery's broker for one machine without a broker: a folder with at most one file a queue.

kombu's own filesystem transport can read a half-written message, and slows down as messages
pile up. Here a message appears and is taken by atomic rename, and replaces any that is waiting,
since one wake-up message says as much as a thousand.
"""

from pathlib import Path
from queue import Empty
from typing import Any
from uuid import uuid4

from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads


class Channel(virtual.Channel):
    def _path(self, name: str) -> Path:
        folder = Path(self.connection.client.transport_options["folder"])
        folder.mkdir(exist_ok=True)
        return folder / name

    def _put(self, queue: str, message: dict[str, Any], **kwargs: Any) -> None:
        partial = self._path(f".{uuid4()}")
        partial.write_text(dumps(message))
        partial.replace(self._path(queue))

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        try:
            taken = self._path(queue).replace(self._path(f".{uuid4()}"))
        except FileNotFoundError:
            raise Empty from None
        try:
            return loads(taken.read_text())
        except ValueError:
            # A power cut can leave an empty file. The scheduler sends another.
            raise Empty from None
        finally:
            taken.unlink()

    def _size(self, queue: str) -> int:
        return int(self._path(queue).exists())

    def _purge(self, queue: str) -> int:
        size = self._size(queue)
        self._path(queue).unlink(missing_ok=True)
        return size


class Transport(filesystem.Transport):
    Channel = Channel  # type: ignore[assignment]
    polling_interval = 0.05
