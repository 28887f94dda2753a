"""The tables of one grading curve: by sieve, and by shape."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import CurveSummary
from beltlab.products.limits import size_as_shown
from beltlab.reports import cells
from beltlab.reports.cells import BLANK, ReportCell
from beltlab.reports.charts.curves import SieveRow
from beltlab.reports.documents import (
    ColumnStyle,
    ReportColumn,
    ReportTable,
    camera_column,
    range_column,
    text_column,
)
from beltlab.reports.sieve_rows import sieve_rows
from estimators.values.answers import ShapeClass


def sieves(output_key: str, curve: CurveSummary) -> ReportTable:
    """Show a period's curve."""
    columns = [
        text_column(_("Sieve, mm")),
        camera_column(_("Passing, %")),
        range_column(_("90 % interval")),
        range_column(_("Nine frames in ten")),
        text_column(_("How")),
    ]

    def row(sieve: SieveRow) -> list[ReportCell]:
        return [
            cells.exact(sieve.sieve_mm),
            cells.amount(sieve.camera, decimals=1)._replace(text=cells.whole(sieve.camera).text),
            _range_read_in_whole_percent(sieve.interval),
            _range_read_in_whole_percent(sieve.spread),
            cells.words(_("inferred") if sieve.inferred else _("measured")),
        ]

    rows = sieve_rows(curve)
    return ReportTable(
        f"sieves-{output_key}", _("By sieve"), columns, rows, row, is_shown_whole=True
    )


def _range_read_in_whole_percent(ends_pct: Sequence[float] | None) -> ReportCell:
    text = cells.between(ends_pct, decimals=0).text
    return cells.between(ends_pct, decimals=1)._replace(text=text)


def one_sample(rows: Sequence[SieveRow]) -> ReportTable:
    """Show the camera's curve of a sample beside the lab's."""
    columns = [
        text_column(_("Sieve, mm")),
        ReportColumn(_("Camera, % passing")),
        range_column(_("90 % interval")),
        ReportColumn(_("Lab, % passing")),
        ReportColumn(_("Difference")),
        text_column(_("How")),
    ]

    def row(sieve: SieveRow) -> list[ReportCell]:
        return [
            cells.exact(sieve.sieve_mm),
            cells.amount(sieve.camera),
            cells.between(sieve.interval),
            cells.amount(sieve.lab),
            cells.amount(sieve.difference),
            cells.words(_("inferred")) if sieve.inferred else BLANK,
        ]

    return ReportTable("sieves", _("Camera against lab"), columns, rows, row)


def shapes(output_key: str, curve: CurveSummary) -> ReportTable:
    columns = [
        ReportColumn(_("Size, mm"), ColumnStyle.TEXT, is_range=True),
        ReportColumn(_("Particles")),
        camera_column(_("Length, mm")),
        camera_column(_("Width, mm")),
        camera_column(_("Elongation")),
    ]

    def row(shape: ShapeClass) -> list[ReportCell]:
        return [
            cells.range_of(cells.exact(shape.from_mm), cells.exact(shape.to_mm)),
            cells.whole(shape.particles),
            cells.exact(size_as_shown(shape.length_mm)),
            cells.exact(size_as_shown(shape.width_mm)),
            cells.amount(shape.elongation, decimals=1),
        ]

    note = _("Means of the outlines, as seen from above. Elongation is length over width.")
    return ReportTable(f"shapes-{output_key}", _("Shape by size"), columns, curve.shapes, row, note)
