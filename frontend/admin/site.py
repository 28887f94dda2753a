"""The admin site. It has no sign-in, no rights and no look of its own: all are the product's."""

from typing import Any

from allauth.account.views import logout
from django.contrib.admin import AdminSite
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import include, path

from beltlab.accounts.access import Access, Action
from beltlab.accounts.middleware import access_of
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.streams.models import Stream
from beltlab.training.models import TrainingRun
from frontend.admin.runs import RunAdmin
from frontend.admin.scoped import ScopedAdmin
from frontend.admin.streams import StreamAdmin
from frontend.admin.versions import DeploymentAdmin, VersionAdmin
from frontend.pages import View, page

RELEASED_ADDRESSES = ("search/", "autocomplete/", "jsi18n/", "app/<slug:app_label>/")
"""Beltlab 0.1 had these. They lead to the list of streams."""


class BeltlabAdminSite(AdminSite):
    def has_permission(self, request: HttpRequest) -> bool:
        access = access_of(request)
        return access is not None and access.trains

    def admin_view(self, view: View, cacheable: bool = False) -> View:  # type: ignore[override]
        """Put a view behind the product's sign-in, for those who may train in some plant."""
        inner = super().admin_view(view, cacheable)

        def guarded(request: HttpRequest, access: Access, **parameters: Any) -> HttpResponseBase:
            access.require_anywhere(Action.TRAIN)
            return inner(request, **parameters)

        return page(guarded)

    def get_urls(self) -> list[Any]:
        to_streams = self.admin_view(_redirect_to_streams)
        routes: list[Any] = [
            path("", to_streams, name="index"),
            path("logout/", logout, name="logout"),
            *(path(address, to_streams) for address in RELEASED_ADDRESSES),
        ]
        for model_admin in self._registry.values():
            assert isinstance(model_admin, ScopedAdmin)
            routes.append(path(f"{model_admin.url_segment}/", include(model_admin.urls)))
        return routes


def _redirect_to_streams(request: HttpRequest, **parameters: str) -> HttpResponseBase:
    return redirect("admin:streams_stream_changelist")


site = BeltlabAdminSite()
site.register(Stream, StreamAdmin)
site.register(TrainingRun, RunAdmin)
site.register(ModelVersion, VersionAdmin)
site.register(Deployment, DeploymentAdmin)
