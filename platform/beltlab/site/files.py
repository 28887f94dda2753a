"""Every stored file: as the database names them, and as the storage lists them."""

from collections.abc import Iterator

from django.apps import apps
from django.core.files.storage import default_storage
from django.db import models

from beltlab.accounts.tenancy import TenantModel


def tenant_models() -> list[type[TenantModel]]:
    return [model for model in apps.get_models() if issubclass(model, TenantModel)]


def named_files(organisation_id: int) -> set[str]:
    names: set[str] = set()
    for model in tenant_models():
        rows = model.across_tenants.filter(organisation=organisation_id)
        for field in model._meta.fields:
            if isinstance(field, models.FileField):
                names.update(
                    rows.exclude(**{field.name: ""}).values_list(field.name, flat=True).iterator()
                )
    return names


def stored_files(folder: str) -> Iterator[str]:
    try:
        folders, files = default_storage.listdir(folder)
    except FileNotFoundError:
        return
    yield from (f"{folder}/{name}" for name in files)
    for name in folders:
        yield from stored_files(f"{folder}/{name}")
