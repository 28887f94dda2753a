"""What keeps every list, form and action of the admin to the plants in which its user trains."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from django.contrib import messages
from django.db.models import QuerySet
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

AdminAction = Callable[[HttpRequest, Access, Any], HttpResponseBase | str]
"""Done to one row. Words lead back to the row's page, as does a `BadInput`."""


def access_in(request: HttpRequest) -> Access:
    access = access_of(request)
    assert access
    return access


def with_plant(stream: Stream) -> str:
    return f"{stream.plant}, {stream}"


def page_of(row: Any) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


class Scoped(ModelAdmin):  # type: ignore[misc]
    """Read-only, but for the deeds that it names. Nothing here is ever deleted."""

    path: ClassVar[str]
    posts: ClassVar[Mapping[str, AdminAction]] = {}
    gets: ClassVar[Mapping[str, AdminAction]] = {}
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
        """Deeds go to the organisation's audit log. Django's own knows no tenants."""

    def details(self, request: HttpRequest, access: Access, row: Any) -> HttpResponseBase:
        raise NotImplementedError

    def render(
        self, request: HttpRequest, row: Any, template: str, context: dict[str, Any]
    ) -> HttpResponse:
        known = self.admin_site.each_context(request) | {"opts": self.opts, "original": row}
        return render(request, f"admin/beltlab/{template}", known | context)

    def get_urls(self) -> list[URLPattern]:
        def route(pattern: str, view: Callable[..., HttpResponseBase], name: str) -> URLPattern:
            return path(
                pattern,
                self.admin_site.admin_view(view),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )

        deeds = [(name, require_POST(self._view(deed))) for name, deed in self.posts.items()]
        deeds += [(name, require_GET(self._view(deed))) for name, deed in self.gets.items()]
        return [
            route("", self.changelist_view, "changelist"),
            *[route("add/", self.add_view, "add")] * self.can_add,
            route("<int:pk>/", require_GET(self._view(self.details)), "change"),
            *(route(f"<int:pk>/{name}/", view, name) for name, view in deeds),
        ]

    def _view(self, deed: AdminAction) -> Callable[..., HttpResponseBase]:
        def view(request: HttpRequest, pk: int) -> HttpResponseBase:
            row = self.get_object(request, str(pk))
            try:
                if not isinstance(answer := deed(request, access_in(request), row), str):
                    return answer
                messages.success(request, answer)
            except BadInput as error:
                messages.error(request, str(error))
            return redirect(page_of(row))

        return view
