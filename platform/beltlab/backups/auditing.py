"""The storage, held against the database."""

import hashlib
from dataclasses import dataclass, field
from datetime import timedelta

from django.core.files.storage import default_storage
from django.utils import timezone

from beltlab.accounts.models import Organisation
from beltlab.backups.files import (
    DELETION_MARKS,
    delete_folder,
    fits_its_name,
    named_files,
    stored_files,
)

SETTLED_AFTER = timedelta(hours=1)
"""A file is written before its row, so a young one without a row is no fault."""


@dataclass
class StorageAudit:
    checked: int = 0
    missing: list[str] = field(default_factory=list)
    """A row names them, but the storage lacks them."""
    damaged: list[str] = field(default_factory=list)
    """They do not match the hash in their name."""
    spare: list[str] = field(default_factory=list)
    """No row names them."""


def audit_storage(deep: bool, remove_spare: bool) -> StorageAudit:
    """Compare the stored files with those that rows name. `deep` also reads and hashes each."""
    audit = StorageAudit()
    for organisation_id in Organisation.objects.values_list("pk", flat=True):
        _audit_organisation(organisation_id, deep, remove_spare, audit)
    for folder in _folders_of_deleted_organisations():
        audit.spare += stored_files(folder)
        if remove_spare:
            delete_folder(folder)  # With any old versions, which no listing shows.
    return audit


def _audit_organisation(
    organisation_id: int, deep: bool, remove_spare: bool, audit: StorageAudit
) -> None:
    """Add the findings in one organisation's folder to the audit."""
    # Asked twice, since uploads and retention go on while the storage is being listed.
    named_before = named_files(organisation_id)
    stored = set(stored_files(str(organisation_id)))
    named_after = named_files(organisation_id)

    audit.checked += len(named_before)
    audit.missing += sorted((named_before & named_after) - stored)
    if deep:
        for name in sorted(named_before & stored):
            if not _is_whole(name):
                audit.damaged.append(name)
    for name in sorted(stored - named_before - named_after):
        if not _has_settled(name):
            continue
        audit.spare.append(name)
        if remove_spare:
            # At once, since a frame that is sent again writes the same name.
            default_storage.delete(name)


def _has_settled(name: str) -> bool:
    try:
        return default_storage.get_modified_time(name) < timezone.now() - SETTLED_AFTER
    except FileNotFoundError:
        return False  # An upload has given it its real name, or retention has removed it.


def _folders_of_deleted_organisations() -> list[str]:
    # Only by a mark, or pointing a new database at the storage would make every file spare.
    folders = []
    for mark in stored_files(DELETION_MARKS):
        folder = mark.split("/")[-1]
        if folder.isdecimal() and not Organisation.objects.filter(pk=folder).exists():
            folders.append(folder)
    return folders


def _is_whole(name: str) -> bool:
    try:
        with default_storage.open(name) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return True  # Retention has just removed it.
    return fits_its_name(name, digest)
