"""The tables of a stream's output over time: by period, by batch and by sample."""

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import PeriodSummary, Total
from beltlab.products.limits import Limit
from beltlab.products.verdict_wording import headline_of
from beltlab.reports import cells, links, size_cells
from beltlab.reports.cells import BLANK, NO_VALUE, ReportCell
from beltlab.reports.documents import (
    ReportColumn,
    ReportTable,
    camera_column,
    interval_column,
    lab_column,
    text_column,
)
from beltlab.reports.estimate_cells import with_uncertainty
from beltlab.reports.number_formats import decimals_of_tonnes
from beltlab.reports.output import Output, OutputPeriod, OutputSample
from beltlab.reports.output_figures import flow_level, grade_of
from beltlab.reports.scale_tables import scale_cells, scale_columns
from beltlab.reports.wording import time_in_whole_percent
from beltlab.streams.models import ProductVersion
from beltlab.streams.periods import shift_of
from beltlab.streams.quantities import figure_label_of

D_SIZES_PCT = (10, 50, 80, 90)


def periods(output: Output, title: str, with_clock: bool) -> ReportTable:
    zone = output.stream.plant.zone
    columns = [text_column(_("From"))]
    if output.shifts:
        columns.append(text_column(_("Shift")))
    total = _total_row(output, len(columns))
    columns += figure_columns(output) + _time_columns(output)

    def row(part: OutputPeriod) -> list[ReportCell]:
        link = output.link_to(part)
        if with_clock:
            first = [cells.moment(part.starts_at, zone, link)]
        else:
            first = [cells.day(part.starts_at, zone, link)]
        if output.shifts:
            first.append(_shift_cell(output, part))
        of_part = output.total_of(part)
        return first + figure_cells(output, of_part, link) + _time_cells(output, of_part)

    return ReportTable(f"periods-{output.key}", title, columns, output.parts, row, total=total)


def _total_row(output: Output, columns_before_figures: int) -> list[ReportCell]:
    first = [cells.words(_("Total"))] + [BLANK] * (columns_before_figures - 1)
    figures = figure_cells(output, output.total, product=output.product)
    return first + figures + _time_cells(output, output.total)


def _shift_cell(output: Output, part: OutputPeriod) -> ReportCell:
    shift_and_period = shift_of(part.starts_at, output.stream.plant.zone, output.shifts)
    if shift_and_period is None:
        return BLANK
    shift, _period = shift_and_period
    return cells.words(shift.name)


def batches(output: Output) -> ReportTable:
    zone = output.stream.plant.zone
    columns = [text_column(_("Batch")), text_column(_("Started"))]
    if output.product:
        columns += [text_column(_("Verdict")), text_column(_("Product"))]
    total = _total_row(output, len(columns))
    columns += figure_columns(output) + _time_columns(output)
    if output.quantity.is_content:
        columns.append(ReportColumn(_("Spread of the faces")))
        total.append(BLANK)

    def row(batch: OutputPeriod) -> list[ReportCell]:
        link = output.link_to(batch)
        first = [cells.words(batch.batch_name, link), cells.moment(batch.starts_at, zone)]
        if batch.product and batch.verdict:
            verdict = headline_of(batch.verdict, is_over=batch.ends_at is not None)
            first += [cells.verdict(verdict), cells.words(batch.product)]
        elif output.product:
            first += [BLANK, BLANK]
        of_batch = output.total_of(batch)
        figures = figure_cells(output, of_batch, link, batch.product)
        figures += _time_cells(output, of_batch)
        if output.quantity.is_content:
            figures.append(_spread_cell(of_batch))
        return first + figures

    key = f"batches-{output.key}"
    return ReportTable(key, _("By batch"), columns, output.batches, row, total=total)


def _spread_cell(total: Total) -> ReportCell:
    """Show the standard deviation between a melt's faces, if it has several."""
    if total.amount is None or total.frames - total.refused < 2:
        return NO_VALUE
    return cells.amount(total.amount.deviation, decimals=1)


def samples(output: Output) -> ReportTable:
    plant = output.stream.plant
    unit = output.quantity.figure_unit
    columns = [
        text_column(_("Sample")),
        text_column(_("Taken")),
        lab_column(_("Lab, {unit}").format(unit=unit)),
        camera_column(_("Camera, {unit}").format(unit=unit)),
    ]

    def row(sample: OutputSample) -> list[ReportCell]:
        link = links.comparison(sample.comparison_id)
        return [
            cells.words(sample.code, link),
            cells.moment(sample.captured_at, plant.zone),
            size_cells.amount_or_d50(sample.sieves_mm, sample.lab, plant, link),
            size_cells.amount_or_d50(sample.sieves_mm, sample.estimate, plant, link),
        ]

    return ReportTable(
        f"samples-{output.key}", _("The lab's samples"), columns, output.samples, row
    )


