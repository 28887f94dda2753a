"""Several images in one request: each fares as it would alone."""

import json
from datetime import timedelta

import pytest
from django.core.cache import caches
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from beltlab.api import bundles
from beltlab.frames import intake
from beltlab.frames.models import Frame
from beltlab.runtime import rates
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain

PHOTO = encoded(film(0).image)


def at(second, **fields):
    return {"captured_at": (MONDAY + timedelta(seconds=second)).isoformat(), **fields}


def post(api, stream, captures, images=None):
    files = [ContentFile(data, "f.png") for data in images or [PHOTO] * len(captures)]
    body = {"captures": json.dumps(captures), "images": files}
    return api.post(f"/api/v1/streams/{stream.pk}/bundles/", body)


def receipts(site, captures, images=None):
    return post(site.api(), site.belt, captures, images).json()["frames"]


def statuses(frames):
    return [frame["status"] for frame in frames]


def test_each_image_is_stored_once_and_gets_its_estimate(site):
    first = receipts(site, [at(0), at(1, sample="A"), at(0)])
    again = receipts(site, [at(1), at(2)])
    assert statuses(first + again) == [201, 201, 200, 200, 201]
    assert first[2]["id"] == first[0]["id"]
    assert again[0]["id"] == first[1]["id"]
    assert Frame.objects.get(pk=first[1]["id"]).sample_code == "A"
    assert [frame.read() for frame in Frame.objects.all()] == [PHOTO] * 3
    site.belt.refresh_from_db()
    assert site.belt.stored_bytes == 3 * len(PHOTO)
    drain()
    assert site.belt.estimates.count() == 3


def test_a_bad_image_or_capture_fails_alone(site):
    sent = [
        (at(0, sample="A"), PHOTO, ""),
        (at(1), PHOTO[:-99], "truncated"),
        (at(2), b"", "image: The submitted file is empty"),
        ({"captured_at": "soon"}, PHOTO, "captured_at:"),
        ({"captured_at": {"at": 1}}, PHOTO, "captured_at:"),
        (at(3, sample="A\0"), PHOTO, "sample:"),
        ({"captured_at": "2999-01-01T00:00Z"}, PHOTO, "Check the clock"),
        (at(3, clock_correction_s="nan"), PHOTO, "number"),
        (at(0, sample="B"), PHOTO, "already part of the sample 'A'"),
        (at(4), PHOTO, ""),
    ]
    captures, images, reasons = zip(*sent, strict=True)
    frames = receipts(site, captures, images)
    assert statuses(frames) == [201, *[400] * 8, 201]
    for frame, reason in zip(frames, reasons, strict=True):
        assert reason in frame.get("detail", "")
    assert Frame.objects.count() == 2


@pytest.mark.parametrize("captures", [[at(0)], [at(0), 1], at(0), None])
def test_a_bundle_without_a_capture_for_each_image_is_refused_whole(site, captures):
    assert post(site.api(), site.belt, captures, [PHOTO] * 2).status_code == 400
    assert not Frame.objects.exists()


def test_a_bundle_is_limited_in_number_and_in_bytes(site):
    too_many = [at(second) for second in range(bundles.MOST_BUNDLED + 1)]
    assert post(site.api(), site.belt, too_many).status_code == 400
    halves = [bytes(bundles.MOST_BUNDLE_MB * 2**19 + 1)] * 2
    assert "one by one" in post(site.api(), site.belt, [at(0), at(1)], halves).text


def test_the_backlog_counts_each_frame_and_lets_live_ones_and_repeats_in(site, monkeypatch):
    monkeypatch.setattr(intake, "MOST_WAITING", 2)
    receipts(site, [at(0)])
    live = {"captured_at": timezone.now().isoformat()}
    frames = receipts(site, [at(1), at(2), at(0), live])
    assert statuses(frames) == [201, 429, 200, 201]
    assert frames[1]["wait_s"] == 5


def test_the_rate_limit_counts_each_frame(site, monkeypatch):
    caches["rates"].clear()
    monkeypatch.setattr(rates, "FRAMES_A_MINUTE", 4)
    monkeypatch.setattr(rates, "time", lambda: 45.0)
    api = site.api()
    assert post(api, site.belt, [at(0), at(1), at(2)]).status_code == 200
    refused = post(api, site.belt, [at(3), at(4)])
    assert (refused.status_code, refused["Retry-After"]) == (429, "15")
    assert Frame.objects.count() == 3


def test_more_images_take_no_more_queries(site):
    api = site.api()
    post(api, site.belt, [at(0)])

    def queries(hours_ago):
        times = [timezone.now() - timedelta(hours=hours) for hours in hours_ago]
        with CaptureQueriesContext(connection) as captured:
            answer = post(api, site.belt, [{"captured_at": time.isoformat()} for time in times])
        assert statuses(answer.json()["frames"]) == [201] * len(times)
        return len(captured)

    assert queries(range(10, 20)) <= queries([1, 2])
