"""The parts that `serve` starts, which can also run alone."""

import os
from argparse import Namespace

from beltlab.cli.database import open_database, start_django
from beltlab.cli.supervisor import end_with_supervisor


def migrate(arguments: Namespace) -> None:
    open_database()


def web(arguments: Namespace) -> None:
    from granian import Granian
    from granian.constants import Interfaces
    from granian.log import LogLevels

    end_with_supervisor()
    os.environ["BELTLAB_HOST"] = arguments.host
    Granian(
        "beltlab.wsgi:application",
        address=arguments.host,
        port=arguments.port,
        interface=Interfaces.WSGI,
        blocking_threads=8,
        websockets=False,
        log_level=LogLevels.error,
        workers_kill_timeout=3,
    ).serve()


def worker(arguments: Namespace) -> None:
    end_with_supervisor()
    start_django()
    from beltlab.jobs.worker import run_worker

    run_worker(arguments.queues)


def scheduler(arguments: Namespace) -> None:
    end_with_supervisor()
    start_django()
    from beltlab.jobs.sweeper import run_scheduler

    run_scheduler()
