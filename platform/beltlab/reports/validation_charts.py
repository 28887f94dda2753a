"""The charts of camera against lab. They draw only the newest samples, to keep the page short."""

from datetime import tzinfo

from beltlab.quality.agreement import NO_SIEVE, PointColumns
from beltlab.reports import links
from beltlab.reports.charts import errors
from beltlab.reports.charts.errors import DECIMALS, DifferenceDot
from beltlab.reports.charts.parity import ParityDot, SampleDot, parity
from beltlab.reports.charts.parts import Chart, wall_clock
from beltlab.reports.validation_samples import ComparisonRow, ValidationSamples
from beltlab.streams.quantities import difference_unit_of

MOST_DRAWN_SAMPLES = 400
MOST_PARITY_DOTS = 900
"""A sample of particle size has a dot for each sieve."""


def leave_some_out(samples: ValidationSamples) -> bool:
    summary = samples.summary
    return summary.samples > MOST_DRAWN_SAMPLES or len(summary.points) > MOST_PARITY_DOTS


def charts_of(samples: ValidationSamples, zone: tzinfo | None) -> list[Chart]:
    """Draw them all. `zone` is that of the only plant, if one was chosen."""
    estimated = [index for index, row in enumerate(samples.rows) if row.estimate is not None]
    if not estimated:
        return []
    drawn = estimated[:MOST_DRAWN_SAMPLES]
    labels = {index: _label_of(samples.rows[index], samples) for index in drawn}
    summary = samples.summary
    points = summary.points.select(summary.points.comparison_index <= drawn[-1])
    unit = samples.quantity.unit
    difference_unit = difference_unit_of(samples.quantity)

    charts = [parity(_parity_dots(points.select(slice(MOST_PARITY_DOTS)), labels), unit)]
    if summary.worst:
        on_worst_sieve = points.select(points.sieve_mm == (summary.worst.sieve_mm or NO_SIEVE))
        dots = _parity_dots(on_worst_sieve, labels)
        charts.append(errors.bland_altman(dots, summary.worst, difference_unit, unit))
    if len(summary.sieves) > 1:
        charts.append(errors.bias_by_sieve(summary, difference_unit))
    differences = [_difference_dot(samples.rows[index], labels[index], samples) for index in drawn]
    charts.append(errors.differences_over_time(differences, difference_unit, zone))
    return charts


def _label_of(row: ComparisonRow, samples: ValidationSamples) -> SampleDot:
    return SampleDot(samples.plant_of(row).name, row.sample__code, links.comparison(row.pk))


def _parity_dots(points: PointColumns, labels: dict[int, SampleDot]) -> list[ParityDot]:
    """Make a dot of each point. `labels` go by the index of the point's comparison."""
    indexes = points.comparison_index.tolist()
    cameras = points.camera.round(DECIMALS).tolist()
    labs = points.lab.round(DECIMALS).tolist()
    dots = []
    for index, camera, lab in zip(indexes, cameras, labs, strict=True):
        label = labels[index]
        dots.append(ParityDot(label.plant, label.sample, label.link, camera, lab))
    return dots


def _difference_dot(
    row: ComparisonRow, label: SampleDot, samples: ValidationSamples
) -> DifferenceDot:
    assert row.difference is not None
    time = wall_clock(row.captured_at, samples.plant_of(row).zone)
    difference = round(row.difference, DECIMALS)
    return DifferenceDot(label.plant, label.sample, label.link, time, difference)
