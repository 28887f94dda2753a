"""What makes a lost message or a killed worker harmless."""

import logging
import time
from datetime import timedelta
from typing import NoReturn

from django.db import close_old_connections
from django.utils import timezone

from beltlab.jobs.broker import ring
from beltlab.jobs.kinds import CHORES
from beltlab.jobs.leases import release
from beltlab.jobs.models import Job, Queue

log = logging.getLogger(__name__)

SWEEP_EVERY_S = 1.0
KEEP = {Job.State.DONE: timedelta(hours=1), Job.State.FAILED: timedelta(days=30)}


def sweep() -> None:
    """Requeue lapsed leases, ring for whatever waits, and prune what has ended."""
    now = timezone.now()
    jobs = Job.across_tenants
    if (lapsed := jobs.filter(state=Job.State.RUNNING, due_at__lt=now)).exists():
        release(lapsed, "The worker stopped answering.")
    for queue in Queue:
        if jobs.filter(state=Job.State.QUEUED, queue=queue, due_at__lte=timezone.now()).exists():
            ring(queue)
    for state, age in KEEP.items():
        if (old := jobs.filter(state=state, due_at__lt=now - age)).exists():
            old.delete()


def run_scheduler() -> NoReturn:
    chores = {sweep: timedelta(0), **CHORES}
    due = dict.fromkeys(chores, time.monotonic())
    while True:
        for chore, every in chores.items():
            if time.monotonic() >= due[chore]:
                due[chore] = time.monotonic() + every.total_seconds()
                try:
                    close_old_connections()
                    chore()
                except Exception:
                    log.exception("%s failed, and will be tried again", chore.__name__)
        time.sleep(SWEEP_EVERY_S)
