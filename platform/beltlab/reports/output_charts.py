"""The charts of a stream's output."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.estimates.summaries import Total
from beltlab.reports import links
from beltlab.reports.charts.curves import grading, sieve_rows
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.series import Stretch, Tested, over_time
from beltlab.reports.output import Output, OutputPeriod, Sampled
from beltlab.streams.quantities import figure_label_of
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.values.answers import Interval

MOST_DRAWN, MOST_CURVES = 400, 12


def charts_of(output: Output, step: str) -> Iterator[Chart]:
    """`step` is in words, such as "by day"."""
    zone, axis, samples = (
        output.stream.plant.zone,
        figure_label_of(output.quantity),
        output.samples[:MOST_DRAWN],
    )
    if output.total.curve:
        labs = {
            f"{s.code} #{s.pk}": Curve(tuple(s.sieves_mm or ()), s.lab)
            for s in samples[:MOST_CURVES]
        }
        yield grading(
            sieve_rows(output.total.curve), output.product.limits if output.product else (), labs
        )
    if flows := _stretches(output, output.parts, _flow_level):
        # Only a scale's total over a time is a flow.
        weighed = [
            _tested(s, s.lab * 3.6 / (s.ends_at - s.starts_at).total_seconds())
            for s in samples
            if s.starts_at and s.ends_at and s.ends_at > s.starts_at
        ]
        yield over_time(_titled(_("Mass flow"), step, output.parts), "kg/h", flows, weighed, zone)
    tested = [_tested(s, value) for s in samples if (value := _as_a_frame(output, s)) is not None]
    if stretches := _stretches(output, output.parts, _value_level):
        yield over_time(_titled(axis, step, output.parts), axis, stretches, tested, zone)
    if QUANTITIES[output.quantity].is_content and (
        melts := _stretches(output, output.batches, _value_level)
    ):
        during = [t for t in tested if melts[-1].starts_at <= t.at <= melts[0].ends_at]
        yield over_time(_titled(axis, _("by melt"), output.batches), axis, melts, during, zone)


def _titled(what: str, step: str, parts: Sequence[OutputPeriod]) -> str:
    newest = _(", the newest {count}").format(count=MOST_DRAWN) * (len(parts) > MOST_DRAWN)
    return f"{what}, {step}{newest}"


def _as_a_frame(output: Output, sample: Sampled) -> Any:
    if sample.sieves_mm:
        curve = Curve(tuple(sample.sieves_mm), sample.lab)
        return curve.shown_size(50, output.stream.plant.linear_sizes)
    if not QUANTITIES[output.quantity].is_mass or not output.stream.adds_up:
        return sample.lab
    return None if sample.ends_at else sample.lab / sample.frames


def _tested(sample: Sampled, value: float) -> Tested:
    return Tested(sample.captured_at, value, sample.code, links.comparison(sample.pk))


class Level(NamedTuple):
    """What a chart shows of one period."""

    value: float
    interval: Interval | None = None


def _flow_level(total: Total) -> Level | None:
    flow = total.flow
    if flow is None:
        return None
    if not (flow.tonnes and flow.tonnes_interval):
        return Level(flow.kg_per_h)
    low, high = (round(end * flow.kg_per_h / flow.tonnes, 2) for end in flow.tonnes_interval)
    return Level(flow.kg_per_h, (low, high))


def _value_level(total: Total) -> Level | None:
    if total.amount:
        return Level(total.amount.value, total.amount.interval)
    if total.curve and total.curve.d50_mm is not None:
        return Level(total.curve.d50_mm)
    return None


def _stretches(
    output: Output, parts: Sequence[OutputPeriod], level_of: Callable[[Total], Level | None]
) -> list[Stretch]:
    found, now = [], timezone.now()
    for part in parts[:MOST_DRAWN]:
        level = level_of(output.shown(part))
        if level is None:
            continue
        limits = None
        if part.product and QUANTITIES[output.quantity].is_content:
            grade = part.product.limits[0]
            limits = (grade.low_pct, grade.high_pct)
        end = max(min(part.ends_at or now, now), part.starts_at)
        link = output.link(part)
        found.append(Stretch(part.starts_at, end, level.value, level.interval, link, limits))
    return found
