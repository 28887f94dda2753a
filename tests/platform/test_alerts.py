"""Episodes, and their way to people and programs."""

import hmac
import json
import socket
import ssl
import time
from contextlib import suppress
from datetime import timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.utils import timezone

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Membership, Plant, Role
from beltlab.alerts import calling, mailing
from beltlab.alerts.addresses import is_allowed
from beltlab.alerts.episodes import end_episode, start_episode
from beltlab.alerts.models import Alert, Attempt, Delivery, Webhook
from beltlab.jobs.models import Job
from beltlab.jobs.worker import Worker
from tests.frontend.test_people import log, shown_once
from tests.plants import drain
from tests.receivers import PUBLIC_URL, Receiver, http_server, mail_server


def raise_alert(plant, kind="limits", title="Too coarse"):
    start_episode(kind, title[:40], plant and plant.pk, title, "At 8 mm.", "/streams/1/")
    return Alert.objects.latest("pk")


def work():
    """Unlike `drain`, it leaves the retries waiting."""
    while Worker().step():
        pass


def outcomes():
    return list(Attempt.objects.values_list("outcome", flat=True))


@pytest.fixture
def receiver(settings):
    settings.WEBHOOKS_PRIVATE = True
    with http_server(Receiver) as server:
        yield server


@pytest.fixture
def names(monkeypatch):
    """Stands in for DNS. Each look-up takes the next answer."""
    answers = []

    def look_up(host, port, *arguments, **options):
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (ip, 0)) for ip in answers.pop(0)]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return answers


def test_the_first_acknowledgement_stays_and_clears_the_count(site):
    alert, lab = raise_alert(site.plant), site.browser(Role.LAB)
    assert "1 new" in lab.get("/").text
    answer = lab.post(f"/alerts/{alert.pk}/acknowledge/?state=open", {"list": ""})
    assert answer.url == f"/alerts/?state=open#alert-{alert.pk}"
    seen = site.api().post(f"/api/v1/alerts/{alert.pk}/acknowledgement/").json()
    assert seen["acknowledged_by"] == "labnone@ours.example" and seen["acknowledged_at"]
    assert "1 new" not in lab.get("/").text and log().count("Acknowledged") == 1


def test_page_file_and_api_list_the_same_alerts(site):
    elsewhere = Plant.objects.create(name="Elsewhere")
    for plant, title in ((site.plant, "=Here"), (elsewhere, "There"), (None, "Disk")):
        raise_alert(plant, title=title)
    end_episode("limits", "There")
    cases = (
        (None, "", {"=Here", "There", "Disk"}),
        (None, "state=open", {"=Here", "Disk"}),
        (None, "state=past", {"There"}),
        (None, f"plant={site.plant.pk}", {"=Here"}),
        (elsewhere, "", {"There"}),
    )
    for plant, query, expected in cases:
        browser, api = site.browser(Role.VIEWER, plant), site.api(Role.VIEWER, plant)
        page = browser.get(f"/alerts/?{query}").text
        file = browser.get(f"/alerts/?{query}&format=csv").getvalue().decode()
        for text in (page, file):
            assert {title for title in cases[0][2] if title in text} == expected
        assert ",=Here" not in file
        assert {
            a["title"] for a in api.get(f"/api/v1/alerts/?{query}").json()["results"]
        } == expected


def test_the_api_keeps_alerts_from_other_tenants_plants_and_roles(site, outsider):
    url = f"/api/v1/alerts/{raise_alert(site.plant).pk}/acknowledgement/"
    for api in (outsider.api(), site.api(plant=Plant.objects.create(name="Elsewhere"))):
        assert api.post(url).status_code == 404 and not api.get("/api/v1/alerts/").json()["results"]
        assert api.get(f"/api/v1/alerts/?plant={site.plant.pk}").status_code == 404
    assert site.api(Role.VIEWER).post(url).status_code == 403
    assert site.api(Role.DEVICE, site.plant).get("/api/v1/alerts/").status_code == 403
    assert site.api().get("/api/v1/alerts/?state=odd").status_code == 400


