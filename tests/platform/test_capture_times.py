"""A frame's time is corrected first, and then checked, on every way in."""

from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.files.base import ContentFile
from django.utils import timezone

from beltlab.accounts.models import AuditEntry
from beltlab.archives.surveying import survey
from beltlab.estimates.camera_health import camera_health
from beltlab.estimates.setting_aside import bring_back
from beltlab.frames.capture import PathPattern
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.quality.live import latest_values
from estimators.errors import BadInput
from tests.lumpy import fine, send_only_features
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain

BOOT_TIME = datetime(1970, 1, 1, 0, 5, tzinfo=UTC)
HOUR = timedelta(hours=1)


def photo():
    return ContentFile(encoded(film(1).image), "a.png")


def post(site, stated_at, correction=timedelta(0)):
    body = {
        "image": photo(),
        "captured_at": stated_at.isoformat(),
        "clock_correction_s": correction.total_seconds(),
    }
    return site.api().post(f"/api/v1/streams/{site.belt.pk}/frames/", body)


def test_a_time_ahead_is_refused_but_for_a_little(site):
    refused = post(site, timezone.now() + 2 * HOUR)
    assert refused.status_code == 400
    assert "in the future" in refused.text
    assert not Frame.objects.exists()
    assert post(site, timezone.now() + timedelta(seconds=30)).status_code == 201


@pytest.mark.parametrize("shown", [BOOT_TIME, datetime(2099, 1, 1, tzinfo=UTC)])
def test_a_wrong_clock_is_corrected_before_it_is_checked(site, shown):
    assert post(site, shown, MONDAY - shown).status_code == 201
    assert Frame.objects.get().captured_at == MONDAY


@pytest.mark.parametrize("years", [60, -60, 300])
def test_a_correction_cannot_make_an_impossible_time(site, years):
    assert post(site, MONDAY, timedelta(days=365 * years)).status_code == 400


@pytest.mark.parametrize("year", [1, 9999])
def test_the_ends_of_the_calendar_are_bad_input(site, year):
    assert post(site, MONDAY.replace(year=year), timedelta(days=-999)).status_code == 400


def test_a_repeat_keeps_its_time_after_the_clock_has_been_set(site):
    post(site, BOOT_TIME, MONDAY - BOOT_TIME)
    assert post(site, BOOT_TIME).status_code == 200
    assert Frame.objects.get().captured_at == MONDAY


def test_features_from_the_future_are_refused(site):
    send_only_features(site, fine(), timezone.now() + HOUR)
    send_only_features(site, fine(), MONDAY)
    assert Frame.objects.get().captured_at == MONDAY


def test_the_upload_page_names_a_time_ahead(site):
    typed = (timezone.now() + 24 * HOUR).strftime("%Y-%m-%dT%H:%M")
    form = {"photos": photo(), "captured_at": typed}
    page = site.browser().post(f"/streams/{site.belt.pk}/", form, follow=True)
    assert "in the future" in page.text
    assert not Frame.objects.exists()


def test_an_archives_preview_names_tomorrows_photo_and_takes_todays(tmp_path):
    now = datetime.now(UTC)
    today = tmp_path / f"{now:%Y%m%d}.png"
    tomorrow = tmp_path / f"{now + 24 * HOUR:%Y%m%d}.png"
    for path in (today, tomorrow):
        path.write_bytes(photo().read())
    found = survey(tmp_path, UTC, PathPattern("%Y%m%d"), manifest=None, modified=False)
    assert [old.path for old in found.photos] == [today]
    assert "in the future" in found.unusable[tomorrow]


def test_a_photo_of_today_is_not_dated_at_a_noon_that_is_to_come(site):
    frame, _is_new = receive(site.belt, photo(), timezone.now() + 3 * HOUR, time_source="day")
    assert frame.captured_at <= timezone.now()


def test_the_upgrade_sets_aside_what_is_still_dated_ahead(site, monkeypatch):
    honest = site.send(film(1).image)
    ahead = site.send(film(2).image, "A", at=MONDAY + 2 * HOUR)
    drain()
    Frame.objects.update(received_at=MONDAY)

    migration = import_module("beltlab.estimates.migrations.0005_right_the_record")
    migration.set_aside_frames_dated_ahead(apps, None)
    assert site.belt.frames.count() == 2  # Its time has come, so it is history.
    with monkeypatch.context() as upgraded_on_monday:
        upgraded_on_monday.setattr(timezone, "now", lambda: MONDAY + HOUR)
        migration.set_aside_frames_dated_ahead(apps, None)

    assert camera_health(site.belt).last_at == MONDAY
    assert latest_values(site.belt)[0].frame_id == honest.pk
    drain()
    assert site.belt.rollups.get(span="day").summary.frames == 1
    assert not site.plant.samples.exists()
    assert "dated later than they arrived: 1" in AuditEntry.objects.latest("pk").what
    with pytest.raises(BadInput, match="would pass for the newest"):
        bring_back(Frame.including_set_aside.get(pk=ahead.pk), "the test")
