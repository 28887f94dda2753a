"""What each named shift came to, over all the days of a report."""

from collections import defaultdict
from functools import cache

from django.utils.translation import gettext as _

from beltlab.estimates import tallies, totals
from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.models import Span
from beltlab.estimates.summaries import PeriodSummary
from beltlab.estimates.summarising import summarise
from beltlab.reports import cells, output_tables
from beltlab.reports.cells import ReportCell
from beltlab.reports.documents import ReportTable, text_column
from beltlab.reports.output import Output
from beltlab.reports.remainder import with_remainder
from beltlab.streams.models import Shift
from beltlab.streams.periods import shift_of

MOST_SHIFTS_ADDED_AT_ONCE = 200
"""To add up more would slow the report's page, so they wait until somebody asks."""


def by_named_shift(output: Output) -> ReportTable:
    summaries = cache(lambda: _summaries_by_shift(output))

    def row(shift: Shift) -> list[ReportCell]:
        return [cells.words(shift.name), *output_tables.figure_cells(output, summaries()[shift])]

    table = ReportTable(
        f"shifts-{output.key}",
        _("Each shift in all"),
        [text_column(_("Shift")), *output_tables.figure_columns(output)],
        sorted(output.shifts, key=lambda shift: shift.starts),
        row,
        total=[cells.words(_("Total")), *output_tables.figure_cells(output, output.total)],
        is_slow=len(output.parts) > MOST_SHIFTS_ADDED_AT_ONCE,
    )
    outside = _("Outside the shifts")
    return with_remainder(table, output, output.addends_of_parts, _("Shift"), outside)


def _summaries_by_shift(output: Output) -> dict[Shift, PeriodSummary]:
    """Add the shifts' tallies, since curves and intervals cannot be had from their summaries."""
    rollups = totals.series(output.stream, output.quantity.name, Span.SHIFT, output.period)
    tallies_by_shift = defaultdict(list)
    for starts_at, stored in rollups.values_list("starts_at", "tally"):
        worked = shift_of(starts_at, output.stream.plant.zone, output.shifts)
        if worked:
            tallies_by_shift[worked.shift].append(unpack_tally(stored))
    summaries: dict[Shift, PeriodSummary] = {}
    for shift in output.shifts:
        summary = summarise(tallies.added(tallies_by_shift[shift]), {})
        summaries[shift] = totals.shown(summary, output.stream, *output.period)
    return summaries
