"""What a stream's admin page shows of the models for one quantity on one material."""

from dataclasses import dataclass

from django.utils import timezone

from beltlab.quality.compared_samples import to_learn_from
from beltlab.quality.drift import Drift, drift_of
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.reports.charts.errors import control_chart
from beltlab.reports.charts.parts import Chart
from beltlab.reports.overview import OverviewRow
from beltlab.streams.models import Material
from beltlab.training.gate import Gate, gate_of
from beltlab.training.renewal_state import Renewal, renewal_of
from estimators.quantities import QUANTITIES


@dataclass(frozen=True)
class TrainingPanel:
    overview_row: OverviewRow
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
    renewal: Renewal | None
    drift: Drift | None
    chart: Chart | None


def training_panel(overview_row: OverviewRow, material_id: int | None) -> TrainingPanel:
    stream = overview_row.stream
    quantity = QUANTITIES[overview_row.quantity]
    history = DeploymentHistory(stream, quantity.name)
    live = history.live(material_id)
    challenger = history.challenger(material_id)

    answering = live or history.shipped
    drift = drift_of(answering) if answering else None
    chart = None
    if drift and drift.chart:
        chart = control_chart(drift, quantity.difference_unit, stream.plant.zone)

    return TrainingPanel(
        overview_row=overview_row,
        material=Material.objects.filter(pk=material_id).first() if material_id else None,
        is_on_stream=material_id == stream.material_id_at(timezone.now()),
        samples=to_learn_from(stream, quantity.name, material_id).count(),
        query=f"quantity={quantity.name}&material={material_parameter(material_id)}",
        live=live,
        earlier=history.before(live) if live else None,
        gate=gate_of(challenger) if challenger else None,
        renewal=renewal_of(stream, material_id) if quantity.is_curve else None,
        drift=drift,
        chart=chart,
    )


def material_parameter(material_id: int | None) -> str:
    """Write a material for a query string, where the unnamed one is empty."""
    return "" if material_id is None else str(material_id)
