"""The whole site as it was at one moment, written while it goes on running."""

import gzip
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from beltlab.backups.backup_file import FORM, HEAD, BackupWriter
from beltlab.backups.files import NamesSeen, files_named_in, fits_its_name
from beltlab.backups.schema import applied_migrations, tables_after
from beltlab.backups.tables import ModelClass, as_line, columns, read_rows, rows_of
from estimators.errors import BadInput

PART_BYTES = 4 * 2**20
"""A table's rows are written in parts of about this size, before compression."""


@dataclass
class BackupContents:
    rows: int = 0
    files: int = 0
    missing: list[str] = field(default_factory=list)
    """The storage had lost these before the backup began."""
    damaged: list[str] = field(default_factory=list)
    """These do not match the hash in their name, and are copied as they are."""


def back_up(file: IO[bytes]) -> BackupContents:
    """Write all rows and files.

    It follows the database's own migrations, so a new release can back up before it migrates.
    """
    migrations = applied_migrations()
    if not migrations:
        raise BadInput("There is nothing to back up. Check BELTLAB_HOME and BELTLAB_DATABASE_URL.")
    tables = tables_after(migrations, "The database")
    writer = BackupWriter(file)
    head = {"form": FORM, "made_at": timezone.now().isoformat(), "migrations": migrations}
    writer.add(HEAD, json.dumps(head).encode())

    with closing(NamesSeen()) as seen:
        copier = _SiteCopier(tables, writer, seen)
        copier.copy_files_and_rows()
    writer.end()
    return copier.contents


class _SiteCopier:
    """One backup under way."""

    def __init__(self, tables: list[ModelClass], writer: BackupWriter, seen: NamesSeen) -> None:
        self.contents = BackupContents()
        self._tables = tables
        self._writer = writer
        self._seen = seen

    def copy_files_and_rows(self) -> None:
        """Copy the rows of one snapshot, and every file that they name."""
        # Most files go before the snapshot, which is then short and has few of its own to lose.
        absent = self._copy_new_files()
        while True:
            with _snapshot():
                newly_absent = self._copy_new_files()
                if not newly_absent:
                    self._copy_or_report_missing(absent)
                    for model in self._tables:
                        self._copy_rows(model)
                    return
            # A row lets go of its file before the file is removed: look at a later snapshot.
            absent |= newly_absent

    def _named_files(self) -> Iterator[str]:
        return files_named_in(rows_of(model) for model in self._tables)

    def _copy_new_files(self) -> set[str]:
        """Copy the files that have not been tried yet. Return those that the storage lacks."""
        absent = set()
        for name in self._seen.new_among(self._named_files()):
            if not self._copy_file(name):
                absent.add(name)
        return absent

    def _copy_or_report_missing(self, absent: set[str]) -> None:
        """Try once more those of the absent files that a row still names."""
        if not absent:
            return
        still_named = absent.intersection(self._named_files())
        for name in sorted(still_named):
            if not self._copy_file(name):
                self.contents.missing.append(name)

    def _copy_file(self, name: str) -> bool:
        """Copy one file, and tell whether the storage had it."""
        try:
            with default_storage.open(name) as file:
                data = file.read()
        except FileNotFoundError:
            return False
        sha256 = self._writer.add(f"files/{name}", data)
        if not fits_its_name(name, sha256):
            self.contents.damaged.append(name)
        self.contents.files += 1
        return True

    def _copy_rows(self, model: ModelClass) -> None:
        fields = columns(model)
        header = as_line([field.attname for field in fields])
        part = bytearray()
        count = 0
        for row in read_rows(rows_of(model), fields):
            part += as_line(row)
            count += 1
            if len(part) >= PART_BYTES:
                self._write_part(model, count, header + part)
                part.clear()
        if part:
            self._write_part(model, count, header + part)
        self.contents.rows += count

    def _write_part(self, model: ModelClass, rows_so_far: int, lines: bytes) -> None:
        name = f"rows/{model._meta.label_lower}/{rows_so_far}.gz"
        self._writer.add(name, gzip.compress(lines, compresslevel=1))


@contextmanager
def _snapshot() -> Iterator[None]:
    """Open a transaction that sees one moment, and holds up no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    sqlite: Any = connection
    sqlite.ensure_connection()
    # The usual mode, IMMEDIATE, would take the lock that all writers need.
    usual_mode = sqlite.transaction_mode
    sqlite.transaction_mode = "DEFERRED"
    try:
        with transaction.atomic():
            yield
    finally:
        sqlite.transaction_mode = usual_mode
