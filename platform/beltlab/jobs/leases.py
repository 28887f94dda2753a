"""Claiming jobs, holding the claim while working, and giving up on them."""

import logging
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID, uuid4

from django.db import close_old_connections, connection, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.jobs.kinds import KINDS
from beltlab.jobs.models import Job
from beltlab.jobs.turns import Turns

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=30)
RENEW_EVERY_S = 5.0
RETRY_AFTER_S = (0, 2, 20)
"""The waits before the second, third and last attempt."""


@dataclass(frozen=True)
class Claim:
    """Jobs of one kind and one tenant."""

    token: UUID
    organisation_id: int
    kind: str
    jobs: dict[int, int]
    """Each job's subject."""

    @property
    def held(self) -> QuerySet[Job]:
        return Job.across_tenants.filter(pk__in=self.jobs, claim=self.token)


def claim_next(queues: Collection[str], turns: Turns | None = None) -> Claim | None:
    while True:
        due = Job.across_tenants.filter(state=Job.State.QUEUED, queue__in=queues)
        due = due.filter(due_at__lte=timezone.now())
        if (head := (turns or Turns()).next_of(due)) is None:
            return None
        batch = due.filter(
            priority=head.priority, organisation=head.organisation_id, lane=head.lane
        )
        # A retry runs alone, so that one bad image cannot take its batch down twice.
        batch = (
            batch.filter(pk=head.pk) if head.attempts else batch.filter(kind=head.kind, attempts=0)
        )
        batch = batch.order_by("-pk" if KINDS[head.kind].newest_first else "pk")
        with transaction.atomic():
            free = batch.select_for_update(skip_locked=True).values_list("pk", "subject_id")
            jobs, token = dict(free[: KINDS[head.kind].batch]), uuid4()
            Job.across_tenants.filter(pk__in=jobs).update(
                state=Job.State.RUNNING,
                claim=token,
                due_at=timezone.now() + LEASE,
                attempts=F("attempts") + 1,
            )
        if jobs:
            return Claim(token, head.organisation_id, head.kind, jobs)


def run(claim: Claim) -> None:
    def renew() -> None:
        claim.held.update(due_at=timezone.now() + LEASE)

    try:
        with tenant(claim.organisation_id), repeating(renew):
            commit = KINDS[claim.kind].work(list(claim.jobs.values()))
            with transaction.atomic():
                ended = claim.held.update(state=Job.State.DONE, claim=None, due_at=timezone.now())
                if ended == len(claim.jobs):
                    commit()
                else:
                    log.warning(
                        "Lost the claim on %s %s; dropping the work", claim.kind, claim.jobs
                    )
                    transaction.set_rollback(True)
    except Exception as error:
        log.exception("Job %s failed on %s", claim.kind, list(claim.jobs.values()))
        release(claim.held, repr(error))


def release(jobs: QuerySet[Job], error: str) -> None:
    """Queue running jobs again or, after their last attempt, fail them visibly."""
    with transaction.atomic():
        for job in jobs.select_for_update(skip_locked=True):
            with tenant(job.organisation_id):
                job.claim, job.error, job.due_at = None, error, timezone.now()
                if job.attempts > len(RETRY_AFTER_S):
                    job.state = Job.State.FAILED
                    KINDS[job.kind].give_up(job.subject_id)
                else:
                    job.state = Job.State.QUEUED
                    job.due_at += timedelta(seconds=RETRY_AFTER_S[job.attempts - 1])
                job.save()


@contextmanager
def repeating(sign_of_life: Callable[[], None]) -> Iterator[None]:
    """Give a sign of life from another thread, for as long as the block runs."""
    ended = threading.Event()

    def loop() -> None:
        while not ended.wait(RENEW_EVERY_S):
            try:
                close_old_connections()
                sign_of_life()
            except Exception:
                log.exception("Could not reach the database; trying again")
        connection.close()

    threading.Thread(target=loop, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
