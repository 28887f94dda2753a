"""Claiming jobs, holding the claim while working, and giving up on them."""

import logging
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.conf import settings
from django.db import close_old_connections, connection, transaction
from django.db.backends.signals import connection_created
from django.db.models import F, QuerySet
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.jobs.kinds import KINDS
from beltlab.jobs.models import Job
from beltlab.jobs.outages import excuses_job, is_outage
from beltlab.jobs.turns import Turns

log = logging.getLogger(__name__)

LEASE = timedelta(seconds=settings.LEASE_S)
RENEW_EVERY_S = min(settings.LEASE_S / 6, 5.0)
AFTER_OUTAGE = timedelta(seconds=5)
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
        _hand_back(claim, error)


def _hand_back(claim: Claim, error: Exception) -> None:
    """An outage costs a job no attempt, however long it lasts."""
    excused = excuses_job(error)
    while True:
        try:
            if excused:
                claim.held.update(
                    state=Job.State.QUEUED,
                    claim=None,
                    attempts=F("attempts") - 1,
                    due_at=timezone.now() + AFTER_OUTAGE,
                )
            else:
                release(claim.held, repr(error))
            return
        except Exception as another:
            if not is_outage(another):
                raise
            connection.close()
            time.sleep(RENEW_EVERY_S / 2)


def release(jobs: QuerySet[Job], error: str) -> None:
    """Queue running jobs again or, after their last attempt, fail them visibly."""
    with transaction.atomic():
        for job in jobs.select_for_update(skip_locked=True):
            with tenant(job.organisation_id):
                job.claim, job.error, job.due_at = None, error, timezone.now()
                if job.attempts > len(RETRY_AFTER_S):
                    job.state = Job.State.FAILED
                    _give_up(job)
                else:
                    job.state = Job.State.QUEUED
                    job.due_at += timedelta(seconds=RETRY_AFTER_S[job.attempts - 1])
                job.save()


def _give_up(job: Job) -> None:
    """A fault here must not keep the sweeper from every other lapsed lease."""
    try:
        with transaction.atomic():
            KINDS[job.kind].give_up(job.subject_id)
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("Could not show that %s failed on %s", job.kind, job.subject_id)


def limit_idle_transactions() -> None:
    """Has PostgreSQL take this process's locks away if it freezes inside a transaction."""

    def limit(connection: Any, **kwargs: Any) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                cursor.execute(f"SET idle_in_transaction_session_timeout = {2000 * LEASE.seconds}")

    connection_created.connect(limit, weak=False)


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
