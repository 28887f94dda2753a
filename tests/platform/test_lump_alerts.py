"""A lump reaches people at once, and only once."""

import json
from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.accounts.models import Role
from beltlab.alerts.models import Alert, Subscription, Webhook
from beltlab.estimates.models import Rollup
from beltlab.estimates.retention import set_rule
from beltlab.frames.intake import receive
from beltlab.jobs.worker import Worker
from beltlab.products.batches import end_batch
from beltlab.streams.setups import change_setup
from estimators.files.images import decode
from tests.lump_ageing import let_pass
from tests.lumpy import fine, heartbeat, lumpy, run_batch, send_and_measure, send_only_features
from tests.pictures import encoded
from tests.plants import drain
from tests.receivers import PUBLIC_URL, Receiver, http_server, mail_server


@pytest.fixture
def batch(site):
    return run_batch(site)


@pytest.fixture
def inbox(site, settings):
    site.browser()
    with mail_server(settings) as mails:
        yield mails


def test_the_alert_starts_with_the_estimate_and_before_any_rollup(site, batch):
    frame = site.send(lumpy(), at=timezone.now(), stream=site.crusher)
    while not frame.estimates.exists():
        Worker().step()
    alert = Alert.objects.get()
    assert not Rollup.objects.exists()
    assert alert.kind == "lump"
    assert alert.title.endswith(f"a lump of {frame.lump.size_mm:.2g} mm")
    assert alert.path == f"/frames/{frame.pk}/"


def test_smaller_stones_raise_nothing(site, batch):
    send_and_measure(site, fine())
    assert not Alert.objects.exists()


def test_the_photo_is_in_the_mail_on_the_page_and_behind_the_webhooks_link(
    site, batch, inbox, settings
):
    settings.WEBHOOKS_PRIVATE = True
    with http_server(Receiver) as receiver:
        Webhook.objects.create(url=receiver.url, secret="s")
        frame = send_and_measure(site, lumpy())
    (mail,) = inbox
    ((_headers, body),) = receiver.calls
    called = json.loads(body)["alert"]
    linked = site.api().get(called["photo_url"].removeprefix(PUBLIC_URL))
    page = site.browser().get(f"/alerts/{called['id']}/").text
    assert decode(next(mail.iter_attachments()).get_content()).shape == lumpy().shape
    assert decode(linked.content).shape == lumpy().shape
    assert f"/frames/{frame.pk}/preview.jpg" in page


def test_a_lost_image_does_not_hold_the_mail_back(site, batch, inbox):
    frame = site.send(lumpy(), at=timezone.now(), stream=site.crusher)
    while not frame.estimates.exists():
        Worker().step()
    default_storage.delete(frame.image.name)
    drain()
    assert "The photo is not on the server" in inbox[0].get_content()


def test_lumps_in_a_row_are_one_mail_until_it_has_been_quiet(site, batch, inbox):
    for number in range(1, 4):
        send_and_measure(site, lumpy(number))
        let_pass(timedelta(minutes=10))
    assert len(inbox) == 1
    assert "3 frames with a lump" in site.browser().get(f"/alerts/{Alert.objects.get().pk}/").text
    let_pass(timedelta(minutes=10))
    assert Alert.objects.get().ended_at
    send_and_measure(site, lumpy())
    assert len(inbox) == 2


def test_a_late_frame_of_a_batch_that_has_ended_is_still_told(site, batch):
    end_batch(batch, "the test")
    send_and_measure(site, lumpy())
    assert not Alert.objects.exists()
    send_and_measure(site, lumpy(), ago=timedelta(hours=1))
    assert "in batch Heap" in Alert.objects.get().detail


def test_an_archive_raises_nothing(site, batch):
    archive = site.crusher.archives.create(folder="old")
    receive(site.crusher, ContentFile(encoded(lumpy()), "a.png"), timezone.now(), archive=archive)
    drain()
    assert not Alert.objects.exists()


def test_measuring_again_changes_the_verdict_and_raises_nothing(site, batch):
    send_and_measure(site, fine(), ago=timedelta(hours=1))
    change_setup(site.crusher, {"mm_per_px": 3.0}, whole_past=True)
    drain()
    assert site.crusher.statuses.get().verdict.lump
    assert not Alert.objects.exists()


def test_a_photo_that_is_still_in_the_plant_is_asked_for_and_shown_once_it_comes(
    site, batch, inbox
):
    now = timezone.now()
    send_only_features(site, lumpy(), now)
    alert = Alert.objects.get()
    browser = site.browser()
    assert "The photo is not on the server" in inbox[0].get_content()
    assert "There is no photo yet" in browser.get(f"/alerts/{alert.pk}/").text
    assert site.api().get(f"/api/v1/alerts/{alert.pk}/photo/").status_code == 404
    assert [frame["id"] for frame in heartbeat(site)["wanted"]] == [alert.frame_id]
    site.send(lumpy(), at=now, stream=site.crusher)
    drain()
    assert "preview.jpg" in browser.get(f"/alerts/{alert.pk}/").text
    assert len(inbox) == 1


def test_retention_keeps_the_alerts_photo_but_not_every_lumps(site, batch):
    first = send_and_measure(site, lumpy())
    send_and_measure(site, lumpy())
    send_and_measure(site, fine())
    set_rule(site.crusher, keep_days=None, keep_gb=0, turnaround_days=0)
    drain()
    assert list(site.crusher.frames.exclude(image="")) == [first]


def test_an_upgrade_gives_lumps_to_those_who_chose_limits(site):
    site.browser(Role.LAB).post("/account/alerts/", {"kinds": ["limits"]})
    site.browser(Role.MANAGER).post("/account/alerts/", {"kinds": ["drift"]})
    import_module("beltlab.alerts.migrations.0003_subscribe_to_lumps").subscribe(apps, None)
    chosen = Subscription.objects.order_by("pk").values_list("kinds", flat=True)
    assert list(chosen) == [["limits", "lump"], ["drift"]]
