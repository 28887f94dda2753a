"""The parts that `serve` starts, which can also run alone."""

import os
import shutil
import socket
import sys
from argparse import Namespace
from contextlib import suppress
from copy import deepcopy
from typing import Any

from beltlab.cli.database import open_database, prepare_storage, start_safely
from beltlab.cli.serve import check_address
from beltlab.cli.supervisor import PROGRAM, end_with_supervisor
from beltlab.home import home_folder

OPEN_FILES = 65_536


def migrate(arguments: Namespace) -> None:
    open_database()
    prepare_storage()


def web(arguments: Namespace) -> None:
    from django.conf import settings
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    end_with_supervisor()
    check_address(arguments)
    start_safely()
    _allow_many_open_files()
    # Each process counts its requests in a file there, and whichever is asked adds them all up.
    machine = f"{socket.gethostname()}-{arguments.host}"
    metrics_folder = home_folder() / "metrics" / machine / str(arguments.port)
    shutil.rmtree(metrics_folder, ignore_errors=True)
    metrics_folder.mkdir(parents=True)
    os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(metrics_folder)
    try:
        Granian(
            "beltlab.wsgi:gateway",
            address=arguments.host,
            port=arguments.port,
            interface=Interfaces.RSGI,
            workers=arguments.workers,
            respawn_failed_workers=True,
            websockets=False,
            log_level=LogLevels.error,
            log_dictconfig=deepcopy(settings.LOGGING),
            workers_kill_timeout=3,
        ).serve(target_loader=_load_gateway, wrap_loader=False)
    finally:
        shutil.rmtree(metrics_folder, ignore_errors=True)


def _load_gateway() -> Any:
    """granian's own loader would let the modules of the current folder replace Beltlab's."""
    from beltlab.wsgi import gateway

    return gateway


def _allow_many_open_files() -> None:
    """Each slow upload holds a socket and a file, and the usual limit is 1,024."""
    import resource

    allowed, at_most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS has a lower ceiling than it says.
        wanted = max(allowed, min(OPEN_FILES, at_most))
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, at_most))


def worker(arguments: Namespace) -> None:
    variables = dict(os.environ)  # As it was started.
    end_with_supervisor()
    start_safely()
    from beltlab.jobs.leases import GpuFailed
    from beltlab.jobs.worker import run_worker
    from estimators.compute.gpu_errors import WITHOUT_GPU

    try:
        run_worker(arguments.queues)
    except GpuFailed:
        # The networks that this process has loaded are on the GPU, so a new one takes its place.
        os.execve(sys.executable, [*PROGRAM, "worker", *arguments.queues], variables | WITHOUT_GPU)


def scheduler(arguments: Namespace) -> None:
    end_with_supervisor()
    start_safely()
    from beltlab.jobs.scheduler import run_scheduler

    run_scheduler()
