"""How times, sizes and estimates read, wherever they are shown."""

from collections.abc import Sequence
from datetime import date, datetime
from statistics import stdev

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.estimates.summaries import CurveSummary, TimeShares, Total
from beltlab.lab.models import LabResult
from beltlab.lab_reader.results import Reading
from beltlab.languages import dates
from beltlab.languages.numbers import written
from beltlab.products.limits import Limit, size_as_shown
from beltlab.reports.figures import beyond_sieves, d50_figure, figure, size_interval, tonnes_figure
from beltlab.reports.number_formats import NOTHING, plain
from estimators.quantities import QUANTITIES
from estimators.quantity import Quantity
from estimators.sieving.curve import Curve
from estimators.values.answers import AmountAnswer, Answer, CurveAnswer, Refused
from estimators.values.rounding import to_digits

LAB_DIGITS = 3


def stone_size(size_mm: float, limit_mm: float | None = None) -> str:
    """Write a stone's size, with more digits if it would else seem to cross the limit."""
    return f"{plain(size_as_shown(size_mm, limit_mm or None))} mm"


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
    return dates.minute_with_zone(time.astimezone(plant.zone))


def days_in_words(since: date, until: date) -> str:
    first = dates.day_in_words(since)
    last = dates.day_in_words(until)
    if first == last:
        return first
    return _("{first} to {last}").format(first=first, last=last)


def to_the_second(time: datetime, plant: Plant) -> str:
    return dates.second_with_zone(time.astimezone(plant.zone))


def d50_of(curve: Curve, plant: Plant) -> str:
    """Give the D50 of a lab's curve."""
    d50_mm = curve.size_at(50, plant.linear_sizes)
    if d50_mm is None:
        return f"D50 {beyond_sieves(curve.sieves_mm, curve.passing_pct, 50)} mm"
    return f"D50 {lab_size(d50_mm)} mm"


def cameras_d50_of(curve: Curve, intervals: Sequence[Sequence[float]] | None, plant: Plant) -> str:
    d50_mm = curve.size_at(50, plant.linear_sizes)
    if d50_mm is None:
        return d50_of(curve, plant)
    interval = size_interval(curve.sieves_mm, intervals, 50)
    return f"D50 {figure(d50_mm, interval, 'mm')}"


def lab_size(size_mm: float | None) -> str:
    """Write a size that is interpolated between a lab's sieves."""
    if size_mm is None:
        return NOTHING
    return plain(to_digits(size_mm, LAB_DIGITS))


def lab_result_in_words(result: Reading | LabResult, plant: Plant) -> str:
    if result.curve:
        return d50_of(result.curve, plant)
    if result.mass_g is not None:
        return _weighing_in_words(result.mass_g, result.basis, result.moisture_pct)
    if "Cu" in result.below_pct:
        limit_pct = result.below_pct["Cu"]
        return _("Cu below the limit") if limit_pct is None else f"< {plain(limit_pct)} % Cu"
    content = f"{plain(result.elements_pct['Cu'])} % Cu"
    burns_pct = result.workings.get("burns_pct", ())
    if len(burns_pct) < 2:
        return content
    return _("{content} (SD {deviation}, {count} burns)").format(
        content=content, deviation=written(stdev(burns_pct), ".2g"), count=len(burns_pct)
    )


def _weighing_in_words(mass_g: float, basis: str, moisture_pct: float | None) -> str:
    bases = {"wet": _("wet"), "dry": _("dry")}
    mass = f"{written(mass_g, '.10g')} g {bases.get(basis, basis)}".strip()
    if moisture_pct is None:
        return mass
    return _("{mass}, {moisture} % moisture").format(mass=mass, moisture=plain(moisture_pct))


def headline(answer: Answer, limit: Limit | None = None) -> str:
    """Put an estimate in a few words. A content stays on its side of the limit."""
    if isinstance(answer, Refused):
        return _("Refused")
    if isinstance(answer, AmountAnswer):
        return str(figure(answer.value, answer.interval, answer.unit, limit))
    if answer.value is None:
        return _("Empty belt")
    return f"D50 {d50_figure(answer)}"


def total_in_words(quantity: str, total: Total) -> str:
    """Put a period's total in a few words."""
    if total.flow:
        return str(tonnes_figure(total.flow.tonnes, total.flow.tonnes_interval))
    if total.curve:
        return f"D50 {d50_figure(total.curve)}"
    if total.amount:
        unit = _unit_of_mean(QUANTITIES[quantity])
        return str(figure(total.amount.value, total.amount.interval, unit))
    if total.frames:
        return _("No value")
    return NOTHING


def _unit_of_mean(quantity: Quantity) -> str:
    if quantity.is_mass:
        return _("g a frame")
    return quantity.unit
