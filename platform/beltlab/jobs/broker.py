"""Waking the workers. A message names no job: it only tells them to look in the database."""

import logging
import time
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.utils import timezone

from beltlab.jobs.models import Queue, WorkerPulse

log = logging.getLogger(__name__)

TASK = "beltlab.answer"
ALIVE_FOR = timedelta(seconds=20)
WAKE_AGAIN_AFTER_S = 2.0
"""After a failure, so that uploads do not each wait for a broker that is down."""
STAND_INS: dict[str, str] = {Queue.LARGE: Queue.GPU, Queue.GPU: Queue.CPU}
"""While a queue has no worker, its jobs are done as those of its stand-in are."""

_down_until = 0.0


@cache
def celery_app() -> Any:
    from celery import Celery

    app = Celery("beltlab", fixups=[])
    app.conf.update(
        task_ignore_result=True,
        task_default_queue=Queue.CPU.value,
        task_publish_retry=False,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        # No limit, though a worker still takes one message at a time. With a limit, one that
        # could not be acknowledged while the broker was down would count against it for ever.
        worker_prefetch_multiplier=0,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_use_ssl=settings.BROKER_TLS,
        broker_transport_options={
            "max_retries": 0,
            "socket_connect_timeout": 2,
            "socket_timeout": 5,
            "socket_keepalive": True,
        },
    )
    # Not `broker_url`, which another project's CELERY_BROKER_URL would override.
    app.conf.broker_read_url = app.conf.broker_write_url = settings.BROKER_URL or "localhost"
    if not settings.BROKER_URL:
        app.conf.broker_transport = "beltlab.jobs.folder_transport:Transport"
        app.conf.broker_transport_options = {"folder": settings.HOME / "broker"}
    return app


def served_by(queue: str) -> str:
    """Say whose workers do a queue's jobs."""
    if queue not in STAND_INS:
        return str(queue)
    return _first_with_workers(queue, _queues_with_workers())


def queues_done_by(own_queue: str) -> list[str]:
    """List the queues whose jobs a worker of this one does: its own, and those without a worker."""
    with_workers = _queues_with_workers() | {own_queue}
    return [queue for queue in Queue if _first_with_workers(queue, with_workers) == own_queue]


def _queues_with_workers() -> set[str]:
    alive = WorkerPulse.objects.filter(seen_at__gt=timezone.now() - ALIVE_FOR)
    return set(alive.values_list("queue", flat=True))


def _first_with_workers(queue: str, with_workers: set[str]) -> str:
    while queue in STAND_INS and queue not in with_workers:
        queue = STAND_INS[queue]
    return str(queue)


def wake_workers(queue: str, afresh: bool = False) -> None:
    """Send a wake-up message. This never fails: the job is stored, and the scheduler tries again.

    `afresh` drops the messages that nobody has taken, which would pile up while workers are away.
    """
    global _down_until
    if time.monotonic() < _down_until:
        return
    try:
        name = served_by(queue)
        app = celery_app()
        with app.producer_or_acquire() as producer:
            try:
                if afresh:
                    producer.channel.queue_purge(name)
                app.send_task(TASK, [name], queue=name, producer=producer)
            except Exception:
                producer.connection.collect()  # Or the pool would hand the broken one out again.
                raise
    except Exception as error:
        _down_until = time.monotonic() + WAKE_AGAIN_AFTER_S
        log.warning("Could not wake the %s queue: %r", queue, error)


def probe_broker() -> None:
    with celery_app().connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)
