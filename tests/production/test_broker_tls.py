"""The broker's and the cache's certificates."""

import runpy
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress

import pytest
from kombu.exceptions import OperationalError

from beltlab import deployment
from beltlab.jobs import broker
from beltlab.runtime.cache import SharedCache
from estimators.errors import BadInput
from tests.certificates import BAD_CERTIFICATES
from tests.journeys.peers import program, wait_for_port
from tests.receivers import free_port


@pytest.fixture
def use_broker(settings, monkeypatch):
    """A function that reads the settings for a broker's address, and gives the cache."""
    monkeypatch.setattr(broker, "celery_app", broker.celery_app.__wrapped__)

    def use(url):
        monkeypatch.setenv("BELTLAB_HOME", str(settings.HOME))
        monkeypatch.setenv("BELTLAB_BROKER_URL", url)
        configured = runpy.run_path(deployment.__file__)
        settings.BROKER_URL = configured["BROKER_URL"]
        settings.BROKER_TLS = configured["BROKER_TLS"]
        return SharedCache([configured["CACHE_URL"]], {})

    return use


@contextmanager
def valkey_with(certificate, folder):
    file = folder / "server.pem"
    certificate.private_key_and_cert_chain_pem.write_to_path(file)
    port = free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no".split()
    files = ["--tls-cert-file", file, "--tls-key-file", file, "--dir", folder]
    with subprocess.Popen([program("valkey-server"), *options, *files]) as server:
        try:
            wait_for_port(port)
            yield f"rediss://127.0.0.1:{port}/0"
        finally:
            server.kill()


def is_shared(cache):
    cache.set("key", 1)
    return cache.down_until == 0


def test_valkey_is_trusted_by_the_systems_authority_or_the_one_in_its_address(
    use_broker, authority, tmp_path, monkeypatch
):
    with valkey_with(authority.certificate(), tmp_path) as url:
        assert is_shared(use_broker(url))
        broker.probe_broker()
        monkeypatch.delenv("SSL_CERT_FILE")
        assert is_shared(use_broker(f"{url}?ssl_ca_certs={authority.file}"))
        broker.probe_broker()


@pytest.mark.parametrize("fault", BAD_CERTIFICATES)
def test_valkey_with_a_bad_certificate_is_refused_unless_its_address_allows_it(
    use_broker, authority, tmp_path, fault
):
    with valkey_with(authority.certificate(fault), tmp_path) as url:
        assert not is_shared(use_broker(url))
        with pytest.raises(OperationalError, match="certificate verify failed"):
            broker.probe_broker()
        assert is_shared(use_broker(f"{url}?ssl_cert_reqs=CERT_NONE"))
        broker.probe_broker()


@pytest.mark.parametrize("fault", ["", *BAD_CERTIFICATES])
def test_amqp_is_spoken_only_to_a_server_with_a_sound_certificate(use_broker, authority, fault):
    heard = []
    context = authority.server_context(fault)

    def listen(listener):
        with suppress(ssl.SSLError, ConnectionError):
            accepted, _address = listener.accept()
            with context.wrap_socket(accepted, server_side=True) as client:
                heard.append(client.recv(4))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        thread = threading.Thread(target=listen, args=[listener])
        thread.start()
        use_broker(f"amqps://127.0.0.1:{listener.getsockname()[1]}/")
        with pytest.raises(OperationalError):  # At the latest when the server hangs up.
            broker.probe_broker()
        thread.join()
    assert heard == ([] if fault else [b"AMQP"])


@pytest.mark.parametrize(
    "url",
    [
        "rediss://127.0.0.1/0?ssl_cert_reqs=requierd",
        "rediss://127.0.0.1/0;rediss://127.0.0.1/1",
        "amqps://127.0.0.1/?ssl=1",
    ],
)
def test_an_address_that_would_lose_the_checks_unawares_is_refused(use_broker, url):
    with pytest.raises(BadInput, match="BELTLAB_BROKER_URL"):
        use_broker(url)
