"""What the charts share. Camera and lab keep their colour and their mark everywhere."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from beltlab.languages.catalogue import gettext_anywhere as _

Spec = dict[str, Any]
"""A part of a Vega-Lite specification, or a row of its data."""

CAMERA_COLOUR = "#1565a8"
LAB_COLOUR = "#b4500a"
LIMITS_COLOUR = "#1b6b3a"
RULE_COLOUR = "#7a838c"
LIMITS_OPACITY = 0.12
DASHED = (5, 4)
SOLID = ()
CLOSE_SCALE = {"zero": False, "nice": False, "padding": 12}
"""Fits the values, so that no axis runs to 102 % or to a mass below nothing."""


@dataclass(frozen=True)
class Chart:
    title: str
    spec: Spec
    zooms: bool = False


def layered_chart(
    title: str, values: list[Spec], layers: Sequence[Spec], **encoding: Spec
) -> Chart:
    """Stack the layers, the first at the back. Each inherits `values` and `encoding`."""
    text = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": 500}
    spec = {
        "width": "container",
        "height": 320,
        "autosize": {"type": "fit", "contains": "padding"},
        "config": {
            "font": "system-ui, sans-serif",
            "axis": {**text, "gridColor": "#e6e9ec", "labelSeparation": 6, "domain": False},
            "legend": {**text, "orient": "top", "title": None, "columns": 3},
            "view": {"stroke": None},
        },
        "data": {"values": values},
        "encoding": encoding,
        "layer": layers,
    }
    return Chart(title, spec)


class LegendEntry(NamedTuple):
    label: str
    colour: str
    shape: str


class Legend:
    """Tells the camera's dots from the lab's and from the limits, where a chart has those."""

    def __init__(self, has_lab: bool, has_limits: bool, is_corrected: bool = False) -> None:
        camera_label = _("Corrected by hand") if is_corrected else _("Camera")
        self.camera = LegendEntry(camera_label, CAMERA_COLOUR, "circle")
        self.lab = LegendEntry(_("Lab"), LAB_COLOUR, "diamond")
        self.limits = LegendEntry(_("Limits"), LIMITS_COLOUR, "square")
        self._shown = [self.camera]
        if has_lab:
            self._shown.append(self.lab)
        if has_limits:
            self._shown.append(self.limits)

    def encoding(self, entry: LegendEntry) -> Spec:
        """Give a layer's dots the colour and the shape of that entry."""
        labels = [shown.label for shown in self._shown]
        colours = [shown.colour for shown in self._shown]
        shapes = [shown.shape for shown in self._shown]
        return {
            "color": {"datum": entry.label, "scale": {"domain": labels, "range": colours}},
            "shape": {"datum": entry.label, "scale": {"domain": labels, "range": shapes}},
        }


def dot_mark(area_px2: int, **more: Any) -> Spec:
    return {
        "type": "point",
        "filled": True,
        "size": area_px2,
        "opacity": 0.85,
        "tooltip": True,
        **more,
    }


def tooltip(**titles_by_field: str) -> list[Spec]:
    """Show those fields of a mark's data, each under its title."""
    return [{"field": field, "title": title} for field, title in titles_by_field.items()]


def band_fields(interval: Sequence[float] | None) -> Spec:
    """Give the fields that a row of data needs to be drawn by `band_layer`."""
    if not interval:
        return {}
    low, high = interval
    return {"low": low, "high": high}


def band_layer(
    y: Spec, colour: str = CAMERA_COLOUR, mark: str = "area", opacity: float = 0.15
) -> Spec:
    """Shade from `low` to `high`, wherever the data has them."""
    return {
        "transform": [{"filter": {"field": "low", "valid": True}}],
        "mark": {"type": mark, "color": colour, "opacity": opacity, "aria": False},
        "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}},
    }


def horizontal_rule(value: float, dash: Sequence[int] = SOLID) -> Spec:
    return {
        "data": {"values": [{}]},
        "mark": {"type": "rule", "color": RULE_COLOUR, "strokeDash": dash, "aria": False},
        "encoding": {"y": {"datum": value, "type": "quantitative"}},
    }


def number_axis(field: str, title: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def sieve_axis(sieves_mm: Sequence[float]) -> Spec:
    """Make a log axis with a tick at each sieve."""
    scale = {"type": "log", "nice": False, "padding": 10}
    axis = {"values": sorted(set(sieves_mm)), "format": "~g", "labelOverlap": "greedy"}
    return number_axis("sieve_mm", _("Sieve, mm"), scale=scale, axis=axis)


def wall_clock(time: datetime, zone: tzinfo) -> str:
    """Pass the plant's wall clock off as UTC, so that the browser's own zone plays no part."""
    with_offset = time.astimezone(zone).isoformat()
    return with_offset[: len("2027-03-31T14:00:00")] + "+00:00"


def time_axis(zone: tzinfo | None) -> Spec:
    """Make an axis for times from `wall_clock`. Without a zone, they are of several plants."""
    title = _("Time, {zone}").format(zone=zone) if zone else _("Time, by each plant's clock")
    formats = {
        "hours": "%H:%M",
        "minutes": "%H:%M",
        "seconds": "%H:%M:%S",
        "year": "%-d %b %Y",
        "date": "%-d %b",
        "week": "%-d %b",
        "month": "%b",
        "quarter": "%b",
    }
    return {
        "field": "time",
        "type": "temporal",
        "title": title,
        "scale": {"type": "utc", "padding": 10},
        "axis": {"tickCount": 6, "format": formats},
    }