def test_an_episode_is_mailed_once_to_those_who_see_and_want_it(site, outsider, settings):
    outsider.browser(), site.browser(), site.browser(Role.VIEWER)
    site.browser(Role.MANAGER).post("/account/alerts/", {"kinds": ["drift"]})
    site.browser(Role.LAB).post("/account/alerts/", {"kinds": ["limits"]})
    site.browser(plant=Plant.objects.create(name="Elsewhere"))
    with mail_server(settings) as inbox:
        for _ in range(2):
            alert = raise_alert(site.plant, title="Größe\nBcc: x@example.org")
        end_episode("limits", alert.subject)
        drain()
    assert [mail["To"] for mail in inbox] == ["labnone@ours.example", "ownernone@ours.example"]
    assert inbox[0]["Subject"].strip() == "[Beltlab] ours works: Größe Bcc: x@example.org"
    assert inbox.link() == f"{PUBLIC_URL}/alerts/{alert.pk}/"


def test_a_refused_mail_is_retried_alone_but_not_to_someone_who_has_left(site, settings):
    for name in "abc":
        add_member(f"{name}@example.org", Role.MANAGER)
    with mail_server(settings) as inbox:
        inbox.refused = ("a@example.org", "b@example.org")
        raise_alert(None, "storage")
        work()
        inbox.refused = ()
        Membership.objects.filter(user__email="b@example.org").delete()
        drain()
    assert [mail["To"] for mail in inbox] == ["c@example.org", "a@example.org"]


def test_a_mute_mail_server_costs_one_wait_and_leaves_the_cpu_queue(site, settings, monkeypatch):
    monkeypatch.setattr(mailing, "PATIENCE_S", 0.3)
    for number in range(20):
        add_member(f"{number}@example.org", Role.MANAGER)
    with mail_server(settings), socket.create_server(("127.0.0.1", 0)) as mute:
        settings.EMAIL_PORT, began = mute.getsockname()[1], time.monotonic()
        raise_alert(site.plant)
        work()
    assert time.monotonic() - began < 4 and len(outcomes()) == 20
    assert set(Job.objects.filter(state="queued").values_list("queue", flat=True)) == {"train"}


def test_a_webhook_gets_signed_events_of_its_own_plant(site, outsider, receiver):
    owner, fields = site.browser(), {"url": f"{receiver.url}/hush", "plant": site.plant.pk}
    secret = shown_once(owner.post("/organisation/webhooks/", fields))
    url = f"/organisation/webhooks/{Webhook.objects.get().pk}/"
    owner.post(f"{url}test/"), owner.post(f"{url}test/")
    raise_alert(site.plant), raise_alert(None, "storage")
    with outsider.scope():
        raise_alert(outsider.plant)
    end_episode("limits", "Too coarse"), end_episode("limits", "Too coarse")
    drain()
    events = {json.loads(body)["event"]: json.loads(body)["alert"] for _, body in receiver.calls}
    assert len(receiver.calls) == 3 and events["test"] is None
    assert not events["alert.started"]["ended_at"] and events["alert.ended"]["ended_at"]
    for headers, body in receiver.calls:
        signed = f"{headers['Beltlab-Timestamp']}.".encode() + body
        expected = hmac.new(secret.encode(), signed, "sha256").hexdigest()
        assert headers["Beltlab-Signature"] == f"sha256={expected}"
        assert abs(time.time() - int(headers["Beltlab-Timestamp"])) < 60
    page = owner.get(url).text
    assert page.count("HTTP 204") == 3 and secret not in page and "hush" not in log()
    assert shown_once(owner.post(f"{url}secret/")) == Webhook.objects.get().secret != secret


def test_a_failing_webhook_is_retried_over_hours_and_never_followed(site, receiver):
    receiver.respond = lambda request: request.answer(307, Location=f"{receiver.url}/next")
    Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    minutes = []
    while work() or (jobs := Job.objects.filter(state="queued", queue="train")):
        minutes.append(round((jobs.get().due_at - timezone.now()).total_seconds() / 60))
        jobs.update(due_at=timezone.now())
    assert minutes == [1, 5, 30, 120, 360, 720] and Delivery.objects.get().state == "failed"
    assert len(receiver.calls) == 7 and len({body for _, body in receiver.calls}) == 1
    assert "Redirects are not followed" in outcomes()[-1]


