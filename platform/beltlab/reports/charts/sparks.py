"""Small charts that the server lays out and a template draws, so that a page can hold dozens.

Places are in percent of the width and the height. They are text, which no language localises.
"""

import math
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from beltlab.reports.trends import LimitBand, Trend
from beltlab.streams.periods import Period

LEAST_RANGE = 0.1
"""Of the values' size. Without it, a steady stream's noise would look like a storm."""
MARGIN = 0.15
LIMITS_WITHIN_RANGES = 2
"""A limit that lies farther from the values is off the chart, or the line would be flat."""


class Spot(NamedTuple):
    x: str
    y: str


class Area(NamedTuple):
    x: str
    y: str
    width: str
    height: str


class Level(NamedTuple):
    """A round value on the vertical axis."""

    y: str
    value: float


@dataclass(frozen=True)
class Spark:
    line: str
    gaps: str
    dots: str
    """Three SVG paths. The dots are the latest value, and each that stands alone."""
    lab: list[Spot]
    limits: list[Area]
    levels: list[Level]


def across(time: datetime, period: Period) -> float:
    """Give a time's place in the period, in percent."""
    start, end = period
    return 100 * ((time - start) / (end - start))


def as_place(pct: float) -> str:
    return f"{pct:.2f}"


def spark_of(trend: Trend) -> Spark | None:
    """Lay a trend out. None if it has no value."""
    if not trend.camera and not trend.lab:
        return None
    layout = _Layout(trend)
    runs = layout.runs()
    dots = [run[-1] for run in runs if len(run) == 1 or run is runs[-1]]
    return Spark(
        line="".join(_path_through(run) for run in runs),
        gaps="".join(_path_through([run[-1], following[0]]) for run, following in pairwise(runs)),
        dots="".join(f"M{x} {y}h0" for x, y in dots),
        lab=[layout.spot(each.at, each.value) for each in trend.lab],
        limits=[layout.area(band) for band in trend.limits],
        levels=layout.levels(),
    )


def _path_through(spots: list[Spot]) -> str:
    return "M" + "L".join(f"{x} {y}" for x, y in spots)


class _Layout:
    def __init__(self, trend: Trend) -> None:
        self._trend = trend
        self._low, self._high = _range_of(trend)

    def spot(self, time: datetime, value: float) -> Spot:
        return Spot(as_place(across(time, self._trend.period)), as_place(self._down(value)))

    def runs(self) -> list[list[Spot]]:
        """Place the camera's values, in runs that end at each outage."""
        runs: list[list[Spot]] = []
        for each in self._trend.camera:
            if each.follows_gap or not runs:
                runs.append([])
            middle = each.starts_at + (each.ends_at - each.starts_at) / 2
            runs[-1].append(self.spot(middle, each.value))
        return runs

    def area(self, band: LimitBand) -> Area:
        left = across(band.starts_at, self._trend.period)
        right = across(band.ends_at, self._trend.period)
        top = 0 if band.high is None else self._down(band.high)
        bottom = 100 if band.low is None else self._down(band.low)
        return Area(*map(as_place, (left, top, max(right - left, 0), max(bottom - top, 0))))

    def levels(self) -> list[Level]:
        most = (self._high - self._low) / 2.2
        decade = 10.0 ** math.floor(math.log10(most))
        step = max(factor * decade for factor in (1, 2, 5) if factor * decade <= 1.001 * most)
        counts = range(max(math.ceil(self._low / step), 0), math.floor(self._high / step) + 1)
        return [Level(as_place(self._down(count * step)), count * step) for count in counts]

    def _down(self, value: float) -> float:
        pct = 100 * (self._high - value) / (self._high - self._low)
        return min(max(pct, 0), 100)


def _range_of(trend: Trend) -> tuple[float, float]:
    values = [each.value for each in trend.camera] + [each.value for each in trend.lab]
    middle = (min(values) + max(values)) / 2
    size = max(max(values) - min(values), LEAST_RANGE * abs(middle)) or 1
    shown = [middle - size / 2, middle + size / 2]
    for band in trend.limits:
        for end in (band.low, band.high):
            if end is not None and abs(end - middle) <= LIMITS_WITHIN_RANGES * size:
                shown.append(end)
    margin = MARGIN * (max(shown) - min(shown))
    return min(shown) - margin, max(shown) + margin
