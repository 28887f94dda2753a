"""The estimates in a period's total, each with its interval."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from beltlab.estimates.summaries import FlowSummary, PeriodSummary
from beltlab.products.limits import Limit
from beltlab.reports.figures import figure, size_interval
from beltlab.reports.output import Output
from beltlab.reports.wording import total_in_words
from beltlab.streams.models import ProductVersion
from estimators.values.answers import Interval


class Level(NamedTuple):
    """An estimate for one period."""

    value: float
    interval: Interval | None
    unit: str
    limit: Limit | None = None
    """Rounding must not take the value across it."""

    def __str__(self) -> str:
        return str(figure(self.value, self.interval, self.unit, self.limit))


def flow_level(flow: FlowSummary) -> Level:
    """Give the flow in kg/h. Its interval is that of the tonnes, in proportion."""
    if not flow.tonnes or flow.tonnes_interval is None:
        return Level(flow.kg_per_h, None, "kg/h")
    low, high = flow.tonnes_interval
    factor = flow.kg_per_h / flow.tonnes
    return Level(flow.kg_per_h, (low * factor, high * factor), "kg/h")


def figure_level(output: Output, summary: PeriodSummary, limit: Limit | None) -> Level | None:
    """Give the mean amount, or D50 as the plant interpolates it."""
    if summary.amount:
        return Level(summary.amount.value, summary.amount.interval, output.quantity.unit, limit)
    curve = summary.curve
    if curve is None:
        return None
    d50_mm = curve.d50_mm
    if output.stream.plant.linear_sizes:
        d50_mm = curve.curve.shown_size(50, linear=True)
    if d50_mm is None:
        return None
    return Level(d50_mm, size_interval(curve.sieves_mm, curve.interval, 50), "mm")


def grade_of(product: ProductVersion | None) -> Limit | None:
    """Give a product's limit on a content, if it has one."""
    if product and product.limits and product.limits[0].sieve_mm is None:
        return product.limits[0]
    return None


def figure_in_words(output: Output) -> str:
    """Put the mean amount or D50 of the whole output in a few words."""
    level = figure_level(output, output.total, grade_of(output.product))
    if level is None:
        # This says on which side of the sieves D50 lies.
        return total_in_words(output.quantity.name, output.total)
    if output.quantity.is_curve:
        return _("D50 {size}").format(size=level)
    if output.quantity.is_mass:
        return _("{mass} a frame").format(mass=level)
    return str(level)
