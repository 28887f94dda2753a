"""Charts of the difference between camera and lab."""

from collections.abc import Sequence
from datetime import tzinfo

from django.utils.translation import gettext as _
from msgspec.structs import asdict

from beltlab.quality.agreement import AgreementSummary, SieveAgreement
from beltlab.quality.drift import Drift
from beltlab.reports import cells
from beltlab.reports.charts.parity import ParityDot, SampleDot, figure_tooltip, samples_layer
from beltlab.reports.charts.parts import (
    CAMERA_COLOUR,
    DASHED,
    RULE_COLOUR,
    Chart,
    Spec,
    band_fields,
    band_layer,
    dot_mark,
    horizontal_rule,
    layered_chart,
    number_axis,
    sieve_axis,
    time_axis,
    wall_clock,
)
from beltlab.reports.charts.zooming import zoomable

DRIFT_COLOUR = "#a8231b"
DECIMALS = 3
"""More would only make the page longer."""
MOST_CONTROL_SAMPLES = 300


class DifferenceDot(SampleDot, frozen=True):
    time: str
    """From `wall_clock`."""
    difference: float


def bland_altman(
    dots: Sequence[ParityDot], sieve: SieveAgreement, difference_unit: str, unit: str
) -> Chart:
    """Plot each difference against the mean of camera and lab."""
    values = []
    for dot in dots:
        value = asdict(dot)
        value["mean"] = round((dot.camera + dot.lab) / 2, DECIMALS)
        value["difference"] = round(dot.camera - dot.lab, DECIMALS)
        values.append(value)
    x = number_axis("mean", _("Mean of the two, {unit}").format(unit=unit), scale={"zero": False})
    low, high = sieve.figures.limits
    layers = [
        horizontal_rule(sieve.figures.bias),
        horizontal_rule(low, DASHED),
        horizontal_rule(high, DASHED),
        _differences_layer(dots, x, difference_unit),
    ]
    title = _("Bland-Altman: the bias, and the limits of agreement")
    if sieve.sieve_mm:
        on_sieve = _("Bland-Altman at {size} mm: the bias, and the limits of agreement")
        title = on_sieve.format(size=cells.exact(sieve.sieve_mm).text)
    return layered_chart(title, values, layers)


def differences_over_time(dots: Sequence[DifferenceDot], unit: str, zone: tzinfo | None) -> Chart:
    layers = [horizontal_rule(0), _differences_layer(dots, time_axis(zone), unit)]
    values = [asdict(dot) for dot in dots]
    return zoomable(layered_chart(_("Difference over time"), values, layers))


def _differences_layer(dots: Sequence[SampleDot], x: Spec, unit: str) -> Spec:
    y: Spec = _difference_axis(unit) | {"scale": {"padding": 8}}
    return samples_layer(dots, [figure_tooltip("difference", y["title"])], x=x, y=y)


def bias_by_sieve(summary: AgreementSummary, unit: str) -> Chart:
    values = []
    for sieve in summary.sieves:
        limits = band_fields(sieve.figures.limits)
        values.append({"sieve_mm": sieve.sieve_mm, "difference": sieve.figures.bias, **limits})
    x = sieve_axis([sieve.sieve_mm or 0 for sieve in summary.sieves])
    y = _difference_axis(unit)
    bias = {
        "mark": {"type": "line", "color": CAMERA_COLOUR, "point": {"color": CAMERA_COLOUR}},
        "encoding": {"y": y},
    }
    # The rule spans the whole width only if it has no x, so the other layers have their own.
    layers = [{"encoding": {"x": x}, "layer": [band_layer(y), bias]}, horizontal_rule(0)]
    return layered_chart(_("Bias by sieve, with limits of agreement"), values, layers)


def control_chart(drift: Drift, unit: str, zone: tzinfo) -> Chart:
    """Plot the moving average of the newest differences, within its control limits."""
    ewma = drift.chart
    assert ewma
    rows = list(zip(drift.samples, ewma.averages, ewma.limits, ewma.signals, strict=True))
    values = [
        {
            "time": wall_clock(sample.captured_at, zone),
            "sample": sample.sample_code,
            "single": round(sample.camera_minus_lab, DECIMALS),
            "difference": round(average, DECIMALS),
            "signal": signal,
            "low": ewma.centre - limit,
            "high": ewma.centre + limit,
        }
        for sample, average, limit, signal in rows[-MOST_CONTROL_SAMPLES:]
    ]
    y = _difference_axis(unit)
    single_samples = {
        "mark": dot_mark(20, color=RULE_COLOUR, aria=False),
        "encoding": {"y": y | {"field": "single"}, "detail": {"field": "sample"}},
    }
    averages = {"mark": {"type": "line", "color": CAMERA_COLOUR}, "encoding": {"y": y}}
    signals = {
        "transform": [{"filter": {"field": "signal", "equal": True}}],
        "mark": dot_mark(70, color=DRIFT_COLOUR, shape="triangle"),
        "encoding": {"y": y},
    }
    layers = [band_layer(y, RULE_COLOUR), single_samples, averages]
    # The chart library warns of a layer without values.
    if any(ewma.signals[-MOST_CONTROL_SAMPLES:]):
        layers.append(signals)
    over_time = {"encoding": {"x": time_axis(zone)}, "layer": layers}
    title = _("Camera minus lab: the running average, in its usual band. Triangles mark drift.")
    return layered_chart(title, values, [over_time, horizontal_rule(ewma.centre)])


def _difference_axis(unit: str) -> Spec:
    return number_axis("difference", _("Camera minus lab, {unit}").format(unit=unit))
