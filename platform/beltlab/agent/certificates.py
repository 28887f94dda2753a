"""Whom the agent trusts: the server, and a camera with an rtsps:// address."""

import hashlib
import socket
import ssl

import httpx

CONNECT_S = 5.0


def trusted_authorities() -> ssl.SSLContext:
    """Trust the public authorities, and those of this system, as in Windows' own store."""
    context = httpx.create_ssl_context()
    context.load_default_certs()
    return context


def connect_to_camera(host: str, port: int, fingerprint: str) -> ssl.SSLSocket:
    """Connect if its certificate has the fingerprint or, without one, if an authority vouches."""
    if fingerprint:
        connection = _connect(host, port, _accepting_any())
        shown = _fingerprint_of(connection)
        if shown != fingerprint.replace(":", "").lower():
            connection.close()
            raise ConnectionError(
                f"its certificate has another fingerprint, {shown}. "
                "If the camera's own page shows the same, set `fingerprint` to that"
            )
        return connection
    try:
        return _connect(host, port, trusted_authorities())
    except ssl.SSLCertVerificationError as error:
        with _connect(host, port, _accepting_any()) as unchecked:
            shown = _fingerprint_of(unchecked)
        raise ConnectionError(
            f"its certificate is not trusted ({error.verify_message.rstrip('.')}). If the camera's "
            f"own page shows the SHA-256 fingerprint {shown}, set `fingerprint` to that"
        ) from None


def _connect(host: str, port: int, context: ssl.SSLContext) -> ssl.SSLSocket:
    with socket.create_connection((host, port), CONNECT_S) as plain:
        return context.wrap_socket(plain, server_hostname=host)  # This takes the socket over.


def _accepting_any() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.set_ciphers("DEFAULT")  # Python's own list lacks those of older cameras.
    return context


def _fingerprint_of(connection: ssl.SSLSocket) -> str:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").hexdigest()
