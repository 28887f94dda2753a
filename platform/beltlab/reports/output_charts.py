"""The charts of a stream's output."""

from collections.abc import Sequence
from typing import NamedTuple

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.estimates.summaries import CurveSummary
from beltlab.reports import cells, links
from beltlab.reports.charts.curves import grading
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.series import (
    DrawnPeriod,
    PeriodValue,
    SampleValue,
    drawn_period,
    over_time,
)
from beltlab.reports.number_formats import number
from beltlab.reports.output import Output, OutputPeriod, OutputSample
from beltlab.reports.output_figures import Level, figure_level, flow_level, grade_of
from beltlab.reports.sieve_rows import sieve_rows
from beltlab.streams.periods import Period
from beltlab.streams.quantities import figure_label_of, label_of
from estimators.sieving.curve import Curve

MOST_DRAWN = 400
"""Of periods, and of samples."""
MOST_LAB_CURVES = 12
KG_PER_H_IN_G_PER_S = 3.6


class _Course(NamedTuple):
    """The newest of an output's parts or batches, as its charts over time have them."""

    flows: list[PeriodValue]
    figures: list[PeriodValue]


def charts_of(output: Output, step_in_words: str, with_clock: bool) -> list[Chart]:
    """Draw each chart that the output has values for. A step in words is such as "by day"."""
    zone = output.stream.plant.zone
    charts = []
    flows, figures = _course_of(output, output.parts, with_clock)
    if flows:
        title = _title(_("Flow"), step_in_words, output.parts)
        charts.append(
            over_time(title, "kg/h", flows, _lab_flows(output), zone, _time_of(output.parts))
        )

    label = figure_label_of(output.quantity.name)
    samples = lab_figures(output)
    if output.quantity.is_content:
        melts = _course_of(output, output.batches, with_clock).figures
        if melts:
            title = _title(_name_of_figure(output), _("by melt"), output.batches)
            charts.append(
                over_time(
                    title, label, melts, _during(melts, samples), zone, _time_of(output.batches)
                )
            )

    if figures:
        title = _title(_name_of_figure(output), step_in_words, output.parts)
        charts.append(over_time(title, label, figures, samples, zone, _time_of(output.parts)))

    if output.total.curve:
        charts.append(_grading_chart(output, output.total.curve))
    return charts


def _time_of(newest_first: Sequence[OutputPeriod]) -> Period:
    """Give the time of the parts that are drawn, up to now."""
    now = timezone.now()
    drawn = newest_first[:MOST_DRAWN]
    return drawn[-1].starts_at, min(drawn[0].ends_at or now, now)


def _name_of_figure(output: Output) -> str:
    if output.quantity.is_curve:
        return _("Middle size (D50)")
    if output.quantity.is_mass:
        return _("Mass in a frame")
    return label_of(output.quantity.name)


def _grading_chart(output: Output, curve: CurveSummary) -> Chart:
    lab_curves = {}
    for sample in output.samples[:MOST_LAB_CURVES]:
        name = f"{sample.code} #{sample.comparison_id}"
        lab_curves[name] = Curve(tuple(sample.sieves_mm or ()), sample.lab)
    limits = output.product.limits if output.product else ()
    return grading(sieve_rows(curve), limits, lab_curves)


def _title(what: str, step_in_words: str, parts: Sequence[OutputPeriod]) -> str:
    title = _("{what}, {step}")
    if len(parts) > MOST_DRAWN:
        title = _("{what}, {step}, the newest {count}")
    return title.format(what=what, step=step_in_words, count=MOST_DRAWN)


def _course_of(output: Output, parts: Sequence[OutputPeriod], with_clock: bool) -> _Course:
    now = timezone.now()
    zone = output.stream.plant.zone
    start_cell = cells.moment if with_clock else cells.day
    course = _Course(flows=[], figures=[])
    for part in parts[:MOST_DRAWN]:
        # A period that is still running is drawn up to now.
        ends_at = min(part.ends_at or now, now)
        so_far = (part.starts_at, max(ends_at, part.starts_at))
        name = part.batch_name or start_cell(part.starts_at, zone).text
        drawn = drawn_period(so_far, name, output.link_to(part), zone)

        summary = part.counted()
        if summary.flow:
            course.flows.append(_period_value(drawn, flow_level(summary.flow)))
        level = figure_level(output, summary, grade_of(part.product))
        if level:
            course.figures.append(_period_value(drawn, level))
    return course


def _period_value(drawn: DrawnPeriod, level: Level) -> PeriodValue:
    grade = level.limit
    limits = (grade.low_pct, grade.high_pct) if grade else None
    return PeriodValue(drawn, level.value, level.interval, str(level), limits)


def _lab_flows(output: Output) -> list[SampleValue]:
    """List the lab's flows in kg/h. Only a scale's total over a time is a flow."""
    flows = []
    for sample in output.samples[:MOST_DRAWN]:
        if sample.starts_at and sample.ends_at and sample.ends_at > sample.starts_at:
            duration_s = (sample.ends_at - sample.starts_at).total_seconds()
            kg_per_h = sample.lab * KG_PER_H_IN_G_PER_S / duration_s
            flows.append(_sample_value(sample, kg_per_h, "kg/h"))
    return flows


def lab_figures(output: Output) -> list[SampleValue]:
    unit = "mm" if output.quantity.is_curve else output.quantity.unit
    figures = []
    for sample in output.samples[:MOST_DRAWN]:
        figure = _lab_figure(output, sample)
        if figure is not None:
            figures.append(_sample_value(sample, figure, unit))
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


def _sample_value(sample: OutputSample, value: float, unit: str) -> SampleValue:
    link = links.comparison(sample.comparison_id)
    return SampleValue(sample.captured_at, value, sample.code, f"{number(value)} {unit}", link)


def _during(periods: Sequence[PeriodValue], samples: Sequence[SampleValue]) -> list[SampleValue]:
    """Keep the samples between the periods' start and end. The newest period comes first."""
    start = periods[-1].drawn.starts_at
    end = periods[0].drawn.ends_at
    return [sample for sample in samples if start <= sample.captured_at <= end]
