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

from beltlab.backups.backup_file import FORM, HEAD, Writer
from beltlab.backups.files import NamesSeen, files_of, fits_its_name
from beltlab.backups.schema import applied_migrations, tables_after
from beltlab.backups.tables import Model, as_line, columns, read, rows_of
from estimators.errors import BadInput

PART_BYTES = 4 * 2**20


@dataclass
class Contents:
    rows: int = 0
    files: int = 0
    missing: list[str] = field(default_factory=list)
    """The storage had lost these before the backup began."""
    damaged: list[str] = field(default_factory=list)
    """Copied as they are."""


def back_up(file: IO[bytes]) -> Contents:
    """It follows the database's own migrations, so a new release can back up before it migrates."""
    if not (migrations := applied_migrations()):
        raise BadInput("There is nothing to back up. Check BELTLAB_HOME and BELTLAB_DATABASE_URL.")
    tables, writer, contents = tables_after(migrations, "The database"), Writer(file), Contents()
    head = {"form": FORM, "made_at": timezone.now().isoformat(), "migrations": migrations}
    writer.add(HEAD, json.dumps(head).encode())

    with closing(NamesSeen()) as seen:

        def copy_new_files() -> set[str]:
            names = seen.new_among(files_of(map(rows_of, tables)))
            return {name for name in names if not _copy(name, writer, contents)}

        # Most files go before the snapshot, which is then short and has few of its own to lose.
        absent = copy_new_files()
        while True:
            with _snapshot():
                if newly_absent := copy_new_files():
                    # A row lets go of its file before the file is removed: look once more.
                    absent |= newly_absent
                    continue
                named = files_of(map(rows_of, tables)) if absent else ()
                still_named = sorted(absent.intersection(named))
                contents.missing = [n for n in still_named if not _copy(n, writer, contents)]
                contents.rows = sum(_write_rows(model, writer) for model in tables)
                break
    writer.end()
    return contents


def _copy(name: str, writer: Writer, contents: Contents) -> bool:
    try:
        with default_storage.open(name) as file:
            data = file.read()
    except FileNotFoundError:
        return False
    if not fits_its_name(name, writer.add(f"files/{name}", data)):
        contents.damaged.append(name)
    contents.files += 1
    return True


def _write_rows(model: Model, writer: Writer) -> int:
    fields, part, count = columns(model), bytearray(), 0
    names = as_line([field.attname for field in fields])

    def flush() -> None:
        writer.add(f"rows/{model._meta.label_lower}/{count}.gz", gzip.compress(names + part, 1))
        part.clear()

    for row in read(rows_of(model), fields):
        part += as_line(row)
        count += 1
        if len(part) >= PART_BYTES:
            flush()
    if part:
        flush()
    return count


@contextmanager
def _snapshot() -> Iterator[None]:
    """Sees one moment, and holds up no writer."""
    if connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield
        return
    sqlite: Any = connection
    sqlite.ensure_connection()
    usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
    try:
        with transaction.atomic():
            yield
    finally:
        sqlite.transaction_mode = usual
