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
    frame_id = post(site).json()["id"]
    (estimate,) = estimates(site, site.crusher)
    outlines = site.api().get(f"/api/v1/frames/{frame_id}/outlines/").json()
    assert estimate["frame"] == frame_id
    assert estimate["status"] == "ok"
    assert estimate["unit"] == "% passing"
    assert estimate["value"][-1] == 100
    assert estimate["interval"] is None
    assert estimate["model_version"]
    assert estimate["particles"] > 50
    assert len(outlines["particles"]) == estimate["particles"]
    assert Frame.objects.get().read() == PHOTO


def test_a_repeat_is_the_same_frame_in_any_spelling_of_its_time(site):
    first = post(site)
    assert first.status_code == 201
    for spelling in ("2026-03-02T10:00+02:00", "2026-03-02 09:00"):
        repeat = post(site, captured_at=spelling)
        assert repeat.status_code == 200
        assert repeat.json()["id"] == first.json()["id"]
    later = post(site, captured_at="2026-03-02T08:00:01Z")
    assert later.status_code == 201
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
    assert answer.status_code == 400
    assert message in answer.text
    assert not Frame.objects.exists()


def test_an_oversized_request_is_refused_unread(site):
    url = f"/api/v1/streams/{site.belt.pk}/frames/"
    assert site.api().post(url, CONTENT_LENGTH=str(2**30)).status_code == 413


def test_before_a_stream_has_a_model_its_estimates_are_refused(site):
    site.send(film(1).image)
    (estimate,) = estimates(site, site.belt)
    assert estimate["status"] == "refused"
    assert estimate["model_version"] is None
    assert "no model yet" in estimate["reason"]
    assert "value" not in estimate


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
    before, after = sorted(estimates(site, site.crusher), key=lambda estimate: estimate["frame"])
    assert after["d80_mm"] == pytest.approx(2 * before["d80_mm"], rel=0.1)


def test_an_added_quantity_is_estimated_for_earlier_frames(site):
    post(site)
    drain()
    add_quantity(site.crusher, "mass")
    quantities = [estimate["quantity"] for estimate in estimates(site, site.crusher)]
    assert sorted(quantities) == ["mass", "psd"]


def test_a_region_outside_the_frame_is_a_refusal_that_says_so(site):
    change_setup(site.crusher, {"roi": Box(0, 0, 999, 999)}, whole_past=True)
    post(site)
    assert "outside the 320 x 320 image" in estimates(site, site.crusher)[0]["reason"]


def test_a_frame_that_cannot_be_processed_fails_visibly_and_alone(site, monkeypatch):
    monkeypatch.setattr(leases, "RETRY_AFTER_S", (0, 0, 0))
    lost = site.send(film(1).image)
    site.send(film(2).image)
    default_storage.delete(lost.image.name)
    while Worker().step():
        pass
    of_lost, of_other = Estimate.objects.order_by("frame")
    assert "could not be processed" in of_lost.answer.reason
    assert "no model yet" in of_other.answer.reason

    default_storage.save(lost.image.name, ContentFile(encoded(film(1).image)))
    site.send(film(1).image)
    Worker().step()
    assert "no model yet" in lost.estimates.get().answer.reason


def test_lists_come_in_pages(site):
    frame_ids = [site.send(film(seed).image).pk for seed in range(3)]
    drain()
    first = site.api().get("/api/v1/estimates/?page_size=2").json()
    second = site.api().get(first["next"]).json()
    assert [estimate["frame"] for estimate in first["results"] + second["results"]] == frame_ids
    assert second["next"] is None


def test_a_cursor_whose_position_is_no_id_is_not_found(site):
    at_abc = "cD1hYmM%3D"  # "p=abc" in base64.
    assert site.api().get(f"/api/v1/estimates/?cursor={at_abc}").status_code == 404


def test_the_schema_is_valid_and_public(client, db, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema")
    assert "/api/v1/streams/{id}/frames/" in client.get("/api/schema/").json()["paths"]
    assert client.get("/healthz").json() == {"status": "ok"}
