"""Retention, what becomes of a frame without its image, and the audit of stored files."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.backups import auditing
from beltlab.backups.auditing import audit_storage
from beltlab.estimates.retention import remove_old_images, set_rule
from beltlab.estimates.storage_projection import projection
from beltlab.frames.models import Frame
from beltlab.pipeline.timetable import ask_for_retention
from beltlab.streams.setups import change_setup, create_stream
from beltlab.thinning import rules as thinning
from tests.pictures import film, rubble
from tests.plants import MONDAY, drain


def names_of_kept_images(site):
    drain()
    return [frame.name for frame in site.belt.frames.exclude(image="").order_by("captured_at")]


def send_old(site, seed, name, days, code=""):
    frame = site.send(film(seed).image, code, timezone.now() - timedelta(days=days))
    Frame.objects.filter(pk=frame.pk).update(name=name, received_at=frame.captured_at)
    return frame


def test_images_go_only_by_a_rule_and_never_a_samples_nor_one_that_the_lab_may_claim(site):
    send_old(site, 0, "coded", days=90, code="A")
    windowed = send_old(site, 1, "windowed", days=80)
    send_old(site, 2, "old", days=70)
    send_old(site, 3, "middle", days=20)
    send_old(site, 4, "young", days=5)
    site.lab(f"sample,sampled_at,mass_g\nB,{windowed.captured_at.isoformat()},5")
    ask_for_retention()
    assert len(names_of_kept_images(site)) == 5
    set_rule(site.belt, keep_days=30, keep_gb=None, turnaround_days=14)
    assert names_of_kept_images(site) == ["coded", "windowed", "middle", "young"]
    set_rule(site.belt, keep_days=None, keep_gb=1e-9, turnaround_days=14)
    assert names_of_kept_images(site) == ["coded", "windowed", "young"]
    site.belt.refresh_from_db()
    with_image = site.belt.frames.exclude(image="")
    assert site.belt.stored_bytes == sum(frame.image.size for frame in with_image)
    assert site.belt.estimates.count() == 5
    assert audit_storage(deep=True, remove_spare=False).missing == []


def test_a_rule_is_asked_about_and_shows_what_it_deletes_before_it_does(site):
    send_old(site, 0, "old", days=90)
    send_old(site, 1, "older than the rule", days=40)
    send_old(site, 2, "young", days=20)
    drain()
    browser = site.browser()
    url = f"/streams/{site.belt.pk}/retention/"
    in_doubt = {"keep_gb": "1,000", "turnaround_days": 14, "confirmed": "yes"}
    assert "Type 1000 or 1." in browser.post(url, in_doubt).text
    rule = {"keep_days": 30, "keep_gb": "1000", "turnaround_days": 14}
    assert "It deletes 2 images at once" in browser.post(url, rule).text
    ask_for_retention()
    assert len(names_of_kept_images(site)) == 3

    browser.post(url, rule | {"confirmed": "yes"})
    site.belt.refresh_from_db()
    assert site.belt.keep_gb == 1000
    assert names_of_kept_images(site) == ["young"]


def test_an_image_that_is_pinned_while_retention_is_at_work_stays(site):
    pinned = send_old(site, 0, "pinned", days=90)
    send_old(site, 1, "old", days=80)
    drain()
    set_rule(site.belt, keep_days=30, keep_gb=None, turnaround_days=14)
    commit = remove_old_images([site.belt.pk])
    Frame.objects.filter(pk=pinned.pk).update(pinned=True)
    commit()
    assert names_of_kept_images(site) == ["pinned"]


def test_a_corrected_scale_reaches_the_frames_with_and_without_their_image(site):
    image = rubble(1).image
    with_image = site.send(image, stream=site.crusher)
    without_image = site.send(image, at=MONDAY + timedelta(seconds=1), stream=site.crusher)
    always_right = create_stream(site.plant, "Always right", ["psd"], mm_per_px=0.7)
    reference = site.send(image, stream=always_right)
    drain()
    before = with_image.estimates.get().answer
    Frame.objects.filter(pk=without_image.pk).update(image="")

    change_setup(site.crusher, {"mm_per_px": 0.7}, whole_past=True)
    drain()

    corrected = with_image.estimates.get(of_record=True)
    assert corrected.setup.mm_per_px == 0.7
    assert corrected.answer.d50_mm == reference.estimates.get().answer.d50_mm
    # D50 grows only roughly in proportion, since it is interpolated between fixed sieves.
    assert corrected.answer.d50_mm == pytest.approx(before.d50_mm * 0.7 / 0.6, rel=0.05)
    assert corrected.answer.largest_mm == pytest.approx(before.largest_mm * 0.7 / 0.6, rel=0.005)
    rescaled = without_image.estimates.get(of_record=True)
    assert rescaled.setup.mm_per_px == 0.7
    assert rescaled.answer.d50_mm == corrected.answer.d50_mm


def test_the_projection_is_the_cameras_bytes_a_day(site, monkeypatch):
    frames = [site.send(film(1).image, at=MONDAY + timedelta(seconds=2 * n)) for n in range(3)]
    assert projection(site.belt).gb_a_day <= 3 * frames[0].size_bytes / 1e9  # Too few for a rate.
    monkeypatch.setattr("beltlab.estimates.storage_projection.LEAST_FRAMES", 3)
    assert projection(site.belt).gb_a_day == pytest.approx(frames[0].size_bytes * 43200 / 1e9)
    Frame.objects.update(received_at=timezone.now() - timedelta(days=8))
    assert projection(site.belt).gb_a_day == 0


def test_thinning_bounds_the_room_that_the_images_need(site):
    for seed in range(2):
        site.send(film(seed).image, at=MONDAY + timedelta(seconds=seed))
    assert projection(site.belt).needed_gb is None
    thinning.set_rule(site.belt, 30, "the test")
    thinned = projection(site.belt)
    assert thinned.needed_gb == pytest.approx(31 * thinned.gb_a_day)
    assert thinned.days_until_full is None


def test_the_audit_finds_what_is_missing_damaged_or_spare(site, outsider, monkeypatch):
    for organisation in (site.organisation, outsider.organisation):
        default_storage.delete_folder(str(organisation.pk))
    lost = site.send(film(0).image).image
    damaged = site.send(film(1).image).image
    site.send(film(2).image)
    spare = default_storage.save(f"{site.organisation.pk}/a", ContentFile(b"x"))
    assert audit_storage(deep=False, remove_spare=True).spare == []
    assert default_storage.exists(spare)
    monkeypatch.setattr(auditing, "SETTLED_AFTER", timedelta(minutes=-1))
    default_storage.delete(lost.name)
    default_storage.save(damaged.name, ContentFile(b"rot"))
    findings = audit_storage(deep=True, remove_spare=True)
    assert findings.missing == [lost.name]
    assert findings.damaged == [damaged.name]
    assert findings.spare == [spare]
    assert default_storage.exists(damaged.name)
    assert not default_storage.exists(spare)
