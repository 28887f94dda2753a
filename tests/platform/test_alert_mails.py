"""An alert's way to people."""

import socket

import pytest

from beltlab.accounts.members import add_member
from beltlab.accounts.models import Membership, Plant, Role
from beltlab.alerts import mailing
from beltlab.alerts.episodes import end_episode
from beltlab.jobs.models import Job
from tests.alerting import attempt_outcomes, do_due_jobs, raise_alert
from tests.plants import drain
from tests.receivers import PUBLIC_URL, mail_server


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(mailing, "PATIENCE_S", 120)


def test_an_episode_is_mailed_once_to_those_who_see_and_want_it(site, outsider, settings):
    outsider.browser()
    site.browser()
    site.browser(Role.VIEWER)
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
        do_due_jobs()
        inbox.refused = ()
        Membership.objects.filter(user__email="b@example.org").delete()
        drain()
    assert [mail["To"] for mail in inbox] == ["c@example.org", "a@example.org"]


def test_a_mute_mail_server_costs_one_wait_and_leaves_the_cpu_queue(site, settings, monkeypatch):
    monkeypatch.setattr(mailing, "PATIENCE_S", 0.3)
    for number in range(20):
        add_member(f"{number}@example.org", Role.MANAGER)
    with mail_server(settings), socket.create_server(("127.0.0.1", 0)) as mute:
        settings.EMAIL_PORT = mute.getsockname()[1]
        raise_alert(site.plant)
        do_due_jobs()
        mute.setblocking(False)
        mute.accept()[0].close()
        with pytest.raises(BlockingIOError):
            mute.accept()
    assert len(attempt_outcomes()) == 20
    assert set(Job.objects.filter(state="queued").values_list("queue", flat=True)) == {"train"}
