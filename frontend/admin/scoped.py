"""What keeps every list, form and action of the admin to the plants in which its user trains."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from django.contrib import messages
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.views.decorators.http import require_GET, require_POST
from unfold.admin import ModelAdmin

from beltlab.accounts.access import Access, Action
from beltlab.accounts.middleware import access_of
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from frontend.pages import View

AdminAction = Callable[[HttpRequest, Access, Any], HttpResponseBase | str]
"""A function that acts on one row, and returns a response or a message of success.

A message is shown on the row's page, and so is that of a `BadInput`.
"""


def access_in(request: HttpRequest) -> Access:
    """Give the caller's access. The admin site lets no request through without one."""
    access = access_of(request)
    assert access
    return access


def name_with_plant(stream: Stream) -> str:
    return f"{stream.plant}, {stream}"


def admin_url_of(row: Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


class ScopedAdmin(ModelAdmin):  # type: ignore[misc]
    """An admin that is read-only, but for the actions that it names. Nothing is ever deleted."""

    url_segment: ClassVar[str]
    """The part of its address that follows the admin's own."""
    actions_by_post: ClassVar[Mapping[str, AdminAction]] = {}
    """The actions that change something, by the last part of their address."""
    actions_by_get: ClassVar[Mapping[str, AdminAction]] = {}
    """The actions that only read, likewise."""
    can_add = False

    actions = None
    list_per_page = 50
    list_filter_sheet = False
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return access_in(request).all(self.model, Action.TRAIN).order_by(*self.ordering)

    def get_object(
        self, request: HttpRequest, object_id: str, from_field: str | None = None
    ) -> Any:
        return access_in(request).get(self.model, int(object_id), Action.TRAIN)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return access_in(request).trains

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access_in(request).trains

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can_add

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def log_addition(self, *args: Any) -> None:
        """Do nothing: Django's log knows no tenants. Actions go to the organisation's audit log."""

    def detail_page(self, request: HttpRequest, access: Access, row: Any) -> HttpResponseBase:
        """Show one row, in place of Django's change form."""
        raise NotImplementedError

    def render(
        self, request: HttpRequest, row: Any, template: str, context: dict[str, Any]
    ) -> HttpResponse:
        """Render a row's page inside the admin's frame."""
        admin_context = self.admin_site.each_context(request) | {"opts": self.opts, "original": row}
        return render(request, template, admin_context | context)

    def get_urls(self) -> list[URLPattern]:
        routes = [self._route("", self.changelist_view, "changelist")]
        if self.can_add:
            routes.append(self._route("add/", self.add_view, "add"))
        detail_view = require_GET(self._view_of(self.detail_page))
        routes.append(self._route("<int:pk>/", detail_view, "change"))
        for name, action in self.actions_by_post.items():
            view = require_POST(self._view_of(action))
            routes.append(self._route(f"<int:pk>/{name}/", view, name))
        for name, action in self.actions_by_get.items():
            view = require_GET(self._view_of(action))
            routes.append(self._route(f"<int:pk>/{name}/", view, name))
        return routes

    def _route(self, pattern: str, view: View, name: str) -> URLPattern:
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=full_name)

    def _view_of(self, action: AdminAction) -> View:
        def view(request: HttpRequest, pk: int) -> HttpResponseBase:
            row = self.get_object(request, str(pk))
            try:
                outcome = action(request, access_in(request), row)
            except BadInput as error:
                messages.error(request, str(error))
                return redirect(admin_url_of(row))
            if isinstance(outcome, str):
                messages.success(request, outcome)
                return redirect(admin_url_of(row))
            return outcome

        return view
