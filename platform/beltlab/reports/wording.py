"""How times, sizes and estimates read, wherever they are shown."""

from collections.abc import Sequence
from datetime import date, datetime

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.estimates.summaries import CurveSummary, TimeShares, Total
from beltlab.products.limits import size_as_shown
from beltlab.reports.figures import beyond_sieves
from beltlab.reports.number_formats import NOTHING, number, tonnes
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.sieving.curve import Curve
from estimators.values.answers import AmountAnswer, Answer, CurveAnswer, Refused


def stone_size(size_mm: float, limit_mm: float | None = None) -> str:
    """Write a stone's size, with more digits if it would else seem to cross the limit."""
    return f"{size_as_shown(size_mm, limit_mm or None):g} mm"


def shares_in_words(curve: CurveAnswer | CurveSummary) -> str:
    """Say how much of the load is outlined, fines and unexplained, in whole percent."""
    shares = [curve.outlined_pct or 0, curve.fines_pct or 0, curve.unexplained_pct or 0]
    outlined, fines, unexplained = _whole_percentages(shares)
    return _("{outlined} % outlined, {fines} % fines, {unexplained} % unexplained").format(
        outlined=outlined, fines=fines, unexplained=unexplained
    )


def time_in_whole_percent(time: TimeShares) -> list[int]:
    """Round the shares of running, stopped, not measured and no camera, to add up to 100."""
    shares = [time.running_pct, time.stopped_pct, time.not_measured_pct, time.no_camera_pct]
    return _whole_percentages(shares)


def time_in_words(time: TimeShares) -> str:
    running, stopped, not_measured, no_camera = time_in_whole_percent(time)
    return _(
        "Running {running} % of the time, stopped {stopped} %, not measured {not_measured} %, "
        "no camera {no_camera} %."
    ).format(running=running, stopped=stopped, not_measured=not_measured, no_camera=no_camera)


def _whole_percentages(shares_pct: list[float]) -> list[int]:
    """Round the shares so that they still add up to 100: those with the largest rests go up."""
    whole = [int(share) for share in shares_pct]
    by_rest = sorted(range(len(whole)), key=lambda index: shares_pct[index] % 1, reverse=True)
    for index in by_rest[: 100 - sum(whole)]:
        whole[index] += 1
    return whole


def local(time: datetime, plant: Plant) -> str:
    """Write a time by the plant's clock, to the minute."""
    return f"{time.astimezone(plant.zone):%-d %b %Y, %H:%M %Z}"


def days_in_words(since: date, until: date) -> str:
    first = f"{since:%-d %b %Y}"
    last = f"{until:%-d %b %Y}"
    if first == last:
        return first
    return _("{first} to {last}").format(first=first, last=last)


def to_the_second(time: datetime, plant: Plant) -> str:
    return f"{time.astimezone(plant.zone):%-d %b %Y, %H:%M:%S %Z}"


def d50_of(curve: Curve, plant: Plant) -> str:
    return _d50_in_words(
        curve.shown_size(50, plant.linear_sizes), curve.sieves_mm, curve.passing_pct
    )


def headline(answer: Answer) -> str:
    """Put an estimate in a few words."""
    if isinstance(answer, Refused):
        return _("Refused")
    if isinstance(answer, AmountAnswer):
        return f"{number(answer.value)} {answer.unit}"
    if answer.value is None:
        return _("Empty belt")
    return _d50_in_words(answer.d50_mm, answer.sieves_mm, answer.value)


def total_in_words(quantity: str, total: Total) -> str:
    """Put a period's total in a few words."""
    if total.flow:
        return tonnes(total.flow.tonnes)
    if total.curve:
        return _d50_in_words(total.curve.d50_mm, total.curve.sieves_mm, total.curve.value)
    if total.amount:
        return f"{number(total.amount.value)} {_unit_of_mean(QUANTITIES[quantity])}"
    if total.frames:
        return _("No value")
    return NOTHING


def _unit_of_mean(quantity: Quantity) -> str:
    if quantity.is_mass:
        return _("g a frame")
    return quantity.unit


def _d50_in_words(
    d50_mm: float | None, sieves_mm: Sequence[float], passing_pct: Sequence[float]
) -> str:
    if d50_mm:
        return f"D50 {d50_mm:g} mm"
    return f"D50 {beyond_sieves(sieves_mm, passing_pct, 50)} mm"
