"""The charts of a stream's output."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.estimates.summaries import CurveSummary, Total
from beltlab.reports import links
from beltlab.reports.charts.curves import grading, sieve_rows
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.series import PeriodValue, SampleValue, over_time
from beltlab.reports.output import Output, OutputPeriod, OutputSample
from beltlab.streams.quantities import figure_label_of
from estimators.sieving.curve import Curve
from estimators.values.answers import Interval

MOST_DRAWN = 400
"""Of periods, and of samples."""
MOST_LAB_CURVES = 12
KG_PER_H_IN_G_PER_S = 3.6


class Level(NamedTuple):
    """What a chart shows of one period."""

    value: float
    interval: Interval | None = None


def charts_of(output: Output, step_in_words: str) -> list[Chart]:
    """Draw each chart that the output has values for. A step in words is such as "by day"."""
    zone = output.stream.plant.zone
    charts = []
    if output.total.curve:
        charts.append(_grading_chart(output, output.total.curve))

    flows = _period_values(output, output.parts, _flow_level)
    if flows:
        title = _title(_("Mass flow"), step_in_words, output.parts)
        charts.append(over_time(title, "kg/h", flows, _lab_flows(output), zone))

    figure_label = figure_label_of(output.quantity.name)
    lab_figures = _lab_figures(output)
    figures = _period_values(output, output.parts, _figure_level)
    if figures:
        title = _title(figure_label, step_in_words, output.parts)
        charts.append(over_time(title, figure_label, figures, lab_figures, zone))

    if output.quantity.is_content:
        melts = _period_values(output, output.batches, _figure_level)
        if melts:
            title = _title(figure_label, _("by melt"), output.batches)
            charts.append(over_time(title, figure_label, melts, _during(melts, lab_figures), zone))
    return charts


def _grading_chart(output: Output, curve: CurveSummary) -> Chart:
    lab_curves = {}
    for sample in output.samples[:MOST_LAB_CURVES]:
        name = f"{sample.code} #{sample.comparison_id}"
        lab_curves[name] = Curve(tuple(sample.sieves_mm or ()), sample.lab)
    limits = output.product.limits if output.product else ()
    return grading(sieve_rows(curve), limits, lab_curves)


def _title(what: str, step_in_words: str, parts: Sequence[OutputPeriod]) -> str:
    title = f"{what}, {step_in_words}"
    if len(parts) > MOST_DRAWN:
        title += _(", the newest {count}").format(count=MOST_DRAWN)
    return title


def _period_values(
    output: Output, parts: Sequence[OutputPeriod], level_of: Callable[[Total], Level | None]
) -> list[PeriodValue]:
    now = timezone.now()
    values = []
    for part in parts[:MOST_DRAWN]:
        level = level_of(output.total_of(part))
        if level is None:
            continue
        limits = None
        if part.product and output.quantity.is_content:
            grade = part.product.limits[0]
            limits = (grade.low_pct, grade.high_pct)
        # A period that is still running is drawn up to now.
        ends_at = min(part.ends_at or now, now)
        ends_at = max(ends_at, part.starts_at)
        link = output.link_to(part)
        values.append(
            PeriodValue(part.starts_at, ends_at, level.value, level.interval, link, limits)
        )
    return values


def _flow_level(total: Total) -> Level | None:
    """Give the flow in kg/h. Its interval is that of the tonnes, in proportion."""
    flow = total.flow
    if flow is None:
        return None
    if not (flow.tonnes and flow.tonnes_interval):
        return Level(flow.kg_per_h)
    low, high = (round(end * flow.kg_per_h / flow.tonnes, 2) for end in flow.tonnes_interval)
    return Level(flow.kg_per_h, (low, high))


def _figure_level(total: Total) -> Level | None:
    """Give the mean amount, or D50."""
    if total.amount:
        return Level(total.amount.value, total.amount.interval)
    if total.curve and total.curve.d50_mm is not None:
        return Level(total.curve.d50_mm)
    return None


def _lab_flows(output: Output) -> list[SampleValue]:
    """List the lab's flows in kg/h. Only a scale's total over a time is a flow."""
    flows = []
    for sample in output.samples[:MOST_DRAWN]:
        if sample.starts_at and sample.ends_at and sample.ends_at > sample.starts_at:
            duration_s = (sample.ends_at - sample.starts_at).total_seconds()
            flows.append(_sample_value(sample, sample.lab * KG_PER_H_IN_G_PER_S / duration_s))
    return flows


def _lab_figures(output: Output) -> list[SampleValue]:
    figures = []
    for sample in output.samples[:MOST_DRAWN]:
        figure = _lab_figure(output, sample)
        if figure is not None:
            figures.append(_sample_value(sample, figure))
    return figures


def _lab_figure(output: Output, sample: OutputSample) -> float | None:
    """Turn the lab's result into the figure of one frame, if it can be."""
    if sample.sieves_mm:
        curve = Curve(tuple(sample.sieves_mm), sample.lab)
        return curve.shown_size(50, output.stream.plant.linear_sizes)
    if not (output.quantity.is_mass and output.stream.is_belt):
        return sample.lab
    if sample.ends_at:
        # A total over a time includes the belt between the frames.
        return None
    return sample.lab / sample.frames


def _sample_value(sample: OutputSample, value: float) -> SampleValue:
    link = links.comparison(sample.comparison_id)
    return SampleValue(sample.captured_at, value, sample.code, link)


def _during(periods: Sequence[PeriodValue], samples: Sequence[SampleValue]) -> list[SampleValue]:
    """Keep the samples between the periods' start and end. The newest period comes first."""
    start = periods[-1].starts_at
    end = periods[0].ends_at
    return [sample for sample in samples if start <= sample.captured_at <= end]
