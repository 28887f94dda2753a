"""The bell. A message names no job: it only tells a queue's workers to look in the database."""

import logging
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.utils import timezone

from beltlab.jobs.models import Queue, WorkerPulse

log = logging.getLogger(__name__)

TASK = "beltlab.answer"
ALIVE_FOR = timedelta(seconds=20)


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
        worker_prefetch_multiplier=1,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    # Not `broker_url`, which another project's CELERY_BROKER_URL would override.
    app.conf.broker_read_url = app.conf.broker_write_url = settings.BROKER_URL or "localhost"
    if not settings.BROKER_URL:
        app.conf.broker_transport = "beltlab.jobs.folder_transport:Transport"
        app.conf.broker_transport_options = {"folder": settings.HOME / "broker"}
    return app


def served_by(queue: str) -> str:
    """Jobs wait for the `gpu` queue only while a worker on it is alive."""
    if queue != Queue.GPU:
        return str(queue)
    alive = WorkerPulse.objects.filter(queue=queue, seen_at__gt=timezone.now() - ALIVE_FOR)
    return (Queue.GPU if alive.exists() else Queue.CPU).value


def ring(queue: str) -> None:
    """Never fails: the job is safe in the database, and the sweeper rings again."""
    try:
        name = served_by(queue)
        celery_app().send_task(TASK, [name], queue=name)
    except Exception:
        log.exception("Could not ring the %s queue", queue)
