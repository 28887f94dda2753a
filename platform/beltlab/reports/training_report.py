"""Turns what a training has to report into a document, and that into an HTML file.

`beltlab train` has no database, so nothing here may import a model of Django's.
"""

from collections.abc import Iterable

from beltlab.reports import cells
from beltlab.reports.cells import NO_VALUE, ReportCell
from beltlab.reports.charts.bars import bars
from beltlab.reports.charts.parity import ParityDot, titled_parity
from beltlab.reports.charts.parts import Chart
from beltlab.reports.documents import (
    Document,
    ReportColumn,
    ReportTable,
    Section,
    SectionNote,
    text_column,
)
from beltlab.reports.self_contained import as_html
from estimators.reports.content import BarPlot, ParityPlot, ReportPart, TableValue, ValueTable


def training_report_html(title: str, parts: Iterable[ReportPart]) -> bytes:
    sections = [section_of(part) for part in parts]
    return as_html(Document(title, subtitle="", simulated=False, sections=sections))


def section_of(part: ReportPart) -> Section:
    return Section(
        part.title,
        notes=[SectionNote(paragraph) for paragraph in part.paragraphs],
        charts=[_chart_of(plot) for plot in part.plots],
        pictures=part.illustrations,
        tables=[_table_of(table) for table in part.tables],
    )


def _chart_of(plot: ParityPlot | BarPlot) -> Chart:
    if isinstance(plot, BarPlot):
        return bars(plot.title, plot.values_by_name)
    dots = []
    for set_name, values in plot.values_by_set.items():
        for value in values:
            # The legend tells the sets apart, as it does plants in other reports.
            camera = float(value.estimated)
            lab = float(value.actual)
            dots.append(ParityDot(plant=set_name, sample="", link="", camera=camera, lab=lab))
    return titled_parity(dots, plot.title, f"Actual, {plot.unit}", f"Estimated, {plot.unit}")


def _table_of(table: ValueTable) -> ReportTable:
    first_name, *other_names = [_cell_of(name).text for name in table.header]
    columns = [text_column(first_name)] + [ReportColumn(name) for name in other_names]
    rows = []
    for values in table.rows:
        rows.append([_cell_of(value) for value in values])
    return ReportTable(key="", title="", columns=columns, items=rows)


def _cell_of(value: TableValue) -> ReportCell:
    if value is None:
        return NO_VALUE
    if isinstance(value, float):
        return cells.significant(value)
    return ReportCell(value, str(value))
