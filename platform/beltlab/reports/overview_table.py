"""The overview as a document, for the API and for downloads."""

from collections.abc import Sequence

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.models import Organisation
from beltlab.badges import Badge
from beltlab.estimates.summaries import NO_FRAMES, PeriodSummary
from beltlab.languages.dates import minute_with_zone
from beltlab.reports import cells, size_cells
from beltlab.reports.cells import BLANK, NO_VALUE, ReportCell
from beltlab.reports.documents import Document, ReportColumn, ReportTable, Section, text_column
from beltlab.reports.overview import OverviewRow
from beltlab.reports.stream_state import state_of
from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity


def as_document(organisation: Organisation, rows: Sequence[OverviewRow]) -> Document:
    names = [
        _("Plant"),
        _("Stream"),
        _("Quantity"),
        _("Batch"),
        _("Limits"),
        _("Camera"),
        _("Trust"),
        _("Against the lab"),
        _("Latest frame"),
    ]
    columns = [text_column(name) for name in names]
    columns += _day_columns(_("Today"))
    columns += _day_columns(_("Yesterday"))
    rows = sorted(rows, key=lambda row: state_of(row).urgency)
    section = Section(_("Streams"), tables=[ReportTable("streams", "", columns, rows, _row_cells)])
    subtitle = f"{organisation}, {minute_with_zone(timezone.now())}"
    return Document(_("Plants"), subtitle, organisation.simulated, [section])


def _row_cells(row: OverviewRow) -> list[ReportCell]:
    quantity = QUANTITIES[row.quantity]
    return [
        cells.words(row.stream.plant),
        cells.words(row.stream),
        cells.words(label_of(row.quantity)),
        cells.words(row.status.batch),
        _verdict_cell(row.verdict),
        cells.words(row.camera.words),
        cells.words(row.trust.words),
        cells.words(row.agreement),
        cells.moment(row.last_at, row.stream.plant.zone),
        *_day_cells(quantity, row.today or NO_FRAMES),
        *_day_cells(quantity, row.yesterday or NO_FRAMES),
    ]


def _verdict_cell(verdict: Badge | None) -> ReportCell:
    if verdict is None:
        return BLANK
    if verdict.note:
        return cells.words(f"{verdict.words}. {verdict.note}")
    return cells.words(verdict.words)


def _day_columns(day_name: str) -> list[ReportColumn]:
    """List a day's columns, each with one unit. Each content has its own."""
    figures = [_("tonnes"), _("g a frame"), _("D50 in mm")]
    for content in _contents():
        figures.append(_("{content} in %").format(content=label_of(content.name).lower()))
    return [ReportColumn(f"{day_name}, {figure}") for figure in figures]


def _day_cells(quantity: Quantity, day: PeriodSummary) -> list[ReportCell]:
    mean = cells.amount(day.amount.value) if day.amount else NO_VALUE
    figures = [
        cells.in_tonnes(day.flow.tonnes) if day.flow else NO_VALUE,
        mean if quantity.is_mass else NO_VALUE,
        size_cells.d_size(day.curve, 50),
    ]
    for content in _contents():
        figures.append(mean if content is quantity else NO_VALUE)
    return figures


def _contents() -> list[Quantity]:
    return [quantity for quantity in QUANTITIES.values() if quantity.is_content]
