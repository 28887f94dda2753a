"""Telling a service that is down from a request or a job that is at fault."""

import errno
import socket
import sqlite3
import threading
from contextlib import suppress

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import InterfaceError, OperationalError

# PostgreSQL's manual, appendix A: connection, rollback such as a deadlock, resources, shutdown.
PASSING_SQLSTATES = ("08", "40", "53", "57P")
DISK_FULL_SQLSTATE = "53100"
# The second is what a full disk gives when the database is opened, and its index has to grow.
DISK_FULL_SQLITE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
NO_TEMPORARY_FOLDER = "No usable temporary directory"
"""How `tempfile` says that it could not write a few bytes anywhere."""


class StorageDown(Exception):
    """Neither an `OSError` nor `BadInput`, so that nothing takes it for a fault of the file."""


class StorageFull(StorageDown):
    """The bucket has no room left."""


def is_full_disk(error: BaseException | None) -> bool:
    """Tell whether the error, or one that led to it, comes from a lack of room anywhere."""
    while error is not None:
        if _says_full_disk(error):
            return True
        error = error.__cause__ or error.__context__
    return False


def _says_full_disk(error: BaseException) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT) or NO_TEMPORARY_FOLDER in str(error)
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "") in DISK_FULL_SQLITE_ERRORS
    return isinstance(error, StorageFull) or getattr(error, "sqlstate", "") == DISK_FULL_SQLSTATE


def is_outage(error: BaseException | None) -> bool:
    if is_full_disk(error):
        return True
    if not isinstance(error, OperationalError):
        return isinstance(error, StorageDown | InterfaceError)
    if isinstance(error.__cause__, sqlite3.Error):
        return getattr(error.__cause__, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    # A server that cannot be reached, or has too many connections, gives no code.
    return (getattr(error.__cause__, "sqlstate", None) or "08").startswith(PASSING_SQLSTATES)


def probe_storage() -> None:
    """Writes and reads, since a store that has lost its disks may still list its files."""
    # A name of this thread's own, so that no other probe deletes the file before it is read.
    name = f"probe-{socket.gethostname()}-{threading.get_native_id()}"
    with default_storage.open(default_storage.save(name, ContentFile(b"ready"))) as file:
        file.read()
    # Or a bucket with versioning would keep each probe. One that refuses still takes frames.
    with suppress(StorageDown):
        default_storage.delete(name)


def excuses_job(error: Exception) -> bool:
    """A store that serves other files is not down: this one is lost, and its job has to fail."""
    if is_full_disk(error):
        return True  # There may still be room for the probe's few bytes.
    if not isinstance(error, StorageDown):
        return is_outage(error)
    try:
        probe_storage()
    except StorageDown:
        return True
    return False
