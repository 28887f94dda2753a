"""Receiving a request's whole body, within bounds of size, time and room."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import Enum, auto
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from wsgiref.types import WSGIEnvironment

from granian.rsgi import RSGIProtocolClosed, RSGIReadError

from beltlab.runtime.gateway.parties import STRANGERS, UNKNOWN
from beltlab.runtime.gateway.threads import Party

MAX_REQUEST_MB = 300
MAX_REQUEST_BYTES = MAX_REQUEST_MB * 2**20
MAX_STRANGER_BYTES = 64 * 2**10
"""Enough to sign in with. It stays in memory, so strangers take no disk."""
MAX_TENANT_BYTES = 8 * MAX_REQUEST_BYTES
"""For all of one tenant's bodies that are on their way in, wait, or are worked on."""
IN_MEMORY_BYTES = 256 * 2**10
STALLED_AFTER_S = 60

REFUSAL_KEY = "beltlab.body_refusal"
"""Where `request.META` has the `BodyRefusal`, which `frontend/upload_limits.py` answers."""


class BodyRefusal(Enum):
    TOO_LARGE = auto()
    NOT_SIGNED_IN = auto()
    BUSY = auto()
    INCOMPLETE = auto()
    NO_ROOM = auto()


class Bodies:
    def __init__(self) -> None:
        self._bytes_held: Counter[Party] = Counter()

    @asynccontextmanager
    async def received(
        self, protocol: Any, environ: WSGIEnvironment, party: Party
    ) -> AsyncIterator[None]:
        """Put the body into `environ` for the block, or else the refusal. Never a part of one."""
        spool = _Spool(party, self._bytes_held)
        try:
            refusal = await _receive(protocol, environ, spool)
            if refusal:
                environ[REFUSAL_KEY] = refusal
                environ["wsgi.input"] = BytesIO()
            else:
                environ["wsgi.input"] = spool.file
            if spool.size and not refusal:
                # Django reads no further than this, and a chunked body has come without it.
                environ["CONTENT_LENGTH"] = str(spool.size)
            yield
        finally:
            spool.close()


class _Spool:
    """A body in memory or in a temporary file, which counts against its party's room."""

    def __init__(self, party: Party, bytes_held: Counter[Party]) -> None:
        self.file: IO[bytes] = SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        self.size = 0
        self._party = party
        self._bytes_held = bytes_held

    def refusal_of(self, more_bytes: int) -> BodyRefusal | None:
        size = self.size + more_bytes
        if size > MAX_REQUEST_BYTES:
            return BodyRefusal.TOO_LARGE
        if self._party == STRANGERS:
            return BodyRefusal.NOT_SIGNED_IN if size > MAX_STRANGER_BYTES else None
        if self._party == UNKNOWN:
            return BodyRefusal.BUSY if size > MAX_STRANGER_BYTES else None
        if self._bytes_held[self._party] + more_bytes > MAX_TENANT_BYTES:
            return BodyRefusal.BUSY
        return None

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._bytes_held[self._party] += len(data)
        self.file.write(data)

    def close(self) -> None:
        self._bytes_held[self._party] -= self.size
        with suppress(OSError):  # On a full disk it tries once more to write its buffer.
            self.file.close()


async def _receive(protocol: Any, environ: WSGIEnvironment, spool: _Spool) -> BodyRefusal | None:
    # The server has checked that it is a number.
    declared_bytes = int(environ.get("CONTENT_LENGTH", "0").partition(",")[0])
    if refusal := spool.refusal_of(declared_bytes):
        return refusal
    reader = protocol.reader()
    has_ended = False
    try:
        while not has_ended:
            async with asyncio.timeout(STALLED_AFTER_S):
                data, has_ended = await reader.read()
            if refusal := spool.refusal_of(len(data)):
                return refusal
            spool.add(data)
        spool.file.seek(0)
    except (TimeoutError, RSGIReadError, RSGIProtocolClosed):
        return BodyRefusal.INCOMPLETE
    except OSError:
        return BodyRefusal.NO_ROOM
    return None
