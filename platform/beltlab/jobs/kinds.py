"""The kinds of job, and how to ask for one. An app sets off a later app by a kind's name alone."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from django.db import transaction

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


KINDS: dict[str, Kind] = {}


def enqueue(name: str, subject_ids: Iterable[int]) -> None:
    """Call it in the transaction that makes the job necessary, so that neither exists alone."""
    kind = KINDS[name]
    jobs = (
        Job(kind=name, subject_id=subject_id, queue=kind.queue, priority=kind.priority)
        for subject_id in subject_ids
    )
    added = 0
    while chunk := list(islice(jobs, 2000)):
        added += len(Job.objects.bulk_create(chunk))
    if added:
        transaction.on_commit(lambda: ring(kind.queue))


def is_pending(name: str, subject_ids: Iterable[Any]) -> bool:
    unfinished = Job.objects.filter(state__in=[Job.State.QUEUED, Job.State.RUNNING])
    return unfinished.filter(kind=name, subject_id__in=subject_ids).exists()
