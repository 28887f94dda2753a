"""Whether each service that a request may need is working."""

from collections.abc import Callable

from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from beltlab.jobs.broker import probe_broker
from beltlab.jobs.outages import probe_storage
from beltlab.runtime.logs import in_one_line


def _probe_database() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")


def _probe_migrations() -> None:
    executor = MigrationExecutor(connection)
    unapplied = executor.migration_plan(executor.loader.graph.leaf_nodes())
    if unapplied:
        raise RuntimeError("The database is not up to date. Run 'beltlab migrate'.")


CHECKS: dict[str, Callable[[], None]] = {
    "database": _probe_database,
    "migrations": _probe_migrations,
    "storage": probe_storage,
    "broker": probe_broker,
}
"""Each raises an exception if its service does not work."""


def find_faults() -> dict[str, str]:
    """Give the reason for each check that fails. Reasons name hosts: keep them from strangers."""
    faults = {}
    for name, check in CHECKS.items():
        try:
            check()
        except Exception as error:
            faults[name] = in_one_line(error) or repr(error)
    return faults
