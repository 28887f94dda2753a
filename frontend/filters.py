"""How numbers, times and permissions read in templates."""

from datetime import datetime
from statistics import fmean
from typing import Any

from django import template
from django.template.context import Context

from beltlab.accounts.access import Action
from beltlab.accounts.middleware import access_of
from beltlab.accounts.models import Organisation, Plant
from beltlab.lab.models import LabResult
from beltlab.lab.reading.results import Reading
from beltlab.quality.models import Comparison
from beltlab.quality.summaries import DIFFERENCE_UNITS, points_of
from beltlab.streams.models import QuantityName
from estimators.sieving.curve import Curve
from frontend.charts import LAB_UNITS

register = template.Library()


@register.filter
def number(value: float | None) -> str:
    if value is None or isinstance(value, str):
        return "\N{EN DASH}"
    decimals = 0 if abs(value) >= 1000 else 2 if abs(value) < 1 and value else 1
    return f"{value:z,.{decimals}f}"


@register.filter
def signed(value: float) -> str:
    return ("+" if value >= 0 else "\N{MINUS SIGN}") + number(abs(value))


@register.filter
def tonnes(value: float) -> str:
    return f"{number(value)} t" if value >= 1 else f"{number(1000 * value)} kg"


@register.filter
def plain(value: float) -> str:
    return f"{value:g}"


@register.filter
def local(time: datetime, plant: Plant) -> str:
    there = time.astimezone(plant.zone)
    return f"{there.day} {there:%b %Y, %H:%M %Z}"


@register.filter
def to_the_second(time: datetime, plant: Plant) -> str:
    there = time.astimezone(plant.zone)
    return f"{there.day} {there:%b %Y, %H:%M:%S %Z}"


@register.filter
def duration(seconds: float) -> str:
    for limit, unit, size in ((120, "s", 1), (7200, "min", 60), (172800, "h", 3600)):
        if seconds < limit:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds / 86400:.0f} days"


@register.filter
def briefly(test: Reading | LabResult, plant: Plant) -> str:
    """A lab's result in a few words."""
    return d50_of(test.curve, plant) if test.curve else str(test)


def d50_of(curve: Curve, plant: Plant) -> str:
    sizes = {"sieves_mm": curve.sieves_mm, "value": curve.passing_pct}
    return headline({"status": "ok", **sizes, **curve.sizes(plant.linear_sizes)})


@register.filter
def quantity_name(quantity: str) -> str:
    return str(QuantityName(quantity).label)


@register.filter
def headline(answer: dict[str, Any]) -> str:
    """An estimate in a few words."""
    if answer["status"] == "refused":
        return "Refused"
    if "sieves_mm" not in answer:
        return f"{number(answer['value'])} {answer['unit']}"
    if answer["value"] is None:
        return "Empty belt"
    if answer["d50_mm"]:
        return f"D50 {answer['d50_mm']:g} mm"
    sign, sieve = ("<", 0) if answer["value"][0] > 50 else (">", -1)
    return f"D50 {sign} {answer['sieves_mm'][sieve]:g} mm"


@register.simple_tag(takes_context=True)
def may(context: Context, action: str, plant: Plant | None = None) -> bool:
    access = access_of(context["request"])
    return bool(access and access.may(Action[action], plant.pk if plant else None))


@register.simple_tag(takes_context=True)
def is_simulated(context: Context) -> bool:
    """Before signing in, whether everything here is."""
    if access := access_of(context["request"]):
        return access.organisation.simulated
    return set(Organisation.objects.values_list("simulated", flat=True).distinct()) == {True}


@register.filter
def side_by_side(comparison: Comparison) -> tuple[str, str, str]:
    """The camera's value, the lab's, and their difference; for curves, D50 and the mean gap."""
    c, points = comparison, points_of(comparison)
    if c.sieves_mm:
        camera, lab = (
            d50_of(Curve(c.sieves_mm, passing), c.stream.plant) if passing else number(None)
            for passing in (c.estimate, c.lab)
        )
        gap = points and f"{number(fmean(abs(p.camera - p.lab) for p in points))} points apart"
    else:
        unit = LAB_UNITS[c.quantity]
        camera, lab = (
            f"{number(c.estimate)} {unit}" if points else number(None),
            f"{number(c.lab)} {unit}",
        )
        gap = points and f"{signed(points[0].camera - c.lab)} {DIFFERENCE_UNITS[c.quantity]}"
    return camera, lab, gap or number(None)
