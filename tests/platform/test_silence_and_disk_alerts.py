"""A silent camera and a filling disk each alert once, until the trouble ends."""

from datetime import timedelta
from types import SimpleNamespace

from django.utils import timezone

from beltlab.alerts.models import Alert
from beltlab.quality.camera_watch import alert_silent_cameras
from beltlab.quality.storage_watch import watch_storage
from tests.pictures import film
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
