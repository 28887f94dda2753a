"""Running claimed jobs: holding the lease meanwhile, committing, retrying and giving up."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

from django.conf import settings
from django.db import connection, transaction
from django.db.backends.signals import connection_created
from django.db.models import F, QuerySet
from django.utils import timezone

from beltlab.accounts.models import Organisation
from beltlab.accounts.tenancy import tenant
from beltlab.databases.long_writes import working_on
from beltlab.databases.steps import short_step
from beltlab.jobs.claiming import LEASE, Claim
from beltlab.jobs.kinds import JOB_KINDS, Commit, TryAgain, nothing_to_commit
from beltlab.jobs.models import Job
from beltlab.jobs.names import JobName
from beltlab.jobs.outages import excuses_job, is_outage
from estimators.compute.gpu_errors import is_gpu_error

log = logging.getLogger(__name__)

RENEW_EVERY_S = min(settings.LEASE_S / 6, 5.0)
AFTER_OUTAGE = timedelta(seconds=5)
AFTER_VOID_WORK = timedelta(seconds=1)
RETRY_AFTER_S = (0, 2, 20)
"""The waits before the second, third and last attempt."""


class GpuFailed(Exception):
    """The jobs are queued again. This process must take no more, since CUDA's errors last."""


def run(claim: Claim) -> None:
    """Do the slow part, and then commit it, unless the lease was lost meanwhile."""
    subject_ids = list(claim.jobs.values())
    name = f"the job '{claim.kind}' of organisation {claim.organisation_id}"
    try:
        with tenant(claim.organisation_id), repeating(claim.renew), working_on(name):
            commit = _work_on(claim)
            with short_step():
                ended = claim.held.update(state=Job.State.DONE, claim=None, due_at=timezone.now())
                if ended == len(claim.jobs):
                    commit()
                else:
                    log.warning("Lost the claim on %s %s; dropping it", claim.kind, claim.jobs)
                    transaction.set_rollback(True)
    except TryAgain:
        _until_stored(partial(_queue_again, claim, AFTER_VOID_WORK))
    except Exception as error:
        if is_gpu_error(error):
            _until_stored(partial(_queue_again, claim, AFTER_VOID_WORK))
            raise GpuFailed from error
        log.exception("Job %s failed on %s", claim.kind, subject_ids)
        if excuses_job(error):
            _until_stored(partial(_queue_again, claim, AFTER_OUTAGE))
        else:
            _until_stored(partial(release, claim.held, repr(error)))


def _work_on(claim: Claim) -> Commit:
    """Do the slow part. An organisation that is being deleted mails and calls nobody any more."""
    is_open = Organisation.objects.filter(pk=claim.organisation_id).exists()
    if not is_open and claim.kind != JobName.ERASE:
        return nothing_to_commit
    return JOB_KINDS[claim.kind].work(list(claim.jobs.values()))


def _queue_again(claim: Claim, wait: timedelta) -> None:
    """Hand the jobs back, without counting the attempt."""
    claim.held.update(
        state=Job.State.QUEUED,
        claim=None,
        attempts=F("attempts") - 1,
        due_at=timezone.now() + wait,
    )


def _until_stored(write: Callable[[], None]) -> None:
    """Repeat the write for as long as the database is down."""
    while True:
        try:
            write()
            return
        except Exception as error:
            if not is_outage(error):
                raise
            connection.close()
            time.sleep(RENEW_EVERY_S / 2)


def release(jobs: QuerySet[Job], error: str) -> None:
    """Queue running jobs again or, after their last attempt, fail them visibly."""
    with transaction.atomic():
        for job in jobs.select_for_update(skip_locked=True):
            with tenant(job.organisation_id):
                job.claim = None
                job.error = error
                job.due_at = timezone.now()
                if job.attempts > len(RETRY_AFTER_S):
                    job.state = Job.State.FAILED
                    _give_up(job)
                else:
                    job.state = Job.State.QUEUED
                    job.due_at += timedelta(seconds=RETRY_AFTER_S[job.attempts - 1])
                job.save()


def _give_up(job: Job) -> None:
    """Show the failure. A fault here must not hold up the other lapsed leases."""
    try:
        with transaction.atomic():
            JOB_KINDS[job.kind].give_up(job.subject_id)
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("Could not show that %s failed on %s", job.kind, job.subject_id)


def limit_idle_transactions() -> None:
    """Have PostgreSQL take this process's locks away if it freezes inside a transaction."""

    def limit(connection: Any, **kwargs: Any) -> None:
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                two_leases_ms = 2 * LEASE.seconds * 1000
                cursor.execute(f"SET idle_in_transaction_session_timeout = {two_leases_ms}")

    connection_created.connect(limit, weak=False)


@contextmanager
def repeating(sign_of_life: Callable[[], None]) -> Iterator[None]:
    """Give a sign of life from another thread, for as long as the block runs."""
    ended = threading.Event()

    def loop() -> None:
        while not ended.wait(RENEW_EVERY_S):
            try:
                sign_of_life()
            except Exception:
                log.exception("Could not reach the database; trying again")
            connection.close()  # PostgreSQL allows few, so a worker holds only its batch's.

    threading.Thread(target=loop, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
