"""A silent camera and a filling disk each alert once, until the trouble ends."""

from datetime import timedelta
from types import SimpleNamespace

from django.core.files.base import ContentFile
from django.db.models import F
from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.estimates.camera_health import camera_health
from beltlab.estimates.camera_states import CameraState
from beltlab.estimates.storage_projection import projection
from beltlab.frames.models import Frame
from beltlab.quality.camera_watch import alert_silent_cameras
from beltlab.quality.storage_watch import watch_storage
from tests.pictures import encoded, film
from tests.plants import drain
from tests.reporting import (
    first_section,
    rows_of,
)


def test_a_silent_camera_comes_first_and_alerts_once_until_it_speaks_again(site):
    for second in range(8):
        site.send(film(second).image, at=timezone.now() - timedelta(minutes=10, seconds=second))
    drain()
    alert_silent_cameras()
    alert_silent_cameras()
    first_row = rows_of(first_section(site, "overview/"), "streams")[0]
    assert first_row["Camera"] == "Camera is silent"
    assert Alert.objects.get().kind == "silent"

    site.send(film(9).image, at=timezone.now())
    drain()
    assert Alert.objects.get().ended_at


def test_a_filling_disk_alerts_once(site, monkeypatch):
    def alert_with(free_bytes):
        storage = SimpleNamespace(disk=lambda: (free_bytes, 1000))
        monkeypatch.setattr("beltlab.quality.storage_watch.default_storage", storage)
        watch_storage()
        return Alert.objects.get(kind="storage")

    assert alert_with(free_bytes=1).ended_at is None
    assert alert_with(free_bytes=1).ended_at is None
    assert alert_with(free_bytes=900).ended_at


def test_one_organisations_cameras_raise_no_disk_alert_in_another(site, monkeypatch):
    def projected(stream):
        return SimpleNamespace(days_until_full=2 if stream == site.belt else None)

    storage = SimpleNamespace(disk=lambda: (500, 1000))
    monkeypatch.setattr("beltlab.quality.storage_watch.default_storage", storage)
    monkeypatch.setattr("beltlab.quality.storage_watch.projection", projected)
    watch_storage()
    alert = Alert.across_tenants.get()
    assert alert.organisation_id == site.organisation.pk
    assert alert.path == f"/streams/{site.belt.pk}/setup/#keeping"


def test_dropped_photos_are_no_camera_that_falls_silent_or_fills_the_disk(site, monkeypatch):
    monkeypatch.setattr("beltlab.estimates.storage_projection.LEAST_FRAMES", 4)
    photos = [ContentFile(encoded(film(seed).image), f"{seed}.png") for seed in range(8)]
    site.browser().post(f"/streams/{site.belt.pk}/", {"photos": photos})
    Frame.objects.update(captured_at=F("captured_at") - timedelta(minutes=10))
    drain()
    alert_silent_cameras()
    assert camera_health(site.belt).state == CameraState.IDLE
    assert not Alert.objects.exists()
    assert 0 < projection(site.belt).gb_a_day <= sum(photo.size for photo in photos) / 1e9
