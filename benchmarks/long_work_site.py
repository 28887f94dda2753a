"""python -m benchmarks.long_work_site FRAMES: gives an empty site a long past, and changes it.

A stream of stones gets that many frames, one a second, with their roll-ups by minute.
"""

import logging
import sys
from collections.abc import Callable
from datetime import time, timedelta
from functools import partial
from statistics import median

import cv2
import numpy as np
from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from beltlab.cli.database import open_database

open_database()

# ruff: noqa: E402
from beltlab.accounts.models import Organisation, Plant
from beltlab.accounts.tenancy import tenant
from beltlab.backups.deleting import delete_organisation
from beltlab.databases import long_writes
from beltlab.demo.cameras import Conditions
from beltlab.demo.plants import PLANTS
from beltlab.estimates.retention import set_rule
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.jobs.models import Job
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.scheduler import sweep
from beltlab.jobs.worker import Worker
from beltlab.products.mending_batches import BatchFacts, mend_batch
from beltlab.registry.deployments import deploy
from beltlab.registry.models import Deployment
from beltlab.streams.models import Shift, Stream
from beltlab.streams.periods import MINUTE, start_of_minute
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup, create_stream, material_named
from benchmarks.row_copies import (
    EACH_PERIOD,
    finish_copies,
    insert_copies,
    prepare_for_copies,
    saved_copy,
    set_periods,
)
from benchmarks.timing import report, seconds_once

NOW = timezone.now()
ENDS_AT = start_of_minute(NOW) - timedelta(days=30)
BY = "the benchmark"
STONES = next(demo for demo in PLANTS if demo.quantity == "psd")


class WriteTimes(logging.Handler):
    """Hears of every write transaction, by counting them all as long."""

    def __init__(self) -> None:
        super().__init__()
        self._heard: list[tuple[int, str]] = []
        long_writes.LONG_S = 0
        long_writes.log.propagate = False
        long_writes.log.addHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        fields = vars(record)["fields"]
        self._heard.append((fields["duration_ms"], fields["transaction"]))

    def report_on(self, what: str, work: Callable[[], object]) -> None:
        self._heard.clear()
        all_s = seconds_once(work)
        longest_ms, name = max(self._heard)
        usual_ms = median(duration_ms for duration_ms, _name in self._heard)
        count = f"{len(self._heard)} transactions in {all_s:.2g} s"
        report(what, f"{count}; median {usual_ms:.0f} ms, longest {longest_ms} ms ({name})")


def measure(frames: int) -> None:
    plant = Plant.objects.create(name=STONES.name)
    stream = create_stream(plant, STONES.stream, [STONES.quantity], **STONES.setup)
    shot = STONES.camera(np.random.default_rng(0), Conditions(level=0.5))
    image = ContentFile(cv2.imencode(".jpg", shot.image[..., ::-1])[1].tobytes(), "frame.jpg")
    times = WriteTimes()
    times.report_on("an upload", partial(receive, stream, image, NOW, ""))
    while Worker().step() or skip_waits():
        pass
    _add_past(stream, frames)

    times.report_on("another time zone and shifts", partial(_change_calendar, plant))
    times.report_on("a first rule for keeping images", partial(_keep_few_images, stream))
    times.report_on("a set-up corrected for the whole past", partial(_correct_setup, stream))
    Job.objects.update(state=Job.State.DONE, due_at=ENDS_AT)
    times.report_on("pruning those jobs", _prune_all)
    times.report_on("another material for a batch of all frames", partial(_mend_batch, stream))
    times.report_on(
        "deleting the organisation", partial(delete_organisation, plant.organisation_id)
    )


def _add_past(stream: Stream, frames: int) -> None:
    estimate = stream.estimates.get(refused=False)
    frame = estimate.frame
    minute = stream.rollups.get(span="minute")
    seconds = [ENDS_AT - timedelta(seconds=ago) for ago in range(frames, 0, -1)]
    prepare_for_copies()
    with transaction.atomic():
        set_periods([(start, start + MINUTE) for start in seconds if start.second == 0])
        insert_copies(minute, EACH_PERIOD, starts_at="starts", ends_at="ends")
        set_periods([(second, second) for second in seconds])
        own_times = dict.fromkeys(["captured_at", "stated_at", "received_at"], "starts")
        insert_copies(frame, EACH_PERIOD, image="'gone.jpg'", **own_times)
        copies = f"{Frame._meta.db_table} frame WHERE frame.id > {frame.pk}"
        insert_copies(estimate, copies, frame_id="frame.id", captured_at="frame.captured_at")
        insert_copies(frame.features.get(), copies, frame_id="frame.id")
    finish_copies()


def _work_off(*names: JobName, most_batches: int = sys.maxsize) -> None:
    worker = Worker()
    waiting = Job.objects.filter(state=Job.State.QUEUED, kind__in=names)
    for _ in range(most_batches):
        if not waiting.exists():
            return
        if not worker.step():
            skip_waits()


def _change_calendar(plant: Plant) -> None:
    shifts = [Shift(name="Day", starts=time(6), ends=time(18))]
    change_plant(plant, {"time_zone": "Asia/Kolkata"}, shifts, BY)
    _work_off(JobName.REGROUP)


def _keep_few_images(stream: Stream) -> None:
    set_rule(stream, keep_days=1, keep_gb=None, turnaround_days=1)
    _work_off(JobName.RETAIN, most_batches=10)
    Job.objects.filter(kind=JobName.RETAIN).delete()


def _correct_setup(stream: Stream) -> None:
    change_setup(stream, {"sieves_mm": [4, 8, 16]}, whole_past=True)
    _work_off(JobName.CATCH_UP, JobName.CATCH_UP_ON_ALL, JobName.UNPACK)


def _prune_all() -> None:
    while Job.objects.exists():
        sweep()


def _mend_batch(stream: Stream) -> None:
    material = material_named("Basalt")
    version = saved_copy(stream.versions.get(), number=1, material=material)
    deploy(version, Deployment.Role.LIVE, BY)
    Job.objects.all().delete()
    batch = stream.batches.create(name="B", starts_at=ENDS_AT - timedelta(days=99), ends_at=ENDS_AT)
    mend_batch(batch, BatchFacts.of(batch)._replace(material=material), BY)
    _work_off(JobName.WITHDRAW_MISREAD, most_batches=10)


if __name__ == "__main__":
    with tenant(Organisation.objects.create(name="Busy").pk):
        measure(int(sys.argv[1]))
