"""Cells that people read with honest digits, while spreadsheets and the API keep their values."""

from collections.abc import Sequence

from beltlab.products.limits import Limit
from beltlab.reports.cells import ReportCell
from beltlab.reports.figures import figure


def with_uncertainty(
    cell: ReportCell, value: float, interval: Sequence[float] | None, limit: Limit | None = None
) -> ReportCell:
    """Make the cell of that value read like "92.6 ± 0.5"."""
    return cell._replace(text=str(figure(value, interval, "", limit)))


def rounded(cell: ReportCell) -> ReportCell:
    """Make a cell whose uncertainty is not at hand read with few digits."""
    return with_uncertainty(cell, cell.value, None)
