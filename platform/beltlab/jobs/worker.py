"""The Celery worker: each time it is rung, it runs one batch."""

import warnings
from collections.abc import Collection, Sequence

from django.db import close_old_connections
from django.utils import timezone

from beltlab.jobs.broker import TASK, celery_app, ring, served_by
from beltlab.jobs.leases import claim_next, repeating, run
from beltlab.jobs.models import Queue, WorkerPulse
from beltlab.jobs.turns import Turns


class Worker:
    def __init__(self) -> None:
        self._turns = Turns()

    def step(self, queues: Collection[str] = tuple(Queue), ring_again: str | None = None) -> bool:
        """Run one batch, if there is one."""
        if (claim := claim_next(queues, self._turns)) is None:
            return False
        if ring_again:
            # Before the work, so that an idle worker takes the next batch meanwhile.
            ring(ring_again)
        run(claim)
        return True


def run_worker(queues: Sequence[str]) -> None:
    def pulse() -> None:
        for queue in queues:
            WorkerPulse.objects.update_or_create(queue=queue, defaults={"seen_at": timezone.now()})

    worker, app = Worker(), celery_app()

    def answer(bell: str) -> None:
        close_old_connections()
        worker.step(
            [queue for queue in Queue if bell in (queue, served_by(queue))], ring_again=bell
        )

    app.task(answer, name=TASK)
    # Celery's advice to root is an option that this command does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    pulse()
    with repeating(pulse):
        # One process without forks: CUDA cannot start after a fork, and models stay loaded.
        app.Worker(
            queues=queues,
            pool_cls="solo",
            concurrency=1,
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()
