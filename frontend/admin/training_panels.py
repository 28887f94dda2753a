"""What a stream's admin page shows of the models for one quantity on one material."""

from dataclasses import dataclass

from django.http import HttpRequest
from django.utils import timezone

from beltlab.badges import Badge
from beltlab.quality.agreement import sentence_of
from beltlab.quality.compared_samples import to_learn_from
from beltlab.quality.drift import Drift, drift_of
from beltlab.quality.models import StreamStatus
from beltlab.quality.trust_wording import trust_in_words
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.reports import links
from beltlab.reports.charts.errors import control_chart
from beltlab.reports.charts.parts import Chart
from beltlab.streams.models import Material, Stream
from beltlab.training.gate import Gate, gate_of
from beltlab.training.renewal_state import Renewal, renewal_of
from estimators.quantities import QUANTITIES
from frontend.admin.guards import guard_live_model
from frontend.forms.fields import PageForm


@dataclass(frozen=True)
class TrainingPanel:
    quantity: str
    trust: Badge
    agreement: str
    """How the recent samples agree with the lab, in a sentence."""
    samples_link: str
    material: Material | None
    is_on_stream: bool
    """Whether the material is on the stream now."""
    samples: int
    query: str
    """The query string that names this quantity and material to the admin's actions."""
    live: ModelVersion | None
    earlier: ModelVersion | None
    """The version that a roll-back would bring back."""
    gate: Gate | None
    """The challenger's evidence, if there is a challenger."""
    live_guard: PageForm | None
    """For its forms that promote and roll back."""
    renewal: Renewal | None
    drift: Drift | None
    chart: Chart | None


def status_of(stream: Stream, quantity: str) -> StreamStatus:
    for status in stream.statuses.all():
        if status.quantity == quantity:
            return status
    return StreamStatus(stream=stream, quantity=quantity)


def training_panel(
    request: HttpRequest, stream: Stream, quantity_name: str, material_id: int | None
) -> TrainingPanel:
    quantity = QUANTITIES[quantity_name]
    status = status_of(stream, quantity.name)
    history = DeploymentHistory(stream, quantity.name)
    live = history.live(material_id)
    challenger = history.challenger(material_id)
    guarded = challenger or live

    answering = live or history.shipped
    drift = drift_of(answering) if answering else None
    chart = None
    if drift and drift.chart:
        chart = control_chart(drift, quantity.difference_unit, stream.plant.zone)

    return TrainingPanel(
        quantity=quantity.name,
        trust=trust_in_words(status),
        agreement=sentence_of(status.agreement) if status.agreement else "",
        samples_link=links.against_lab({"quantity": quantity.name, "stream": stream.pk}),
        material=Material.objects.filter(pk=material_id).first() if material_id else None,
        is_on_stream=material_id == stream.material_id_at(timezone.now()),
        samples=to_learn_from(stream, quantity.name, material_id).count(),
        query=f"quantity={quantity.name}&material={material_parameter(material_id)}",
        live=live,
        earlier=history.before(live) if live else None,
        gate=gate_of(challenger) if challenger else None,
        live_guard=guard_live_model(request, guarded) if guarded else None,
        renewal=renewal_of(stream, material_id) if quantity.is_curve else None,
        drift=drift,
        chart=chart,
    )


def material_parameter(material_id: int | None) -> str:
    """Write a material for a query string, where the unnamed one is empty."""
    return "" if material_id is None else str(material_id)
