"""When intake tells a sender to wait: with a backlog, or a full disk."""

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.frames import intake
from beltlab.frames.models import Frame
from beltlab.jobs.claiming import claim_next
from tests.pictures import encoded, film
from tests.plants import MONDAY, drain


def post_frame(site, seed, at=MONDAY, stream=None):
    body = {"image": ContentFile(encoded(film(seed).image), "f.png"), "captured_at": at.isoformat()}
    return site.api().post(f"/api/v1/streams/{(stream or site.belt).pk}/frames/", body)


def test_a_backlog_is_told_to_wait_while_live_frames_and_other_streams_go_first(site, monkeypatch):
    monkeypatch.setattr(intake, "MOST_WAITING", 3)
    answers = [post_frame(site, seed) for seed in range(4)]
    assert [answer.status_code for answer in answers] == [201, 201, 201, 429]
    assert answers[3]["Retry-After"] == "5"
    assert post_frame(site, 0).status_code == 200
    assert post_frame(site, 4, stream=site.crusher).status_code == 201
    live = post_frame(site, 5, timezone.now()).json()["id"]
    assert list(claim_next(["cpu", "gpu"]).jobs.values()) == [live]
    drain()
    assert post_frame(site, 3).status_code == 201


def test_with_a_full_disk_intake_refuses_and_says_so(site, monkeypatch):
    monkeypatch.setattr(default_storage, "disk", lambda: (2**20, 2**40), raising=False)
    answer = post_frame(site, 1)
    assert answer.status_code == 507
    assert Frame.objects.count() == 0
    assert "disk is full" in answer.json()["detail"]
