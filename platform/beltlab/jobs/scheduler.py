"""The scheduler: it calls the periodic tasks, and makes lost messages and workers harmless."""

import logging
import time
import zlib
from datetime import timedelta
from typing import NoReturn

from django.conf import settings
from django.db import close_old_connections, connection, transaction
from django.utils import timezone
from filelock import FileLock

from beltlab.databases.long_writes import working_on
from beltlab.databases.steps import in_chunks, short_step
from beltlab.jobs import leases
from beltlab.jobs.broker import wake_workers
from beltlab.jobs.kinds import PERIODIC_TASKS, PeriodicTask
from beltlab.jobs.models import Job, Queue
from beltlab.jobs.outages import is_outage

log = logging.getLogger(__name__)

SWEEP_EVERY_S = 1.0
KEEP = {Job.State.DONE: timedelta(hours=1), Job.State.FAILED: timedelta(days=30)}
PRUNED_A_STEP = 2000
PRUNED_A_SWEEP = 20_000


def sweep(end_leases: bool = True) -> None:
    """Requeue lapsed leases, wake workers for whatever waits, and prune what has ended."""
    now = timezone.now()
    jobs = Job.across_tenants
    lapsed = jobs.filter(state=Job.State.RUNNING, due_at__lt=now)
    if end_leases and lapsed.exists():
        leases.release(lapsed, "The worker stopped answering.")
    for queue in Queue:
        if jobs.filter(state=Job.State.QUEUED, queue=queue, due_at__lte=timezone.now()).exists():
            wake_workers(queue, afresh=True)
    for state, age in KEEP.items():
        old = jobs.filter(state=state, due_at__lt=now - age)
        old_ids = list(old.values_list("pk", flat=True)[:PRUNED_A_SWEEP])
        for some_ids in in_chunks(old_ids, PRUNED_A_STEP):
            with short_step():
                jobs.filter(pk__in=some_ids).delete()


def do_alone(task: PeriodicTask) -> None:
    """Call the task, but never while another scheduler is at it."""
    name = f"{task.__module__}.{task.__name__}"
    if connection.vendor == "sqlite":
        # Not in a transaction, which would hold the write lock while the task reads all tenants.
        with FileLock(settings.HOME / "scheduler.lock"), working_on(name):
            task()
        return
    with working_on(name), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [zlib.crc32(name.encode())])
        if cursor.fetchone()[0]:
            task()


class Scheduler:
    def __init__(self) -> None:
        self._due = dict.fromkeys(PERIODIC_TASKS, time.monotonic())
        self._database_back_at = time.monotonic()

    def tick(self) -> None:
        try:
            close_old_connections()
            # Nobody can renew a lease while the database is down, so all get time to do it after.
            database_up_s = time.monotonic() - self._database_back_at
            sweep(end_leases=database_up_s > 2 * leases.RENEW_EVERY_S)
        except Exception as error:
            log.exception("The sweep failed, and will be tried again")
            if is_outage(error):
                self._database_back_at = time.monotonic() + SWEEP_EVERY_S
                return
        for task, interval in PERIODIC_TASKS.items():
            if time.monotonic() >= self._due[task]:
                self._due[task] = time.monotonic() + interval.total_seconds()
                try:
                    do_alone(task)
                except Exception:
                    log.exception("%s failed, and will be tried again", task.__name__)


def run_scheduler() -> NoReturn:
    leases.limit_idle_transactions()
    scheduler = Scheduler()
    while True:
        scheduler.tick()
        time.sleep(SWEEP_EVERY_S)
