"""What keeps every list, form and action of the admin to the plants in which its user trains."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from django import forms
from django.contrib import messages
from django.contrib.admin import ModelAdmin, ShowFacets
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_GET, require_POST
from django_stubs_ext import StrOrPromise

from beltlab.accounts.access import Access, Action
from beltlab.accounts.middleware import access_of
from beltlab.accounts.models import Plant
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from frontend.admin.lists import Filters, shown_list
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


def plant_filter(access: Access) -> forms.Field:
    plants = access.all(Plant, Action.TRAIN)
    return forms.ModelChoiceField(plants, label=_("Plant"), required=False, empty_label=_("All"))


class ScopedAdmin(ModelAdmin[Any]):
    """An admin that is read-only, but for the actions that it names. Nothing is ever deleted."""

    url_segment: ClassVar[str]
    """The part of its address that follows the admin's own."""
    list_title: ClassVar[StrOrPromise]
    when_empty: ClassVar[StrOrPromise]
    """What its list says while there are no rows: what to do next."""
    actions_by_post: ClassVar[Mapping[str, AdminAction]] = {}
    """The actions that change something, by the last part of their address."""
    actions_by_get: ClassVar[Mapping[str, AdminAction]] = {}
    """The actions that only read, likewise."""

    actions = None
    list_per_page = 50
    show_facets = ShowFacets.NEVER
    show_full_result_count = False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return (
            access_in(request).all(self.model, Action.TRAIN).order_by(*self.get_ordering(request))
        )

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return access_in(request).trains

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def filters(self, access: Access) -> Filters:
        raise NotImplementedError

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return request is not None and lookup in self.filters(access_in(request))

    def list_page(self, request: HttpRequest) -> HttpResponse:
        shown = shown_list(self, request, self.filters(access_in(request)))
        context = {"title": self.list_title, "list": shown, "when_empty": self.when_empty}
        return render(request, "admin/beltlab/list.html", context)

    def detail_page(self, request: HttpRequest, access: Access, row: Any) -> HttpResponseBase:
        """Show one row, in place of Django's change form."""
        raise NotImplementedError

    def get_urls(self) -> list[URLPattern]:
        routes = [self.route("", self.list_page, "changelist")]
        detail_view = require_GET(self._view_of(self.detail_page))
        routes.append(self.route("<int:pk>/", detail_view, "change"))
        for name, action in self.actions_by_post.items():
            view = require_POST(self._view_of(action))
            routes.append(self.route(f"<int:pk>/{name}/", view, name))
        for name, action in self.actions_by_get.items():
            view = require_GET(self._view_of(action))
            routes.append(self.route(f"<int:pk>/{name}/", view, name))
        return routes

    def route(self, pattern: str, view: View, name: str) -> URLPattern:
        full_name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
        return path(pattern, self.admin_site.admin_view(view), name=full_name)

    def _view_of(self, action: AdminAction) -> View:
        def view(request: HttpRequest, pk: int) -> HttpResponseBase:
            access = access_in(request)
            row = access.get(self.model, pk, Action.TRAIN)
            try:
                outcome = action(request, access, row)
            except BadInput as error:
                messages.error(request, str(error))
                return redirect(admin_url_of(row))
            if isinstance(outcome, str):
                messages.success(request, outcome)
                return redirect(admin_url_of(row))
            return outcome

        return view