def figure_columns(output: Output) -> list[ReportColumn]:
    """List the columns that periods, shifts and batches share. `figure_cells` fills them."""
    if output.quantity.is_curve:
        columns = _curve_columns(output)
    elif output.total.flow:
        columns = _flow_columns(output)
    else:
        columns = _amount_columns(output)
    columns += scale_columns(output.total)
    return [*columns, ReportColumn(_("Frames")), ReportColumn(_("Refused"))]


def figure_cells(
    output: Output, total: PeriodSummary, link: str = "", product: ProductVersion | None = None
) -> list[ReportCell]:
    if output.quantity.is_curve:
        figures = _curve_cells(output, total, link, product.largest_mm if product else None)
    elif output.total.flow:
        figures = _flow_cells(total, link)
    else:
        figures = _amount_cells(total, link, grade_of(product))
    figures += scale_cells(output.total, total)
    return [*figures, cells.whole(total.frames, link), cells.whole(total.refused)]


def _time_columns(output: Output) -> list[ReportColumn]:
    columns = [ReportColumn(_("Weighed, % of time"))] if output.total.scale else []
    if not output.is_continuous:
        return columns
    return [
        *columns,
        ReportColumn(_("Time covered, %"), is_data_only=True),
        ReportColumn(_("Running, %")),
        ReportColumn(_("Stopped, %")),
        ReportColumn(_("Not measured, %")),
        ReportColumn(_("No camera, %")),
    ]


def _time_cells(output: Output, total: Total) -> list[ReportCell]:
    weighed = [cells.whole(total.scale_coverage_pct or 0)] if output.total.scale else []
    if not output.is_continuous:
        return weighed
    assert total.time
    shares = [cells.whole(share) for share in time_in_whole_percent(total.time)]
    return [*weighed, cells.amount(total.coverage_pct, decimals=1), *shares]


def _curve_columns(output: Output) -> list[ReportColumn]:
    columns = [camera_column(f"D{passing_pct}, mm") for passing_pct in D_SIZES_PCT]
    columns.append(camera_column(_("Largest, mm")))
    if _has_shares(output):
        columns += [ReportColumn(_("Fines, %")), ReportColumn(_("Unexplained, %"))]
    return columns


def _curve_cells(
    output: Output, total: PeriodSummary, link: str, limit_mm: float | None
) -> list[ReportCell]:
    curve = total.curve
    figures = [size_cells.d_size(curve, passing_pct, link) for passing_pct in D_SIZES_PCT]
    figures.append(size_cells.largest_stone(total.largest, limit_mm))
    if not _has_shares(output):
        return figures
    if curve is None:
        return [*figures, NO_VALUE, NO_VALUE]
    return [*figures, cells.whole(curve.fines_pct), cells.whole(curve.unexplained_pct)]


def _has_shares(output: Output) -> bool:
    curve = output.total.curve
    return curve is not None and curve.loaded_pct is not None


def _flow_columns(output: Output) -> list[ReportColumn]:
    return [
        camera_column(_("Tonnes")),
        interval_column(),
        camera_column("kg/h"),
        camera_column(figure_label_of(output.quantity.name)),
    ]


def _flow_cells(total: PeriodSummary, link: str) -> list[ReportCell]:
    mean = _mean_cell(total, link)
    flow = total.flow
    if flow is None:
        return [NO_VALUE, NO_VALUE, NO_VALUE, mean]
    per_hour = flow_level(flow)
    return [
        with_uncertainty(cells.in_tonnes(flow.tonnes, link), flow.tonnes, flow.tonnes_interval),
        cells.between(flow.tonnes_interval, decimals=decimals_of_tonnes(flow.tonnes)),
        with_uncertainty(cells.amount(per_hour.value, link), per_hour.value, per_hour.interval),
        mean,
    ]


def _amount_columns(output: Output) -> list[ReportColumn]:
    return [camera_column(figure_label_of(output.quantity.name)), interval_column()]


def _amount_cells(total: PeriodSummary, link: str, grade: Limit | None) -> list[ReportCell]:
    interval = total.amount.interval if total.amount else None
    return [_mean_cell(total, link, grade), cells.between(interval)]


def _mean_cell(total: PeriodSummary, link: str, grade: Limit | None = None) -> ReportCell:
    amount = total.amount
    if amount is None:
        return NO_VALUE
    return with_uncertainty(cells.amount(amount.value, link), amount.value, amount.interval, grade)
