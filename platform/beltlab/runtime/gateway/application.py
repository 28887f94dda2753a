"""A request's way from granian's RSGI interface to Django, and back."""

import asyncio
import re
import time
from typing import Any
from wsgiref.types import WSGIApplication

from granian.rsgi import RSGIProtocolClosed, Scope

from beltlab.reports import rendering
from beltlab.runtime.gateway.bodies import Bodies
from beltlab.runtime.gateway.parties import Parties
from beltlab.runtime.gateway.threads import Lane, SharedThreads
from beltlab.runtime.gateway.wsgi_calls import PIECE_BYTES, Piece, WsgiCall, environ_of

UNREAD_FOR_AT_MOST_S = 300
BEFORE_EXIT_S = 0.1
_IDS = re.compile(r"\d+")


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._threads = SharedThreads()
        self._parties = Parties(self._threads)
        self._bodies = Bodies()

    def __rsgi_init__(self, *details: object) -> None:
        rendering.use_own_process()

    def __rsgi_del__(self, *details: object) -> None:
        self._threads.finish()
        rendering.end_own_process()
        # The thread of granian 3.0 that has announced the end panics if Python exits before it.
        time.sleep(BEFORE_EXIT_S)

    async def __rsgi__(self, scope: Scope, protocol: Any) -> None:
        environ = environ_of(scope)
        party = await self._parties.party_of(environ)
        lane = Lane(party, _IDS.sub("", scope.path))
        call = WsgiCall(self._application, environ)
        async with self._bodies.received(protocol, environ, party):
            first = await self._threads.run(lane, call.start)
        if first.is_last and not first.breaks_off:
            protocol.write_bytes(call.status, call.headers, first.data)
        else:
            await self._stream(protocol, call, lane, first)

    async def _stream(self, protocol: Any, call: WsgiCall, lane: Lane, piece: Piece) -> None:
        """Send piece by piece, and hold a thread only to make the next."""
        writer = protocol.writer(call.status, call.headers)
        is_complete = False
        try:
            await _write(writer, piece.data)
            while not piece.is_last:
                piece = await self._threads.run(lane, call.go_on)
                await _write(writer, piece.data)
            is_complete = not piece.breaks_off
        except (TimeoutError, RSGIProtocolClosed):
            pass  # The reader has stalled or gone.
        finally:
            if not is_complete:
                writer.abort()
        if not piece.is_last:
            await self._threads.run(lane, call.close)


async def _write(writer: Any, data: bytes) -> None:
    """Send in parts, so that a thin link shows its progress within one large chunk."""
    for start in range(0, len(data), PIECE_BYTES):
        async with asyncio.timeout(UNREAD_FOR_AT_MOST_S):
            await writer.write_bytes(data[start : start + PIECE_BYTES])
