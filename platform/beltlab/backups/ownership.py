"""Which rows are an organisation's. Found from Django's models, so that no new one is missed."""

from typing import Any

from django.apps import apps
from django.db.models import QuerySet

from beltlab.accounts.models import Membership, User
from beltlab.accounts.tenancy import TenantModel
from beltlab.backups.tables import Model, columns, rows_of, tables


def tenant_rows(organisation_id: int) -> list[QuerySet[Any]]:
    """A link comes before the rows that it joins, since only they say whose it is."""
    links = [(model, _way_from_link(model)) for model in tables(apps) if model._meta.auto_created]
    owned = [(model, "organisation") for model in tables(apps) if issubclass(model, TenantModel)]
    return [rows_of(model).filter(**{way: organisation_id}) for model, way in links + owned if way]


def members(organisation_id: int) -> QuerySet[User]:
    memberships = rows_of(Membership).filter(organisation=organisation_id)
    return User.objects.filter(pk__in=memberships.values("user"))


def _way_from_link(link: Model) -> str:
    """The table of a many-to-many field has no organisation of its own."""
    for key in columns(link):
        if isinstance(key.related_model, type) and issubclass(key.related_model, TenantModel):
            return f"{key.name}__organisation"
    return ""
