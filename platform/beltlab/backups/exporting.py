"""All of one organisation's data, as a zip file that any program can read."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.accounts.models import Invitation, Organisation, Token
from beltlab.alerts.models import Webhook
from beltlab.backups.files import NamesSeen, files_named_in
from beltlab.backups.ownership import tenant_rows, users_of
from beltlab.backups.tables import ModelField, as_line, columns, read_rows
from beltlab.lab.models import Posted

CHUNK_BYTES = 2**20
README = """\
tables/  One file for each table, and one JSON object a line. Times are ISO 8601 with their offset,
         and binary values are base64. A column that ends in _id names a row of another table.
files/   Images, lab files and models, under the names that the tables give them.

Passwords, tokens, webhooks' addresses and other secrets are left out. missing.txt, if there is one,
lists the files that a table names but the storage no longer had.
"""


def export_organisation(organisation_id: int) -> Iterator[bytes]:
    """Yield the zip file in chunks.

    It needs no tenant's scope and holds no transaction, so it can be a streamed response. What is
    added while it runs may be in some tables and not yet in others.
    """
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w", zipfile.ZIP_DEFLATED) as archive:
        for _ in _write_in_steps(archive, organisation_id):
            if len(pipe.waiting) >= CHUNK_BYTES:
                yield pipe.take()
    yield pipe.take()


def _write_in_steps(archive: zipfile.ZipFile, organisation_id: int) -> Iterator[None]:
    """Fill the archive, and pause after each row and file, so that they can be sent on."""
    started_at = timezone.now()
    owned_rows = [_shown_at(started_at, rows) for rows in tenant_rows(organisation_id)]
    archive.writestr("README.txt", README)
    yield from _write_table(archive, Organisation.objects.filter(pk=organisation_id))
    yield from _write_table(archive, users_of(organisation_id))
    for rows in owned_rows:
        yield from _write_table(archive, rows)
    yield from _write_files(archive, owned_rows)


def _shown_at(time: datetime, rows: QuerySet[Any]) -> QuerySet[Any]:
    """Leave out the rows of an import that was still being written at that time."""
    if issubclass(rows.model, Posted):
        return rows.filter(Q(posting=None) | Q(posting__published_at__lte=time))
    return rows


def _write_table(archive: zipfile.ZipFile, rows: QuerySet[Any]) -> Iterator[None]:
    fields = [field for field in columns(rows.model) if not _is_secret(field)]
    names = [field.attname for field in fields]
    path = f"tables/{rows.model._meta.label_lower}.jsonl"
    with archive.open(path, "w", force_zip64=True) as table:
        for row in read_rows(rows, fields):
            by_name = dict(zip(names, row, strict=True))
            table.write(as_line(by_name))
            yield


def _write_files(archive: zipfile.ZipFile, owned_rows: list[QuerySet[Any]]) -> Iterator[None]:
    missing = []
    with closing(NamesSeen()) as seen:
        for name in seen.new_among(files_named_in(owned_rows)):
            try:
                with default_storage.open(name) as file:
                    # Stored as it is: images are compressed already.
                    archive.writestr(f"files/{name}", file.read(), zipfile.ZIP_STORED)
            except FileNotFoundError:
                missing.append(name)
            yield
    if missing:
        archive.writestr("missing.txt", "\n".join(missing) + "\n")


def _is_secret(field: ModelField) -> bool:
    if field.name == "sha256":
        # A frame's or a lab file's hash is no secret; that of a key is as good as one.
        return field.model in (Token, Invitation)
    if field.model is Webhook and field.name == "url":
        # Its path or its query is often the receiver's key.
        return True
    words = field.name.split("_")
    return "password" in words or "secret" in words


class _Pipe(io.RawIOBase):
    """A file that cannot seek, which tells `zipfile` to write each size after its data."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        """Remove and return all that has been written since the last call."""
        taken = bytes(self.waiting)
        self.waiting = bytearray()
        return taken
