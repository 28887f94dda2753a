"""What makes a lost message or a killed worker harmless."""

import logging
import time
import zlib
from collections.abc import Callable
from datetime import timedelta
from typing import NoReturn

from django.db import close_old_connections, connection, transaction
from django.utils import timezone

from beltlab.jobs import leases
from beltlab.jobs.broker import ring
from beltlab.jobs.kinds import CHORES
from beltlab.jobs.models import Job, Queue
from beltlab.jobs.outages import is_outage

log = logging.getLogger(__name__)

SWEEP_EVERY_S = 1.0
KEEP = {Job.State.DONE: timedelta(hours=1), Job.State.FAILED: timedelta(days=30)}


def sweep(end_leases: bool = True) -> None:
    """Requeue lapsed leases, ring for whatever waits, and prune what has ended."""
    now = timezone.now()
    jobs = Job.across_tenants
    if end_leases and (lapsed := jobs.filter(state=Job.State.RUNNING, due_at__lt=now)).exists():
        leases.release(lapsed, "The worker stopped answering.")
    for queue in Queue:
        if jobs.filter(state=Job.State.QUEUED, queue=queue, due_at__lte=timezone.now()).exists():
            ring(queue, afresh=True)
    for state, age in KEEP.items():
        if (old := jobs.filter(state=state, due_at__lt=now - age)).exists():
            old.delete()


def do_alone(chore: Callable[[], object]) -> None:
    """Skips the chore if another scheduler is at it. On SQLite, transactions take turns anyway."""
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            key = zlib.crc32(f"{chore.__module__}.{chore.__name__}".encode())
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [key])
            if not cursor.fetchone()[0]:
                return
        chore()


class Scheduler:
    def __init__(self) -> None:
        self._due = dict.fromkeys(CHORES, time.monotonic())
        self._database_back_at = time.monotonic()

    def tick(self) -> None:
        try:
            close_old_connections()
            # Nobody can renew a lease while the database is down, so all get time to do it after.
            sweep(time.monotonic() - self._database_back_at > 2 * leases.RENEW_EVERY_S)
        except Exception as error:
            log.exception("The sweep failed, and will be tried again")
            if is_outage(error):
                self._database_back_at = time.monotonic() + SWEEP_EVERY_S
                return
        for chore, every in CHORES.items():
            if time.monotonic() >= self._due[chore]:
                self._due[chore] = time.monotonic() + every.total_seconds()
                try:
                    do_alone(chore)
                except Exception:
                    log.exception("%s failed, and will be tried again", chore.__name__)


def run_scheduler() -> NoReturn:
    leases.limit_idle_transactions()
    scheduler = Scheduler()
    while True:
        scheduler.tick()
        time.sleep(SWEEP_EVERY_S)
