"""How numbers and times read, wherever they are shown."""

from datetime import datetime
from typing import Any

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from estimators.sieving.curve import Curve

NOTHING = "\N{EN DASH}"
LAB_UNITS = {"mass": "g", "psd": "% passing", "copper": "% Cu"}


def decimals_for(value: float) -> int:
    return 0 if abs(value) >= 1000 else 2 if abs(value) < 1 and value else 1


def number(value: float | None) -> str:
    if value is None or isinstance(value, str):
        return NOTHING
    return f"{value:z,.{decimals_for(value)}f}"


def signed(value: float) -> str:
    return ("+" if value >= 0 else "\N{MINUS SIGN}") + number(abs(value))


def tonnes(value: float) -> str:
    return f"{number(value)} t" if value >= 1 else f"{number(1000 * value)} kg"


def local(time: datetime, plant: Plant) -> str:
    return f"{time.astimezone(plant.zone):%-d %b %Y, %H:%M %Z}"


def to_the_second(time: datetime, plant: Plant) -> str:
    return f"{time.astimezone(plant.zone):%-d %b %Y, %H:%M:%S %Z}"


def d50_of(curve: Curve, plant: Plant) -> str:
    if d50_mm := curve.shown_size(50, plant.linear_sizes):
        return f"D50 {d50_mm:g} mm"
    return _beyond_the_sieves({"sieves_mm": curve.sieves_mm, "value": curve.passing_pct})


def headline(answer: dict[str, Any]) -> str:
    """An estimate in a few words."""
    if answer["status"] == "refused":
        return _("Refused")
    if "sieves_mm" not in answer:
        return f"{number(answer['value'])} {answer['unit']}"
    if answer["value"] is None:
        return _("Empty belt")
    return f"D50 {answer['d50_mm']:g} mm" if answer["d50_mm"] else _beyond_the_sieves(answer)


def total_in_words(quantity: str, total: dict[str, Any]) -> str:
    """A roll-up in a few words."""
    if total.get("value") is None:
        return _("No value") if total.get("frames") else NOTHING
    if "tonnes" in total:
        return tonnes(total["tonnes"])
    unit = _("g a frame") if quantity == "mass" else LAB_UNITS[quantity]
    return headline({"status": "ok", "unit": unit, **total})


def _beyond_the_sieves(answer: dict[str, Any]) -> str:
    sign, sieve = ("<", 0) if answer["value"][0] > 50 else (">", -1)
    return f"D50 {sign} {answer['sieves_mm'][sieve]:g} mm"
