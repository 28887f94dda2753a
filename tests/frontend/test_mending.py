"""Mistakes are put right on the pages, and all that was made from them follows."""

from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.utils import timezone

from beltlab.accounts.models import AuditEntry
from beltlab.alerts.models import Alert
from beltlab.estimates import lumps
from beltlab.estimates.models import Lump, Span
from beltlab.products import misreadings
from beltlab.products.batches import start_batch
from beltlab.products.stored_verdicts import verdicts_of
from beltlab.quality.camera_watch import alert_silent_cameras
from beltlab.streams.models import Batch, Product, Stream
from beltlab.streams.setups import change_setup
from tests.lumpy import lumpy, run_batch, send_and_measure
from tests.pictures import encoded, face, film
from tests.plants import MONDAY, drain
from tests.reporting import product_of
from tests.sampled_streams import Cabinet

HOUR = timedelta(hours=1)


def typed(site, time):
    """Write a time as a browser sends it. With its offset, no change of the clocks matters."""
    return time.astimezone(site.plant.zone).isoformat(timespec="seconds") if time else ""


def mend(site, batch, **changes):
    batch = Batch.objects.get(pk=batch.pk)
    fields = {
        "name": batch.name or "Batch",
        "product": batch.product_id or "",
        "material": batch.material or "",
        "starts_at": batch.starts_at,
        "ends_at": batch.ends_at,
    }
    fields |= changes
    for name in ("starts_at", "ends_at"):
        fields[name] = typed(site, fields[name])
    answer = site.browser().post(f"/batches/{batch.pk}/mend/", fields)
    drain()
    return answer


def frames_in(batch):
    return sum(rollup.summary.frames for rollup in batch.rollups.all())


def was_audited(words):
    return AuditEntry.objects.filter(what__contains=words).exists()


def two_batches(site):
    """Give the belt two hours in two batches, with a frame every half hour."""
    for number in range(4):
        site.send(film(number).image, at=MONDAY + number * HOUR / 2)
    first = site.belt.batches.create(name="A", starts_at=MONDAY, ends_at=MONDAY + HOUR)
    second = site.belt.batches.create(name="B", starts_at=MONDAY + HOUR)
    drain()
    return first, second


def test_a_batch_that_is_dated_back_takes_its_frames_from_the_one_before(site):
    first, second = two_batches(site)
    assert (frames_in(first), frames_in(second)) == (2, 2)
    mend(site, second, starts_at=MONDAY + HOUR / 4, name="C")
    assert (frames_in(first), frames_in(second)) == (1, 3)
    mend(site, first, ends_at=MONDAY + 1.25 * HOUR)
    assert (frames_in(first), frames_in(second)) == (3, 1)
    assert was_audited("name C, was B")
    assert was_audited("Mended the batch A")


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"starts_at": MONDAY}, "leave nothing of batch A"),
        ({"starts_at": MONDAY + HOUR / 4, "ends_at": MONDAY + HOUR / 2}, "middle of batch A"),
        ({"ends_at": MONDAY}, "must end after it starts"),
        ({"ends_at": timezone.now() + 24 * HOUR}, "still to come"),
    ],
    ids=["swallows", "splits", "backwards", "future"],
)
def test_times_that_cannot_be_are_refused(site, changes, complaint):
    _first, second = two_batches(site)
    before = list(Batch.objects.order_by("pk").values())
    assert complaint in mend(site, second, **changes).text
    assert list(Batch.objects.order_by("pk").values()) == before


def test_a_new_name_leaves_the_times_exactly_as_they_are(site):
    batch = start_batch(site.belt, "the test")
    browser = site.browser()
    url = f"/batches/{batch.pk}/mend/"
    shown = browser.get(url).context["form"]["starts_at"].value()
    browser.post(url, {"name": "Heap 2", "starts_at": shown})
    assert Batch.objects.values_list("name", "starts_at").get() == ("Heap 2", batch.starts_at)


@pytest.mark.parametrize("at_once", [20, 0], ids=["in the request", "by jobs"])
def test_a_lump_and_its_alert_follow_the_start_of_the_batch(site, monkeypatch, at_once):
    monkeypatch.setattr(lumps, "LUMPS_AT_A_TIME", at_once)
    batch = run_batch(site)
    now = timezone.now()
    send_and_measure(site, lumpy(), ago=30 * HOUR)
    assert not Lump.objects.exists()
    mend(site, batch, starts_at=now - 31 * HOUR)
    assert verdicts_of([batch.pk])[batch.pk].lump
    assert Alert.objects.get(kind="lump").ended_at is None
    mend(site, batch, starts_at=now - HOUR)
    assert not verdicts_of([batch.pk])[batch.pk].lump
    assert Alert.objects.get(kind="lump").ended_at
    assert not Lump.objects.exists()


def test_the_verdict_and_its_alert_follow_the_product_and_a_failed_sample(site):
    cabinet = Cabinet(site)
    cabinet.sample(20)
    cabinet.train()
    wrong = product_of([None, 94, 100], name="Birch")
    right = product_of([None, 80, 90], name="Red brass")
    now = timezone.now()
    batch = cabinet.stream.batches.create(product=wrong, starts_at=now - 2 * HOUR, ends_at=now)
    site.send(face(85), at=now - HOUR, stream=Stream.objects.get(pk=cabinet.stream.pk))
    drain()
    assert Alert.objects.get(kind="limits").ended_at is None
    mend(site, batch, product=right.pk)
    assert verdicts_of([batch.pk])[batch.pk].outcome == "in"
    assert Alert.objects.get(kind="limits").ended_at

    site.send(face(86), "Bad", now - 3 * HOUR, Stream.objects.get(pk=cabinet.stream.pk))
    site.lab("sample,copper_pct\nBad,70")
    drain()
    mend(site, batch, starts_at=now - 4 * HOUR)
    assert verdicts_of([batch.pk])[batch.pk].outcome == "out"


