"""An alert's way to programs, and the addresses that it may take."""

import hmac
import json
import socket
import threading
import time
from contextlib import suppress

import pytest
from django.utils import timezone

from beltlab.alerts import calling
from beltlab.alerts.addresses import is_allowed
from beltlab.alerts.episodes import end_episode
from beltlab.alerts.models import Delivery, Webhook
from beltlab.jobs.models import Job
from tests.alerting import attempt_outcomes, do_due_jobs, raise_alert
from tests.certificates import BAD_CERTIFICATES
from tests.frontend.test_people import log, shown_once
from tests.plants import drain
from tests.receivers import Receiver, http_server


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(calling, "DEADLINE_S", 120)
    monkeypatch.setattr(calling, "CONNECT_S", 120)


@pytest.fixture
def receiver(settings):
    settings.WEBHOOKS_PRIVATE = True
    with http_server(Receiver) as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """A list that stands in for DNS. Each look-up takes the next answer."""
    answers = []

    def look_up(host, port, *arguments, **options):
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, 0)) for ip in answers.pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def test_a_webhook_gets_signed_events_of_its_own_plant(site, outsider, receiver):
    owner = site.browser()
    fields = {"url": f"{receiver.url}/hush", "plant": site.plant.pk}
    secret = shown_once(owner.post("/organisation/webhooks/", fields))
    url = f"/organisation/webhooks/{Webhook.objects.get().pk}/"
    owner.post(f"{url}test/")
    owner.post(f"{url}test/")
    raise_alert(site.plant)
    raise_alert(None, "storage")
    with outsider.scope():
        raise_alert(outsider.plant)
    end_episode("limits", "Too coarse")
    end_episode("limits", "Too coarse")
    drain()
    bodies = [json.loads(body) for _, body in receiver.calls]
    events = {body["event"]: body["alert"] for body in bodies}
    assert len(receiver.calls) == 3
    assert events["test"] is None
    assert not events["alert.started"]["ended_at"]
    assert events["alert.ended"]["ended_at"]
    for headers, body in receiver.calls:
        signed = f"{headers['Beltlab-Timestamp']}.".encode() + body
        expected = hmac.new(secret.encode(), signed, "sha256").hexdigest()
        assert headers["Beltlab-Signature"] == f"sha256={expected}"
        assert abs(time.time() - int(headers["Beltlab-Timestamp"])) < 60
    page = owner.get(url).text
    assert page.count("HTTP 204") == 3
    assert secret not in page
    assert "hush" not in log()
    new_secret = shown_once(owner.post(f"{url}secret/"))
    assert new_secret == Webhook.objects.get().secret
    assert new_secret != secret


def test_a_failing_webhook_is_retried_over_hours_and_never_followed(site, receiver):
    receiver.respond = lambda request: request.answer(307, Location=f"{receiver.url}/next")
    Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    minutes = []
    retries = Job.objects.filter(state="queued", queue="train")
    do_due_jobs()
    while retries.exists():
        wait = retries.get().due_at - timezone.now()
        minutes.append(round(wait.total_seconds() / 60))
        retries.update(due_at=timezone.now())
        do_due_jobs()
    assert minutes == [1, 5, 30, 120, 360, 720]
    assert Delivery.objects.get().state == "failed"
    assert len(receiver.calls) == 7
    assert len({body for _, body in receiver.calls}) == 1
    assert "Redirects are not followed" in attempt_outcomes()[-1]


def drip(request, start):
    """Go on answering, a byte at a time, until the caller hangs up."""
    with suppress(OSError):
        request.wfile.write(start)
        while True:
            request.wfile.write(b"x")
            time.sleep(0.05)


def test_headers_without_end_are_cut_off(site, receiver, monkeypatch):
    monkeypatch.setattr(calling, "DEADLINE_S", 0.5)
    receiver.respond = lambda request: drip(request, b"HTTP/1.1 200 OK\r\nX: ")
    Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    do_due_jobs()
    assert attempt_outcomes() == ["No answer within 0.5 s."]


