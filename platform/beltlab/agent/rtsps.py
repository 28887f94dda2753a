"""Carries FFmpeg's connection to an rtsps:// camera through TLS that Python has checked.

FFmpeg's own check differs with its version and its TLS library, and knows no fingerprints.
"""

import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

from beltlab.agent.certificates import CONNECT_S, connect_to_camera
from estimators.errors import BadInput

USUAL_PORT = 322
LOOPBACK = "127.0.0.1"
CHUNK_BYTES = 2**16
"""More than a TLS record, so that nothing stays buffered where `select` cannot see it."""
LOOK_UP_EVERY_S = 0.2


@contextmanager
def checked_address(address: str, fingerprint: str) -> Iterator[str]:
    """Give an address that FFmpeg can open once. A plain rtsp:// one is given back as it is."""
    if not address.lower().startswith("rtsps://"):
        yield address
        return
    try:
        parts = urlsplit(address)
        port = parts.port or USUAL_PORT
    except ValueError:
        raise BadInput(
            "The camera's address is not valid. Write a sign in its password like %2F."
        ) from None
    credentials, at_sign, _ = parts.netloc.rpartition("@")
    path_and_query = address[len(f"rtsps://{parts.netloc}") :]
    has_ended = threading.Event()
    with (
        connect_to_camera(parts.hostname or "", port, fingerprint) as camera,
        socket.create_server((LOOPBACK, 0)) as listener,
    ):
        local_port = listener.getsockname()[1]
        relay = threading.Thread(target=_relay, args=(listener, camera, has_ended), daemon=True)
        relay.start()
        try:
            yield f"rtsp://{credentials}{at_sign}{LOOPBACK}:{local_port}{path_and_query}"
        finally:
            has_ended.set()
            relay.join()


def _relay(listener: socket.socket, camera: ssl.SSLSocket, has_ended: threading.Event) -> None:
    """Pass bytes both ways. After any failure FFmpeg finds its connection closed, and says so."""
    with suppress(OSError):
        with listener:
            listener.settimeout(CONNECT_S)
            player, _ = listener.accept()
        with player:
            while not has_ended.is_set():
                ready, _, _ = select.select([player, camera], [], [], LOOK_UP_EVERY_S)
                if player in ready:
                    _pass_on(player, camera)
                if camera in ready:
                    _pass_on(camera, player)


def _pass_on(source: socket.socket, target: socket.socket) -> None:
    source.setblocking(False)
    try:
        data = source.recv(CHUNK_BYTES)
    except ssl.SSLWantReadError:
        return  # Half a record has come, or one that only TLS itself needs.
    if not data:
        raise ConnectionResetError
    target.settimeout(CONNECT_S)
    target.sendall(data)
