"""The kinds of job, and how to ask for one. An app sets off a later app by a kind's name alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from typing import Any

from django.db import transaction
from django.utils import timezone

from beltlab.jobs.broker import ring
from beltlab.jobs.models import Job, Queue

Commit = Callable[[], object]


@dataclass(frozen=True)
class Kind:
    work: Callable[[list[int]], Commit]
    """Does the slow part for some subjects, and returns the step that writes the results.

    The work may run more than once. The step runs once, in a transaction that holds the claim.
    """
    queue: Queue = Queue.CPU
    priority: int = 5
    batch: int = 1
    give_up: Callable[[int], object] = lambda subject_id: None
    """Shows users that the job has failed for good."""
    newest_first: bool = False
    gathers_for: timedelta | None = None
    """The job waits this long, and stands for every other request for its subject meanwhile."""


KINDS: dict[str, Kind] = {}
CHORES: dict[Callable[[], object], timedelta] = {}
"""What the scheduler calls, and how often. Each only asks for jobs, so it takes no time."""


def enqueue(name: str, subject_ids: Iterable[int], lane: int = 0) -> None:
    """Call it in the transaction that makes the job necessary, so that neither exists alone."""
    kind, due_at = KINDS[name], timezone.now()
    if kind.gathers_for is not None:
        due_at, subject_ids = due_at + kind.gathers_for, set(subject_ids)
        # Locked, so that a job that is to stand for this request cannot start before it commits.
        waiting = Job.objects.filter(state=Job.State.QUEUED, priority=kind.priority, kind=name)
        waiting = waiting.filter(subject_id__in=subject_ids).select_for_update(skip_locked=True)
        subject_ids -= set(waiting.values_list("subject_id", flat=True))
    jobs = (
        Job(
            kind=name,
            subject_id=pk,
            queue=kind.queue,
            priority=kind.priority,
            lane=lane,
            due_at=due_at,
        )
        for pk in subject_ids
    )
    added = 0
    while chunk := list(islice(jobs, 2000)):
        added += len(Job.objects.bulk_create(chunk))
    if added and not kind.gathers_for:
        transaction.on_commit(lambda: ring(kind.queue))


def hurry() -> bool:
    """Ends the wait of the jobs that are gathering requests. For playing a history back quickly."""
    waiting = Job.across_tenants.filter(
        state=Job.State.QUEUED, attempts=0, due_at__gt=timezone.now()
    )
    return bool(waiting.update(due_at=timezone.now()))


def is_pending(name: str, subject_ids: Iterable[Any]) -> bool:
    unfinished = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return unfinished.filter(kind=name, subject_id__in=subject_ids).exists()
