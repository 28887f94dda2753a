"""The verdict on a batch: how it is reached, where it shows, and that an old one never changes."""

from datetime import timedelta

import cv2
import numpy as np
import pytest
from django.utils import timezone
from scipy.ndimage import find_objects

from beltlab.accounts.models import Role
from beltlab.alerts.models import Alert
from beltlab.products import batches
from beltlab.products.judging import rule_on
from beltlab.products.limits import Limit
from beltlab.products.verdict_wording import verdict_in_words
from beltlab.products.verdicts import judge, state_of
from beltlab.quality.models import StreamStatus
from beltlab.streams.models import Batch, Product
from tests.lumpy import run_batch, send_and_measure
from tests.pictures import face, rubble
from tests.plants import MONDAY, drain
from tests.reporting import (
    batch_section,
    curve_summary,
    product_of,
    rows_of,
)


def test_a_batch_is_judged_and_keeps_its_verdict_when_the_limits_change(site, cabinet):
    manager = site.browser(Role.MANAGER)
    manager.post("/products/new/?quantity=copper", {"name": "Birch", "0-low_pct": "94,0"})
    product = Product.objects.get()

    def melt(content):
        manager.post(
            f"/streams/{cabinet.pk}/batches/start/",
            {"product": product.pk, "name": f"Melt {content}"},
        )
        site.send(face(content), at=timezone.now(), stream=cabinet)
        drain()
        return Batch.objects.latest("pk")

    for content, verdict in (
        (97.1, "In limits"),
        (94.01, "Too close to call: sample now"),
        (90.1, "Out of limits"),
    ):
        batch = melt(content)
        assert verdict in manager.get("/").text
    site.send(face(90.2), at=timezone.now(), stream=cabinet)
    drain()
    assert Alert.objects.get().path == f"/batches/{batch.pk}/"

    manager.post(f"/products/{product.pk}/", {"0-low_pct": "85"})
    manager.post(f"/batches/{batch.pk}/end/")
    later = melt(90.3)
    assert "Out of limits" in manager.get(f"/batches/{batch.pk}/").text
    assert "In limits" in manager.get(f"/batches/{later.pk}/").text
    assert Alert.objects.get().ended_at


@pytest.mark.parametrize(
    ("limit", "state"),
    [
        ((8, 30, 50), "in"),
        ((8, 40, 50), "close"),
        ((8, 45, 50), "out"),
        ((2, 50, 60), "unseen"),
        ((1, 0, 5), "unseen"),
        ((16, 60, 80), "in"),
        ((63, 100, 100), "in"),
    ],
)
def test_a_verdict_goes_by_sieve_and_allows_for_the_interval(limit, state):
    limits = [Limit(*limit)]
    assert state_of(judge(limits, curve_summary())) == state
    assert state_of(judge(limits, curve_summary(interval=None))) in ("unseen", "uncalibrated")


@pytest.mark.parametrize(
    ("limit", "interval", "holds"),
    [
        ((0.063, 0, 1.7), (1.5, 1.6), True),
        ((0.063, 0, 1.2), (1.3, 1.4), False),
        ((8, 30, 50), (29.6, 50.4), True),
        ((None, 94, 100), (93.96, 95), True),
        ((None, 99.95, 100), (99.91, 99.94), False),
    ],
)
def test_an_interval_is_rounded_as_its_limit_is_written(limit, interval, holds):
    assert Limit(*limit).holds(interval) is holds


def test_only_a_sample_of_the_same_product_speaks_for_the_sieves_that_no_camera_sees(sieved_once):
    fines = product_of([2, 0, 5], [4, 0, 100], [8, 30, 50], quantity="psd")
    other = product_of([8, 0, 100], quantity="psd", name="Other")
    curve = curve_summary(sieves_mm=(4, 8, 32))

    def batch_on(day):
        starts_at = MONDAY + timedelta(days=day)
        ends_at = starts_at + timedelta(days=1)
        return sieved_once.crusher.batches.create(
            product=fines, starts_at=starts_at, ends_at=ends_at
        )

    def style_and_note(batch):
        badge = verdict_in_words(rule_on(Batch.objects.get(pk=batch.pk), curve).verdict)
        return badge.style, badge.note

    def lab_finds(passing_2_mm_pct):
        sieving = f"sample,sieve_mm,passing_pct\nS0,2,{passing_2_mm_pct}\nS0,8,40"
        sieved_once.lab(sieving, changed="correction", reason="test")
        drain()

    sampled = batch_on(0)
    later = batch_on(10)
    unconfirmed = ("good", "The lab has not confirmed the others.")
    confirmed = ("good", "The lab last confirmed the others on 2 Mar 2026.")
    failed = ("bad", "The lab's sample S0 of 2 Mar 2026 failed at 2 mm.")
    assert style_and_note(sampled) == unconfirmed

    lab_finds(4)
    assert style_and_note(sampled) == confirmed
    assert style_and_note(later) == confirmed

    lab_finds(6)
    assert style_and_note(sampled) == failed
    assert style_and_note(later) == unconfirmed

    Batch.objects.filter(pk=sampled.pk).update(product=other)
    assert style_and_note(later) == unconfirmed


def test_a_running_batch_shows_both_verdicts_and_an_old_one_says_its_age(site, cabinet):
    start = timezone.now() - timedelta(hours=3)
    browser = site.browser()
    batch = cabinet.batches.create(
        name="Melt", product=product_of([None, 92, 100]), starts_at=start
    )
    for minutes, content in ((1, 98.1), (2, 98.2), (60, 89.1)):
        site.send(face(content), at=start + timedelta(minutes=minutes), stream=cabinet)
    drain()
    page = browser.get(Alert.objects.get().path).text
    assert "The whole batch: In limits" in page
    assert "Its latest frames: Out of limits" in page

    frame = site.send(face(97.3), at=start + timedelta(minutes=90), stream=cabinet)
    drain()
    page = browser.get("/").text
    assert "In limits" in page
    assert "As of " in page

    StreamStatus.objects.filter(stream=cabinet).update(usual_wait=timedelta(seconds=1))
    page = browser.get("/").text
    assert "In limits" not in page
    assert "Camera is silent" in page
    assert "No recent verdict" in browser.get(f"/streams/{cabinet.pk}/").text

    brass = product_of([None, 57, 59], name="Brass").product
    following = batches.start_batch(cabinet, "the test", product=brass)
    assert Batch.objects.get(pk=batch.pk).ends_at == following.starts_at
    assert "Within Birch" in browser.get(f"/streams/{cabinet.pk}/furnace/?frame={frame.pk}").text


def with_a_boulder():
    """Make a usual frame, with a stone of about 70 mm laid on it."""
    shot = rubble(1, 35, depth_mm=9)
    stone = shot.labels == np.bincount(shot.labels.ravel())[1:].argmax() + 1
    (box,) = find_objects(stone.astype(int))
    inside = cv2.resize(stone[box].astype(np.float32), (150, 150)) > 0.5
    image = rubble(5, 17).image.copy()
    image[80:230, 80:230][inside] = cv2.resize(shot.image[box], (150, 150))[inside]
    return image


def test_limits_above_the_labs_sieves_are_judged(calibrated):
    batch = run_batch(calibrated, [Limit(56, 100, 100), Limit(150, 100, 100)], largest_mm=None)
    send_and_measure(calibrated, with_a_boulder())
    judged = rows_of(batch_section(calibrated, batch), "limits")
    assert [row["Verdict"] for row in judged] == ["Out of limits", "In limits"]
    assert calibrated.crusher.statuses.get().verdict.sieves_mm == (56,)
