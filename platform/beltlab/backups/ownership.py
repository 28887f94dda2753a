"""Which rows are an organisation's. Found from Django's models, so that no new one is missed."""

from typing import Any

from django.apps import apps
from django.db.models import QuerySet

from beltlab.accounts.models import Membership, User
from beltlab.accounts.tenancy import TenantModel, tenant_model_behind
from beltlab.backups.tables import ModelClass, columns, rows_of, tables


def tenant_rows(organisation_id: int) -> list[QuerySet[Any]]:
    """Select the organisation's rows, in one queryset for each table.

    The tables of many-to-many fields come first: only the rows that a link joins say whose it is.
    """
    links = []
    owned = []
    for model in tables(apps):
        if issubclass(model, TenantModel):
            owned.append(rows_of(model).filter(organisation=organisation_id))
        elif model._meta.auto_created:
            lookup = _lookup_from_link(model)
            if lookup:
                links.append(rows_of(model).filter(**{lookup: organisation_id}))
    return links + owned


def users_of(organisation_id: int) -> QuerySet[User]:
    memberships = rows_of(Membership).filter(organisation=organisation_id)
    return User.objects.filter(pk__in=memberships.values("user"))


def _lookup_from_link(link: ModelClass) -> str | None:
    """Find the lookup from a many-to-many table to its organisation, if it has one."""
    for key in columns(link):
        if tenant_model_behind(key):
            return f"{key.name}__organisation"
    return None
