"""Streams: which of them drift, and what to do about it."""

from typing import Any, ClassVar

from django import forms
from django.contrib.admin import display
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.text import capfirst
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.badges import Badge, Style
from beltlab.events import AutomationChanged, announce
from beltlab.frames.models import Frame
from beltlab.quality.compared_samples import materials_on
from beltlab.quality.findings import TRUST_IN_TROUBLE
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Material, Stream
from beltlab.streams.quantities import label_of
from beltlab.streams.setups import change_setup
from beltlab.training import data_set_export, exchange
from beltlab.training.automation import inherited_options
from beltlab.training.models import TrainingRun
from beltlab.training.runs import start_run, teachings_of
from estimators.errors import BadInput
from estimators.learning.request import SEGMENTER
from frontend.admin.guards import automation_form, guard_setup_models
from frontend.admin.lists import Filters, link, pill
from frontend.admin.scoped import ScopedAdmin, admin_url_of, plant_filter
from frontend.admin.standing import challengers_on, with_deployments
from frontend.admin.training_panels import material_parameter, status_of, training_panel

_STATUSES_IN_TROUBLE = StreamStatus.objects.filter(
    stream=OuterRef("pk"), trust__in=TRUST_IN_TROUBLE
)


def retrain(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    """Start a run with the options that the live version had."""
    quantity = _requested_quantity(request, stream)
    material_id = _requested_material_id(request, stream, quantity)
    live = DeploymentHistory(stream, quantity).live(material_id)
    run = start_run(
        stream, quantity, access.name, material_id=material_id, **inherited_options(live)
    )
    return redirect(admin_url_of(run))


def teach(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    return redirect(admin_url_of(start_run(stream, SEGMENTER, access.name)))


@transaction.atomic
def set_automation(request: HttpRequest, access: Access, stream: Stream) -> str:
    stream.lock()
    stream.refresh_from_db()
    form = automation_form(request, stream)
    form.full_clean()
    ticked = form.cleaned_data
    Stream.objects.filter(pk=stream.pk).update(**ticked)
    phrases = []
    for name, is_on in ticked.items():
        answer = "yes" if is_on else "no"
        phrases.append(f"{name.replace('_', ' ')}: {answer}")
    audit(access.name, f"Set whether {stream} {', '.join(phrases)}.", stream.plant_id)
    announce(AutomationChanged(stream.pk))
    return gettext("Saved.")


@transaction.atomic
def drop_weights(request: HttpRequest, access: Access, stream: Stream) -> str:
    guard_setup_models(request, stream, stream)
    if stream.current_setup.outline_weights:
        change_setup(stream, {"outline_weights": ""})
        audit(access.name, f"Took the fine-tuned outline weights off {stream}.", stream.plant_id)
    return gettext(
        "The set-up has no fine-tuned weights. A live model keeps its own until replaced."
    )


def upload_model(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    file = request.FILES.get("model")
    if not file:
        raise BadInput(_("Choose a file from 'beltlab train'."))
    version = exchange.upload_model(stream, file.read(), access.name)
    return redirect(admin_url_of(version))


def download_data_set(request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
    quantity = _requested_quantity(request, stream)
    material_id = _requested_material_id(request, stream, quantity)
    file = data_set_export.data_set(stream, quantity, material_id)
    audit(access.name, f"Exported the data set for {quantity} on {stream}.", stream.plant_id)
    return FileResponse(file, as_attachment=True, filename=f"stream-{stream.pk}-{quantity}.zip")


def _requested_quantity(request: HttpRequest, stream: Stream) -> str:
    quantity = request.GET.get("quantity", "")
    if quantity not in stream.quantities:
        raise BadInput(_("The stream does not measure that."))
    return quantity


def _requested_material_id(request: HttpRequest, stream: Stream, quantity: str) -> int | None:
    """Read the material from the query. It defaults to the one that is on the stream now."""
    material_ids = _material_ids(stream, quantity)
    if "material" not in request.GET:
        return material_ids[0]
    for material_id in material_ids:
        if request.GET["material"] == material_parameter(material_id):
            return material_id
    raise BadInput(_("The stream has no samples of that material."))


def _material_ids(stream: Stream, quantity: str) -> list[int | None]:
    """List the material on the stream now, then the others with samples. None is the unnamed."""
    material_ids = [stream.material_id_at(timezone.now())]
    for material_id in materials_on(stream, quantity):
        if material_id not in material_ids:
            material_ids.append(material_id)
    return material_ids


def _teaching_runs(stream: Stream) -> list[TrainingRun]:
    """List the newest run that taught outlines and, if it is another, the one that is in use."""
    runs = teachings_of(stream).order_by("-pk")
    shown = list(runs[:1])
    weights = stream.current_setup.outline_weights.name
    if weights:
        shown += runs.filter(teaching__weights=weights)[:1]
    return list(dict.fromkeys(shown))


class StreamAdmin(ScopedAdmin):
    url_segment = "streams"
    actions_by_post = {
        "retrain": retrain,
        "teach": teach,
        "automate": set_automation,
        "upload": upload_model,
        "drop-weights": drop_weights,
    }
    actions_by_get = {"data-set": download_data_set}

    list_title = _("Streams")
    when_empty = _("No stream yet. Add one to a plant, and it appears here.")
    list_display = ["picture_and_name", "material_name", "trust", "challengers", "automation"]
    search_fields = ["name", "plant__name"]
    ordering: ClassVar[Any] = [Exists(_STATUSES_IN_TROUBLE).desc(), "plant__name", "name"]

    def filters(self, access: Access) -> Filters:
        usual = access.all(Stream, Action.TRAIN).values("material")
        return {
            "plant__id__exact": plant_filter(access),
            "material__id__exact": forms.ModelChoiceField(
                Material.objects.filter(pk__in=usual),
                label=_("Material"),
                required=False,
                empty_label=_("All"),
            ),
        }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Stream]:
        pictures = Frame.objects.filter(stream=OuterRef("pk")).exclude(image="")
        latest = Subquery(pictures.order_by("-captured_at").values("pk")[:1])
        streams = super().get_queryset(request).annotate(picture_id=latest)
        streams = streams.select_related("plant", "material")
        return streams.prefetch_related("statuses", with_deployments("deployments"))

    @display(description=_("Stream"), ordering="plant__name")
    def picture_and_name(self, stream: Stream) -> str:
        return render_to_string("admin/beltlab/stream_name.html", {"stream": stream})

    @display(description=_("Material"), ordering="material__name")
    def material_name(self, stream: Stream) -> str:
        return str(stream.material or "")

    @display(description=_("Trust"))
    def trust(self, stream: Stream) -> str:
        lines = []
        for quantity in stream.quantities:
            lines.append((label_of(quantity), pill(trust_in_words(status_of(stream, quantity)))))
        return format_html_join("", '<span class="line">{} {}</span>', lines)

    @display(description=_("Challenger"))
    def challengers(self, stream: Stream) -> str:
        links = []
        for version in challengers_on(stream):
            words = capfirst(gettext("{version} is waiting").format(version=version))
            links.append([link(admin_url_of(version), pill(Badge(Style.OPEN, words)))])
        return format_html_join("", '<span class="line">{}</span>', links)

    @display(description=_("By itself"))
    def automation(self, stream: Stream) -> str:
        if stream.trains_itself and stream.promotes_itself:
            return gettext("Trains and promotes")
        if stream.trains_itself:
            return gettext("Trains")
        if stream.promotes_itself:
            return gettext("Promotes")
        return gettext("Nothing")

    def detail_page(self, request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
        panels = []
        for quantity in stream.quantities:
            for material_id in _material_ids(stream, quantity):
                panels.append(training_panel(request, stream, quantity, material_id))
        context = {
            "base": "with_charts.html",
            "stream": stream,
            "panels": panels,
            "teaching_runs": _teaching_runs(stream),
            "automation": automation_form(request, stream),
            "setup_guard": guard_setup_models(request, stream, stream),
        }
        return render(request, "admin/beltlab/stream.html", context)
