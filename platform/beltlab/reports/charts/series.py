"""Values over time. Nothing joins two of them, so that an outage stays a gap."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.estimates.models import as_shown
from beltlab.reports.charts.parts import (
    CAMERA,
    LIMITS,
    Chart,
    Spec,
    band,
    chart,
    clock,
    dot,
    ends,
    measure,
    source,
    sources_shown,
    time_axis,
)
from beltlab.streams.quantities import figure_label_of
from estimators.values.answers import AmountAnswer, Answer, CurveAnswer


class Stretch(NamedTuple):
    """The camera's value for a period."""

    starts_at: datetime
    ends_at: datetime
    value: float
    interval: Sequence[float] | None = None
    link: str = ""
    limits: Sequence[float] | None = None


class Tested(NamedTuple):
    """The lab's value for a sample."""

    at: datetime
    value: float
    code: str
    link: str


def recent(quantity: str, points: Sequence[tuple[datetime, Answer]], plant: Plant) -> Chart:
    zone = plant.zone
    values = [
        {"time": clock(time, zone), "value": _one_number(as_shown(answer, plant))}
        for time, answer in points
    ]
    y = measure("value", figure_label_of(quantity), scale={"zero": False})
    layer = {"mark": dot(22) | {"color": CAMERA, "aria": False}, "encoding": {"y": y}}
    return chart(_("Recent frames"), values, [layer], x=time_axis(zone))


def _one_number(answer: Answer) -> float | None:
    if isinstance(answer, AmountAnswer):
        return answer.value
    if isinstance(answer, CurveAnswer):
        return answer.d50_mm
    return None


def over_time(
    title: str, axis: str, stretches: Sequence[Stretch], tested: Sequence[Tested], zone: tzinfo
) -> Chart:
    """Each period is a level line in its 90 % interval."""
    values = [
        {
            "start": clock(s.starts_at, zone),
            "end": clock(s.ends_at, zone),
            "time": clock(s.starts_at + (s.ends_at - s.starts_at) / 2, zone),
            "value": round(s.value, 4),
            "link": s.link,
            **ends(s.interval),
        }
        for s in stretches
    ]
    limited = [v | ends(s.limits) for v, s in zip(values, stretches, strict=True) if s.limits]
    shown = sources_shown(has_lab=bool(tested), has_limits=bool(limited))
    x, y = time_axis(zone), measure("value", axis, scale={"zero": False})
    lasting = {"x": x | {"field": "start"}, "x2": {"field": "end"}}

    def dots(name: str, size: int, *told: str) -> Spec:
        tip = [{"field": field} for field in (*told, "value")]
        placed = {"x": x, "y": y, "href": {"field": "link"}, "tooltip": tip}
        return {"mark": dot(size) | {"aria": False}, "encoding": placed | source(name, shown)}

    steps = [band(y, CAMERA, "rect")] if any(s.interval for s in stretches) else []
    steps.append(
        {
            "mark": {"type": "rule", "color": CAMERA, "strokeWidth": 2, "aria": False},
            "encoding": {"y": y},
        }
    )
    layers: list[Spec] = [{"encoding": lasting, "layer": steps}, dots("camera", 25)]
    if limited:
        layers.insert(
            0,
            {
                "data": {"values": limited},
                "encoding": lasting,
                "layer": [band(y, LIMITS, "rect", 0.12)],
            },
        )
    if tested:
        found = [
            {
                "time": clock(t.at, zone),
                "value": round(t.value, 4),
                "sample": t.code,
                "link": t.link,
            }
            for t in tested
        ]
        layers.append({"data": {"values": found}, **dots("lab", 60, "sample")})
    return chart(title, values, layers)
