"""The certificate by which an OPC UA server knows the agent."""

import socket
from pathlib import Path

from asyncua.crypto import cert_gen
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509.oid import ExtendedKeyUsageOID

VALID_DAYS = 20 * 365
"""Each new certificate must be entered in the PLC, which can mean stopping it."""


def create_if_missing(certificate_path: Path, key_path: Path) -> None:
    """Write a self-signed certificate and its key, unless one of the files exists."""
    if certificate_path.exists() or key_path.exists():
        return
    key = cert_gen.generate_private_key()
    names = [x509.UniformResourceIdentifier("urn:beltlab:agent"), x509.DNSName(_host_name())]
    certificate = cert_gen.generate_self_signed_app_certificate(
        key, "Beltlab agent", {}, names, [ExtendedKeyUsageOID.CLIENT_AUTH], VALID_DAYS
    )
    encoding = Encoding.PEM if _is_pem(certificate_path) else Encoding.DER
    certificate_path.write_bytes(certificate.public_bytes(encoding))
    try:
        key_path.touch(mode=0o600)
        key_path.write_bytes(cert_gen.dump_private_key_as_pem(key))
    except OSError:
        certificate_path.unlink()  # Alone it is useless, and would stop the next attempt.
        raise


def application_uri(certificate_path: Path) -> str:
    """Read the name that the agent must give itself, for a server to accept this certificate."""
    data = certificate_path.read_bytes()
    if _is_pem(certificate_path):
        certificate = x509.load_pem_x509_certificate(data)
    else:
        certificate = x509.load_der_x509_certificate(data)
    for extension in certificate.extensions:
        if isinstance(extension.value, x509.SubjectAlternativeName):
            for uri in extension.value.get_values_for_type(x509.UniformResourceIdentifier):
                return uri
    raise ValueError(f"{certificate_path} has no URI among its alternative names")


def _host_name() -> str:
    return socket.gethostname().encode("idna").decode()


def _is_pem(path: Path) -> bool:
    return path.suffix == ".pem"  # As asyncua tells them apart.
