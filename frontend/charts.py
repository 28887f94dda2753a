"""Vega-Lite specifications. Camera and lab keep their colour and their mark everywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, tzinfo
from statistics import fmean
from typing import Any

from beltlab.accounts.models import Plant
from beltlab.quality.models import Comparison
from beltlab.quality.summaries import Summary, points_of
from estimators.results import with_sizes
from estimators.sieving.curve import Curve

Spec = dict[str, Any]

CAMERA, LAB, RULE = "#1565a8", "#b4500a", "#7a838c"
PLANTS = ["#00796b", "#7b3fa0", "#5f6b00", "#b0295f", "#37474f", "#8a6200"]
TREND_TITLES = {"mass": "Mass, g", "psd": "D50, mm", "copper": "Copper, %"}
LAB_UNITS = {"mass": "g", "psd": "% passing", "copper": "% Cu"}


@dataclass(frozen=True)
class Chart:
    title: str
    spec: Spec


@dataclass(frozen=True)
class SieveRow:
    sieve_mm: float
    camera: float | None
    interval: Sequence[float] | None
    inferred: bool
    lab: float | None

    @property
    def difference(self) -> float | None:
        return None if self.camera is None or self.lab is None else self.camera - self.lab


def sieve_rows(
    sieves_mm: Sequence[float],
    camera: Sequence[float] | None,
    interval: Sequence[Sequence[float]] | None,
    inferred: Sequence[bool] | None,
    lab: Sequence[float] | None = None,
) -> list[SieveRow]:
    columns: list[Any] = [c or [None] * len(sieves_mm) for c in (camera, interval, inferred, lab)]
    return [SieveRow(*row) for row in zip(sieves_mm, *columns, strict=True)]


def grading(rows: Sequence[SieveRow]) -> Chart:
    values = [{**vars(row), **_ends(row.interval)} for row in rows]
    measured = next((row.sieve_mm for row in rows if not row.inferred), rows[-1].sieve_mm)
    passing = _number("camera", "Passing by mass, %", scale={"domain": [0, 100]})
    sources = ["Camera"] + ["Lab"] * any(row.lab is not None for row in rows)

    def source(name: str) -> Spec:
        colours = {"domain": sources, "range": [CAMERA, LAB]}
        shapes = {"domain": sources, "range": ["circle", "diamond"]}
        return {
            "color": {"datum": name, "scale": colours},
            "shape": {"datum": name, "scale": shapes},
        }

    def line(test: str, dash: list[int]) -> Spec:
        mark = {"type": "line", "color": CAMERA, "strokeDash": dash}
        keep = [{"filter": {"field": "sieve_mm", test: measured}}]
        return {"transform": keep, "mark": mark, "encoding": {"y": passing}}

    layers = [
        *_band(values, passing),
        line("lte", [5, 4]),
        line("gte", []),
        {"mark": _dot(45), "encoding": {"y": passing, **source("Camera")}},
    ]
    if "Lab" in sources:
        layers.append(
            {"mark": _dot(90), "encoding": {"y": passing | {"field": "lab"}, **source("Lab")}}
        )
    x = _sieve_axis([row.sieve_mm for row in rows])
    return _chart("Grading curve", values, layers, x=x)


def lab_curves(curves: Mapping[str, Curve]) -> Chart:
    values = [
        {"sample": name, "sieve_mm": size, "passing": round(passing, 2)}
        for name, curve in curves.items()
        for size, passing in zip(curve.sieves_mm, curve.passing_pct, strict=True)
    ]
    encoding = {"y": _number("passing", "Passing by mass, %", scale={"domain": [0, 100]})}
    dashes = {"strokeDash": {"field": "sample", "type": "nominal"}} if len(curves) > 1 else {}
    layers: list[Spec] = [
        {"mark": {"type": "line", "color": LAB}, "encoding": encoding | dashes},
        {
            "mark": _dot(50) | {"color": LAB, "shape": "diamond"},
            "encoding": encoding | {"detail": {"field": "sample"}},
        },
    ]
    sieves_mm = sorted({size for curve in curves.values() for size in curve.sieves_mm})
    return _chart(
        "The lab's grading curves" if dashes else "The lab's grading curve",
        values,
        layers,
        x=_sieve_axis(sieves_mm),
    )


def trend(quantity: str, points: Sequence[tuple[datetime, dict[str, Any]]], plant: Plant) -> Chart:
    """Points, not a line, so that an outage stays a gap."""
    zone, answers = plant.zone, [(time, with_sizes(a, plant.linear_sizes)) for time, a in points]
    values = [
        {"time": _clock(time, zone), "value": a.get("d50_mm", a["value"])} for time, a in answers
    ]
    y = _number("value", TREND_TITLES[quantity], scale={"zero": False})
    layer = {"mark": _dot(22) | {"color": CAMERA}, "encoding": {"y": y}}
    return _chart("Recent frames", values, [layer], x=_time_axis(zone))


def parity(quantity: str, comparisons: Sequence[Comparison]) -> Chart:
    values = [
        {**_identity(c), "camera": p.camera, "lab": p.lab}
        for c in comparisons
        for p in points_of(c)
    ]
    numbers = [value[side] for value in values for side in ("camera", "lab")]
    ends = [min(numbers), max(numbers)]
    scale, unit = {"domain": ends, "zero": False, "nice": True}, LAB_UNITS[quantity]
    diagonal = {
        "data": {"values": [{"camera": end, "lab": end} for end in ends]},
        "mark": {"type": "line", "color": RULE, "strokeWidth": 1},
    }
    return _chart(
        "Camera against lab",
        values,
        [diagonal, _plant_dots(["lab", "camera"])],
        x=_number("lab", f"Lab, {unit}", scale=scale),
        y=_number("camera", f"Camera, {unit}", scale=scale),
    )


def differences(unit: str, comparisons: Sequence[Comparison], zone: tzinfo) -> Chart:
    """For a curve, the mean over its sieves."""
    values = [
        {
            **_identity(c),
            "time": _clock(c.captured_at, zone),
            "difference": round(fmean(p.camera - p.lab for p in points_of(c)), 3),
        }
        for c in comparisons
    ]
    dots = _plant_dots(["difference"])
    dots["encoding"] |= {"x": _time_axis(zone), "y": _number("difference", _minus(unit))}
    return _chart("Difference over time", values, [_ZERO, dots])


def by_sieve(summary: Summary) -> Chart:
    values = [
        {"sieve_mm": line.sieve_mm, "bias": line.figures.bias, **_ends(line.figures.limits)}
        for line in summary.lines
    ]
    bias = _number("bias", _minus(summary.unit))
    x = _sieve_axis([value["sieve_mm"] for value in values])
    line = {
        "mark": {"type": "line", "color": CAMERA, "point": {"color": CAMERA}},
        "encoding": {"y": bias},
    }
    layers: list[Spec] = [{"encoding": {"x": x}, "layer": [*_band(values, bias), line]}, _ZERO]
    return _chart("Bias by sieve, with limits of agreement", values, layers)


_ZERO = {
    "data": {"values": [{}]},
    "mark": {"type": "rule", "color": RULE},
    "encoding": {"y": {"datum": 0, "type": "quantitative"}},
}


def _chart(title: str, values: list[Spec], layers: Sequence[Spec], **encoding: Spec) -> Chart:
    text = {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": 500}
    config = {
        "font": "system-ui, sans-serif",
        "axis": {**text, "gridColor": "#e6e9ec", "labelSeparation": 6, "domain": False},
        "legend": {**text, "orient": "top", "title": None, "columns": 3},
        "view": {"stroke": None},
    }
    size = {"width": "container", "height": 320, "autosize": {"type": "fit", "contains": "padding"}}
    return Chart(
        title,
        {
            **size,
            "config": config,
            "data": {"values": values},
            "encoding": encoding,
            "layer": layers,
        },
    )


def _number(field: str, title: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", "title": title, **more}


def _dot(size: int) -> Spec:
    return {"type": "point", "filled": True, "size": size, "opacity": 0.85, "tooltip": True}


def _ends(interval: Sequence[float] | None) -> Spec:
    return {"low": interval[0], "high": interval[1]} if interval else {}


def _band(values: list[Spec], y: Spec) -> list[Spec]:
    mark = {"type": "area", "color": CAMERA, "opacity": 0.15}
    band = {"mark": mark, "encoding": {"y": y | {"field": "low"}, "y2": {"field": "high"}}}
    return [band] if "low" in values[0] else []


def _sieve_axis(sieves_mm: list[float]) -> Spec:
    scale = {"type": "log", "nice": False, "padding": 10}
    axis = {"values": sieves_mm, "format": "~g", "labelOverlap": "greedy"}
    return _number("sieve_mm", "Sieve, mm", scale=scale, axis=axis)


def _clock(time: datetime, zone: tzinfo) -> str:
    """The plant's wall clock, passed off as UTC so that the browser's own zone plays no part."""
    return time.astimezone(zone).replace(tzinfo=UTC).isoformat()


def _time_axis(zone: tzinfo) -> Spec:
    scale, axis = {"type": "utc", "padding": 10}, {"tickCount": 6}
    return {
        "field": "time",
        "type": "temporal",
        "title": f"Time, {zone}",
        "scale": scale,
        "axis": axis,
    }


def _minus(unit: str) -> str:
    return f"Camera minus lab, {unit}"


def _identity(comparison: Comparison) -> Spec:
    return {"plant": comparison.stream.plant.name, "sample": comparison.sample.code}


def _plant_dots(shown: list[str]) -> Spec:
    encoding = {
        "color": {"field": "plant", "type": "nominal", "scale": {"range": PLANTS}},
        "shape": {"field": "plant", "type": "nominal"},
        "tooltip": [{"field": name} for name in ("plant", "sample", *shown)],
    }
    return {"mark": _dot(45), "encoding": encoding}
