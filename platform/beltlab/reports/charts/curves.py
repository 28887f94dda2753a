"""Grading curves, on a log axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import CurveSummary
from beltlab.products.limits import Limit
from beltlab.quality.models import Comparison
from beltlab.reports.charts.parts import (
    CAMERA,
    LAB,
    LIMITS,
    Chart,
    Spec,
    band,
    chart,
    dot,
    ends,
    measure,
    sieve_axis,
    source,
    sources_shown,
)
from estimators.sieving.curve import Curve
from estimators.values.answers import CurveAnswer


@dataclass(frozen=True)
class SieveRow:
    sieve_mm: float
    camera: float | None
    interval: Sequence[float] | None
    inferred: bool
    lab: float | None = None
    spread: Sequence[float] | None = None
    """Of nine frames in ten."""

    @property
    def difference(self) -> float | None:
        return None if self.camera is None or self.lab is None else self.camera - self.lab


def sieve_rows(curve: CurveAnswer | CurveSummary | Comparison) -> list[SieveRow]:
    """Turn the lists that run along the sieves into a row for each sieve."""
    sieves_mm = curve.sieves_mm or []
    blank = [None] * len(sieves_mm)
    camera = curve.estimate if isinstance(curve, Comparison) else curve.value
    lab = curve.lab if isinstance(curve, Comparison) else blank
    spread = curve.spread if isinstance(curve, CurveSummary) else blank
    return [
        SieveRow(
            sieve_mm=sieve_mm,
            camera=(camera or blank)[index],
            interval=(curve.interval or blank)[index],
            inferred=bool((curve.inferred or blank)[index]),
            lab=lab[index],
            spread=spread[index],
        )
        for index, sieve_mm in enumerate(sieves_mm)
    ]


def grading(
    rows: Sequence[SieveRow], limits: Sequence[Limit] = (), labs: Mapping[str, Curve] | None = None
) -> Chart:
    """The band is the 90 % interval, and the bars are the spread across frames."""
    values = [{"sieve_mm": r.sieve_mm, "passing": r.camera, **ends(r.interval)} for r in rows]
    found = [{"sieve_mm": r.sieve_mm, "passing": r.lab} for r in rows if r.lab is not None]
    found += _points(labs or {})
    shown = sources_shown(has_lab=bool(found), has_limits=bool(limits))
    measured, y = next((r.sieve_mm for r in rows if not r.inferred), rows[-1].sieve_mm), _passing()

    def line(test: str, dash: list[int]) -> Spec:
        mark = {"type": "line", "color": CAMERA, "strokeDash": dash}
        keep = [{"filter": {"field": "sieve_mm", test: measured}}]
        return {"transform": keep, "mark": mark, "encoding": {"y": y}}

    layers = [band(y)] if rows[0].interval else []
    if limits:
        envelope = [{"sieve_mm": limit.sieve_mm, **ends(limit[1:])} for limit in limits]
        edges = [
            {"mark": dot(25), "encoding": {"y": y | {"field": end}, **source("limits", shown)}}
            for end in ("low", "high")
        ]
        layers.insert(
            0, {"data": {"values": envelope}, "layer": [band(y, LIMITS, opacity=0.12), *edges]}
        )
    if spread := [{"sieve_mm": r.sieve_mm, **ends(r.spread)} for r in rows if r.spread]:
        layers.append({"data": {"values": spread}, **band(y, CAMERA, "rule", 0.6)})
    if found:
        mark = dot(45 if labs else 90)
        layers.append(
            {"data": {"values": found}, "mark": mark, "encoding": {"y": y, **source("lab", shown)}}
        )
    layers += [line("lte", [5, 4]), line("gte", [])]
    layers.append({"mark": dot(45), "encoding": {"y": y, **source("camera", shown)}})
    sieves_mm = [row.sieve_mm for row in rows] + [
        limit.sieve_mm for limit in limits if limit.sieve_mm
    ]
    return chart(_("Grading curve"), values, layers, x=sieve_axis(sieves_mm))


def lab_curves(curves: Mapping[str, Curve]) -> Chart:
    encoding = {"y": _passing()}
    dashes = {"strokeDash": {"field": "sample", "type": "nominal"}} if len(curves) > 1 else {}
    layers: list[Spec] = [
        {"mark": {"type": "line", "color": LAB}, "encoding": encoding | dashes},
        {
            "mark": dot(50) | {"color": LAB, "shape": "diamond"},
            "encoding": encoding | {"detail": {"field": "sample"}},
        },
    ]
    x = sieve_axis([size for curve in curves.values() for size in curve.sieves_mm])
    title = _("The lab's grading curves") if dashes else _("The lab's grading curve")
    return chart(title, _points(curves), layers, x=x)


def _passing() -> Spec:
    return measure("passing", _("Passing by mass, %"), scale={"domain": [0, 100]})


def _points(curves: Mapping[str, Curve]) -> list[Spec]:
    return [
        {"sample": name, "sieve_mm": size, "passing": round(passing, 2)}
        for name, curve in curves.items()
        for size, passing in zip(curve.sieves_mm, curve.passing_pct, strict=True)
    ]
