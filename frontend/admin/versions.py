"""Model versions, their gate, and the log of what went live."""

from typing import Any

from django.contrib.admin import RelatedOnlyFieldListFilter, display
from django.db.models import Prefetch, QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.reports.model_card import model_card, worst_samples
from beltlab.streams.periods import days_from
from beltlab.training import gate
from beltlab.training.exchange import model_file
from beltlab.training.reprocessing import start_reprocessing
from estimators.errors import BadInput
from frontend.admin.scoped import Scoped, page_of, with_plant
from frontend.documents import laid_out
from frontend.downloads import attachment
from frontend.forms.filters import PeriodFilter
from frontend.pages import answer_poll

LONGEST_REASON = 1000


def promote(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    if not version.number:
        raise BadInput(_("The uncalibrated model answers only until there is another."))
    gate.promote(
        gate.gate_of(version), access.name, request.POST.get("reason", "")[:LONGEST_REASON]
    )
    return _("Version {number} is live. It answers for frames from now on.").format(
        number=version.number
    )


def roll_back(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    earlier = gate.roll_back(version, access.name)
    return _("Rolled back. Version {number} is live again.").format(number=earlier.number)


def reprocess(request: HttpRequest, access: Access, version: ModelVersion) -> str:
    form = PeriodFilter(request.POST)
    since, until = (
        (form.cleaned_data.get(name) for name in ("since", "until"))
        if form.is_valid()
        else (None, None)
    )
    if not (since and until and since <= until):
        raise BadInput(_("Give the first and the last day."))
    start_reprocessing(version, days_from(since, until, version.stream.plant.zone), access.name)
    return str(
        _("Its estimates will stand beside those of record, on each frame's page and in the API.")
    )


class VersionAdmin(Scoped):
    path = "models"
    posts = {"promote": promote, "roll-back": roll_back, "reprocess": reprocess}
    gets = {
        "file": lambda request, access, v: attachment(
            f"{v.quantity}-{v.number}.safetensors", model_file(v)
        )
    }
    list_display = [
        "__str__",
        "where",
        "quantity",
        "material",
        "recipe",
        "samples",
        "rmse",
        "live",
        "created_at",
    ]
    list_filter = ["quantity", ("stream__plant", RelatedOnlyFieldListFilter)]
    list_select_related = ["stream__plant", "material"]
    ordering = ["-pk"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[ModelVersion]:
        went_live = Deployment.objects.filter(role=Deployment.Role.LIVE).select_related("version")
        deployments = Prefetch("stream__deployments", went_live, "went_live")
        return super().get_queryset(request).exclude(number=0).prefetch_related(deployments)

    @display(description=_("stream"))
    def where(self, version: ModelVersion) -> str:
        return with_plant(version.stream)

    @display(description=_("samples"))
    def samples(self, version: ModelVersion) -> int | None:
        return version.figures.get("samples")

    @display(description=_("RMSE out of fold"))
    def rmse(self, version: ModelVersion) -> str | None:
        return "{rmse:.3g} {unit}".format(**version.figures) if version.figures else None

    @display(description=_("state"))
    def live(self, version: Any) -> str:
        history = DeploymentHistory(version.stream, version.quantity, version.stream.went_live)
        live = history.live(version.material_id)
        return str(_("Live")) if live == version else ""

    def details(self, request: HttpRequest, access: Access, row: ModelVersion) -> HttpResponseBase:
        if poll := answer_poll(request, replaying := is_pending(JobName.REPLAY, [row.pk])):
            return poll
        card, found = model_card(access, row), gate.gate_of(row)
        context = {
            "title": f"{with_plant(row.stream)}: {card.title}",
            "version": row,
            "outliner": outliner_of(row),
            "gate": found,
            "replaying": replaying,
            "earlier": DeploymentHistory(row.stream, row.quantity).before(row),
            "deployments": row.deployments.order_by("-pk"),
            "reprocessings": row.reprocessings.order_by("-pk")[:10],
            "worst": worst_samples(row),
        }
        return self.render(request, row, "version.html", context | laid_out(card))


class DeploymentAdmin(Scoped):
    path = "deployments"
    list_display = ["starts_at", "where", "version", "what", "deployed_by", "evidence", "reason"]
    list_filter = ["role", "quantity", ("stream__plant", RelatedOnlyFieldListFilter)]
    list_select_related = ["stream__plant", "version"]
    ordering = ["-pk"]

    @display(description=_("stream"))
    def where(self, deployment: Deployment) -> str:
        return with_plant(deployment.stream)

    @display(description=_("what"))
    def what(self, deployment: Deployment) -> str:
        return deployment.in_words

    def details(self, request: HttpRequest, access: Access, row: Deployment) -> HttpResponseBase:
        return redirect(page_of(row.version))
