from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.utils import timezone

from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from beltlab.jobs import leases
from beltlab.jobs.worker import Worker
from beltlab.streams.setups import add_quantity, change_setup, create_stream
from estimators.imaging.camera import Box
from tests.pictures import encoded, film, rubble
from tests.plants import MONDAY, drain

PHOTO = encoded(rubble(1).image)


def post(site, data=PHOTO, captured_at="2026-03-02T08:00:00Z", **fields):
    body = {"image": ContentFile(data, "a.png"), "captured_at": captured_at, **fields}
    return site.api().post(f"/api/v1/streams/{site.crusher.pk}/frames/", body)


def estimates(site, stream):
    drain()
    return site.api().get(f"/api/v1/estimates/?stream={stream.pk}").json()["results"]


def test_a_frame_comes_back_with_a_curve_and_outlines(site):
    frame = post(site).json()["id"]
    (estimate,) = estimates(site, site.crusher)
    outlines = site.api().get(f"/api/v1/frames/{frame}/outlines/").json()
    assert (estimate["frame"], estimate["status"], estimate["unit"]) == (frame, "ok", "% passing")
    assert estimate["value"][-1] == 100 and estimate["interval"] is None
    assert estimate["model_version"] and len(outlines["particles"]) == estimate["particles"] > 50
    assert Frame.objects.get().read() == PHOTO


def test_a_repeat_is_the_same_frame_in_any_spelling_of_its_time(site):
    first = post(site)
    repeats = [post(site, captured_at=t) for t in ("2026-03-02T10:00+02:00", "2026-03-02 09:00")]
    later = post(site, captured_at="2026-03-02T08:00:01Z")
    assert [(r.status_code, r.json()["id"]) for r in repeats] == [(200, first.json()["id"])] * 2
    assert (first.status_code, later.status_code) == (201, 201)
    assert len(estimates(site, site.crusher)) == 2


def test_a_repeat_may_add_a_sample_code_but_not_change_it(site):
    post(site)
    assert post(site, sample="A").json()["sample"] == "A"
    assert "already part of the sample 'A'" in post(site, sample="B").json()["detail"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"data": PHOTO[:5000]}, "truncated"),
        ({"data": b"no image"}, "not a whole"),
        ({"captured_at": "yesterday"}, "wrong format"),
        ({"captured_at": "2199-01-01T00:00:00Z"}, "Check the clock"),
        ({"captured_at": "1970-01-01T00:00:00Z"}, "Check the clock"),
        ({"captured_at": "2026-10-25T02:30:00"}, "clocks in Europe/Berlin changed"),
        ({"sample": "x" * 101}, "100 characters"),
    ],
)
def test_bad_input_is_named_and_nothing_is_kept(site, fields, message):
    answer = post(site, **fields)
    assert answer.status_code == 400 and message in answer.text
    assert not Frame.objects.exists()


def test_an_oversized_request_is_refused_unread(site):
    url = f"/api/v1/streams/{site.belt.pk}/frames/"
    assert site.api().post(url, CONTENT_LENGTH=str(2**30)).status_code == 413


def test_before_a_stream_has_a_model_its_estimates_are_refused(site):
    site.send(film(1).image)
    (estimate,) = estimates(site, site.belt)
    assert (estimate["status"], estimate["model_version"]) == ("refused", None)
    assert "no model yet" in estimate["reason"] and "value" not in estimate


def test_a_first_scale_gives_earlier_frames_their_sizes(site):
    stream = create_stream(site.plant, "unscaled", ["psd"])
    site.send(rubble(1).image, stream=stream)
    assert "no scale" in estimates(site, stream)[0]["reason"]
    change_setup(stream, {"mm_per_px": 0.6})
    assert [estimate["status"] for estimate in estimates(site, stream)] == ["ok"]
    assert Estimate.objects.count() == 2


def test_a_frame_uses_the_set_up_of_its_capture_time(site):
    change_setup(site.crusher, {"mm_per_px": 1.2})
    for time in (MONDAY, timezone.now() + timedelta(seconds=1)):
        site.send(rubble(1).image, at=time, stream=site.crusher)
    before, after = (
        estimate["d80_mm"]
        for estimate in sorted(estimates(site, site.crusher), key=lambda e: e["frame"])
    )
    assert after == pytest.approx(2 * before, rel=0.1)


def test_an_added_quantity_is_estimated_for_earlier_frames(site):
    post(site)
    drain()
    add_quantity(site.crusher, "mass")
    assert sorted(e["quantity"] for e in estimates(site, site.crusher)) == ["mass", "psd"]


def test_a_region_outside_the_frame_is_a_refusal_that_says_so(site):
    change_setup(site.crusher, {"roi": Box(0, 0, 999, 999)}, whole_past=True)
    post(site)
    assert "outside the 320 x 320 image" in estimates(site, site.crusher)[0]["reason"]


def test_a_frame_that_cannot_be_processed_fails_visibly_and_alone(site, monkeypatch):
    monkeypatch.setattr(leases, "RETRY_AFTER_S", (0, 0, 0))
    lost, _ = (site.send(film(seed).image) for seed in (1, 2))
    default_storage.delete(lost.image.name)
    while Worker().step():
        pass
    first, second = (e.answer.reason for e in Estimate.objects.order_by("frame"))
    assert "could not be processed" in first and "no model yet" in second

    default_storage.save(lost.image.name, ContentFile(encoded(film(1).image)))
    site.send(film(1).image)
    Worker().step()
    assert "no model yet" in lost.estimates.get().answer.reason


def test_lists_come_in_pages(site):
    frames = [site.send(film(seed).image).pk for seed in range(3)]
    drain()
    first = site.api().get("/api/v1/estimates/?page_size=2").json()
    second = site.api().get(first["next"]).json()
    assert [e["frame"] for e in first["results"] + second["results"]] == frames
    assert second["next"] is None
    assert site.api().get("/api/v1/estimates/?cursor=cD1hYmM%3D").status_code == 404


def test_the_schema_is_valid_and_public(client, db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")
    assert "/api/v1/streams/{id}/frames/" in client.get("/api/schema/").json()["paths"]
    assert client.get("/healthz").json() == {"status": "ok"}
