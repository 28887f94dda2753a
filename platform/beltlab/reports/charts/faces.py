"""The faces of one melt, side by side with the lab's samples of it."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from beltlab.products.limits import Limit
from beltlab.reports.charts.parts import (
    CLOSE_SCALE,
    LIMITS_COLOUR,
    LIMITS_OPACITY,
    Chart,
    Legend,
    LegendEntry,
    Spec,
    band_fields,
    band_layer,
    dot_mark,
    layered_chart,
    number_axis,
    tooltip,
)
from beltlab.reports.charts.series import SampleValue


class FaceValue(NamedTuple):
    when: str
    value: float
    interval: Sequence[float] | None
    words: str
    link: str


def faces_chart(
    axis_title: str,
    faces: Sequence[FaceValue],
    samples: Sequence[SampleValue],
    limits: Sequence[Limit],
) -> Chart:
    """Draw each face as a dot in its 90 % interval, in the order given, and then each sample."""
    values = []
    for number, face in enumerate(faces, 1):
        name = _("Face {number}").format(number=number)
        values.append({"name": name, **face._asdict(), **band_fields(face.interval)})
    lab_values = [
        {"name": each.code, "value": each.value, "words": each.words, "link": each.link}
        for each in samples
    ]
    legend = Legend(has_lab=bool(samples), has_limits=bool(limits))
    names = [value["name"] for value in (*values, *lab_values)]
    x: Spec = {"field": "name", "type": "nominal", "title": None, "scale": {"domain": names}}
    x["axis"] = {"labelAngle": 0, "labelOverlap": "greedy"}
    y = number_axis("value", axis_title, scale=CLOSE_SCALE)

    def dots(entry: LegendEntry, shown: list[Spec]) -> Spec:
        encoding = {"x": x, "y": y, "href": {"field": "link"}, "tooltip": shown}
        return {"mark": dot_mark(130, aria=False), "encoding": encoding | legend.encoding(entry)}

    layers: list[Spec] = []
    if limits:
        grades = [band_fields((limit.low_pct, limit.high_pct)) for limit in limits]
        band = band_layer(y, LIMITS_COLOUR, mark="rect", opacity=LIMITS_OPACITY)
        layers.append({"data": {"values": grades}, **band})
    if any(face.interval for face in faces):
        layers.append({"encoding": {"x": x}, "layer": [band_layer(y, mark="rule", opacity=0.8)]})
    layers.append(dots(legend.camera, tooltip(when=_("Taken"), words=_("Camera"))))
    if samples:
        lab_dots = dots(legend.lab, tooltip(name=_("Sample"), words=_("Lab")))
        layers.append({"data": {"values": lab_values}, **lab_dots})
    return layered_chart(_("Each face"), values, layers)
