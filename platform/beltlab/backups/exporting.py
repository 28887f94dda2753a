"""All of one organisation's data, as a zip file that any program can read."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.core.files.storage import default_storage

from beltlab.accounts.models import Organisation
from beltlab.backups.files import NamesSeen, files_of
from beltlab.backups.ownership import members, tenant_rows
from beltlab.backups.tables import Column, as_line, columns, read

CHUNK_BYTES = 2**20
README = """\
tables/  One file for each table, and one JSON object a line. Times are ISO 8601 with their offset,
         and binary values are base64. A column that ends in _id names a row of another table.
files/   Images, lab files and models, under the names that the tables give them.

Passwords, tokens and other secrets are left out. missing.txt, if there is one, lists the files
that a table names but the storage no longer had.
"""


def export_organisation(organisation_id: int) -> Iterator[bytes]:
    """Needs no tenant's scope and holds no transaction, so it can be a streamed response.

    What is added while it runs may be in some tables and not yet in others.
    """
    out = _Pipe()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for _ in _fill(archive, organisation_id):
            if len(out.waiting) >= CHUNK_BYTES:
                yield out.take()
    yield out.take()


def _fill(archive: zipfile.ZipFile, organisation_id: int) -> Iterator[None]:
    """Yields wherever what has been written may be sent on."""
    owned = tenant_rows(organisation_id)
    archive.writestr("README.txt", README)
    for rows in (Organisation.objects.filter(pk=organisation_id), members(organisation_id), *owned):
        fields = [field for field in columns(rows.model) if not _is_secret(field)]
        names = [field.attname for field in fields]
        path = f"tables/{rows.model._meta.label_lower}.jsonl"
        with archive.open(path, "w", force_zip64=True) as table:
            for row in read(rows, fields):
                table.write(as_line(dict(zip(names, row, strict=True))))
                yield
    missing = []
    with closing(NamesSeen()) as seen:
        for name in seen.new_among(files_of(owned)):
            try:
                with default_storage.open(name) as file:
                    # Stored as it is: images are compressed already.
                    archive.writestr(f"files/{name}", file.read(), zipfile.ZIP_STORED)
            except FileNotFoundError:
                missing.append(f"{name}\n")
            yield
    if missing:
        archive.writestr("missing.txt", "".join(missing))


def _is_secret(field: Column) -> bool:
    """A frame's or a lab file's `sha256` is no secret; that of a key is as good as one."""
    if field.name == "sha256":
        return field.model.__name__ in ("Token", "Invitation")
    return bool({"password", "secret"} & set(field.name.split("_")))


class _Pipe(io.RawIOBase):
    """It cannot seek, which tells `zipfile` to write each size after its data."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: Any) -> int:
        self.waiting += data
        return len(data)

    def take(self) -> bytes:
        taken, self.waiting = bytes(self.waiting), bytearray()
        return taken