@pytest.mark.parametrize("at_once", [500, 0], ids=["in the request", "by jobs"])
def test_frames_that_change_their_material_are_read_by_its_model(site, monkeypatch, at_once):
    monkeypatch.setattr(misreadings, "AT_A_TIME", at_once)
    cabinet = Cabinet(site)
    cabinet.sample(12)
    version = cabinet.train()
    batch = cabinet.add_batch("Brass", day=2)
    frame = site.send(face(85), at=MONDAY + timedelta(days=1), stream=cabinet.stream)
    drain()
    assert frame.estimates.get(of_record=True).version == version
    mend(site, batch, starts_at=MONDAY + timedelta(hours=12))
    assert frame.estimates.get(of_record=True).version is None
    mend(site, batch, material="")
    assert frame.estimates.get(of_record=True).version == version


def test_a_frame_moves_to_its_true_time_with_its_totals_and_its_sample(site):
    frame = site.send(film(1).image, "S1")
    site.lab("sample,mass_g\nS1,5")
    drain()
    browser = site.browser()
    url = f"/frames/{frame.pk}/time/"
    late = {"captured_at": typed(site, timezone.now() + HOUR)}
    assert "after it arrived" in browser.post(url, late).text
    browser.post(url, {"captured_at": "2026-03-01T09:00"})
    drain()
    true_time = MONDAY - timedelta(days=1)
    assert site.belt.rollups.get(span=Span.MINUTE).starts_at == true_time
    assert site.belt.rollups.filter(span=Span.DAY).count() == 1
    assert site.belt.comparisons.get().captured_at == true_time
    assert site.send(film(1).image, "S1").pk == frame.pk  # Its sender's repeat is still one.
    assert was_audited(f"Moved frame {frame.pk}")


def test_a_retired_stream_keeps_its_history_and_is_quiet_until_it_is_brought_back(site):
    for second in range(8):
        site.send(film(second).image, at=timezone.now() - timedelta(minutes=10, seconds=second))
    start_batch(site.belt, "the test")
    drain()
    alert_silent_cameras()
    browser = site.browser()
    url = f"/streams/{site.belt.pk}/"

    def send():
        fields = {"image": ContentFile(encoded(film(9).image), "f"), "captured_at": MONDAY}
        return site.api().post(f"/api/v1{url}frames/", fields)

    assert "Retired on" in browser.post(f"{url}retire/", follow=True).text
    drain()
    alert_silent_cameras()
    assert Alert.objects.get().ended_at
    for listing in ("/", "/?wall", "/against-lab/"):
        assert site.belt.name not in browser.get(listing).text
    assert "is retired" in send().json()["detail"]
    browser.post(f"{url}batches/start/")
    assert Batch.objects.get().ends_at
    assert "Retire it instead" in browser.post(f"{url}delete/", follow=True).text
    assert site.belt.frames.count() == 8
    assert f"{url}settings/" in browser.get(f"/plants/{site.plant.pk}/settings/").text

    browser.post(f"{url}bring-back/")
    assert send().status_code == 201
    assert was_audited("Retired the stream")
    assert was_audited("Brought back the stream")


def test_an_empty_stream_is_renamed_extended_and_deleted_without_a_failed_job(site):
    browser = site.browser()
    url = f"/streams/{site.crusher.pk}/"
    assert "already" in browser.post(f"{url}settings/", {"name": site.belt.name.upper()}).text
    browser.post(f"{url}settings/", {"name": "Screen"})
    browser.post(f"{url}measure-also/", {"quantity": "mass"})
    stream = Stream.objects.get(name="Screen")
    assert stream.quantities == ["psd", "mass"]
    start_batch(stream, "the test")
    drain()
    change_setup(stream, {"mm_per_px": 1})
    browser.post(f"{url}delete/")
    drain()
    assert Stream.objects.get() == site.belt
    assert was_audited("Deleted the stream Screen")


def test_a_product_is_renamed_retired_and_deleted_only_if_it_was_never_made(site):
    made = run_batch(site).product.product
    unmade = product_of([8, 10, 20], quantity="psd", name="Typo").product
    browser = site.browser()
    url = f"/products/{made.pk}/"
    assert "already" in browser.post(f"{url}settings/", {"name": "typo"}).text
    browser.post(f"{url}settings/", {"name": "BALLAST"})
    assert "Retire it instead" in browser.post(f"{url}delete/", follow=True).text
    browser.post(f"/products/{unmade.pk}/delete/")
    assert Product.objects.get().name == "BALLAST"

    def start():
        batches = f"/api/v1/streams/{site.crusher.pk}/batches/"
        return site.api().post(batches, {"product": made.pk}, "application/json").status_code

    assert "Retired products" in browser.post(f"{url}retire/", follow=True).text
    assert start() == 400
    browser.post(f"{url}bring-back/")
    assert start() == 201
    assert was_audited("Deleted the product Typo")
