"""The scope that keeps organisations apart.

Every query on a `TenantModel` is limited to the organisation of the enclosing `tenant` block, and
fails outside one. So is every write, together with the rows that its foreign keys point at. The
one way round is the `across_tenants` manager.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, ClassVar, NoReturn, Self, TypeVar

from django.db import models
from django.db.models.lookups import Exact

_current: ContextVar[int | None] = ContextVar("tenant", default=None)
M = TypeVar("M", bound="TenantModel")


class TenancyError(RuntimeError):
    """A fault in the program: it reached for data outside its tenant."""


@contextmanager
def tenant(organisation_id: int | None) -> Iterator[None]:
    """Limit the block to one organisation. With None, every scoped query in it fails."""
    token = _current.set(organisation_id)
    try:
        yield
    finally:
        _current.reset(token)


def current_tenant() -> int:
    organisation_id = _current.get()
    if organisation_id is None:
        raise TenancyError("This query needs an enclosing `with tenant(...)`.")
    return organisation_id


class CurrentTenant(models.Expression):
    """The tenant's id as the query runs, so that a kept queryset never carries a tenant along."""

    def __init__(self) -> None:
        super().__init__(models.BigIntegerField())

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[int]]:
        return "%s", (current_tenant(),)


class _OfCurrentTenant(Exact[Any]):
    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """Add a plus, to keep SQLite off the organisation's index, which it believes selective."""
        sql, parameters = self.as_sql(compiler, connection)
        return f"+{sql}", parameters


class TenantQuerySet(models.QuerySet[M]):
    """A queryset that also checks the writes that pass by `TenantModel.save`."""

    def bulk_create(self, objs: Iterable[M], *args: Any, **kwargs: Any) -> list[M]:
        rows = list(objs)
        guard_write(self.model, rows)
        return super().bulk_create(rows, *args, **kwargs)

    def bulk_update(self, objs: Iterable[M], fields: Iterable[str], *args: Any, **kw: Any) -> int:
        rows = list(objs)
        names = list(fields)
        guard_write(self.model, rows, names)
        return super().bulk_update(rows, names, *args, **kw)

    def update(self, **values: Any) -> int:
        # Only the database knows an expression's value. The others are checked as one row.
        constants = {name: value for name, value in values.items() if not _is_expression(value)}
        guard_write(self.model, [self.model(**constants)], fields=constants)
        return super().update(**values)

    def raw(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TenancyError("Raw SQL cannot be limited to a tenant.")


def _is_expression(value: object) -> bool:
    return hasattr(value, "resolve_expression")


@cache
def _scoped(model: type[M]) -> TenantQuerySet[M]:
    """Build the queryset that all others copy, which is ten times as quick. It is never run."""
    return TenantQuerySet(model).filter(_OfCurrentTenant(models.F("organisation"), CurrentTenant()))


class TenantManager(models.Manager[M]):
    def get_queryset(self) -> TenantQuerySet[M]:
        return _scoped(self.model).using(self._db)


class TenantModel(models.Model):
    """A row that belongs to one organisation."""

    PLANT: ClassVar[str] = ""
    """The lookup that leads from this model to its plant, if it belongs to one."""

    organisation = models.ForeignKey(
        "accounts.Organisation", models.CASCADE, related_name="+", editable=False
    )

    objects: ClassVar[TenantManager[Self]] = TenantManager()
    across_tenants: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True
        base_manager_name = "objects"

    def save(self, *args: Any, **kwargs: Any) -> None:
        guard_write(type(self), [self], fields=kwargs.get("update_fields"))
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        guard_write(type(self), [self], fields=())
        return super().delete(*args, **kwargs)


class Record(TenantModel):
    """A row that is evidence: it is added, and never changed."""

    created_at = models.DateTimeField(auto_now_add=True)

    class Meta(TenantModel.Meta):
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(f"A {self._meta.verbose_name} is never changed. Add a new one.")
        super().save(*args, **kwargs)


def guard_write(model: type[M], rows: Sequence[M], fields: Collection[str] | None = None) -> None:
    """Give new rows their tenant, and refuse any that are, or point at, another tenant's.

    `fields` names those that are written. None stands for all.
    """
    organisation_id = current_tenant()
    for row in rows:
        if not row.organisation_id:
            row.organisation_id = organisation_id
        if row.organisation_id != organisation_id:
            raise TenancyError(f"This {model.__name__} belongs to another organisation.")

    for key in model._meta.fields:
        target = tenant_model_behind(key)
        if target is None:
            continue
        is_written = fields is None or key.name in fields or key.attname in fields
        if not is_written:
            continue
        unproven_ids = _unproven_target_ids(rows, key, organisation_id)
        if not unproven_ids:
            continue
        # This query is scoped like any other, so it leaves out another tenant's rows.
        own_targets = target.objects.only("pk").in_bulk(unproven_ids)
        if len(own_targets) < len(unproven_ids):
            raise TenancyError(f"This {model.__name__}'s {key.name} is another organisation's.")


def tenant_model_behind(field: "models.Field[Any, Any]") -> type[TenantModel] | None:
    """Give the model that a foreign key points at, if it is a tenant's. Other fields give None."""
    target = field.related_model
    if isinstance(target, type) and issubclass(target, TenantModel):
        return target
    return None


def _unproven_target_ids(
    rows: Sequence[TenantModel], key: "models.Field[Any, Any]", organisation_id: int
) -> set[int]:
    """Collect the key's values, but for those whose row is loaded and is the tenant's own."""
    target_ids = set()
    for row in rows:
        loaded_target = row._state.fields_cache.get(key.name)
        if getattr(loaded_target, "organisation_id", None) == organisation_id:
            continue
        target_id = getattr(row, key.attname)
        if target_id is not None:
            target_ids.add(target_id)
    return target_ids
