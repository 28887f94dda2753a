"""Streams: which of them drift, and what to do about it."""

from django.contrib.admin import RelatedOnlyFieldListFilter, display
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.http import FileResponse, HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.html import format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.events import AutomationChanged, announce
from beltlab.quality.compared_samples import materials_on
from beltlab.quality.findings import TRUST_IN_TROUBLE
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.reports.overview import overview_rows
from beltlab.streams.models import Stream
from beltlab.streams.quantities import label_of
from beltlab.streams.setups import change_setup
from beltlab.training import data_set_export, exchange
from beltlab.training.automation import inherited_options
from beltlab.training.models import TrainingRun
from beltlab.training.runs import start_run, teachings_of
from estimators.errors import BadInput
from estimators.learning.request import SEGMENTER
from estimators.validation.drift import LEAST_BASELINE
from frontend.admin.scoped import ScopedAdmin, admin_url_of, name_with_plant
from frontend.admin.training_panels import material_parameter, training_panel

AUTOMATION_FIELDS = ("trains_itself", "promotes_itself")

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
    ticked = {name: name in request.POST for name in AUTOMATION_FIELDS}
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

    list_display = ["plant", "name", "material", "trust", *AUTOMATION_FIELDS]
    list_display_links = ["plant", "name"]
    list_filter = [("plant", RelatedOnlyFieldListFilter), ("material", RelatedOnlyFieldListFilter)]
    search_fields = ["name", "plant__name"]
    ordering = [Exists(_STATUSES_IN_TROUBLE).desc(), "plant__name", "name"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Stream]:
        streams = super().get_queryset(request)
        return streams.select_related("plant", "material").prefetch_related("statuses")

    @display(description=_("trust"))
    def trust(self, stream: Stream) -> str:
        statuses = {status.quantity: status for status in stream.statuses.all()}
        badges = []
        for quantity in stream.quantities:
            badge = trust_in_words(statuses.get(quantity, StreamStatus()))
            badges.append((label_of(quantity), badge.style, badge.words))
        return format_html_join(" ", '{}: <span class="verdict {}">{}</span>', badges)

    def detail_page(self, request: HttpRequest, access: Access, stream: Stream) -> HttpResponseBase:
        panels = []
        for overview_row in overview_rows(Stream.objects.filter(pk=stream.pk)):
            for material_id in _material_ids(stream, overview_row.quantity):
                panels.append(training_panel(overview_row, material_id))
        switches = [
            (Stream._meta.get_field(name), getattr(stream, name)) for name in AUTOMATION_FIELDS
        ]
        context = {
            "title": name_with_plant(stream),
            "stream": stream,
            "panels": panels,
            "teaching_runs": _teaching_runs(stream),
            "switches": switches,
            "least_baseline": LEAST_BASELINE,
        }
        return self.render(request, stream, "admin/beltlab/stream.html", context)
