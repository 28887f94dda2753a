"""The row for what lies outside all shifts or batches, with which a table adds up to its total."""

from collections.abc import Sequence
from dataclasses import replace

from django.utils.translation import gettext as _

from beltlab.reports import cells
from beltlab.reports.cells import NO_VALUE, ReportCell
from beltlab.reports.documents import ReportTable
from beltlab.reports.estimate_cells import rounded
from beltlab.reports.output import Output
from beltlab.reports.stored_summaries import Addends, addends_of

NEGLIGIBLE_TONNES = 1e-6
"""Less than this is the rounding of the sums."""


def with_remainder(
    table: ReportTable, output: Output, parts: Sequence[Addends], name_column: str, name: str
) -> ReportTable:
    """Add a last row, with `name` in the column so called, if the parts leave anything over."""
    remainder = _remainder(addends_of(output.total), parts)
    if remainder.frames <= 0 and max(remainder.tonnes, remainder.scale_tonnes) < NEGLIGIBLE_TONNES:
        return table
    cells_by_column = {
        name_column: cells.words(name),
        _("Tonnes"): rounded(cells.in_tonnes(max(remainder.tonnes, 0))),
        _("Belt scale, t"): cells.in_tonnes(remainder.scale_tonnes),
        _("Frames"): cells.whole(remainder.frames),
        _("Refused"): cells.whole(remainder.refused),
    }

    def row(item: object) -> Sequence[ReportCell]:
        if item is remainder:
            return [cells_by_column.get(column.name, NO_VALUE) for column in table.columns]
        return table.row(item)

    return replace(table, items=[*table.items, remainder], row=row)


def _remainder(total: Addends, parts: Sequence[Addends]) -> Addends:
    """Take the parts from the total. The gaps can be thousands, so they get no other figures."""
    return Addends(
        frames=total.frames - sum(part.frames for part in parts),
        refused=total.refused - sum(part.refused for part in parts),
        tonnes=total.tonnes - sum(part.tonnes for part in parts),
        scale_tonnes=total.scale_tonnes - sum(part.scale_tonnes for part in parts),
    )
