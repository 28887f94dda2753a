"""Removing an organisation, with its rows, its files, and the people who belong nowhere else."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError, models, transaction

from beltlab.accounts.models import Organisation, User
from beltlab.accounts.tenancy import TenantModel, tenant
from beltlab.backups.files import DELETION_MARKS, delete_folder
from beltlab.backups.ownership import tenant_rows, users_of
from beltlab.backups.tables import ModelClass, ModelField, columns, erase, rows_of, tables
from beltlab.jobs.outages import StorageDown

ATTEMPTS = 5


class FilesRemain(StorageDown):
    """The organisation's rows are deleted, but not all of its files."""


def delete_organisation(organisation_id: int) -> None:
    """Delete the rows in one transaction, and the files once that has committed.

    By the mark left here, the storage audit finds any file that a crash between the two has
    spared, or that an upload or a worker under way has written since.
    """
    default_storage.save(f"{DELETION_MARKS}/{organisation_id}", ContentFile(b""))
    for attempt in range(1, ATTEMPTS + 1):
        try:
            with tenant(organisation_id), transaction.atomic():
                _delete_rows(organisation_id)
            break
        except OperationalError:
            # An upload or a worker that was under way can deadlock with it.
            if attempt == ATTEMPTS:
                raise
    transaction.on_commit(partial(_delete_files, organisation_id))


def _delete_files(organisation_id: int) -> None:
    try:
        delete_folder(str(organisation_id))
    except StorageDown as error:
        raise FilesRemain(
            f"Organisation {organisation_id} is deleted, but some of its files remain. Mend this, "
            f"and run 'beltlab audit-storage --remove-spare': {error}"
        ) from None


def _delete_rows(organisation_id: int) -> None:
    organisation = Organisation.objects.filter(pk=organisation_id)
    # Every new row points at this one, so with its lock nothing more can be added.
    locked = list(organisation.select_for_update())
    if not locked:
        return
    user_ids = _users_of_no_other_tenant(organisation_id)
    owned_rows = [*tenant_rows(organisation_id), organisation]
    owned_models = {rows.model for rows in owned_rows}
    for rows in owned_rows:
        _release_from_shared_tables(rows, owned_models)
    for rows in owned_rows:
        erase(rows)
    User.objects.filter(pk__in=user_ids).delete()


def _release_from_shared_tables(rows: models.QuerySet[Any], owned_models: set[ModelClass]) -> None:
    """Clear the keys to these rows in tables of no tenant, or delete the rows that need them."""
    for key in _keys_to(rows.model):
        if key.model in owned_models:
            continue
        pointing = rows_of(key.model).filter(**{f"{key.name}__in": rows})
        if key.null:
            pointing.update(**{key.name: None})
        else:
            pointing.delete()


def _users_of_no_other_tenant(organisation_id: int) -> list[int]:
    """List the ids of the members whom no row of another tenant names."""
    users = users_of(organisation_id)
    for key in _keys_to(User):
        if not issubclass(key.model, TenantModel):
            continue
        naming_the_user = rows_of(key.model).filter(**{key.name: models.OuterRef("pk")})
        of_other_tenants = naming_the_user.exclude(organisation=organisation_id)
        users = users.exclude(models.Exists(of_other_tenants))
    return list(users.values_list("pk", flat=True))


def _keys_to(target: ModelClass) -> Iterator[ModelField]:
    """Yield the foreign keys, of all tables, that point at the model."""
    for model in tables(apps):
        for key in columns(model):
            if isinstance(key, models.ForeignKey) and key.target_field.model is target:
                yield key
