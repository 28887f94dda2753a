"""Batches are bounded by pixels, and large frames have a queue of their own."""

import threading
import time
from datetime import timedelta

import pytest
from django.utils import timezone

from beltlab.estimates import measuring
from beltlab.estimates.models import Estimate
from beltlab.events import EstimatesOutdated, announce
from beltlab.frames.models import Frame
from beltlab.jobs import claiming, kinds
from beltlab.jobs.broker import queues_done_by, served_by
from beltlab.jobs.claiming import claim_next
from beltlab.jobs.models import Job, Queue, WorkerPulse
from beltlab.jobs.worker import Worker
from estimators.compute import threads
from estimators.compute.threads import PixelBudget
from tests.pictures import film
from tests.plants import MONDAY, drain

FILM_PIXELS = 150 * 200


def send_films(site, count):
    times = [MONDAY + timedelta(seconds=seed) for seed in range(count)]
    return [site.send(film(seed).image, at=at).pk for seed, at in enumerate(times)]


def with_workers(*queues):
    WorkerPulse.objects.bulk_create(WorkerPulse(queue, timezone.now()) for queue in queues)


@pytest.mark.parametrize(("fitting", "sizes"), [(2.5, [2, 2, 1]), (0.5, [1] * 5), (5, [5])])
def test_a_batch_ends_where_its_pixels_are_used_up(site, monkeypatch, fitting, sizes):
    monkeypatch.setattr(claiming, "BATCH_PIXELS", fitting * FILM_PIXELS)
    send_films(site, 5)
    claims = iter(lambda: claim_next([Queue.CPU]), None)
    assert [len(claim.jobs) for claim in claims] == sizes


def test_a_small_frame_does_not_wait_behind_large_ones(site, outsider, monkeypatch):
    monkeypatch.setattr(kinds, "LARGE_ABOVE_PIXELS", FILM_PIXELS - 1)
    with_workers(Queue.CPU, Queue.LARGE)
    large_ids = send_films(site, 3)
    small = outsider.send(film(1).image[:100])

    assert Worker().step(queues_done_by(Queue.CPU))
    assert [each.frame_id for each in Estimate.across_tenants.all()] == [small.pk]
    assert claim_next(queues_done_by(Queue.CPU)) is None
    while Worker().step(queues_done_by(Queue.LARGE)):
        pass
    assert Estimate.objects.count() == 3

    # To be measured again they are as large, unless there is no image to measure.
    Frame.objects.filter(pk=large_ids[0]).update(image="")
    announce(EstimatesOutdated(site.belt.pk, large_ids, needs_outlining=False))
    again = Job.objects.filter(kind="estimate again").order_by("subject_id")
    assert [job.queue for job in again] == ["cpu", "large", "large"]


@pytest.mark.parametrize(
    ("alive", "taker"), [([], "cpu"), (["gpu"], "gpu"), (["gpu", "large"], "large")]
)
def test_large_frames_are_done_on_a_site_without_a_worker_for_them(db, alive, taker):
    with_workers("cpu", "train", *alive)
    assert served_by(Queue.LARGE) == taker
    takers = [queue for queue in ["cpu", "train", *alive] if "large" in queues_done_by(queue)]
    assert takers == [taker]


@pytest.mark.parametrize(("fitting", "most_at_once"), [(0.5, 1), (2, 2)])
def test_threads_measure_only_as_many_pixels_at_once_as_fit(
    site, monkeypatch, fitting, most_at_once
):
    measure_file = measuring.measure_file
    meeting = threading.Barrier(most_at_once, timeout=60)
    under_way = []
    counts = []

    def counted(*arguments):
        under_way.append(1)
        meeting.wait()
        time.sleep(0.02)  # Time for one too many to come in.
        counts.append(len(under_way))
        under_way.pop()
        return measure_file(*arguments)

    monkeypatch.setattr(threads, "THREADS", 4)
    monkeypatch.setattr(measuring, "measure_file", counted)
    monkeypatch.setattr(measuring, "pixel_budget", PixelBudget(int(fitting * FILM_PIXELS)))
    send_films(site, 4)
    Frame.objects.update(width_px=None, height_px=None)  # As Beltlab 0.1 stored them.
    drain()
    assert max(counts) == most_at_once
    assert Estimate.objects.count() == 4
