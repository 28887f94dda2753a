"""Values over time. Nothing joins two of them, so that an outage stays a gap."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from beltlab.reports.charts.parts import (
    CAMERA_COLOUR,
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
    time_axis,
    wall_clock,
)

DECIMALS = 4
"""More would only make the page longer."""


class PeriodValue(NamedTuple):
    """The camera's value for a period."""

    starts_at: datetime
    ends_at: datetime
    value: float
    interval: Sequence[float] | None = None
    link: str = ""
    limits: Sequence[float] | None = None


class SampleValue(NamedTuple):
    """The lab's value for a sample."""

    captured_at: datetime
    value: float
    code: str
    link: str


def over_time(
    title: str,
    axis_title: str,
    periods: Sequence[PeriodValue],
    samples: Sequence[SampleValue],
    zone: tzinfo,
) -> Chart:
    """Draw each period as a level line in its 90 % interval, and each sample as a dot."""
    values = []
    limit_values = []
    for period in periods:
        value = _period_fields(period, zone)
        values.append(value)
        if period.limits:
            limit_values.append(value | band_fields(period.limits))

    legend = Legend(has_lab=bool(samples), has_limits=bool(limit_values))
    x = time_axis(zone)
    y = number_axis("value", axis_title, scale={"zero": False})
    start_to_end = {"x": x | {"field": "start"}, "x2": {"field": "end"}}

    def dots(entry: LegendEntry, area_px2: int, tooltip_fields: Sequence[str]) -> Spec:
        tooltip = [{"field": field} for field in tooltip_fields]
        encoding = {"x": x, "y": y, "href": {"field": "link"}, "tooltip": tooltip}
        mark = dot_mark(area_px2, aria=False)
        return {"mark": mark, "encoding": encoding | legend.encoding(entry)}

    layers: list[Spec] = []
    if limit_values:
        band = band_layer(y, LIMITS_COLOUR, mark="rect", opacity=LIMITS_OPACITY)
        layers.append({"data": {"values": limit_values}, "encoding": start_to_end, "layer": [band]})
    layers.append({"encoding": start_to_end, "layer": _level_lines(periods, y)})
    layers.append(dots(legend.camera, 25, ["value"]))
    if samples:
        lab_values = [_sample_fields(sample, zone) for sample in samples]
        layers.append({"data": {"values": lab_values}, **dots(legend.lab, 60, ["sample", "value"])})
    return layered_chart(title, values, layers)


def _level_lines(periods: Sequence[PeriodValue], y: Spec) -> list[Spec]:
    layers = []
    if any(period.interval for period in periods):
        layers.append(band_layer(y, mark="rect"))
    mark = {"type": "rule", "color": CAMERA_COLOUR, "strokeWidth": 2, "aria": False}
    layers.append({"mark": mark, "encoding": {"y": y}})
    return layers


def _period_fields(period: PeriodValue, zone: tzinfo) -> Spec:
    middle = period.starts_at + (period.ends_at - period.starts_at) / 2
    return {
        "start": wall_clock(period.starts_at, zone),
        "end": wall_clock(period.ends_at, zone),
        "time": wall_clock(middle, zone),
        "value": round(period.value, DECIMALS),
        "link": period.link,
        **band_fields(period.interval),
    }


def _sample_fields(sample: SampleValue, zone: tzinfo) -> Spec:
    return {
        "time": wall_clock(sample.captured_at, zone),
        "value": round(sample.value, DECIMALS),
        "sample": sample.code,
        "link": sample.link,
    }
