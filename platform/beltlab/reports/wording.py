"""How numbers and times read, wherever they are shown."""

from collections.abc import Sequence
from datetime import date, datetime

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.estimates.summaries import CurveSummary, Total
from beltlab.products.limits import size_as_shown
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.values.answers import AmountAnswer, Answer, CurveAnswer, Refused

NOTHING = "\N{EN DASH}"


def decimals_for(value: float) -> int:
    return 0 if abs(value) >= 1000 else 2 if abs(value) < 1 and value else 1


def number(value: float | None) -> str:
    if value is None or isinstance(value, str):
        return NOTHING
    return f"{value:z,.{decimals_for(value)}f}"


def signed(value: float) -> str:
    return ("+" if value >= 0 else "\N{MINUS SIGN}") + number(abs(value))


def decimals_of_tonnes(value: float) -> int:
    return 4 if value < 1 else 2 if value < 100 else decimals_for(value)


def tonnes(value: float) -> str:
    if value < 1:
        return f"{number(1000 * value)} kg"
    return f"{value:,.{decimals_of_tonnes(value)}f} t"


def stone_size(size_mm: float, limit_mm: float | None = None) -> str:
    return f"{size_as_shown(size_mm, limit_mm or None):g} mm"


def shares_in_words(seen: CurveAnswer | CurveSummary) -> str:
    """Say how much of the load is outlined, fines and unexplained, in whole percent."""
    shares = [seen.outlined_pct or 0, seen.fines_pct or 0, seen.unexplained_pct or 0]
    outlined, fines, unexplained = _whole_percentages(shares)
    return _("{outlined} % outlined, {fines} % fines, {unexplained} % unexplained").format(
        outlined=outlined, fines=fines, unexplained=unexplained
    )


def _whole_percentages(shares_pct: list[float]) -> list[int]:
    """Round the shares so that they still add up to 100: those with the largest rests go up."""
    whole = [int(share) for share in shares_pct]
    by_rest = sorted(range(len(whole)), key=lambda index: shares_pct[index] % 1, reverse=True)
    for index in by_rest[: 100 - sum(whole)]:
        whole[index] += 1
    return whole


def local(time: datetime, plant: Plant) -> str:
    return f"{time.astimezone(plant.zone):%-d %b %Y, %H:%M %Z}"


def days_in_words(since: date, until: date) -> str:
    first, last = f"{since:%-d %b %Y}", f"{until:%-d %b %Y}"
    return first if first == last else _("{first} to {last}").format(first=first, last=last)


def to_the_second(time: datetime, plant: Plant) -> str:
    return f"{time.astimezone(plant.zone):%-d %b %Y, %H:%M:%S %Z}"


def d50_of(curve: Curve, plant: Plant) -> str:
    return _d50(curve.shown_size(50, plant.linear_sizes), curve.sieves_mm, curve.passing_pct)


def headline(answer: Answer) -> str:
    """Put an estimate in a few words."""
    if isinstance(answer, Refused):
        return _("Refused")
    if isinstance(answer, AmountAnswer):
        return f"{number(answer.value)} {answer.unit}"
    if answer.value is None:
        return _("Empty belt")
    return _d50(answer.d50_mm, answer.sieves_mm, answer.value)


def total_in_words(quantity: str, total: Total) -> str:
    """Put a period's total in a few words."""
    if total.flow:
        return tonnes(total.flow.tonnes)
    if total.curve:
        return _d50(total.curve.d50_mm, total.curve.sieves_mm, total.curve.value)
    if total.amount:
        unit = _("g a frame") if QUANTITIES[quantity].is_mass else QUANTITIES[quantity].unit
        return f"{number(total.amount.value)} {unit}"
    if total.frames:
        return _("No value")
    return NOTHING


def beyond(sieves_mm: Sequence[float], passing_pct: Sequence[float], x: float) -> str:
    """All that is known of a Dx outside the sieves."""
    return f"< {sieves_mm[0]:g}" if passing_pct[0] > x else f"> {sieves_mm[-1]:g}"


def _d50(d50_mm: float | None, sieves_mm: Sequence[float], passing_pct: Sequence[float]) -> str:
    if d50_mm:
        return f"D50 {d50_mm:g} mm"
    return f"D50 {beyond(sieves_mm, passing_pct, 50)} mm"
