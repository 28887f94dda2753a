"""Removing an organisation, with its rows, its files, and the people who belong nowhere else."""

from collections.abc import Iterator
from functools import partial

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import OperationalError, models, transaction

from beltlab.accounts.models import Organisation, User
from beltlab.accounts.tenancy import TenantModel, tenant
from beltlab.backups.files import DELETED, delete_folder
from beltlab.backups.ownership import members, tenant_rows
from beltlab.backups.tables import Column, Model, columns, erase, rows_of, tables

ATTEMPTS = 5


def delete_organisation(organisation_id: int) -> None:
    """The rows go in one transaction, and the files once that has committed.

    By the mark left here, the storage audit finds any file that a crash between the two has
    spared, or that an upload or a worker under way has written since.
    """
    default_storage.save(f"{DELETED}/{organisation_id}", ContentFile(b""))
    for attempt in range(1, ATTEMPTS + 1):
        try:
            with tenant(organisation_id), transaction.atomic():
                _delete_rows(organisation_id)
            break
        except OperationalError:
            # An upload or a worker that was under way can deadlock with it.
            if attempt == ATTEMPTS:
                raise
    transaction.on_commit(partial(delete_folder, str(organisation_id)))


def _delete_rows(organisation_id: int) -> None:
    organisation = Organisation.objects.filter(pk=organisation_id)
    # Every new row points at this one, so with its lock nothing more can be added.
    if not organisation.select_for_update():
        return
    people = _people_of_no_other(organisation_id)
    doomed = [*tenant_rows(organisation_id), organisation]
    owned = {rows.model for rows in doomed}
    for rows in doomed:
        for model, key in _keys_to(rows.model):
            if model not in owned:
                pointing = rows_of(model).filter(**{f"{key.name}__in": rows})
                if key.null:
                    pointing.update(**{key.name: None})
                else:
                    pointing.delete()
    for rows in doomed:
        erase(rows)
    User.objects.filter(pk__in=people).delete()


def _people_of_no_other(organisation_id: int) -> list[int]:
    """Not anyone whom another tenant's rows name."""
    users = members(organisation_id)
    for model, key in _keys_to(User):
        if issubclass(model, TenantModel):
            naming = rows_of(model).filter(**{key.name: models.OuterRef("pk")})
            users = users.exclude(models.Exists(naming.exclude(organisation=organisation_id)))
    return list(users.values_list("pk", flat=True))


def _keys_to(target: Model) -> Iterator[tuple[Model, Column]]:
    for model in tables(apps):
        for key in columns(model):
            if isinstance(key, models.ForeignKey) and key.target_field.model is target:
                yield model, key
