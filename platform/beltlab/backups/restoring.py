"""Filling an empty site from a backup: wholly, or not at all."""

import gzip
import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import DataError, IntegrityError, connection, transaction

from beltlab.backups.backup_file import FORM, HEAD, members
from beltlab.backups.files import delete_folder, stored_files
from beltlab.backups.schema import Migration, applied_migrations, rebuild_to, tables_after
from beltlab.backups.tables import AT_A_TIME, Model, erase, insert, rows_of
from beltlab.jobs.outages import StorageDown
from estimators.errors import BadInput

SIGNS_OF_USE = ("accounts.organisation", "accounts.user")
"""Every row that matters belongs to one of these."""


@dataclass(frozen=True)
class Head:
    made_at: str
    migrations: list[Migration]


def verify(path: Path) -> Head:
    """Reads all of it."""
    head = {}
    for name, data in members(path):
        if name == HEAD and (head := json.loads(data))["form"] > FORM:
            raise BadInput("The backup is from a later release. Upgrade Beltlab first.")
        if name.startswith("files/") and {"", ".."} & set(name.split("/")):
            raise BadInput(f"{path} names a file outside the storage. Use another backup.")
    migrations = sorted((app, name) for app, name in head["migrations"])
    tables_after(migrations, "The backup")
    return Head(head["made_at"], migrations)


def require_empty() -> None:
    tables = tables_after(applied_migrations(), "The database")
    if any(rows_of(m).exists() for m in tables if m._meta.label_lower in SIGNS_OF_USE):
        raise BadInput(
            "This site already has organisations or users. Restore into a new database, or a new "
            "BELTLAB_HOME."
        )
    tenants = [folder for folder in default_storage.listdir("")[0] if folder.isdecimal()]
    if any(any(stored_files(folder)) for folder in tenants):
        raise BadInput(
            "This site's storage already has files. Restore into an empty bucket, or a new "
            "BELTLAB_HOME."
        )


def restore(path: Path, head: Head) -> None:
    """Builds the tables that the backup was made from, loads it, and then migrates on."""
    rebuild_to(head.migrations)
    tables = {m._meta.label_lower: m for m in tables_after(head.migrations, "The backup")}
    folders = set()
    try:
        with transaction.atomic():
            # What migrations or an idle worker have written. The backup has its own.
            for model in tables.values():
                erase(rows_of(model))
            for name, data in members(path):
                kind, _, rest = name.partition("/")
                if kind == "files":
                    folders.add(rest.partition("/")[0])
                    _save(rest, data)
                elif kind == "rows":
                    _load(tables[rest.partition("/")[0]], data)
            with connection.cursor() as cursor:
                for sql in connection.ops.sequence_reset_sql(no_style(), list(tables.values())):
                    cursor.execute(sql)
    except BaseException as error:
        for folder in folders:
            with suppress(StorageDown, OSError):
                delete_folder(folder)
        if isinstance(error, IntegrityError):
            raise BadInput(f"The backup's rows do not fit together: {error}") from None
        raise
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")


def _save(name: str, data: bytes) -> None:
    try:
        default_storage.save(name, ContentFile(data))
    except OSError as error:
        raise BadInput(f"Cannot store {name}: {error.strerror}. Nothing was restored.") from None


def _load(model: Model, part: bytes) -> None:
    names, *lines = gzip.decompress(part).splitlines()
    try:
        for start in range(0, len(lines), AT_A_TIME):
            rows = [json.loads(line) for line in lines[start : start + AT_A_TIME]]
            insert(model, json.loads(names), rows)
    except DataError as error:
        # SQLite takes texts of any length, and with NUL characters. PostgreSQL does not.
        reason = str(error).splitlines()[0]
        raise BadInput(
            f"This database refuses a row of {model._meta.db_table}: {reason}. Correct it at the "
            "source, and back up again."
        ) from None
