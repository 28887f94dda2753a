"""Overload, a full disk, retention, the audit, and what a camera's frames say of its health."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.backups import auditing
from beltlab.backups.auditing import audit
from beltlab.estimates.live import camera_health
from beltlab.estimates.retention import projection, set_rule
from beltlab.frames import intake
from beltlab.frames.models import Frame
from beltlab.jobs.claiming import claim_next
from beltlab.pipeline import ask_for_retention
from beltlab.streams.setups import change_setup
from estimators.simulation.film import film_frame
from tests.pictures import encoded, film, rubble
from tests.plants import MONDAY, drain


def post(site, seed, at=MONDAY, stream=None):
    body = {"image": ContentFile(encoded(film(seed).image), "f.png"), "captured_at": at.isoformat()}
    return site.api().post(f"/api/v1/streams/{(stream or site.belt).pk}/frames/", body)


def test_a_backlog_is_told_to_wait_while_live_frames_and_other_streams_go_first(site, monkeypatch):
    monkeypatch.setattr(intake, "MOST_WAITING", 3)
    answers = [post(site, seed) for seed in range(4)]
    assert [a.status_code for a in answers] == [201, 201, 201, 429] and answers[3][
        "Retry-After"
    ] == "5"
    assert (
        post(site, 0).status_code == 200 and post(site, 4, stream=site.crusher).status_code == 201
    )
    live = post(site, 5, timezone.now()).json()["id"]
    assert list(claim_next(["cpu", "gpu"]).jobs.values()) == [live]
    drain()
    assert post(site, 3).status_code == 201


def test_with_a_full_disk_intake_refuses_and_says_so(site, monkeypatch):
    monkeypatch.setattr(default_storage, "disk", lambda: (2**20, 2**40), raising=False)
    answer = post(site, 1)
    assert (answer.status_code, Frame.objects.count()) == (
        507,
        0,
    ) and "disk is full" in answer.json()["detail"]


def kept(site):
    drain()
    return [frame.name for frame in site.belt.frames.exclude(image="").order_by("captured_at")]


def test_images_go_only_by_a_rule_and_never_a_samples_nor_one_that_the_lab_may_claim(site):
    now = timezone.now()
    for seed, (name, days) in enumerate(
        {"coded": 90, "windowed": 80, "old": 70, "middle": 20, "young": 5}.items()
    ):
        frame = site.send(film(seed).image, "A" * (name == "coded"), now - timedelta(days=days))
        Frame.objects.filter(pk=frame.pk).update(name=name, received_at=frame.captured_at)
    site.lab(f"sample,sampled_at,mass_g\nB,{(now - timedelta(days=80)).isoformat()},5")
    ask_for_retention()
    assert len(kept(site)) == 5
    set_rule(site.belt, 30, None, 14)
    assert kept(site) == ["coded", "windowed", "middle", "young"]
    set_rule(site.belt, None, 1e-9, 14)
    assert kept(site) == ["coded", "windowed", "young"]
    site.belt.refresh_from_db()
    assert site.belt.stored_bytes == sum(f.image.size for f in site.belt.frames.exclude(image=""))
    assert site.belt.estimates.count() == 5 and audit(True, False).missing == []


def test_a_frame_without_its_image_keeps_its_estimate_when_the_setup_is_corrected(site):
    frame = site.send(rubble(1).image, stream=site.crusher)
    drain()
    Frame.objects.update(image="")
    change_setup(site.crusher, {"mm_per_px": 0.7}, whole_past=True)
    drain()
    assert frame.estimates.get().answer.d50_mm > 0


def test_the_projection_is_the_cameras_bytes_a_day(site):
    frames = [site.send(film(1).image, at=MONDAY + timedelta(seconds=2 * n)) for n in range(3)]
    assert projection(site.belt).gb_a_day == pytest.approx(frames[0].size_bytes * 43200 / 1e9)


def test_the_audit_finds_what_is_missing_damaged_or_spare(site, outsider, monkeypatch):
    for organisation in (site.organisation, outsider.organisation):
        default_storage.delete_folder(str(organisation.pk))
    lost, damaged, _ = (site.send(film(seed).image).image for seed in range(3))
    spare = default_storage.save(f"{site.organisation.pk}/a", ContentFile(b"x"))
    assert audit(deep=False, remove_spare=True).spare == [] and default_storage.exists(spare)
    monkeypatch.setattr(auditing, "SETTLED_AFTER", timedelta(minutes=-1))
    default_storage.delete(lost.name)
    default_storage.save(damaged.name, ContentFile(b"rot"))
    found = audit(deep=True, remove_spare=True)
    assert (found.missing, found.damaged, found.spare) == ([lost.name], [damaged.name], [spare])
    assert default_storage.exists(damaged.name) and not default_storage.exists(spare)


def noisy(image, seed):
    return np.clip(image + np.random.default_rng(seed).normal(0, 1, image.shape), 0, 255).astype(
        np.uint8
    )


@pytest.mark.parametrize(
    ("state", "picture", "refused"),
    [
        ("fine", lambda n: rubble(n % 2).image, False),
        ("fine", lambda n: film_frame(np.random.default_rng(n), (600, 800), 0).image, False),
        ("frozen", lambda n: rubble(1).image, False),
        ("dark", lambda n: noisy(rubble(1).image // 30, n), True),
        ("blurred", lambda n: noisy(cv2.GaussianBlur(rubble(1).image, (0, 0), 7), n), True),
        ("covered", lambda n: noisy(np.full((480, 640, 3), 90), n), True),
    ],
)
def test_a_cameras_trouble_is_recognised_and_shown(site, state, picture, refused):
    for n in range(6):
        site.send(picture(n), at=timezone.now() - timedelta(seconds=6 - n), stream=site.crusher)
    drain()
    assert (
        camera_health(site.crusher).state == state
        and site.crusher.estimates.last().refused == refused
    )
    assert (
        camera_health(site.crusher).badge.words
        in site.browser().get(f"/streams/{site.crusher.pk}/live/").text
    )


def test_a_belt_that_stops_sending_is_silent(site):
    for n in range(7):
        site.send(film(n).image, at=MONDAY + timedelta(seconds=n))
    assert camera_health(site.belt).state == "silent"
