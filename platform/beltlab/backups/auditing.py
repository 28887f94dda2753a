"""The storage, held against the database."""

import hashlib
from dataclasses import dataclass, field
from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.accounts.models import Organisation
from beltlab.backups.files import DELETED, fits_its_name, named_files, stored_files

SETTLED_AFTER = timedelta(hours=1)
"""A file is written before its row, so a young one without a row is no fault."""


@dataclass
class Audit:
    checked: int = 0
    missing: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    spare: list[str] = field(default_factory=list)


def audit(deep: bool, remove_spare: bool) -> Audit:
    """With `deep`, each file is read and held against the hash in its name."""
    found = Audit()
    for pk in Organisation.objects.values_list("pk", flat=True):
        named, stored = named_files(pk), set(stored_files(str(pk)))
        # Asked again, since uploads and retention go on while the storage is being listed.
        still_named = named_files(pk)
        found.checked += len(named)
        found.missing += sorted((named & still_named) - stored)
        found.damaged += [name for name in sorted(named & stored) if deep and not _is_whole(name)]
        settled = timezone.now() - SETTLED_AFTER
        unnamed = sorted(stored - named - still_named)
        found.spare += [
            name for name in unnamed if default_storage.get_modified_time(name) < settled
        ]
    # Only by a mark, or pointing a new database at the storage would make every file spare.
    for mark in stored_files(DELETED):
        folder = mark.rpartition("/")[2]
        if folder.isdecimal() and not Organisation.objects.filter(pk=folder).exists():
            found.spare += stored_files(folder)
    for name in found.spare if remove_spare else ():
        default_storage.delete(name)
    return found


def _is_whole(name: str) -> bool:
    try:
        with default_storage.open(name) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return True  # Retention has just removed it.
    return fits_its_name(name, digest)
