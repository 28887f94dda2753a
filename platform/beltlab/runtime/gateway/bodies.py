"""Receiving a request's whole body, within bounds of size, time and room."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import Enum, auto
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import Any
from wsgiref.types import WSGIEnvironment

from granian.rsgi import RSGIProtocolClosed, RSGIReadError

from beltlab.runtime.gateway.parties import STRANGERS
from beltlab.runtime.gateway.threads import Party

MAX_REQUEST_MB = 300
MAX_REQUEST_BYTES = MAX_REQUEST_MB * 2**20
MAX_STRANGER_BYTES = 64 * 2**10
"""Enough to sign in with."""
ROOM_BYTES = 16 * MAX_REQUEST_BYTES
"""For all bodies that are on their way in, wait, or are worked on.

As with the threads, a party may hold no more than it leaves free, and so at most half.
"""
ONE_IN_MEMORY_BYTES = 2**20
ALL_IN_MEMORY_BYTES = 64 * 2**20
"""A body that passes either goes on in a temporary file."""
STALLED_AFTER_S = 60

REFUSAL_KEY = "beltlab.body_refusal"
"""Where `request.META` has the `BodyRefusal`, which `frontend/upload_limits.py` answers."""


class BodyRefusal(Enum):
    TOO_LARGE = auto()
    NOT_SIGNED_IN = auto()
    BUSY = auto()
    INCOMPLETE = auto()
    NO_ROOM = auto()


class _Room:
    """Counts the bytes of the bodies that are held."""

    def __init__(self) -> None:
        self.bytes_held = 0
        self._bytes_by_party: Counter[Party] = Counter()

    def has_space(self, party: Party, more_bytes: int) -> bool:
        left_free = ROOM_BYTES - self.bytes_held - more_bytes
        return self._bytes_by_party[party] + more_bytes <= left_free

    def take(self, party: Party, size: int) -> None:
        self.bytes_held += size
        self._bytes_by_party[party] += size

    def give_back(self, party: Party, size: int) -> None:
        self.bytes_held -= size
        self._bytes_by_party[party] -= size


class Bodies:
    def __init__(self) -> None:
        self._room = _Room()

    @asynccontextmanager
    async def received(
        self, protocol: Any, environ: WSGIEnvironment, party: Party
    ) -> AsyncIterator[None]:
        """Put the body into `environ` for the block, or else the refusal. Never a part of one."""
        spool = _Spool(party, self._room)
        try:
            refusal = await _receive(protocol, environ, spool)
            if refusal:
                spool.close()  # At once, so that the party's other bodies can go on.
                environ[REFUSAL_KEY] = refusal
                environ["wsgi.input"] = BytesIO()
            else:
                environ["wsgi.input"] = spool.file
            if spool.size:
                # Django reads no further than this, and a chunked body has come without it.
                environ["CONTENT_LENGTH"] = str(spool.size)
            yield
        finally:
            spool.close()


class _Spool:
    """A body in memory or in a temporary file, which counts against its party's room."""

    def __init__(self, party: Party, room: _Room) -> None:
        self.file = SpooledTemporaryFile(ONE_IN_MEMORY_BYTES)  # noqa: SIM115
        self.size = 0
        self._party = party
        self._room = room

    def refusal_of(self, more_bytes: int) -> BodyRefusal | None:
        size = self.size + more_bytes
        if size > MAX_REQUEST_BYTES:
            return BodyRefusal.TOO_LARGE
        if size > MAX_STRANGER_BYTES and self._party == STRANGERS:
            return BodyRefusal.NOT_SIGNED_IN
        # A page or a probe has no body, and is answered however full the room is.
        if more_bytes and not self._room.has_space(self._party, more_bytes):
            return BodyRefusal.BUSY
        return None

    def add(self, data: bytes) -> None:
        self.size += len(data)
        self._room.take(self._party, len(data))
        if data and self._room.bytes_held > ALL_IN_MEMORY_BYTES:
            self.file.rollover()
        self.file.write(data)

    def close(self) -> None:
        self._room.give_back(self._party, self.size)
        self.size = 0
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
