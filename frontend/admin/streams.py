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
from beltlab.jobs.kinds import enqueue
from beltlab.quality.comparing import materials_on, to_learn_from
from beltlab.quality.drifting import drift_of
from beltlab.quality.findings import TRUST_IN_TROUBLE
from beltlab.quality.models import Standing
from beltlab.quality.summaries import DIFFERENCE_UNITS
from beltlab.quality.trust import trust_in_words
from beltlab.registry.deployments import History
from beltlab.reports.charts.errors import control_chart
from beltlab.reports.glance import Glance, glances
from beltlab.streams.models import Material, QuantityName, Stream
from beltlab.streams.setups import change_setup
from beltlab.training import exchange
from beltlab.training.automation import as_before
from beltlab.training.gate import gate_of
from beltlab.training.renewal_state import renewal_of
from beltlab.training.runs import start_run
from estimators.errors import BadInput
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
    options = as_before(History(stream, quantity).live(material_id))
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
    enqueue("assess news", [stream.pk])
    enqueue("renew outlines", [stream.pk])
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
        Exists(Standing.objects.filter(stream=OuterRef("pk"), trust__in=TRUST_IN_TROUBLE)).desc(),
        "plant__name",
        "name",
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Stream]:
        return (
            super()
            .get_queryset(request)
            .select_related("plant", "material")
            .prefetch_related("standings")
        )

    @display(description=_("trust"))
    def trust(self, stream: Stream) -> str:
        known = {standing.quantity: standing for standing in stream.standings.all()}
        said = []
        for quantity in stream.quantities:
            badge = trust_in_words(known.get(quantity, Standing()))
            said.append((QuantityName(quantity).label, badge.style, badge.words))
        return format_html_join(" ", '{}: <span class="verdict {}">{}</span>', said)

    def details(self, request: HttpRequest, access: Access, row: Stream) -> HttpResponseBase:
        context = {
            "title": f"{row.plant}, {row}",
            "stream": row,
            "panels": [
                _panel(glance, material_id)
                for glance in glances(Stream.objects.filter(pk=row.pk))
                for material_id in _materials(row, glance.quantity)
            ],
            "switches": [(Stream._meta.get_field(name), getattr(row, name)) for name in SWITCHES],
        }
        return self.render(request, row, "stream.html", context)


def _panel(glance: Glance, material_id: int | None) -> dict[str, Any]:
    stream, quantity = glance.stream, glance.quantity
    history = History(stream, quantity)
    live, challenger = history.live(material_id), history.challenger(material_id)
    drift = drift_of(answering) if (answering := live or history.shipped) else None
    return {
        "glance": glance,
        "material": Material.objects.filter(pk=material_id).first() if material_id else None,
        "is_on_stream": material_id == stream.material_id_at(timezone.now()),
        "samples": to_learn_from(stream, quantity, material_id).count(),
        "query": f"quantity={quantity}&material={material_id or ''}",
        "live": live,
        "earlier": live and history.before(live),
        "gate": challenger and gate_of(challenger),
        "renewal": renewal_of(stream, material_id) if quantity == QuantityName.PSD else None,
        "drift": drift,
        "least": LEAST_BASELINE,
        "chart": drift
        and drift.chart
        and control_chart(drift, DIFFERENCE_UNITS[quantity], stream.plant.zone),
    }
