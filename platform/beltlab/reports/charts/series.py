"""Values over time. Nothing joins two of them, so that an outage stays a gap."""

from collections.abc import Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from django.utils.translation import gettext as _

from beltlab.reports.charts.parts import (
    CAMERA_COLOUR,
    CLOSE_SCALE,
    LIMITS_COLOUR,
    LIMITS_OPACITY,
    Chart,
    Legend,
    Spec,
    band_fields,
    band_layer,
    dot_mark,
    layered_chart,
    number_axis,
    time_axis,
    tooltip,
    wall_clock,
)
from beltlab.reports.charts.zooming import zoomable
from beltlab.streams.periods import Period

DECIMALS = 4
"""More would only make the page longer."""


class DrawnPeriod(NamedTuple):
    """A period's place on the time axis, which all the charts of it share."""

    starts_at: datetime
    ends_at: datetime
    fields: Spec


class PeriodValue(NamedTuple):
    """The camera's value for a period."""

    drawn: DrawnPeriod
    value: float
    interval: Sequence[float] | None
    words: str
    """The value as people read it."""
    limits: Sequence[float] | None


class SampleValue(NamedTuple):
    """The lab's value for a sample."""

    captured_at: datetime
    value: float
    code: str
    words: str
    link: str


def drawn_period(period: Period, name: str, link: str, zone: tzinfo) -> DrawnPeriod:
    start, end = period
    fields = {
        "start": wall_clock(start, zone),
        "end": wall_clock(end, zone),
        "time": wall_clock(start + (end - start) / 2, zone),
        "name": name,
        "link": link,
    }
    return DrawnPeriod(start, end, fields)


def over_time(
    title: str,
    axis_title: str,
    periods: Sequence[PeriodValue],
    samples: Sequence[SampleValue],
    zone: tzinfo,
    at_least: Period,
) -> Chart:
    """Draw each period as a level line in its 90 % interval, and each sample as a dot.

    The time axis spans `at_least`, so that charts side by side agree, and a gap at an end shows.
    """
    values = []
    limit_values = []
    for period in periods:
        value = _period_fields(period)
        values.append(value)
        if period.limits:
            ends = {"start": value["start"], "end": value["end"]}
            limit_values.append(ends | band_fields(period.limits))

    legend = Legend(has_lab=bool(samples), has_limits=bool(limit_values))
    x = time_axis(zone)
    y = number_axis("value", axis_title, scale=CLOSE_SCALE)
    start_to_end = {"x": x | {"field": "start"}, "x2": {"field": "end"}}

    axis_ends = [{"time": wall_clock(end, zone)} for end in at_least]
    unseen = {"type": "rule", "opacity": 0, "aria": False}
    layers: list[Spec] = [{"data": {"values": axis_ends}, "mark": unseen, "encoding": {"x": x}}]
    if limit_values:
        band = band_layer(y, LIMITS_COLOUR, mark="rect", opacity=LIMITS_OPACITY)
        layers.append({"data": {"values": limit_values}, "encoding": start_to_end, "layer": [band]})
    layers.append({"encoding": start_to_end, "layer": _level_lines(periods, y)})
    to_period = {"href": {"field": "link"}, "tooltip": tooltip(name=_("When"), words=_("Camera"))}
    # A period's whole column answers the pointer, since a dot is hard to hit.
    column = {"type": "rect", "color": CAMERA_COLOUR, "fillOpacity": 0, "aria": False}
    layers.append({"name": "periods", "mark": column, "encoding": start_to_end | to_period})
    encoding = {"x": x, "y": y, **to_period, **legend.encoding(legend.camera)}
    layers.append({"mark": dot_mark(25, aria=False), "encoding": encoding})
    if samples:
        lab_values = [_sample_fields(sample, zone) for sample in samples]
        encoding = {"x": x, "y": y, "href": {"field": "link"}, **legend.encoding(legend.lab)}
        encoding["tooltip"] = tooltip(sample=_("Sample"), words=_("Lab"))
        mark = dot_mark(70, aria=False)
        layers.append({"data": {"values": lab_values}, "mark": mark, "encoding": encoding})
    return zoomable(layered_chart(title, values, layers))


def _level_lines(periods: Sequence[PeriodValue], y: Spec) -> list[Spec]:
    layers = []
    if any(period.interval for period in periods):
        layers.append(band_layer(y, mark="rect"))
    mark = {"type": "rule", "color": CAMERA_COLOUR, "strokeWidth": 2, "aria": False}
    layers.append({"mark": mark, "encoding": {"y": y}})
    return layers


def _period_fields(period: PeriodValue) -> Spec:
    fields = {**period.drawn.fields, "value": round(period.value, DECIMALS), "words": period.words}
    if period.interval:
        low, high = period.interval
        fields |= band_fields((round(low, DECIMALS), round(high, DECIMALS)))
    return fields


def _sample_fields(sample: SampleValue, zone: tzinfo) -> Spec:
    return {
        "time": wall_clock(sample.captured_at, zone),
        "value": round(sample.value, DECIMALS),
        "sample": sample.code,
        "words": sample.words,
        "link": sample.link,
    }