@pytest.mark.parametrize(
    ("start", "outcome"),
    [
        (b"HTTP/1.1 200 OK\r\nX: ", "No answer within 1 s."),
        (b"HTTP/1.1 200 OK\r\n\r\n", "HTTP 200"),
    ],
)
def test_answers_without_end_are_cut_off_together(site, receiver, monkeypatch, start, outcome):
    def drip(request):
        with suppress(OSError):
            request.wfile.write(start)
            for _ in range(200):
                request.wfile.write(b"x")
                time.sleep(0.05)

    monkeypatch.setattr(calling, "DEADLINE_S", 1)
    receiver.respond, began = drip, time.monotonic()
    for _ in range(8):
        Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    work()
    assert time.monotonic() - began < 5 and outcomes() == [outcome] * 8


def test_a_webhook_that_is_removed_drops_its_waiting_calls(site, receiver):
    webhook = Webhook.objects.create(url=receiver.url, secret="s")
    raise_alert(site.plant)
    site.browser().post(f"/organisation/webhooks/{webhook.pk}/remove/")
    drain()
    assert receiver.calls == [] and "Removed the webhook" in log()


def test_only_global_addresses_count_as_public():
    """A judgement of text: nothing is looked up or called."""
    private = (
        "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 "
        "240.0.0.1 192.0.0.8 :: ::1 fe80::1 fec0::1 fd00::1 ff0e::1 ::ffff:127.0.0.1 ::127.0.0.1 "
        "64:ff9b::7f00:1 2002:7f00:1:: 2001::1"
    )
    assert list(filter(is_allowed, private.split())) == []
    assert is_allowed("11.0.0.1") and is_allowed("2a00::1")


def test_loopback_is_refused_when_typed_and_when_a_name_leads_to_it(
    site, receiver, settings, names
):
    settings.WEBHOOKS_PRIVATE, owner, port = False, site.browser(), receiver.server_port
    typed = (receiver.url, f"http://localhost:{port}", f"http://[::1]:{port}", "ftp://a.example")
    for url in (
        *typed,
        "http://a:b@a.example",
        "http://a.example:99999",
        "http://[",
        "http://xn--",
    ):
        assert "errorlist" in owner.post("/organisation/webhooks/", {"url": url}).text, url
    assert shown_once(owner.post("/organisation/webhooks/", {"url": f"http://a.example:{port}"}))
    names.append(["127.0.0.1"])
    raise_alert(site.plant)
    work()
    assert receiver.calls == [] and "no public address" in outcomes()[0]


def test_one_private_answer_among_several_refuses_the_name(site, receiver, names, monkeypatch):
    monkeypatch.setattr(calling, "is_allowed", lambda address: address == "127.0.0.1")
    names.append(["127.0.0.1", "127.0.0.2"])
    Webhook.objects.create(url=f"http://a.example:{receiver.server_port}", secret="s")
    raise_alert(site.plant)
    work()
    assert receiver.calls == [] and len(outcomes()) == 1


def self_signed(name, file):
    key = ec.generate_private_key(ec.SECP256R1())
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), timedelta(days=1)
    valid = timezone.now() - day, timezone.now() + day
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), 1, *valid)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(certificate.public_bytes(pem) + secret)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(file)
    return context


@pytest.mark.parametrize(("host", "calls"), [("a.example", 1), ("b.example", 0)])
def test_the_call_is_pinned_to_one_look_up_and_checks_the_names_certificate(
    site, settings, names, monkeypatch, tmp_path, host, calls
):
    settings.WEBHOOKS_PRIVATE, file = True, tmp_path / "certificate.pem"
    monkeypatch.setattr(calling, "_trust", lambda: ssl.create_default_context(cafile=file))
    with http_server(Receiver, self_signed("a.example", file)) as server:
        names.extend([["127.0.0.1"], []])
        Webhook.objects.create(url=f"https://{host}:{server.server_port}/", secret="s")
        raise_alert(site.plant)
        work()
    assert names == [[]] and ("certificate" in outcomes()[0]) == (not calls)
    assert [h["Host"] for h, _ in server.calls] == [f"a.example:{server.server_port}"] * calls
