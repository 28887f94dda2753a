"""Model versions, their gate, and the log of what went live."""

from typing import Any

from django.contrib.admin import display
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.reports.figures import figure
from beltlab.reports.model_card import model_card
from beltlab.reports.wording import local
from beltlab.reports.worst_samples import worst_samples
from beltlab.streams.periods import days_from
from beltlab.streams.quantities import label_of, quantity_choices
from beltlab.training import gate
from beltlab.training.datasets import carries, is_carried
from beltlab.training.exchange import model_file
from beltlab.training.reprocessing import start_reprocessing
from estimators.errors import BadInput
from frontend.admin.guards import guard_live_model
from frontend.admin.lists import Filters, choice_filter, link, pill
from frontend.admin.scoped import ScopedAdmin, admin_url_of, name_with_plant, plant_filter
from frontend.admin.standing import standing_of, with_deployments
from frontend.documents import document_context
from frontend.downloads import attachment
from frontend.forms.fields import reason_in
from frontend.forms.filters import PeriodFilter
from frontend.pages import answer_poll

LISTED_REPROCESSINGS = 10


def promote(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    if not version.number:
        raise BadInput(_("The uncalibrated model answers only until there is another."))
    guard_live_model(request, version)
    gate.promote(gate.gate_of(version), access.name, reason_in(request.POST))
    message = gettext("Version {number} is live. It answers for frames from now on.")
    return message.format(number=version.number)


def roll_back(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    guard_live_model(request, version)
    earlier = gate.roll_back(version, access.name, reason_in(request.POST))
    return gettext("Rolled back. Version {number} is live again.").format(number=earlier.number)


def reprocess(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    form = PeriodFilter(request.POST)
    given = form.cleaned_data if form.is_valid() else {}
    since = given.get("since")
    until = given.get("until")
    if since is None or until is None or since > until:
        raise BadInput(_("Give the first and the last day."))
    period = days_from(since, until, version.stream.plant.zone)
    start_reprocessing(version, period, access.name)
    return gettext(
        "Its estimates will stand beside those of record, on each frame's page and in the API."
    )


def poll_reprocessings(
    request: HttpRequest, access: Access, version: ModelVersion
) -> HttpResponseBase:
    return render(request, "admin/beltlab/reprocessings.html", _reprocessings_of(version))


def _reprocessings_of(version: ModelVersion) -> dict[str, Any]:
    tasks = list(version.reprocessings.order_by("-pk")[:LISTED_REPROCESSINGS])
    is_under_way = any(task.is_under_way for task in tasks)
    return {"version": version, "reprocessings": tasks, "is_reprocessing": is_under_way}


def _name_of(version: ModelVersion) -> str:
    name = gettext("{quantity}, {version}")
    return name.format(quantity=label_of(version.quantity), version=version)


def download_model(request: HttpRequest, access: Access, version: ModelVersion) -> HttpResponseBase:
    return attachment(f"{version.quantity}-{version.number}.safetensors", model_file(version))


class VersionAdmin(ScopedAdmin):
    url_segment = "models"
    actions_by_post = {"promote": promote, "roll-back": roll_back, "reprocess": reprocess}
    actions_by_get = {"file": download_model, "reprocessings": poll_reprocessings}

    list_title = _("Models")
    when_empty = _("No model yet. A stream trains its first one once it has 10 samples.")
    list_display = ["name", "stream_name", "material_name", "state", "samples", "rmse", "made"]
    list_select_related = ["stream__plant", "material"]
    search_fields = ["stream__name", "stream__plant__name", "material__name"]
    ordering = ["-pk"]

    def filters(self, access: Access) -> Filters:
        return {
            "stream__plant__id__exact": plant_filter(access),
            "quantity__exact": choice_filter(_("Quantity"), quantity_choices()),
        }

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        # Version 0 is the shipped one, which has learnt nothing.
        versions = super().get_queryset(request).exclude(number=0)
        versions = versions.annotate(is_carried=is_carried())
        return versions.prefetch_related(with_deployments("stream__deployments"))

    @display(description=_("Model"), ordering="quantity")
    def name(self, version: ModelVersion) -> str:
        return link(admin_url_of(version), _name_of(version))

    @display(description=_("Stream"), ordering="stream__plant__name")
    def stream_name(self, version: ModelVersion) -> str:
        return name_with_plant(version.stream)

    @display(description=_("Material"), ordering="material__name")
    def material_name(self, version: ModelVersion) -> str:
        return str(version.material or "")

    @display(description=_("State"))
    def state(self, version: Any) -> str:
        return pill(standing_of(version, version.is_carried))

    @display(description=_("Samples"))
    def samples(self, version: ModelVersion) -> int | str:
        return version.figures.get("samples", "")

    @display(description=_("Typical error (RMSE)"))
    def rmse(self, version: ModelVersion) -> str:
        if not version.figures:
            return ""
        return str(figure(version.figures["rmse"], None, gettext(version.figures["unit"])))

    @display(description=_("Made"), ordering="created_at")
    def made(self, version: ModelVersion) -> str:
        return local(version.created_at, version.stream.plant)

    def detail_page(
        self, request: HttpRequest, access: Access, version: ModelVersion
    ) -> HttpResponseBase:
        replaying = is_pending(JobName.REPLAY, [version.pk])
        poll_response = answer_poll(request, replaying)
        if poll_response:
            return poll_response
        card = model_card(access, version)
        is_of_use = carries(version.stream, version.material_id)
        context: dict[str, Any] = {
            "base": "with_charts.html",
            "stream": version.stream,
            "standing": standing_of(version, is_of_use),
            "is_of_use": is_of_use,
            "outliner": outliner_of(version),
            "gate": gate.gate_of(version),
            "live_guard": guard_live_model(request, version),
            "replaying": replaying,
            "earlier": DeploymentHistory(version.stream, version.quantity).before(version),
            "deployments": version.deployments.order_by("-pk"),
            "worst": worst_samples(version),
        }
        context |= _reprocessings_of(version) | document_context(card)
        return render(request, "admin/beltlab/version.html", context)


class DeploymentAdmin(ScopedAdmin):
    url_segment = "deployments"

    list_title = _("Promotions")
    when_empty = _("No model has gone live yet. Train one on its stream's page.")
    list_display = ["when", "stream_name", "what", "version_name", "who", "why"]
    list_select_related = ["stream__plant", "version"]
    search_fields = ["stream__name", "stream__plant__name", "deployed_by", "reason"]
    ordering = ["-pk"]

    def filters(self, access: Access) -> Filters:
        roles = [(role.value, Deployment(role=role).in_words) for role in Deployment.Role]
        return {
            "stream__plant__id__exact": plant_filter(access),
            "quantity__exact": choice_filter(_("Quantity"), quantity_choices()),
            "role__exact": choice_filter(_("What"), roles),
        }

    @display(description=_("When"), ordering="starts_at")
    def when(self, deployment: Deployment) -> str:
        return local(deployment.starts_at, deployment.stream.plant)

    @display(description=_("Stream"), ordering="stream__plant__name")
    def stream_name(self, deployment: Deployment) -> str:
        return name_with_plant(deployment.stream)

    @display(description=_("What"))
    def what(self, deployment: Deployment) -> str:
        return deployment.in_words

    @display(description=_("Model"))
    def version_name(self, deployment: Deployment) -> str:
        return link(admin_url_of(deployment.version), _name_of(deployment.version))

    @display(description=_("By"), ordering="deployed_by")
    def who(self, deployment: Deployment) -> str:
        return deployment.deployed_by

    @display(description=_("Why"))
    def why(self, deployment: Deployment) -> str:
        if not deployment.evidence:
            return deployment.reason
        return format_html("{} <small>{}</small>", deployment.reason, deployment.evidence)

    def detail_page(
        self, request: HttpRequest, access: Access, deployment: Deployment
    ) -> HttpResponseBase:
        return redirect(admin_url_of(deployment.version))
