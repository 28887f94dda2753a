"""Streams: which of them drift, and what to do about it."""

from typing import Any

from django.contrib.admin import RelatedOnlyFieldListFilter, display
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.events import AutomationChanged, announce
from beltlab.quality.compared_samples import materials_on, to_learn_from
from beltlab.quality.drift import drift_of
from beltlab.quality.findings import TRUST_IN_TROUBLE
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.reports.charts.errors import control_chart
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import label_of
from beltlab.streams.setups import change_setup
from beltlab.training import exchange
from beltlab.training.automation import as_before
from beltlab.training.gate import gate_of
from beltlab.training.renewal_state import renewal_of
from beltlab.training.runs import start_run
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.validation.drift import LEAST_BASELINE
from frontend.admin.scoped import Scoped, page_of

SWITCHES = ("trains_itself", "promotes_itself")


def _quantity(request: HttpRequest, stream: Stream) -> str:
    if (quantity := request.GET.get("quantity", "")) not in stream.quantities:
        raise BadInput(_("The stream does not measure that."))
    return quantity


def _materials(stream: Stream, quantity: str) -> list[int | None]:
    """The one on the stream now comes first."""
    now = stream.material_id_at(timezone.now())
    return list(dict.fromkeys([now, *materials_on(stream, quantity)]))


def _material(request: HttpRequest, stream: Stream, quantity: str) -> int | None:
    known = {str(pk or ""): pk for pk in _materials(stream, quantity)}
    if (asked := request.GET.get("material", next(iter(known)))) not in known:
        raise BadInput(_("The stream has no samples of that material."))
    return known[asked]


def retrain(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    material_id = _material(request, stream, quantity := _quantity(request, stream))
    options = as_before(DeploymentHistory(stream, quantity).live(material_id))
    run = start_run(stream, quantity, access.name, material_id=material_id, **options)
    return redirect(page_of(run))


@transaction.atomic
def automate(request: HttpRequest, access: Access, stream: Stream) -> str:
    chosen = {name: name in request.POST for name in SWITCHES}
    Stream.objects.filter(pk=stream.pk).update(**chosen)
    said = ", ".join(
        f"{name.replace('_', ' ')}: {'yes' if on else 'no'}" for name, on in chosen.items()
    )
    audit(access.name, f"Set whether {stream} {said}.", stream.plant_id)
    announce(AutomationChanged(stream.pk))
    return str(_("Saved."))


@transaction.atomic
def drop_weights(request: HttpRequest, access: Access, stream: Stream) -> str:
    if stream.current_setup.outline_weights:
        change_setup(stream, {"outline_weights": ""})
        audit(access.name, f"Took the fine-tuned outline weights off {stream}.", stream.plant_id)
    return str(
        _("The set-up has no fine-tuned weights. A live model keeps its own until replaced.")
    )


def upload(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    if not (file := request.FILES.get("model")):
        raise BadInput(_("Choose a file from 'beltlab train'."))
    return redirect(page_of(exchange.upload_model(stream, file.read(), access.name)))


def data_set(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    material_id = _material(request, stream, quantity := _quantity(request, stream))
    file = exchange.data_set(stream, quantity, material_id)
    return FileResponse(file, as_attachment=True, filename=f"stream-{stream.pk}-{quantity}.zip")


class StreamAdmin(Scoped):
    path = "streams"
    posts = {
        "retrain": retrain,
        "automate": automate,
        "upload": upload,
        "drop-weights": drop_weights,
    }
    gets = {"data-set": data_set}
    list_display = ["plant", "name", "material", "trust", *SWITCHES]
    list_display_links = ["plant", "name"]
    list_filter = [("plant", RelatedOnlyFieldListFilter), ("material", RelatedOnlyFieldListFilter)]
    search_fields = ["name", "plant__name"]
    ordering = [
        Exists(
            StreamStatus.objects.filter(stream=OuterRef("pk"), trust__in=TRUST_IN_TROUBLE)
        ).desc(),
        "plant__name",
        "name",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Stream]:
        return (
            super()
            .get_queryset(request)
            .select_related("plant", "material")
            .prefetch_related("statuses")
        )

    @display(description=_("trust"))
    def trust(self, stream: Stream) -> str:
        known = {status.quantity: status for status in stream.statuses.all()}
        said = []
        for quantity in stream.quantities:
            badge = trust_in_words(known.get(quantity, StreamStatus()))
            said.append((label_of(quantity), badge.style, badge.words))
        return format_html_join(" ", '{}: <span class="verdict {}">{}</span>', said)

    def details(self, request: HttpRequest, access: Access, row: Stream) -> HttpResponseBase:
        context = {
            "title": f"{row.plant}, {row}",
            "stream": row,
            "panels": [
                _panel(overview_row, material_id)
                for overview_row in overview_rows(Stream.objects.filter(pk=row.pk))
                for material_id in _materials(row, overview_row.quantity)
            ],
            "switches": [(Stream._meta.get_field(name), getattr(row, name)) for name in SWITCHES],
        }
        return self.render(request, row, "stream.html", context)


def _panel(overview_row: OverviewRow, material_id: int | None) -> dict[str, Any]:
    stream, quantity = overview_row.stream, overview_row.quantity
    history = DeploymentHistory(stream, quantity)
    live, challenger = history.live(material_id), history.challenger(material_id)
    drift = drift_of(answering) if (answering := live or history.shipped) else None
    return {
        "overview_row": overview_row,
        "material": Material.objects.filter(pk=material_id).first() if material_id else None,
        "is_on_stream": material_id == stream.material_id_at(timezone.now()),
        "samples": to_learn_from(stream, quantity, material_id).count(),
        "query": f"quantity={quantity}&material={material_id or ''}",
        "live": live,
        "earlier": live and history.before(live),
        "gate": challenger and gate_of(challenger),
        "renewal": renewal_of(stream, material_id) if QUANTITIES[quantity].is_curve else None,
        "drift": drift,
        "least": LEAST_BASELINE,
        "chart": drift
        and drift.chart
        and control_chart(drift, QUANTITIES[quantity].difference_unit, stream.plant.zone),
    }
