"""Every stored file: as the database names them, and as the storage lists them."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.files.storage import default_storage
from django.db import models

from beltlab.backups.ownership import tenant_rows
from beltlab.backups.tables import columns, read_rows

DELETION_MARKS = "deleted"
"""A folder with an empty file for each organisation that has been deleted."""


def files_named_in(tables: Iterable[models.QuerySet[Any]]) -> Iterator[str]:
    """Yield the name in each file field of these rows. One that several name comes as often."""
    for rows in tables:
        for field in columns(rows.model):
            if not isinstance(field, models.FileField):
                continue
            with_file = rows.exclude(**{field.name: ""})
            for (name,) in read_rows(with_file, [field]):
                if name:
                    yield name


def named_files(organisation_id: int) -> set[str]:
    """Collect the files that an organisation's rows name."""
    return set(files_named_in(tenant_rows(organisation_id)))


def stored_files(folder: str) -> Iterator[str]:
    """Yield the files that the storage has in a folder, at any depth."""
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    for name in files:
        yield f"{folder}/{name}"
    for name in folders:
        yield from stored_files(f"{folder}/{name}")


def delete_folder(folder: str) -> None:
    default_storage.delete_folder(folder)  # type: ignore[attr-defined]


def fits_its_name(name: str, sha256: str) -> bool:
    """Tell whether a file's name has the hash of its content, or no hash at all."""
    hashes = re.findall("[0-9a-f]{64}", name)
    return not hashes or sha256 in hashes


class NamesSeen:
    """A set in a temporary file: one camera's year of names would not fit in memory."""

    def __init__(self) -> None:
        self._names = sqlite3.connect("", check_same_thread=False)
        self._names.execute("CREATE TABLE seen (name TEXT PRIMARY KEY) WITHOUT ROWID")

    def new_among(self, names: Iterable[str]) -> Iterator[str]:
        """Add the names, and yield those that were not in the set."""
        for name in names:
            inserted = self._names.execute("INSERT OR IGNORE INTO seen VALUES (?)", [name])
            if inserted.rowcount:
                yield name

    def close(self) -> None:
        self._names.close()
