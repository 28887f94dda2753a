"""The camera's values against the lab's, as a dot for each."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from msgspec import Struct
from msgspec.structs import asdict

from beltlab.reports.charts.parts import (
    RULE_COLOUR,
    Chart,
    Spec,
    dot_mark,
    layered_chart,
    number_axis,
)

PLANT_COLOURS = ["#00796b", "#7b3fa0", "#5f6b00", "#b0295f", "#37474f", "#8a6200"]


class SampleDot(Struct, frozen=True):
    """What every dot tells of its sample. The names are the fields of the chart's data."""

    plant: str
    sample: str
    link: str


class ParityDot(SampleDot, frozen=True):
    camera: float
    lab: float


def parity(dots: Sequence[ParityDot], unit: str) -> Chart:
    lab_title = _("Lab, {unit}").format(unit=unit)
    camera_title = _("Camera, {unit}").format(unit=unit)
    return titled_parity(dots, _("Camera against lab"), lab_title, camera_title)


def titled_parity(
    dots: Sequence[ParityDot], title: str, lab_title: str, camera_title: str
) -> Chart:
    """Plot camera against lab, with the diagonal on which they would agree."""
    numbers = [dot.camera for dot in dots] + [dot.lab for dot in dots]
    extent = [min(numbers), max(numbers)]
    diagonal = {
        "data": {"values": [{"camera": end, "lab": end} for end in extent]},
        "mark": {"type": "line", "color": RULE_COLOUR, "strokeWidth": 1},
    }
    scale = {"domain": extent, "zero": False, "nice": True}
    return layered_chart(
        title,
        [asdict(dot) for dot in dots],
        [diagonal, samples_layer(dots, ["lab", "camera"])],
        x=number_axis("lab", lab_title, scale=scale),
        y=number_axis("camera", camera_title, scale=scale),
    )


def samples_layer(dots: Sequence[SampleDot], tooltip_fields: Sequence[str], **axes: Spec) -> Spec:
    """Draw dots that lead to their samples, with a colour and a shape for each plant."""
    encoding = {
        "tooltip": [{"field": field} for field in ("plant", "sample", *tooltip_fields)],
        "href": {"field": "link"},
    }
    plants = {dot.plant for dot in dots}
    # Beyond a handful of plants, no legend could tell them apart.
    if 1 < len(plants) <= len(PLANT_COLOURS):
        by_plant = {"field": "plant", "type": "nominal"}
        encoding["color"] = by_plant | {"scale": {"range": PLANT_COLOURS}}
        encoding["shape"] = by_plant
    return {"mark": dot_mark(45, aria=False, color=PLANT_COLOURS[0]), "encoding": encoding | axes}
