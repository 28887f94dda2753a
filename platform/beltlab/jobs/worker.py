"""The Celery worker: each time it is woken, it runs one batch."""

import logging
import os
import signal
import threading
import time
import warnings
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from django.db import close_old_connections, connection
from django.urls import get_resolver
from django.utils import timezone

from beltlab.jobs.broker import TASK, celery_app, queues_done_by, wake_workers
from beltlab.jobs.claiming import claim_next
from beltlab.jobs.gpu_watch import watching_gpu
from beltlab.jobs.leases import GpuFailed, limit_idle_transactions, repeating, run
from beltlab.jobs.models import Queue, WorkerPulse
from beltlab.jobs.turns import Turns
from estimators.compute.threads import cores

log = logging.getLogger(__name__)

GPU_FAILED = (
    "The GPU has failed. Its jobs are queued again, and this worker goes on without it. "
    "Run 'beltlab check' on this machine, and then restart the worker."
)
GPU_HANGS = (
    "The GPU has stopped answering. Its jobs are queued again when their lease ends, and this "
    "worker goes on without it. Run 'beltlab check' on this machine, and then restart the worker."
)
OVERLAP_FROM_CORES = 8
"""With this many, the next batch is fetched and decoded while one ends, to keep a GPU busy."""
SLOW_QUEUES = {Queue.LARGE, Queue.TRAIN}
"""Their batches take seconds or hours, and much memory."""


class Worker:
    def __init__(self) -> None:
        self._turns = Turns()

    def step(self, queues: Collection[str] = tuple(Queue), then_wake: str | None = None) -> bool:
        """Run one batch, if there is one."""
        claim = claim_next(queues, self._turns)
        if claim is None:
            return False
        if then_wake:
            # Before the work, so that an idle worker takes the next batch meanwhile.
            wake_workers(then_wake)
        started_s = time.monotonic()
        run(claim)
        self._turns.note_batch(claim.organisation_id, time.monotonic() - started_s)
        return True


class _Batches:
    """Runs a worker's batches in other threads than the one that listens to the broker."""

    def __init__(self, at_once: int) -> None:
        self.has_gpu_failed = False
        self._is_gpu_hanging = False
        self._worker = Worker()
        self._pool = ThreadPoolExecutor(at_once)
        self._spare_turns = threading.Semaphore(at_once - 1)

    def start_one(self, woken_queue: str) -> None:
        """Start a batch. Return, and so listen again, once there is room for another batch."""
        if not self.has_gpu_failed:
            self._pool.submit(self._run_one, woken_queue)
            self._spare_turns.acquire()

    def leave_hanging_gpu(self) -> None:
        """Stop waiting for the batches. Their threads end only when the process is replaced."""
        log.error(GPU_HANGS)
        self._is_gpu_hanging = True
        self._stop_listening()
        self._spare_turns.release()

    def finish(self) -> None:
        self._pool.shutdown(wait=not self._is_gpu_hanging)

    def _run_one(self, woken_queue: str) -> None:
        try:
            _import_pages()
            close_old_connections()
            if not self.has_gpu_failed:
                self._worker.step(queues_done_by(woken_queue), then_wake=woken_queue)
        except GpuFailed:
            log.exception(GPU_FAILED)
            self._stop_listening()
        except Exception:
            log.exception("Could not take a job from the %s queue", woken_queue)
        finally:
            self._spare_turns.release()

    def _stop_listening(self) -> None:
        self.has_gpu_failed = True
        os.kill(os.getpid(), signal.SIGTERM)  # Celery then returns.


def _import_pages() -> None:
    """An alert links to a page. The first link imports them all, too slow for a transaction."""
    _ = get_resolver().url_patterns


def queues_it_can_serve(queues: Sequence[str]) -> list[str]:
    """Put `cpu` in the place of `gpu` if no GPU works here, or all outlining would come here."""
    if Queue.GPU not in queues:
        return list(queues)
    from estimators.compute.hardware import hardware  # It loads torch.

    if hardware().is_gpu:
        return list(queues)
    log.warning("This worker has no usable GPU, so it takes the cpu queue instead of gpu.")
    return sorted({*queues, Queue.CPU.value} - {Queue.GPU.value})


def run_worker(wanted_queues: Sequence[str]) -> None:
    """Work until a signal says to stop. Raises `GpuFailed` if only a new process can go on."""
    from celery import signals
    from celery.apps.worker import install_worker_term_handler

    queues = queues_it_can_serve(wanted_queues)
    if SLOW_QUEUES.issuperset(queues):
        os.nice(5)  # On a machine that it shares with other workers, small estimates come first.

    def pulse() -> None:
        # One statement, so that a worker that freezes holds no lock that the others wait for.
        WorkerPulse.objects.bulk_create(
            [WorkerPulse(queue, timezone.now()) for queue in sorted(set(queues))],
            update_conflicts=True,
            unique_fields=["queue"],
            update_fields=["seen_at"],
        )

    app = celery_app()
    overlaps = cores() >= OVERLAP_FROM_CORES and SLOW_QUEUES.isdisjoint(queues)
    batches = _Batches(at_once=2 if overlaps else 1)

    def answer(woken_queue: str) -> None:
        batches.start_one(woken_queue)

    class QuietWorker(app.Worker):  # type: ignore[name-defined,misc]
        def install_platform_tweaks(self, worker: Any) -> None:
            super().install_platform_tweaks(worker)
            install_worker_term_handler(worker, verbose=False)

    app.task(answer, name=TASK)
    # Celery leaves the log alone if anything listens for this.
    signals.setup_logging.connect(lambda **kwargs: None, weak=False)
    # Celery's advice to root is an option that this command does not have.
    warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")
    limit_idle_transactions()
    try:
        pulse()
    except Exception:
        log.exception("Could not reach the database; trying again")
    connection.close()  # This thread only listens from here on.
    with repeating(pulse), watching_gpu(batches.leave_hanging_gpu):
        # One process without forks: CUDA cannot start after a fork, and models stay loaded.
        QuietWorker(
            queues=queues,
            pool_cls="solo",
            concurrency=1,
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        ).start()
        batches.finish()
    if batches.has_gpu_failed:
        raise GpuFailed
