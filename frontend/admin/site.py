"""The admin site. It has no sign-in and no rights of its own: both are the product's."""

from typing import Any

from allauth.account.views import logout
from csp.decorators import csp_update
from django.contrib.admin.views.autocomplete import AutocompleteJsonView
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import include, path
from unfold.sites import UnfoldAdminSite

from beltlab.accounts.access import Access, Action
from beltlab.accounts.middleware import access_of
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.streams.models import Stream
from beltlab.training.models import TrainingRun
from frontend.admin.runs import RunAdmin
from frontend.admin.scoped import name_with_plant
from frontend.admin.streams import StreamAdmin
from frontend.admin.versions import DeploymentAdmin, VersionAdmin
from frontend.pages import View, page

UNFOLD_CSP = {"script-src": ["'unsafe-eval'"], "style-src": ["'unsafe-inline'"]}
"""Alpine.js evaluates its attributes, and the theme's colours are inline."""


class StreamAutocomplete(AutocompleteJsonView):
    def serialize_result(self, obj: Any, to_field_name: str) -> dict[str, str]:
        return {"id": str(obj.pk), "text": name_with_plant(obj)}


class BeltlabAdminSite(UnfoldAdminSite):  # type: ignore[misc]
    def has_permission(self, request: HttpRequest) -> bool:
        access = access_of(request)
        return access is not None and access.trains

    def admin_view(self, view: View, cacheable: bool = False) -> View:
        """Put a view behind the product's sign-in, for those who may train in some plant."""
        inner = super().admin_view(view, cacheable)

        def guarded(request: HttpRequest, access: Access, **parameters: Any) -> HttpResponseBase:
            access.require_anywhere(Action.TRAIN)
            return inner(request, **parameters)

        return csp_update(UNFOLD_CSP)(page(guarded))

    def get_urls(self) -> list[Any]:
        autocomplete = StreamAutocomplete.as_view(admin_site=self)
        routes: list[Any] = [
            path("", self.admin_view(_redirect_to_streams), name="index"),
            path("logout/", logout, name="logout"),
            path("search/", self.admin_view(self.search), name="search"),
            path("autocomplete/", self.admin_view(autocomplete), name="autocomplete"),
            path("jsi18n/", self.admin_view(self.i18n_javascript, cacheable=True), name="jsi18n"),
            path("app/<slug:app_label>/", self.admin_view(_redirect_to_streams), name="app_list"),
        ]
        for model_admin in self._registry.values():
            routes.append(path(f"{model_admin.url_segment}/", include(model_admin.urls)))
        return routes


def _redirect_to_streams(request: HttpRequest, **parameters: str) -> HttpResponseBase:
    return redirect("admin:streams_stream_changelist")


site = BeltlabAdminSite()
site.register(Stream, StreamAdmin)
site.register(TrainingRun, RunAdmin)
site.register(ModelVersion, VersionAdmin)
site.register(Deployment, DeploymentAdmin)
