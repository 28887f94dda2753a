"""Lets the reader of a page zoom into a chart over time. `zoom.js` sets the parameter."""

from dataclasses import replace

from beltlab.reports.charts.parts import Chart, Spec

PARAMETER = "zoomed"
"""The two ends of the time that is shown, or null for all of it."""


def zoomable(chart: Chart) -> Chart:
    spec = _following_the_zoom(chart.spec) | {"params": [{"name": PARAMETER, "value": None}]}
    return replace(chart, spec=spec, zooms=True)


def _following_the_zoom(layer: Spec) -> Spec:
    """Copy a layer and those in it. Its time axis follows the zoom, and its marks stay inside."""
    changed = dict(layer)
    x = layer.get("encoding", {}).get("x")
    if x:
        scale = x["scale"] | {"domainRaw": {"expr": PARAMETER}}
        changed["encoding"] = layer["encoding"] | {"x": x | {"scale": scale}}
    if "mark" in layer:
        changed["mark"] = layer["mark"] | {"clip": True}
    if "layer" in layer:
        changed["layer"] = [_following_the_zoom(inner) for inner in layer["layer"]]
    return changed
