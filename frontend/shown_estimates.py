"""An estimate, with all that the pages show beside its value."""

from dataclasses import dataclass

from beltlab.estimates.lumps import StoneAndLimit, stone_and_limit_of
from beltlab.estimates.models import Estimate
from beltlab.reports.charts.curves import SieveRow, grading
from beltlab.reports.charts.parts import Chart
from beltlab.reports.sieve_rows import sieve_rows
from estimators.values.answers import Answer, CurveAnswer


@dataclass(frozen=True)
class ShownCurve:
    rows: list[SieveRow]
    chart: Chart


@dataclass(frozen=True)
class ShownEstimate:
    estimate: Estimate
    stones: StoneAndLimit | None
    curve: ShownCurve | None


def shown_curve(answer: Answer, is_corrected: bool = False) -> ShownCurve | None:
    """Make the table and the chart of an answer's grading curve, if it has one."""
    if not isinstance(answer, CurveAnswer) or answer.value is None:
        return None
    rows = sieve_rows(answer)
    return ShownCurve(rows, grading(rows, is_corrected=is_corrected))


def shown_estimate(estimate: Estimate) -> ShownEstimate:
    return ShownEstimate(estimate, stone_and_limit_of(estimate), shown_curve(estimate.answer))
