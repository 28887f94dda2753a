"""The row for what lies outside all shifts or batches, with which a table adds up to its total."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import PeriodSummary
from beltlab.reports import cells
from beltlab.reports.cells import NO_VALUE, ReportCell
from beltlab.reports.documents import ReportTable
from beltlab.reports.estimate_cells import rounded
from beltlab.reports.output import Output, OutputPeriod

NEGLIGIBLE_TONNES = 1e-6
"""Less than this is the rounding of the sums."""


class Remainder(NamedTuple):
    """A total less its rows. The gaps can be thousands, so it has only the figures that add."""

    frames: int
    refused: int
    tonnes: float
    scale_tonnes: float


def with_remainder(
    table: ReportTable, output: Output, parts: Sequence[OutputPeriod], name_column: str, name: str
) -> ReportTable:
    """Add a last row, with `name` in the column so called, if the parts leave anything over."""
    remainder = _remainder(output.total, [part.inside or part.summary for part in parts])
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
        if isinstance(item, Remainder):
            return [cells_by_column.get(column.name, NO_VALUE) for column in table.columns]
        return table.row(item)

    return replace(table, items=[*table.items, remainder], row=row)


def _remainder(total: PeriodSummary, parts: Sequence[PeriodSummary]) -> Remainder:
    return Remainder(
        frames=total.frames - sum(part.frames for part in parts),
        refused=total.refused - sum(part.refused for part in parts),
        tonnes=_tonnes_of(total) - sum(_tonnes_of(part) for part in parts),
        scale_tonnes=_weighed_in(total) - sum(_weighed_in(part) for part in parts),
    )


def _weighed_in(summary: PeriodSummary) -> float:
    return summary.scale.tonnes if summary.scale else 0.0


def _tonnes_of(summary: PeriodSummary) -> float:
    return summary.flow.tonnes if summary.flow else 0.0
