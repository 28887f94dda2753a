"""Django's WSGI application, called in steps, each of which may be in another thread."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.db import close_old_connections
from granian.rsgi import Scope

log = logging.getLogger(__name__)

PIECE_BYTES = 256 * 2**10
PIECE_S = 0.05
"""A step gathers chunks up to that size or for this long, since a file comes 4 kB at a time."""
_WITHOUT_PREFIX = ("CONTENT_LENGTH", "CONTENT_TYPE")


def environ_of(scope: Scope) -> WSGIEnvironment:
    """Describe a request as PEP 3333 says, but for its body."""
    server_name, server_port = _host_and_port(scope.server)
    client_address, _ = _host_and_port(scope.client)
    environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": server_name,
        "SERVER_PORT": server_port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": client_address,
        "wsgi.url_scheme": scope.scheme,
        "wsgi.errors": sys.stderr,
    }
    for name, value in scope.headers.items():
        # X_Forwarded_For would pass for the X-Forwarded-For that only a proxy may set.
        if "_" in name:
            continue
        key = name.upper().replace("-", "_")
        if key not in _WITHOUT_PREFIX:
            key = f"HTTP_{key}"
        if key in environ:
            separator = ";" if key == "HTTP_COOKIE" else ","
            value = f"{environ[key]}{separator}{value}"
        environ[key] = value
    if scope.authority:  # HTTP/2 has this in place of the header.
        environ.setdefault("HTTP_HOST", scope.authority)
    return environ


def _host_and_port(address: str) -> tuple[str, str]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), port


class Piece(NamedTuple):
    """The next bytes of a response."""

    data: bytes
    is_last: bool
    breaks_off: bool = False


class WsgiCall:
    def __init__(self, application: WSGIApplication, environ: WSGIEnvironment) -> None:
        self.status = 500
        self.headers: list[tuple[str, str]] = []
        self._application = application
        self._environ = environ
        self._response: Iterable[bytes] = ()
        self._chunks: Iterator[bytes] = iter(())

    def start(self) -> Piece:
        """Run the view. That sets the status and the headers."""
        self._response = self._application(self._environ, self._start_response)
        self._chunks = iter(self._response)
        if getattr(self._response, "streaming", True):
            return self._gather()
        whole = Piece(b"".join(self._chunks), is_last=True)
        self.close()
        return whole

    def go_on(self) -> Piece:
        # As at a request's start, since this thread's connection may have been idle for long.
        close_old_connections()
        return self._gather()

    def close(self) -> None:
        if hasattr(self._response, "close"):
            self._response.close()

    def _start_response(
        self, status: str, headers: list[tuple[str, str]], exc_info: Any = None
    ) -> Any:
        self.status = int(status[:3])
        self.headers = headers

    def _gather(self) -> Piece:
        data = bytearray()
        until = time.monotonic() + PIECE_S
        breaks_off = False
        try:
            for chunk in self._chunks:
                data += chunk
                if len(data) >= PIECE_BYTES or time.monotonic() > until:
                    return Piece(bytes(data), is_last=False)
        except Exception:
            log.exception("A response broke off.")
            breaks_off = True
        self.close()
        return Piece(bytes(data), is_last=True, breaks_off=breaks_off)
