"""Telling a service that is down from a request or a job that is at fault."""

import sqlite3

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import InterfaceError, OperationalError

# PostgreSQL's manual, appendix A: connection, rollback such as a deadlock, resources, shutdown.
PASSING_SQLSTATES = ("08", "40", "53", "57P")
PASSING_SQLITE_ERRORS = ("SQLITE_BUSY", "SQLITE_FULL")


class StorageDown(Exception):
    """Neither an `OSError` nor `BadInput`, so that nothing takes it for a fault of the file."""


def is_outage(error: BaseException | None) -> bool:
    if not isinstance(error, OperationalError):
        return isinstance(error, StorageDown | InterfaceError)
    if isinstance(error.__cause__, sqlite3.Error):
        return getattr(error.__cause__, "sqlite_errorname", "").startswith(PASSING_SQLITE_ERRORS)
    # A server that cannot be reached gives no code.
    return (getattr(error.__cause__, "sqlstate", None) or "08").startswith(PASSING_SQLSTATES)


def probe_storage() -> None:
    """Writes and reads, since a store that has lost its disks may still list its files."""
    with default_storage.open(default_storage.save("probe", ContentFile(b"ready"))) as file:
        file.read()


def excuses_job(error: Exception) -> bool:
    """A store that serves other files is not down: this one is lost, and its job has to fail."""
    if not isinstance(error, StorageDown):
        return is_outage(error)
    try:
        probe_storage()
    except StorageDown:
        return True
    return False
