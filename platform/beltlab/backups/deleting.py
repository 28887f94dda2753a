"""Removing an organisation, with its rows, its files, and the people who belong nowhere else.

It is closed first, in one statement: nobody can enter it any more, and its jobs do nothing. Its
rows then go a few at a time, and what is left, with its people, in one last transaction. If that
takes long or is broken off, a job finishes it.
"""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import uuid4

from django.apps import apps
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import IntegrityError, OperationalError, models, transaction
from django.utils import timezone

from beltlab.accounts.models import Membership, Organisation, User
from beltlab.accounts.tenancy import TenantModel, current_tenant, tenant
from beltlab.backups.files import DELETION_MARKS, delete_folder
from beltlab.backups.ownership import tenant_rows, users_of
from beltlab.backups.tables import ModelClass, ModelField, columns, erase, rows_of, tables
from beltlab.databases.steps import short_step
from beltlab.events import ErasingAdvanced, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.jobs.models import Job
from beltlab.jobs.names import JobName
from beltlab.jobs.outages import StorageDown

ATTEMPTS = 5
ROWS_AT_A_TIME = 1000
A_JOB_S = 10


class FilesRemain(StorageDown):
    """The organisation's rows are deleted, but not all of its files."""


def delete_organisation(organisation_id: int, within_s: float = math.inf) -> bool:
    """Close it, and delete its rows and then its files. Tell whether that is done.

    After `within_s`, the rest is left to a job.

    By the mark left here, the storage audit finds any file that a crash between the two has
    spared, or that an upload or a worker under way has written since.
    """
    default_storage.save(f"{DELETION_MARKS}/{organisation_id}", ContentFile(b""))
    still_open = Organisation.objects.filter(pk=organisation_id)
    still_open.update(closed_at=timezone.now(), name=f"closed {uuid4()}")  # Its name is free again.
    with tenant(organisation_id):
        if not _erase_bulk(organisation_id, within_s):
            return False
        for attempt in range(1, ATTEMPTS + 1):
            try:
                with short_step():
                    _delete_the_rest(organisation_id)
                break
            except OperationalError:
                # An upload or a worker that was under way can deadlock with it.
                if attempt == ATTEMPTS:
                    raise
    return True


def _delete_files(organisation_id: int) -> None:
    try:
        delete_folder(str(organisation_id))
    except StorageDown as error:
        raise FilesRemain(
            f"Organisation {organisation_id} is deleted, but some of its files remain. Mend this, "
            f"and run 'beltlab audit-storage --remove-spare': {error}"
        ) from None


def closed_organisations() -> models.QuerySet[Any]:
    """Find those that are still to be deleted, each as a row of its own tenant."""
    closed = Organisation.including_closed.exclude(closed_at=None)
    return closed.annotate(organisation=models.F("pk"))


def erase_further(organisation_ids: list[int]) -> Commit:
    """Go on deleting a closed organisation for a while."""
    (organisation_id,) = organisation_ids
    if (
        not closed_organisations()
        .filter(pk=organisation_id, organisation=current_tenant())
        .exists()
    ):
        return nothing_to_commit
    if _erase_bulk(organisation_id, A_JOB_S):
        return partial(_delete_the_rest, organisation_id)
    return partial(announce, ErasingAdvanced(organisation_id))


def _erase_bulk(organisation_id: int, within_s: float) -> bool:
    """Erase rows that nothing points at, again and again. Tell whether there are no more."""
    started = time.monotonic()
    while (some_rows := _next_rows(organisation_id)) is not None:
        # An upload or a worker that was under way may have pointed at one of them since.
        with suppress(IntegrityError), short_step():
            erase(some_rows)
        if time.monotonic() - started > within_s:
            return False
    return True


def _next_rows(organisation_id: int) -> models.QuerySet[Any] | None:
    """Choose some rows of one table that can go without breaking a foreign key."""
    owned = {rows.model: rows for rows in tenant_rows(organisation_id)}
    emptied = {model for model, rows in owned.items() if not rows.exists()}
    # The last transaction needs these, to find the people and to be a job's commit.
    owned[Membership] = owned[Membership].none()
    owned[Job] = owned[Job].exclude(kind=JobName.ERASE)

    keys_by_model: dict[ModelClass, list[ModelField]] = {}
    for model in owned.keys() - emptied:
        keys_by_model[model] = [key for key in _keys_to(model) if key.model not in emptied]
    # Tables that none points at come first, so no search passes over many rows that must stay.
    for model in sorted(keys_by_model, key=lambda model: len(keys_by_model[model])):
        free = owned[model]
        for key in keys_by_model[model]:
            pointing = rows_of(key.model).filter(**{key.name: models.OuterRef("pk")})
            free = free.exclude(models.Exists(pointing))
        ids = list(free.order_by().values_list("pk", flat=True)[:ROWS_AT_A_TIME])
        if ids:
            return rows_of(model).filter(pk__in=ids)
    return None


def _delete_the_rest(organisation_id: int) -> None:
    """Delete all its rows, and its files once that has committed. Runs in a transaction."""
    organisation = Organisation.including_closed.filter(pk=organisation_id)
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
    transaction.on_commit(partial(_delete_files, organisation_id))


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
