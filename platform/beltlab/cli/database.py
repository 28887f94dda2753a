"""Starting Django, for the commands that need the database."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

from estimators.errors import BadInput

SCHEMA_LOCK = int.from_bytes(b"beltlab")
"""The number of an advisory lock in PostgreSQL, which no other program is likely to use."""


def start_django() -> None:
    import django

    os.environ["DJANGO_SETTINGS_MODULE"] = "beltlab.settings"
    gc.disable()  # Importing makes no garbage, and would set off a collection again and again.
    try:
        django.setup()
    except OSError as error:
        raise BadInput(
            f"Cannot use {error.filename}: {error.strerror}. Set BELTLAB_HOME."
        ) from None
    finally:
        gc.freeze()
        gc.enable()


def start_safely() -> None:
    """Start Django for a process that stays, unless it is production on unsafe settings."""
    start_django()
    from django.conf import settings

    from beltlab.runtime.safety import unsafe_settings

    if not settings.PRODUCTION:
        return
    faults = unsafe_settings()
    if faults:
        raise BadInput(f"Production does not start on these settings. {' '.join(faults)}")


def open_database() -> None:
    """Start Django and apply any new migrations, one process at a time."""
    start_django()
    from django.core.management import call_command

    from beltlab.databases.long_writes import working_on

    with outages_as_bad_input(), holding_schema(), working_on("migrating", may_last=True):
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def prepare_storage() -> None:
    """Make the folder or the bucket for stored files, if there is none."""
    from django.core.files.storage import default_storage

    with outages_as_bad_input():
        default_storage.prepare()  # type: ignore[attr-defined]


@contextmanager
def holding_schema() -> Iterator[None]:
    """Keep everyone else from migrating meanwhile, on this machine or on another."""
    from django.conf import settings
    from django.db import connection
    from filelock import FileLock

    if connection.vendor != "postgresql":
        with FileLock(settings.HOME / "migrate.lock"):
            yield
        return
    # On a connection of its own, whose end gives the lock back whatever has gone wrong.
    holder = connection.copy()
    try:
        holder.cursor().execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        yield
    finally:
        holder.close()


@contextmanager
def outages_as_bad_input() -> Iterator[None]:
    """End with one line, and not a traceback, if the database or the storage is down."""
    from django.db import InterfaceError, OperationalError

    from beltlab.jobs.outages import StorageDown
    from beltlab.runtime.logs import in_one_line

    try:
        yield
    except (InterfaceError, OperationalError) as error:
        raise BadInput(f"Cannot open the database: {in_one_line(error)}") from None
    except StorageDown as error:
        raise BadInput(str(error)) from None
