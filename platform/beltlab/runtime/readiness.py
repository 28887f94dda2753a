"""Whether each service that a request may need is working."""

from collections.abc import Callable

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from beltlab.jobs.broker import probe_broker
from beltlab.jobs.outages import probe_storage


def _database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _migrations() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        raise RuntimeError("The database is not up to date. Run 'beltlab migrate'.")


PROBES: dict[str, Callable[[], None]] = {
    "database": _database,
    "migrations": _migrations,
    "storage": probe_storage,
    "broker": probe_broker,
}


def faults() -> dict[str, str]:
    """Why each of those that fail does. The reasons name hosts, so they are not for strangers."""
    found = {}
    for name, probe in PROBES.items():
        try:
            probe()
        except Exception as error:
            found[name] = " ".join(str(error).split()) or repr(error)
    return found
