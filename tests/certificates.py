"""A plant's own certificate authority, and the good and bad certificates of its servers."""

import ssl
from datetime import UTC, datetime

import pytest
import trustme

BAD_CERTIFICATES = ("of a stranger", "for another host", "expired")


class Authority:
    def __init__(self, file):
        self.ca = trustme.CA()
        self.file = file
        self.ca.cert_pem.write_to_path(file)

    def certificate(self, fault="", host="127.0.0.1"):
        """Give a server's certificate: a sound one, or with one of `BAD_CERTIFICATES`."""
        if fault == "of a stranger":
            return trustme.CA().issue_cert(host)
        if fault == "for another host":
            return self.ca.issue_cert("other.example")
        if fault == "expired":
            return self.ca.issue_cert(host, not_after=datetime(2020, 1, 1, tzinfo=UTC))
        assert not fault
        return self.ca.issue_cert(host)

    def server_context(self, fault="", host="127.0.0.1"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.certificate(fault, host).configure_cert(context)
        return context


@pytest.fixture
def authority(tmp_path, monkeypatch):
    """One that the system trusts, as after an administrator has installed it."""
    made = Authority(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(made.file))
    return made
