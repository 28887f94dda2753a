"""The tables of a stream's output over time: by period, by batch and by sample."""

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import Total
from beltlab.products.verdict_wording import headline_of
from beltlab.reports import cells, links, size_cells
from beltlab.reports.cells import BLANK, NO_VALUE, ReportCell
from beltlab.reports.documents import (
    ReportColumn,
    ReportTable,
    camera_column,
    lab_column,
    range_column,
    text_column,
)
from beltlab.reports.number_formats import decimals_of_tonnes
from beltlab.reports.output import Output, OutputPeriod, OutputSample
from beltlab.reports.wording import time_in_whole_percent
from beltlab.streams.periods import shift_of
from beltlab.streams.quantities import figure_label_of

D_SIZES_PCT = (10, 50, 80, 90)


def periods(output: Output, title: str, with_clock: bool) -> ReportTable:
    zone = output.stream.plant.zone
    columns = [text_column(_("From"))]
    if output.shifts:
        columns.append(text_column(_("Shift")))
    columns += _figure_columns(output)

    def row(part: OutputPeriod) -> list[ReportCell]:
        link = output.link_to(part)
        if with_clock:
            first = [cells.moment(part.starts_at, zone, link)]
        else:
            first = [cells.day(part.starts_at, zone, link)]
        if output.shifts:
            first.append(_shift_cell(output, part))
        return first + _figure_cells(output, output.total_of(part), link)

    return ReportTable(f"periods-{output.key}", title, columns, output.parts, row)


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
    columns += _figure_columns(output)

    def row(batch: OutputPeriod) -> list[ReportCell]:
        link = output.link_to(batch)
        first = [cells.words(batch.batch_name, link), cells.moment(batch.starts_at, zone)]
        limit_mm = None
        if batch.product and batch.verdict:
            limit_mm = batch.product.largest_mm
            verdict = headline_of(batch.verdict, is_over=batch.ends_at is not None)
            first += [cells.verdict(verdict), cells.words(batch.product)]
        elif output.product:
            first += [BLANK, BLANK]
        return first + _figure_cells(output, output.total_of(batch), link, limit_mm)

    return ReportTable(f"batches-{output.key}", _("By batch"), columns, output.batches, row)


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


def _figure_columns(output: Output) -> list[ReportColumn]:
    """List the columns that periods and batches share. `_figure_cells` fills them."""
    if output.quantity.is_curve:
        columns = _curve_columns(output)
    elif output.total.flow:
        columns = _flow_columns(output)
    else:
        columns = _amount_columns(output)
    columns += [ReportColumn(_("Frames")), ReportColumn(_("Refused"))]
    if output.is_continuous:
        columns.append(ReportColumn(_("Time covered, %")))
        columns += [ReportColumn(_("Running, %")), ReportColumn(_("Stopped, %"))]
        columns += [ReportColumn(_("Not measured, %")), ReportColumn(_("No camera, %"))]
    return columns


def _figure_cells(
    output: Output, total: Total, link: str, limit_mm: float | None = None
) -> list[ReportCell]:
    if output.quantity.is_curve:
        figures = _curve_cells(output, total, link, limit_mm)
    elif output.total.flow:
        figures = _flow_cells(total, link)
    else:
        figures = _amount_cells(total, link)
    figures += [cells.whole(total.frames, link), cells.whole(total.refused)]
    if output.is_continuous:
        figures.append(cells.amount(total.coverage_pct, decimals=1))
        assert total.time
        figures += [cells.whole(share) for share in time_in_whole_percent(total.time)]
    return figures


def _curve_columns(output: Output) -> list[ReportColumn]:
    columns = [camera_column(f"D{passing_pct}, mm") for passing_pct in D_SIZES_PCT]
    columns.append(camera_column(_("Largest, mm")))
    if _has_shares(output):
        columns += [ReportColumn(_("Fines, %")), ReportColumn(_("Unexplained, %"))]
    return columns


def _curve_cells(
    output: Output, total: Total, link: str, limit_mm: float | None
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
        range_column(_("90 % interval")),
        camera_column("kg/h"),
        camera_column(figure_label_of(output.quantity.name)),
    ]


def _flow_cells(total: Total, link: str) -> list[ReportCell]:
    mean = cells.amount(total.amount.value, link) if total.amount else NO_VALUE
    flow = total.flow
    if flow is None:
        return [NO_VALUE, NO_VALUE, NO_VALUE, mean]
    return [
        cells.in_tonnes(flow.tonnes, link),
        cells.between(flow.tonnes_interval, decimals=decimals_of_tonnes(flow.tonnes)),
        cells.amount(flow.kg_per_h, link),
        mean,
    ]


def _amount_columns(output: Output) -> list[ReportColumn]:
    return [camera_column(figure_label_of(output.quantity.name)), range_column(_("90 % interval"))]


def _amount_cells(total: Total, link: str) -> list[ReportCell]:
    if total.amount is None:
        return [NO_VALUE, NO_VALUE]
    return [cells.amount(total.amount.value, link), cells.between(total.amount.interval)]
