"""Model versions, their gate, and the log of what went live."""

from typing import Any

from django.contrib.admin import RelatedOnlyFieldListFilter, display
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.reports.model_card import model_card
from beltlab.reports.worst_samples import worst_samples
from beltlab.streams.periods import days_from
from beltlab.training import gate
from beltlab.training.exchange import model_file
from beltlab.training.reprocessing import start_reprocessing
from estimators.errors import BadInput
from frontend.admin.scoped import ScopedAdmin, admin_url_of, name_with_plant
from frontend.documents import document_context
from frontend.downloads import attachment
from frontend.forms.fields import reason_in
from frontend.forms.filters import PeriodFilter
from frontend.pages import answer_poll

LISTED_REPROCESSINGS = 10


def promote(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    if not version.number:
        raise BadInput(_("The uncalibrated model answers only until there is another."))
    gate.promote(gate.gate_of(version), access.name, reason_in(request.POST))
    message = gettext("Version {number} is live. It answers for frames from now on.")
    return message.format(number=version.number)


def roll_back(request: HttpRequest, access: Access, version: ModelVersion) -> str:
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


def download_model(request: HttpRequest, access: Access, version: ModelVersion) -> HttpResponseBase:
    return attachment(f"{version.quantity}-{version.number}.safetensors", model_file(version))


class VersionAdmin(ScopedAdmin):
    url_segment = "models"
    actions_by_post = {"promote": promote, "roll-back": roll_back, "reprocess": reprocess}
    actions_by_get = {"file": download_model}

    list_display = [
        "__str__",
        "stream_name",
        "quantity",
        "material",
        "recipe",
        "samples",
        "rmse",
        "state",
        "created_at",
    ]
    list_filter = ["quantity", ("stream__plant", RelatedOnlyFieldListFilter)]
    list_select_related = ["stream__plant", "material"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        went_live = Deployment.objects.filter(role=Deployment.Role.LIVE).select_related("version")
        deployments = Prefetch("stream__deployments", went_live, "went_live")
        # Version 0 is the shipped one, which has learnt nothing.
        return super().get_queryset(request).exclude(number=0).prefetch_related(deployments)

    @display(description=_("stream"))
    def stream_name(self, version: ModelVersion) -> str:
        return name_with_plant(version.stream)

    @display(description=_("samples"))
    def samples(self, version: ModelVersion) -> int | None:
        return version.figures.get("samples")

    @display(description=_("RMSE out of fold"))
    def rmse(self, version: ModelVersion) -> str | None:
        if not version.figures:
            return None
        return f"{version.figures['rmse']:.3g} {version.figures['unit']}"

    @display(description=_("state"))
    def state(self, version: Any) -> str:
        # `get_queryset` prefetches `went_live`, which saves a query for each row.
        history = DeploymentHistory(version.stream, version.quantity, version.stream.went_live)
        if history.live(version.material_id) == version:
            return gettext("Live")
        return ""

    def detail_page(
        self, request: HttpRequest, access: Access, version: ModelVersion
    ) -> HttpResponseBase:
        replaying = is_pending(JobName.REPLAY, [version.pk])
        poll_response = answer_poll(request, replaying)
        if poll_response:
            return poll_response
        card = model_card(access, version)
        context = {
            "title": f"{name_with_plant(version.stream)}: {card.title}",
            "version": version,
            "outliner": outliner_of(version),
            "gate": gate.gate_of(version),
            "replaying": replaying,
            "earlier": DeploymentHistory(version.stream, version.quantity).before(version),
            "deployments": version.deployments.order_by("-pk"),
            "reprocessings": version.reprocessings.order_by("-pk")[:LISTED_REPROCESSINGS],
            "worst": worst_samples(version),
        }
        return self.render(
            request, version, "admin/beltlab/version.html", context | document_context(card)
        )


class DeploymentAdmin(ScopedAdmin):
    url_segment = "deployments"

    list_display = [
        "starts_at",
        "stream_name",
        "version",
        "what",
        "deployed_by",
        "evidence",
        "reason",
    ]
    list_filter = ["role", "quantity", ("stream__plant", RelatedOnlyFieldListFilter)]
    list_select_related = ["stream__plant", "version"]
    ordering = ["-pk"]

    @display(description=_("stream"))
    def stream_name(self, deployment: Deployment) -> str:
        return name_with_plant(deployment.stream)

    @display(description=_("what"))
    def what(self, deployment: Deployment) -> str:
        return deployment.in_words

    def detail_page(
        self, request: HttpRequest, access: Access, deployment: Deployment
    ) -> HttpResponseBase:
        return redirect(admin_url_of(deployment.version))
