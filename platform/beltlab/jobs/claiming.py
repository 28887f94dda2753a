"""Taking the next batch of jobs, for as long as a lease lasts."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from django.conf import settings
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from beltlab.jobs.kinds import BATCH_PIXELS, JOB_KINDS
from beltlab.jobs.models import Job
from beltlab.jobs.turns import Turns

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=settings.LEASE_S)


@dataclass(frozen=True)
class Claim:
    """Jobs of one kind, one tenant and one lane, which for frames is their stream.

    While a job is running, its `due_at` is the end of its lease.
    """

    token: UUID
    organisation_id: int
    kind: str
    jobs: dict[int, int]
    """Each job's subject, by the job's id."""

    @property
    def held(self) -> QuerySet[Job]:
        """Those that nobody has taken over."""
        return Job.across_tenants.filter(pk__in=self.jobs, claim=self.token)

    def renew(self) -> None:
        self.held.update(due_at=timezone.now() + LEASE)


def claim_next(queues: Collection[str], turns: Turns | None = None) -> Claim | None:
    """Claim the batch whose turn it is. None if no job is due."""
    turns = turns or Turns()
    while True:
        due = Job.across_tenants.filter(
            state=Job.State.QUEUED, queue__in=queues, due_at__lte=timezone.now()
        )
        first = turns.next_of(due)
        if first is None:
            return None
        if first.kind not in JOB_KINDS:
            _fail_unknown(first)
            continue
        claim = _claim_batch(first, due)
        # Without one, another worker was quicker.
        if claim:
            return claim


def _fail_unknown(job: Job) -> None:
    error = f"This Beltlab knows no job of the kind '{job.kind}'. A newer one may have queued it."
    log.error("Job %d failed. %s", job.pk, error)
    queued = Job.across_tenants.filter(pk=job.pk, state=Job.State.QUEUED)
    queued.update(state=Job.State.FAILED, error=error, due_at=timezone.now())


def _claim_batch(first: Job, due: QuerySet[Job]) -> Claim | None:
    kind = JOB_KINDS[first.kind]
    batch = due.filter(priority=first.priority, organisation=first.organisation_id, lane=first.lane)
    if first.attempts:
        # A retry runs alone, so that one bad image cannot take its batch down twice.
        batch = batch.filter(pk=first.pk)
    else:
        batch = batch.filter(kind=first.kind, attempts=0)
    batch = batch.order_by("-pk" if kind.newest_first else "pk")

    token = uuid4()
    with transaction.atomic():
        jobs = _within_pixels(batch.select_for_update(skip_locked=True)[: kind.batch_size])
        Job.across_tenants.filter(pk__in=jobs).update(
            state=Job.State.RUNNING,
            claim=token,
            due_at=timezone.now() + LEASE,
            attempts=F("attempts") + 1,
        )
    if not jobs:
        return None
    return Claim(token, first.organisation_id, first.kind, jobs)


def _within_pixels(candidates: QuerySet[Job]) -> dict[int, int]:
    """Take the first job, and those after it while they fit. Gives their subjects by job id."""
    jobs: dict[int, int] = {}
    total_pixels = 0
    for job_id, subject_id, pixels in candidates.values_list("pk", "subject_id", "pixels"):
        total_pixels += pixels
        if jobs and total_pixels > BATCH_PIXELS:
            break
        jobs[job_id] = subject_id
    return jobs
