"""The cells that show particle sizes."""

from collections.abc import Sequence
from typing import Any

from beltlab.accounts.models import Plant
from beltlab.estimates.summaries import CurveSummary, LargestStone
from beltlab.products.limits import size_as_shown
from beltlab.reports import cells, links
from beltlab.reports.cells import NO_VALUE, ReportCell
from beltlab.reports.figures import beyond_sieves
from estimators.sieving.curve import Curve


def d_size(curve: CurveSummary | None, passing_pct: int, link: str = "") -> ReportCell:
    """Show D10, D50, D80 or D90 of a period's curve, if it has one."""
    if curve is None:
        return NO_VALUE
    size_mm = curve.size_mm(passing_pct)
    if size_mm:
        return cells.exact(size_mm, link)
    return cells.words(beyond_sieves(curve.sieves_mm, curve.value, passing_pct), link)


def largest_stone(stone: LargestStone | None, limit_mm: float | None) -> ReportCell:
    """Show a period's largest stone, which leads to its frame."""
    if stone is None:
        return NO_VALUE
    return cells.exact(size_as_shown(stone.size_mm, limit_mm), links.frame(stone.frame_id))


def amount_or_d50(
    sieves_mm: Sequence[float] | None, values: Any, plant: Plant, link: str
) -> ReportCell:
    """Show the lab's or the camera's side of a comparison: one value, or a list along sieves."""
    if not sieves_mm:
        return cells.amount(values, link)
    if not values:
        return NO_VALUE
    d50_mm = Curve(tuple(sieves_mm), values).shown_size(50, plant.linear_sizes)
    if d50_mm:
        return cells.exact(d50_mm, link)
    return cells.words(beyond_sieves(sieves_mm, values, 50), link)
