"""The camera's values against the lab's."""

from collections.abc import Sequence
from datetime import tzinfo

from django.utils.translation import gettext as _

from beltlab.quality.agreement import AgreementSummary, SieveAgreement
from beltlab.quality.drift import Drift
from beltlab.reports.charts.parts import (
    CAMERA,
    RULE,
    Chart,
    Spec,
    band,
    chart,
    clock,
    dot,
    ends,
    level,
    measure,
    sieve_axis,
    time_axis,
)

PLANTS = ["#00796b", "#7b3fa0", "#5f6b00", "#b0295f", "#37474f", "#8a6200"]
SIGNAL = "#a8231b"


def parity(points: list[Spec], unit: str) -> Chart:
    """Here and below, a point has a `plant`, a `sample`, a `link`, and the numbers to be drawn."""
    numbers = [point[side] for point in points for side in ("camera", "lab")]
    scale = {"domain": (extent := [min(numbers), max(numbers)]), "zero": False, "nice": True}
    diagonal = {
        "data": {"values": [{"camera": end, "lab": end} for end in extent]},
        "mark": {"type": "line", "color": RULE, "strokeWidth": 1},
    }
    x = measure("lab", _("Lab, {unit}").format(unit=unit), scale=scale)
    y = measure("camera", _("Camera, {unit}").format(unit=unit), scale=scale)
    return chart(
        _("Camera against lab"), points, [diagonal, _dots(points, "lab", "camera")], x=x, y=y
    )


def bland_altman(points: list[Spec], line: SieveAgreement, unit: str, lab_unit: str) -> Chart:
    values = [
        p
        | {
            "mean": round((p["camera"] + p["lab"]) / 2, 3),
            "difference": round(p["camera"] - p["lab"], 3),
        }
        for p in points
    ]
    x = measure("mean", _("Mean of the two, {unit}").format(unit=lab_unit), scale={"zero": False})
    dots = _dots(values, "difference", x=x, y=_minus(unit))
    rules = [level(line.figures.bias), *(level(end, [5, 4]) for end in line.figures.limits)]
    title = _("Bland-Altman: the bias, and the limits of agreement")
    if line.sieve_mm:
        title = _("Bland-Altman at {size:g} mm: the bias, and the limits of agreement").format(
            size=line.sieve_mm
        )
    return chart(title, values, [*rules, dots])


def differences(points: list[Spec], unit: str, zone: tzinfo) -> Chart:
    dots = _dots(points, "difference", x=time_axis(zone), y=_minus(unit))
    return chart(_("Difference over time"), points, [level(0), dots])


def by_sieve(summary: AgreementSummary) -> Chart:
    values = [
        {"sieve_mm": line.sieve_mm, "difference": line.figures.bias, **ends(line.figures.limits)}
        for line in summary.lines
    ]
    y, x = _minus(summary.unit), sieve_axis([line.sieve_mm or 0 for line in summary.lines])
    line = {
        "mark": {"type": "line", "color": CAMERA, "point": {"color": CAMERA}},
        "encoding": {"y": y},
    }
    layers: list[Spec] = [{"encoding": {"x": x}, "layer": [band(y), line]}, level(0)]
    return chart(_("Bias by sieve, with limits of agreement"), values, layers)


def control_chart(drift: Drift, unit: str, zone: tzinfo, most: int = 300) -> Chart:
    ewma = drift.chart
    assert ewma
    rows = list(zip(drift.samples, ewma.averages, ewma.limits, ewma.signals, strict=True))[-most:]
    values = [
        {
            "time": clock(at, zone),
            "sample": code,
            "single": round(difference, 3),
            "difference": round(average, 3),
            "signal": signal,
            **ends((ewma.centre - limit, ewma.centre + limit)),
        }
        for (at, code, difference), average, limit, signal in rows
    ]
    y, signals = _minus(unit), [{"filter": {"field": "signal", "equal": True}}]
    single = {"y": y | {"field": "single"}, "detail": {"field": "sample"}}
    drawn: list[Spec] = [
        band(y, RULE),
        {"mark": dot(20) | {"color": RULE, "aria": False}, "encoding": single},
        {"mark": {"type": "line", "color": CAMERA}, "encoding": {"y": y}},
        {
            "transform": signals,
            "mark": dot(70) | {"color": SIGNAL, "shape": "triangle"},
            "encoding": {"y": y},
        },
    ]
    layers: Sequence[Spec] = [
        {"encoding": {"x": time_axis(zone)}, "layer": drawn},
        level(ewma.centre),
    ]
    return chart(
        _("EWMA of camera minus lab, in its limits. Triangles mark drift."), values, layers
    )


def _minus(unit: str) -> Spec:
    return measure("difference", _("Camera minus lab, {unit}").format(unit=unit))


def _dots(points: list[Spec], *told: str, **placed: Spec) -> Spec:
    """Beyond a handful of plants, no legend could tell them apart."""
    encoding = {
        "tooltip": [{"field": name} for name in ("plant", "sample", *told)],
        "href": {"field": "link"},
    }
    mark = dot(45) | {"aria": False, "color": PLANTS[0]}
    if 1 < len({point["plant"] for point in points}) <= len(PLANTS):
        plant = {"field": "plant", "type": "nominal"}
        encoding |= {"color": plant | {"scale": {"range": PLANTS}}, "shape": plant}
    return {"mark": mark, "encoding": encoding | placed}
