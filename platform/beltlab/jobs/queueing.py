"""Asking for jobs, and asking after them."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.databases.steps import in_chunks, short_step
from beltlab.jobs.broker import wake_workers
from beltlab.jobs.kinds import JOB_KINDS, Commit
from beltlab.jobs.models import Job, JobList
from beltlab.jobs.names import JobName

JOBS_AT_A_TIME = 500


def enqueue(
    name: JobName, subject_ids: Iterable[int], lane: int = 0, not_before: datetime | None = None
) -> None:
    """Write a job for each subject. Only `pipeline/` calls this; the apps announce events.

    Of very many, only the first are written at once. The others wait in lists, which are far
    quicker to write.
    """
    chunks = in_chunks(subject_ids, JOBS_AT_A_TIME)
    _write_jobs(name, next(chunks, []), lane, not_before)
    lists = [JobList(kind=name, lane=lane, subject_ids=chunk) for chunk in chunks]
    if lists:
        JobList.objects.bulk_create(lists)
        enqueue(JobName.UNPACK, [each.pk for each in lists], lane, not_before)


def unpack(list_ids: list[int]) -> Commit:
    """Write the jobs of a list."""
    (list_id,) = list_ids
    waiting = JobList.objects.get(pk=list_id)

    def commit() -> None:
        enqueue(JobName(waiting.kind), waiting.subject_ids, waiting.lane)
        waiting.delete()

    return commit


def _write_jobs(
    name: JobName, subject_ids: Collection[int], lane: int, not_before: datetime | None
) -> None:
    kind = JOB_KINDS[name]
    due_at = not_before or timezone.now()
    if kind.gathers_for is not None:
        due_at += kind.gathers_for
        subject_ids = _not_yet_queued(name, set(subject_ids))
    if not subject_ids:
        return

    pixels = kind.pixels_of(list(subject_ids))
    jobs = Job.objects.bulk_create(
        Job(
            kind=name,
            subject_id=subject_id,
            queue=kind.queue_for(pixels.get(subject_id, 0)),
            pixels=pixels.get(subject_id, 0),
            priority=kind.priority,
            lane=lane,
            due_at=due_at,
        )
        for subject_id in subject_ids
    )
    # For a job that is due later, the scheduler wakes the workers.
    if due_at <= timezone.now():
        for queue in {job.queue for job in jobs}:
            transaction.on_commit(partial(wake_workers, queue))


def _not_yet_queued(name: JobName, subject_ids: set[int]) -> set[int]:
    queued = Job.objects.filter(
        state=Job.State.QUEUED,
        priority=JOB_KINDS[name].priority,
        kind=name,
        subject_id__in=subject_ids,
    )
    # Locked, so that a job that is to stand for this request cannot start before it commits.
    queued = queued.select_for_update(skip_locked=True)
    return subject_ids - set(queued.values_list("subject_id", flat=True))


def enqueue_across_tenants(
    name: JobName,
    subjects: QuerySet[Any],
    unless_pending: bool = False,
    beforehand: Callable[[int], None] | None = None,
) -> None:
    """Write a job for each row, in the row's own tenant. `beforehand` gets the row's id."""
    for organisation_id, subject_id in subjects.values_list("organisation", "pk"):
        with tenant(organisation_id), short_step():
            if unless_pending and is_pending(name, [subject_id]):
                continue
            if beforehand:
                beforehand(subject_id)
            enqueue(name, [subject_id])


def drop_jobs(name: JobName, subject_ids: Iterable[int]) -> None:
    """Delete the jobs of subjects that are gone. One that is running can then write nothing."""
    Job.objects.filter(kind=name, subject_id__in=subject_ids).delete()


def is_pending(name: JobName, subject_ids: Iterable[Any]) -> bool:
    """Tell whether such a job is queued or running for any of the subjects, or may be in a list."""
    unfinished = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    is_written = Q(kind=name, subject_id__in=subject_ids)
    is_listed = Q(kind=JobName.UNPACK, subject_id__in=JobList.objects.filter(kind=name))
    return unfinished.filter(is_written | is_listed).exists()


def is_running(name: JobName, subject_id: int) -> bool:
    return Job.objects.filter(state=Job.State.RUNNING, kind=name, subject_id=subject_id).exists()


def skip_waits() -> bool:
    """Make the jobs that are gathering requests due now, to play a history back quickly.

    Returns whether there were any.
    """
    now = timezone.now()
    waiting = Job.across_tenants.filter(state=Job.State.QUEUED, attempts=0, due_at__gt=now)
    return bool(waiting.update(due_at=now))
