"""Whose share a request counts against. It grants no right: Django checks each request itself."""

import time
from functools import partial
from hashlib import sha256
from io import BytesIO
from typing import NamedTuple
from wsgiref.types import WSGIEnvironment

from django.contrib.auth import get_user
from django.contrib.sessions.middleware import SessionMiddleware
from django.core.handlers.wsgi import WSGIRequest
from django.db import close_old_connections
from django.http import HttpResponse

from beltlab.accounts.middleware import identify
from beltlab.runtime.gateway.threads import Lane, Party, SharedThreads

STRANGERS = "strangers"
UNKNOWN = "unknown"
"""Callers who have yet to be looked up, or who cannot be for an outage."""
KEPT_FOR_S = 60
MOST_KEPT = 10_000


class _Known(NamedTuple):
    organisation_id: int
    until: float


class Parties:
    """Looks up the organisation of a token or a session, and remembers it for a while."""

    def __init__(self, threads: SharedThreads) -> None:
        self._threads = threads
        self._known: dict[bytes, _Known] = {}

    async def party_of(self, environ: WSGIEnvironment) -> Party:
        credentials = (environ.get("HTTP_AUTHORIZATION"), environ.get("HTTP_COOKIE"))
        if not any(credentials):
            return STRANGERS
        key = sha256(repr(credentials).encode()).digest()
        known = self._known.get(key)
        if known and time.monotonic() < known.until:
            return known.organisation_id

        party = await self._threads.run(Lane(UNKNOWN, ""), partial(_look_up, environ))
        if isinstance(party, int):
            if len(self._known) >= MOST_KEPT:
                self._known.clear()
            self._known[key] = _Known(party, time.monotonic() + KEPT_FOR_S)
        return party


def _look_up(environ: WSGIEnvironment) -> Party:
    try:
        close_old_connections()
        request = WSGIRequest({**environ, "wsgi.input": BytesIO()})
        SessionMiddleware(lambda _: HttpResponse()).process_request(request)
        request.user = get_user(request)
        access = identify(request)
    except Exception:
        # The request itself meets the same fault, and then it is logged and answered.
        return UNKNOWN
    return access.organisation.pk if access else STRANGERS
