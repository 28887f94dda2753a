"""The camera's values against the lab's, as a dot for each."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from beltlab.languages.catalogue import gettext_anywhere as _
from beltlab.reports.charts.parts import (
    CAMERA_COLOUR,
    LAB_COLOUR,
    RULE_COLOUR,
    Chart,
    Spec,
    dot_mark,
    layered_chart,
    number_axis,
    tooltip,
)


class SiteMark(NamedTuple):
    """Tells a site's dots from the others'. No site has the camera's colour, or the lab's."""

    colour: str
    path: str
    """In SVG, from -1 to 1."""


SITE_MARKS = (
    SiteMark("#7b3fa0", "M-1,0A1,1,0,1,1,1,0A1,1,0,1,1,-1,0Z"),
    SiteMark("#00796b", "M-.9,-.9H.9V.9H-.9Z"),
    SiteMark("#37474f", "M-1,-.9H1L0,1Z"),
    SiteMark("#b0295f", "M-1,-.4H-.4V-1H.4V-.4H1V.4H.4V1H-.4V.4H-1Z"),
    SiteMark("#5f6b00", "M-.9,-1V1L1,0Z"),
    SiteMark("#8a6200", "M.9,-1V1L-1,0Z"),
)


class SampleDot(Struct, frozen=True):
    """What every dot tells of its sample. The names are the fields of the chart's data."""

    plant: str
    sample: str
    link: str


class ParityDot(SampleDot, frozen=True):
    camera: float
    lab: float


def parity(dots: Sequence[ParityDot], unit: str, sites: Sequence[str] = ()) -> Chart:
    lab_title = _("Lab, {unit}").format(unit=unit)
    camera_title = _("Camera, {unit}").format(unit=unit)
    return titled_parity(dots, _("Camera against lab"), lab_title, camera_title, sites)


def titled_parity(
    dots: Sequence[ParityDot],
    title: str,
    lab_title: str,
    camera_title: str,
    sites: Sequence[str] = (),
) -> Chart:
    """Plot camera against lab, with the diagonal on which they would agree.

    `sites` get `SITE_MARKS` in their order, for a page that is the legend itself.
    """
    numbers = [dot.camera for dot in dots] + [dot.lab for dot in dots]
    extent = [min(numbers), max(numbers)]
    diagonal = {
        "data": {"values": [{"camera": end, "lab": end} for end in extent]},
        "mark": {"type": "line", "color": RULE_COLOUR, "strokeWidth": 1, "aria": False},
    }
    scale = {"domain": extent, "zero": False, "nice": True}
    figures = [figure_tooltip("lab", lab_title), figure_tooltip("camera", camera_title)]
    return layered_chart(
        title,
        [asdict(dot) for dot in dots],
        [diagonal, samples_layer(dots, figures, sites)],
        x=number_axis("lab", lab_title, scale=scale, axis=_axis_in(LAB_COLOUR)),
        y=number_axis("camera", camera_title, scale=scale, axis=_axis_in(CAMERA_COLOUR)),
    )


def _axis_in(colour: str) -> Spec:
    return {"titleColor": colour, "titleFontWeight": 700, "tickCount": 5}


def figure_tooltip(field: str, title: str) -> Spec:
    return number_axis(field, title, format=",.3~r")


def samples_layer(
    dots: Sequence[SampleDot], figures: Sequence[Spec], sites: Sequence[str] = (), **axes: Spec
) -> Spec:
    """Draw dots that lead to their samples, with a colour and a shape for each plant."""
    encoding = {
        "tooltip": [*tooltip(plant=_("Plant"), sample=_("Sample")), *figures],
        "href": {"field": "link"},
    }
    plants = sites or sorted({dot.plant for dot in dots})
    # Beyond a handful of plants, no legend could tell them apart.
    if 1 < len(plants) <= len(SITE_MARKS):
        by_plant: Spec = {"field": "plant", "type": "nominal"}
        if sites:
            by_plant["legend"] = None
        colours, paths = zip(*SITE_MARKS, strict=True)
        encoding["color"] = by_plant | {"scale": {"domain": plants, "range": colours}}
        encoding["shape"] = by_plant | {"scale": {"domain": plants, "range": paths}}
    mark = dot_mark(45, aria=False, color=SITE_MARKS[0].colour)
    return {"mark": mark, "encoding": encoding | axes}
