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

from beltlab.backups.backup_file import FORM, HEAD, read_members
from beltlab.backups.files import delete_folder, stored_files
from beltlab.backups.schema import MigrationKey, applied_migrations, rebuild_to, tables_after
from beltlab.backups.tables import ROWS_AT_A_TIME, ModelClass, erase, insert, rows_of
from beltlab.databases.long_writes import working_on
from beltlab.jobs.outages import StorageDown
from estimators.errors import BadInput

SIGNS_OF_USE = ("accounts.organisation", "accounts.user")
"""Every row that matters belongs to one of these."""


@dataclass(frozen=True)
class BackupHead:
    made_at: str
    """In ISO 8601, in UTC."""
    migrations: list[MigrationKey]


def verify(path: Path) -> BackupHead:
    """Read all of a backup, and refuse it if it is damaged or from a later release."""
    head = {}
    for name, data in read_members(path):
        if name == HEAD:
            head = json.loads(data)
            if head["form"] > FORM:
                raise BadInput("The backup is from a later release. Upgrade Beltlab first.")
        if name.startswith("files/") and _leaves_its_folder(name):
            raise BadInput(f"{path} names a file outside the storage. Use another backup.")
    migrations = sorted((app, name) for app, name in head["migrations"])
    tables_after(migrations, "The backup")  # It refuses a migration that this release lacks.
    return BackupHead(head["made_at"], migrations)


def _leaves_its_folder(name: str) -> bool:
    parts = name.split("/")
    # An empty part can make the rest an absolute path.
    return ".." in parts or "" in parts


def require_empty() -> None:
    """Refuse a site whose database or storage has anything that a restore would destroy."""
    for model in tables_after(applied_migrations(), "The database"):
        if model._meta.label_lower in SIGNS_OF_USE and rows_of(model).exists():
            raise BadInput(
                "This site already has organisations or users. Restore into a new database, or a "
                "new BELTLAB_HOME."
            )
    folders, _files = default_storage.listdir("")
    for folder in folders:
        is_of_a_tenant = folder.isdecimal()
        if is_of_a_tenant and any(stored_files(folder)):
            raise BadInput(
                "This site's storage already has files. Restore into an empty bucket, or a new "
                "BELTLAB_HOME."
            )


def restore(path: Path, head: BackupHead) -> None:
    """Build the tables that the backup was made from, load it, and then migrate on."""
    rebuild_to(head.migrations)
    tables = tables_after(head.migrations, "The backup")
    written_folders: set[str] = set()
    try:
        with working_on("restoring", may_last=True), transaction.atomic():
            # What migrations or an idle worker have written. The backup has its own.
            for model in tables:
                erase(rows_of(model))
            _load_members(path, tables, written_folders)
            _reset_sequences(tables)
    except BaseException as error:
        # The transaction has taken back the rows, but not the files.
        for folder in written_folders:
            with suppress(StorageDown, OSError):
                delete_folder(folder)
        if isinstance(error, IntegrityError):
            raise BadInput(f"The backup's rows do not fit together: {error}") from None
        raise
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    if connection.vendor == "postgresql":
        # Its query planner still takes the tables for empty.
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def _load_members(path: Path, tables: list[ModelClass], written_folders: set[str]) -> None:
    """Store the files and insert the rows. Note each file's top folder before writing to it."""
    by_label = {model._meta.label_lower: model for model in tables}
    for name, data in read_members(path):
        kind, _, rest = name.partition("/")
        folder = rest.split("/")[0]
        if kind == "files":
            written_folders.add(folder)
            _store_file(rest, data)
        elif kind == "rows":
            _insert_part(by_label[folder], data)


def _reset_sequences(tables: list[ModelClass]) -> None:
    """Make new ids start above the restored ones."""
    with connection.cursor() as cursor:
        for sql in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(sql)


def _store_file(name: str, data: bytes) -> None:
    try:
        default_storage.save(name, ContentFile(data))
    except OSError as error:
        raise BadInput(f"Cannot store {name}: {error.strerror}. Nothing was restored.") from None


def _insert_part(model: ModelClass, part: bytes) -> None:
    header, *lines = gzip.decompress(part).splitlines()
    column_names = json.loads(header)
    try:
        for start in range(0, len(lines), ROWS_AT_A_TIME):
            rows = [json.loads(line) for line in lines[start : start + ROWS_AT_A_TIME]]
            insert(model, column_names, rows)
    except DataError as error:
        # SQLite takes texts of any length, and with NUL characters. PostgreSQL does not.
        reason = str(error).splitlines()[0]
        raise BadInput(
            f"This database refuses a row of {model._meta.db_table}: {reason}. Correct it at the "
            "source, and back up again."
        ) from None
