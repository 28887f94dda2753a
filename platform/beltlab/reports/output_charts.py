"""The charts of a stream's output."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.reports import links
from beltlab.reports.charts.curves import grading, sieve_rows
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.series import AXES, Stretch, Tested, over_time
from beltlab.reports.output import Output, Part, Sampled, sized
from estimators.sieving.curve import Curve

MOST_DRAWN, MOST_CURVES = 400, 12


def charts_of(output: Output, step: str) -> Iterator[Chart]:
    """`step` is in words, such as "by day"."""
    zone, axis, samples = (
        output.stream.plant.zone,
        str(AXES[output.quantity]),
        output.samples[:MOST_DRAWN],
    )
    if output.quantity == "psd" and output.total.get("value"):
        labs = {
            f"{s.code} #{s.pk}": Curve(tuple(s.sieves_mm or ()), s.lab)
            for s in samples[:MOST_CURVES]
        }
        yield grading(
            sieve_rows(output.total), output.product.limits if output.product else (), labs
        )
    if flows := _stretches(output, output.parts, "kg_per_h"):
        # Only a scale's total over a time is a flow.
        weighed = [
            _tested(s, s.lab * 3.6 / (s.ends_at - s.starts_at).total_seconds())
            for s in samples
            if s.starts_at and s.ends_at and s.ends_at > s.starts_at
        ]
        yield over_time(_titled(_("Mass flow"), step, output.parts), "kg/h", flows, weighed, zone)
    tested = [_tested(s, value) for s in samples if (value := _as_a_frame(output, s)) is not None]
    name = "d50_mm" if output.quantity == "psd" else "value"
    if stretches := _stretches(output, output.parts, name):
        yield over_time(_titled(axis, step, output.parts), axis, stretches, tested, zone)
    if output.quantity == "copper" and (melts := _stretches(output, output.batches, name)):
        during = [t for t in tested if melts[-1].starts_at <= t.at <= melts[0].ends_at]
        yield over_time(_titled(axis, _("by melt"), output.batches), axis, melts, during, zone)


def _titled(what: str, step: str, parts: Sequence[Part]) -> str:
    newest = _(", the newest {count}").format(count=MOST_DRAWN) * (len(parts) > MOST_DRAWN)
    return f"{what}, {step}{newest}"


def _as_a_frame(output: Output, sample: Sampled) -> Any:
    if sample.sieves_mm:
        return sized(sample.sieves_mm, sample.lab, output.stream.plant)["d50_mm"]
    if output.quantity != "mass" or not output.stream.adds_up:
        return sample.lab
    return None if sample.ends_at else sample.lab / sample.frames


def _tested(sample: Sampled, value: float) -> Tested:
    return Tested(sample.captured_at, value, sample.code, links.comparison(sample.pk))


def _stretches(output: Output, parts: Sequence[Part], name: str) -> list[Stretch]:
    found, now = [], timezone.now()
    for part in parts[:MOST_DRAWN]:
        if (value := (shown := output.shown(part)).get(name)) is None:
            continue
        interval = shown.get("interval") if name == "value" else None
        if name == "kg_per_h" and shown["tonnes"] and shown["tonnes_interval"]:
            interval = [round(end * value / shown["tonnes"], 2) for end in shown["tonnes_interval"]]
        limits = (
            part.product.limits[0][1:] if part.product and output.quantity == "copper" else None
        )
        end = max(min(part.ends_at or now, now), part.starts_at)
        found.append(Stretch(part.starts_at, end, value, interval, output.link(part), limits))
    return found
