"""What the charts share. Camera and lab keep their colour and their mark everywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from typing import Any

from django.utils.translation import gettext as _

Spec = dict[str, Any]

CAMERA, LAB, RULE, LIMITS = "#1565a8", "#b4500a", "#7a838c", "#1b6b3a"
_MARKS = {"camera": (CAMERA, "circle"), "lab": (LAB, "diamond"), "limits": (LIMITS, "square")}


@dataclass(frozen=True)
class Chart:
    title: str
    spec: Spec


def chart(title: str, values: list[Spec], layers: Sequence[Spec], **encoding: Spec) -> Chart:
    text = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": 500}
    config = {
        "font": "system-ui, sans-serif",
        "axis": {**text, "gridColor": "#e6e9ec", "labelSeparation": 6, "domain": False},
        "legend": {**text, "orient": "top", "title": None, "columns": 3},
        "view": {"stroke": None},
    }
    size = {"width": "container", "height": 320, "autosize": {"type": "fit", "contains": "padding"}}
    drawn = {"data": {"values": values}, "encoding": encoding, "layer": layers}
    return Chart(title, {**size, "config": config, **drawn})


def sources_shown(has_lab: bool, has_limits: bool) -> list[str]:
    """List the entries of a chart's legend."""
    shown = ["camera"]
    if has_lab:
        shown.append("lab")
    if has_limits:
        shown.append("limits")
    return shown


def source(name: str, shown: Sequence[str]) -> Spec:
    """The colour and shape of one of the sources that a chart shows, and so its legend."""
    names = {"camera": _("Camera"), "lab": _("Lab"), "limits": _("Limits")}
    domain = [names[each] for each in shown]
    return {
        channel: {
            "datum": names[name],
            "scale": {"domain": domain, "range": [_MARKS[s][i] for s in shown]},
        }
        for i, channel in enumerate(("color", "shape"))
    }


def measure(field: str, title: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def dot(size: int) -> Spec:
    return {"type": "point", "filled": True, "size": size, "opacity": 0.85, "tooltip": True}


def ends(interval: Sequence[float] | None) -> Spec:
    return {"low": interval[0], "high": interval[1]} if interval else {}


def band(y: Spec, colour: str = CAMERA, kind: str = "area", opacity: float = 0.15) -> Spec:
    """From `low` to `high`, wherever the data has them."""
    return {
        "transform": [{"filter": {"field": "low", "valid": True}}],
        "mark": {"type": kind, "color": colour, "opacity": opacity, "aria": False},
        "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
    }


def level(value: float, dash: Sequence[int] = ()) -> Spec:
    return {
        "data": {"values": [{}]},
        "mark": {"type": "rule", "color": RULE, "strokeDash": dash, "aria": False},
        "encoding": {"y": {"datum": value, "type": "quantitative"}},
    }


def sieve_axis(sieves_mm: Sequence[float]) -> Spec:
    scale = {"type": "log", "nice": False, "padding": 10}
    axis = {"values": sorted(set(sieves_mm)), "format": "~g", "labelOverlap": "greedy"}
    return measure("sieve_mm", _("Sieve, mm"), scale=scale, axis=axis)


def clock(time: datetime, zone: tzinfo) -> str:
    """The plant's wall clock, passed off as UTC so that the browser's own zone plays no part."""
    return time.astimezone(zone).replace(tzinfo=UTC, microsecond=0).isoformat()


def time_axis(zone: tzinfo) -> Spec:
    formats = {"hours": "%H:%M", "minutes": "%H:%M", "seconds": "%H:%M:%S", "year": "%-d %b %Y"}
    formats |= dict.fromkeys(("date", "week"), "%-d %b") | dict.fromkeys(("month", "quarter"), "%b")
    return {
        "field": "time",
        "type": "temporal",
        "title": _("Time, {zone}").format(zone=zone),
        "scale": {"type": "utc", "padding": 10},
        "axis": {"tickCount": 6, "format": formats},
    }
