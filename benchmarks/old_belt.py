"""A belt with a day of old frames, many newer ones and a year of samples, for `thinning.py`.

One frame goes through the real pipeline, and its rows are then multiplied. The copies name image
files that do not exist. Files are deleted outside the lock.
"""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from django.core.files.base import ContentFile
from django.db import transaction
from django.utils import timezone

from beltlab.accounts.models import Organisation, Plant
from beltlab.accounts.tenancy import tenant
from beltlab.estimates import retention
from beltlab.estimates.models import Span
from beltlab.frames.intake import receive
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.jobs.queueing import skip_waits
from beltlab.jobs.worker import Worker
from beltlab.lab.models import Sample
from beltlab.streams.models import Stream
from beltlab.streams.periods import DAY, HOUR, MINUTE, day_of
from beltlab.streams.setups import create_stream
from beltlab.thinning import rules
from beltlab.thinning.thin_job import thin
from benchmarks.data_sets import LINE_MM_PER_PX
from benchmarks.row_copies import (
    EACH_PERIOD,
    finish_copies,
    insert_copies,
    prepare_for_copies,
    set_periods,
)
from benchmarks.timing import report, seconds_once

OLD_FRAMES = 43_200
NEWER_FRAMES = 200_000
RETENTION_STEPS = 5


def report_steps(photo: Path) -> None:
    organisation = Organisation.objects.create(name="O")
    with tenant(organisation.pk):
        stream = _old_belt(photo)
        retention.set_rule(stream, keep_days=100, keep_gb=None, turnaround_days=14)
        removing = retention.remove_old_images
        _report_locks("removing images", _seconds_locked(removing, stream, RETENTION_STEPS))

        preview_s = seconds_once(lambda: rules.preview_rule(stream, 100))
        report("preview of thinning", f"{preview_s:.2g} s, without the lock")
        rules.set_rule(stream, 100, "the benchmark")
        _report_locks("thinning", _seconds_locked(thin, stream, OLD_FRAMES))
        left = stream.frames.filter(captured_at__lt=timezone.now() - 100 * DAY).count()
        report("old frames left, with a sample of a minute each hour", f"{left} of {OLD_FRAMES}")


def _seconds_locked(job: Callable[[list[int]], Commit], stream: Stream, most: int) -> list[float]:
    """Take the job's steps, and time the transaction of each."""
    seconds: list[float] = []
    while len(seconds) < most:
        commit = job([stream.pk])
        if commit is nothing_to_commit:
            break
        seconds.append(seconds_once(transaction.atomic(commit)))
    return seconds


def _report_locks(what: str, seconds: list[float]) -> None:
    figure = f"median {median(seconds):.2g} s, longest {max(seconds):.2g} s"
    report(f"{what}: the transactions of {len(seconds)} steps", figure)


def _old_belt(photo: Path) -> Stream:
    plant = Plant.objects.create(name="P")
    stream = create_stream(plant, "Belt", ["psd"], mm_per_px=LINE_MM_PER_PX)
    pattern, _is_new = receive(stream, ContentFile(photo.read_bytes()), timezone.now())
    while Worker().step() or skip_waits():
        pass
    start, _end = day_of(timezone.now() - 365 * DAY, UTC)
    Sample.objects.bulk_create(
        Sample(plant=plant, code=str(time), stream=stream, starts_at=time, ends_at=time + MINUTE)
        for time in _times(start, HOUR, 365 * 24)
    )
    prepare_for_copies()
    with transaction.atomic():
        set_periods([(time, time + MINUTE) for time in _times(start, MINUTE, 24 * 60)])
        minute = stream.rollups.get(span=Span.MINUTE)
        insert_copies(minute, EACH_PERIOD, starts_at="starts", ends_at="ends")

        _copy_frame(pattern, _times(start, DAY / OLD_FRAMES, OLD_FRAMES))
        each_copy = f"{Frame._meta.db_table} frame WHERE frame.id > {pattern.pk}"
        insert_copies(pattern.features.get(), each_copy, frame_id="frame.id")
        estimate = pattern.estimates.get()
        insert_copies(estimate, each_copy, frame_id="frame.id", captured_at="frame.captured_at")
        _copy_frame(pattern, _times(start + 300 * DAY, timedelta(seconds=2), NEWER_FRAMES))
    finish_copies()
    stream.count_bytes(pattern.size_bytes * (OLD_FRAMES + NEWER_FRAMES))
    return Stream.objects.get(pk=stream.pk)


def _times(start: datetime, step: timedelta, count: int) -> list[datetime]:
    return [start + number * step for number in range(count)]


def _copy_frame(pattern: Frame, times: list[datetime]) -> None:
    set_periods([(time, time) for time in times])
    insert_copies(
        pattern,
        EACH_PERIOD,
        captured_at="starts",
        stated_at="starts",
        received_at="starts",
        image="'absent.jpg'",
    )
