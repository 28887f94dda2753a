"""Every stored file: as the database names them, and as the storage lists them."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from django.core.files.storage import default_storage
from django.db import models

from beltlab.backups.ownership import tenant_rows
from beltlab.backups.tables import columns, read

DELETED = "deleted"
"""A folder with an empty file for each organisation that has been deleted."""


def files_of(tables: Iterable[models.QuerySet[Any]]) -> Iterator[str]:
    """A file that several rows name comes as often."""
    for rows in tables:
        for field in columns(rows.model):
            if isinstance(field, models.FileField):
                named = read(rows.exclude(**{field.name: ""}), [field])
                yield from (name for (name,) in named if name)


def named_files(organisation_id: int) -> set[str]:
    return set(files_of(tenant_rows(organisation_id)))


def stored_files(folder: str) -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (f"{folder}/{name}" for name in files)
    for name in folders:
        yield from stored_files(f"{folder}/{name}")


def delete_folder(folder: str) -> None:
    default_storage.delete_folder(folder)  # type: ignore[attr-defined]


def fits_its_name(name: str, sha256: str) -> bool:
    hashes = re.findall("[0-9a-f]{64}", name)
    return not hashes or sha256 in hashes


class NamesSeen:
    """A set in a temporary file: one camera's year of names would not fit in memory."""

    def __init__(self) -> None:
        self._names = sqlite3.connect("", check_same_thread=False)
        self._names.execute("CREATE TABLE seen (name TEXT PRIMARY KEY) WITHOUT ROWID")

    def new_among(self, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            if self._names.execute("INSERT OR IGNORE INTO seen VALUES (?)", [name]).rowcount:
                yield name

    def close(self) -> None:
        self._names.close()
