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
    token = _current.set(organisation_id)
    try:
        yield
    finally:
        _current.reset(token)


def current_tenant() -> int:
    if (organisation_id := _current.get()) is None:
        raise TenancyError("This query needs an enclosing `with tenant(...)`.")
    return organisation_id


class CurrentTenant(models.Expression):
    """Looked up when the query runs, so a queryset that is kept never carries a tenant along."""

    def __init__(self) -> None:
        super().__init__(models.BigIntegerField())

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, tuple[int]]:
        return "%s", (current_tenant(),)


class _OfCurrentTenant(Exact[Any]):
    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        """The plus keeps SQLite off the organisation's index, which it believes to be selective."""
        sql, parameters = self.as_sql(compiler, connection)
        return f"+{sql}", parameters


class TenantQuerySet(models.QuerySet[M]):
    def bulk_create(self, objs: Iterable[M], *args: Any, **kwargs: Any) -> list[M]:
        rows = list(objs)
        _guard(self.model, rows)
        return super().bulk_create(rows, *args, **kwargs)

    def bulk_update(self, objs: Iterable[M], fields: Iterable[str], *args: Any, **kw: Any) -> int:
        rows, names = list(objs), list(fields)
        _guard(self.model, rows, names)
        return super().bulk_update(rows, names, *args, **kw)

    def update(self, **values: Any) -> int:
        plain = {k: v for k, v in values.items() if not hasattr(v, "resolve_expression")}
        _guard(self.model, [self.model(**plain)], plain)
        return super().update(**values)

    def raw(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TenancyError("Raw SQL cannot be limited to a tenant.")


@cache
def _scoped(model: type[M]) -> TenantQuerySet[M]:
    """Never run itself. To copy it is ten times as quick as to build it."""
    return TenantQuerySet(model).filter(_OfCurrentTenant(models.F("organisation"), CurrentTenant()))


class TenantManager(models.Manager[M]):
    def get_queryset(self) -> TenantQuerySet[M]:
        return _scoped(self.model).using(self._db)


class TenantModel(models.Model):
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
        _guard(type(self), [self], kwargs.get("update_fields"))
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        _guard(type(self), [self], ())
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


def _guard(model: type[M], rows: Sequence[M], fields: Collection[str] | None = None) -> None:
    """Give new rows their tenant, and refuse any that are, or point at, another tenant's."""
    organisation_id = current_tenant()
    for row in rows:
        row.organisation_id = row.organisation_id or organisation_id
        if row.organisation_id != organisation_id:
            raise TenancyError(f"This {model.__name__} belongs to another organisation.")
    for key in model._meta.fields:
        target = key.related_model
        if not (isinstance(target, type) and issubclass(target, TenantModel)):
            continue
        if fields is not None and key.name not in fields and key.attname not in fields:
            continue
        unproven = {
            getattr(row, key.attname)
            for row in rows
            if getattr(row._state.fields_cache.get(key.name), "organisation_id", None)
            != organisation_id
        } - {None}
        if unproven and len(target.objects.only("pk").in_bulk(unproven)) < len(unproven):
            raise TenancyError(f"This {model.__name__}'s {key.name} is another organisation's.")
