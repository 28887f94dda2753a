"""Grading curves, on a log axis."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from beltlab.languages.catalogue import gettext_anywhere as _
from beltlab.products.limits import Limit
from beltlab.reports.charts.parts import (
    CAMERA_COLOUR,
    DASHED,
    LAB_COLOUR,
    LIMITS_COLOUR,
    LIMITS_OPACITY,
    SOLID,
    Chart,
    Legend,
    Spec,
    band_fields,
    band_layer,
    dot_mark,
    layered_chart,
    number_axis,
    sieve_axis,
)
from estimators.sieving.curve import Curve


@dataclass(frozen=True)
class SieveRow:
    """What passes one sieve, in percent by mass."""

    sieve_mm: float
    camera: float | None
    interval: Sequence[float] | None
    inferred: bool
    lab: float | None = None
    spread: Sequence[float] | None = None
    """Nine frames in ten lie within it."""

    @property
    def difference(self) -> float | None:
        if self.camera is None or self.lab is None:
            return None
        return self.camera - self.lab


def grading(
    rows: Sequence[SieveRow],
    limits: Sequence[Limit] = (),
    lab_samples: Mapping[str, Curve] | None = None,
    is_corrected: bool = False,
) -> Chart:
    """Draw the camera's curve. The band is the 90 % interval, and bars are the frames' spread."""
    camera_values = [
        {"sieve_mm": row.sieve_mm, "passing": row.camera, **band_fields(row.interval)}
        for row in rows
    ]
    spread_values = [
        {"sieve_mm": row.sieve_mm, **band_fields(row.spread)} for row in rows if row.spread
    ]
    lab_values = [
        {"sieve_mm": row.sieve_mm, "passing": row.lab} for row in rows if row.lab is not None
    ]
    if lab_samples:
        lab_values += _values_of(lab_samples)
    legend = Legend(has_lab=bool(lab_values), has_limits=bool(limits), is_corrected=is_corrected)
    y = _passing_axis()

    layers = []
    if limits:
        layers.append(_envelope_layer(limits, y, legend))
    if rows[0].interval:
        layers.append(band_layer(y))
    if spread_values:
        bars = band_layer(y, mark="rule", opacity=0.6)
        layers.append({"data": {"values": spread_values}, **bars})
    if lab_values:
        # The dots of several samples are smaller, so that they do not hide each other.
        mark = dot_mark(45 if lab_samples else 90)
        encoding = {"y": y, "tooltip": _tooltip(legend.lab.label), **legend.encoding(legend.lab)}
        layers.append({"data": {"values": lab_values}, "mark": mark, "encoding": encoding})
    layers += _camera_lines(rows, y)
    encoding = {"y": y, "tooltip": _tooltip(legend.camera.label), **legend.encoding(legend.camera)}
    layers.append({"mark": dot_mark(45), "encoding": encoding})

    sieves_mm = [row.sieve_mm for row in rows]
    sieves_mm += [limit.sieve_mm for limit in limits if limit.sieve_mm]
    return layered_chart(_("Grading curve"), camera_values, layers, x=sieve_axis(sieves_mm))


def _tooltip(source: str) -> list[Spec]:
    passing = _("{source}, % passing").format(source=source)
    return [
        number_axis("sieve_mm", _("Sieve, mm"), format="~g"),
        number_axis("passing", passing, format=".0f"),
    ]


def _envelope_layer(limits: Sequence[Limit], y: Spec, legend: Legend) -> Spec:
    values = [
        {"sieve_mm": limit.sieve_mm, "low": limit.low_pct, "high": limit.high_pct}
        for limit in limits
    ]
    layers = [band_layer(y, LIMITS_COLOUR, opacity=LIMITS_OPACITY)]
    for edge in ("low", "high"):
        encoding = {"y": y | {"field": edge}, **legend.encoding(legend.limits)}
        layers.append({"mark": dot_mark(25), "encoding": encoding})
    return {"data": {"values": values}, "layer": layers}


def _camera_lines(rows: Sequence[SieveRow], y: Spec) -> list[Spec]:
    """Draw the curve dashed up to the finest sieve that was measured, and solid from there."""
    measured_mm = [row.sieve_mm for row in rows if not row.inferred]
    solid_from_mm = measured_mm[0] if measured_mm else rows[-1].sieve_mm

    def line(comparison: str, dash: Sequence[int]) -> Spec:
        return {
            "transform": [{"filter": {"field": "sieve_mm", comparison: solid_from_mm}}],
            "mark": {"type": "line", "color": CAMERA_COLOUR, "strokeDash": dash},
            "encoding": {"y": y},
        }

    return [line("lte", DASHED), line("gte", SOLID)]


def lab_curves(curves: Mapping[str, Curve]) -> Chart:
    """Draw the lab's curves alone, from each sample's name and curve."""
    y = _passing_axis()
    title = _("The lab's grading curve")
    line_encoding = {"y": y}
    if len(curves) > 1:
        title = _("The lab's grading curves")
        line_encoding["strokeDash"] = {"field": "sample", "type": "nominal"}
    lines = {"mark": {"type": "line", "color": LAB_COLOUR}, "encoding": line_encoding}
    dots = {
        "mark": dot_mark(50, color=LAB_COLOUR, shape="diamond"),
        "encoding": {"y": y, "detail": {"field": "sample"}},
    }
    values = _values_of(curves)
    x = sieve_axis([value["sieve_mm"] for value in values])
    return layered_chart(title, values, [lines, dots], x=x)


def _passing_axis() -> Spec:
    return number_axis("passing", _("Passing by mass, %"), scale={"domain": [0, 100]})


def _values_of(curves: Mapping[str, Curve]) -> list[Spec]:
    values = []
    for name, curve in curves.items():
        for sieve_mm, passing_pct in zip(curve.sieves_mm, curve.passing_pct, strict=True):
            values.append({"sample": name, "sieve_mm": sieve_mm, "passing": round(passing_pct, 2)})
    return values