def test_calls_are_made_together_and_wait_for_no_body(site, receiver):
    all_calls = threading.Barrier(8)

    def answer_once_all_have_called(request):
        all_calls.wait(100)
        drip(request, b"HTTP/1.1 200 OK\r\n\r\n")

    receiver.respond = answer_once_all_have_called
    for _ in range(8):
        Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    do_due_jobs()
    assert attempt_outcomes() == ["HTTP 200"] * 8


def test_a_webhook_that_is_removed_drops_its_waiting_calls(site, receiver):
    webhook = Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    site.browser().post(f"/organisation/webhooks/{webhook.pk}/remove/")
    drain()
    assert receiver.calls == []
    assert "Removed the webhook" in log()


def test_only_global_addresses_count_as_public():
    """A judgement of text: nothing is looked up or called."""
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 "
        "240.0.0.1 192.0.0.8 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:127.0.0.1 ::127.0.0.1 "
        "64:ff9b::7f00:1 2002:7f00:1:: 2001::1"
    )
    assert [address for address in private.split() if is_allowed(address)] == []
    assert is_allowed("11.0.0.1")
    assert is_allowed("2a00::1")


def test_loopback_is_refused_when_typed_and_when_a_name_leads_to_it(
    site, receiver, settings, names
):
    settings.WEBHOOKS_PRIVATE = False
    owner = site.browser()
    port = receiver.server_port
    refused = (
        receiver.url,
        f"http://localhost:{port}",
        f"http://[::1]:{port}",
        "ftp://a.example",
        "http://a:b@a.example",
        "http://a.example:99999",
        "http://[",
        "http://xn--",
    )
    for url in refused:
        assert "errorlist" in owner.post("/organisation/webhooks/", {"url": url}).text, url
    assert shown_once(owner.post("/organisation/webhooks/", {"url": f"http://a.example:{port}"}))
    names.append(["127.0.0.1"])
    raise_alert(site.plant)
    do_due_jobs()
    assert receiver.calls == []
    assert "no public address" in attempt_outcomes()[0]


def test_one_private_answer_among_several_refuses_the_name(site, receiver, names, monkeypatch):
    monkeypatch.setattr(calling, "is_allowed", lambda address: address == "127.0.0.1")
    names.append(["127.0.0.1", "127.0.0.2"])
    Webhook.objects.create(url=f"http://a.example:{receiver.server_port}", secret="s")
    raise_alert(site.plant)
    do_due_jobs()
    assert receiver.calls == []
    assert len(attempt_outcomes()) == 1


@pytest.fixture
def https_receiver(site, settings, authority, names):
    """A function that calls a receiver at a.example, which has that fault in its certificate."""
    settings.WEBHOOKS_PRIVATE = True
    calling._tls_context.cache_clear()

    def call(fault=""):
        with http_server(Receiver, authority.server_context(fault, "a.example")) as server:
            names.extend([["127.0.0.1"], []])
            Webhook.objects.create(url=f"https://a.example:{server.server_port}/", secret="s")
            raise_alert(site.plant)
            do_due_jobs()
        return server

    yield call
    calling._tls_context.cache_clear()


def test_a_call_over_https_is_signed_and_pinned_to_one_look_up(https_receiver, names):
    server = https_receiver()
    assert names == [[]]
    assert attempt_outcomes() == ["HTTP 204"]
    ((headers, body),) = server.calls
    assert headers["Host"] == f"a.example:{server.server_port}"
    signed = headers["Beltlab-Timestamp"].encode() + b"." + body
    assert headers["Beltlab-Signature"] == "sha256=" + hmac.new(b"s", signed, "sha256").hexdigest()


@pytest.mark.parametrize("fault", BAD_CERTIFICATES)
def test_a_receiver_with_a_bad_certificate_is_told_nothing(https_receiver, fault):
    assert https_receiver(fault).calls == []
    assert "certificate" in attempt_outcomes()[0]
