"""How numbers, times and permissions read in templates."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import msgspec
from django import template
from django.template.context import Context
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _

from beltlab.accounts.access import Action
from beltlab.accounts.middleware import access_of
from beltlab.accounts.models import Organisation, Plant
from beltlab.lab.models import LabResult
from beltlab.lab_reader.results import Reading
from beltlab.products.limits import size_as_shown
from beltlab.quality.agreement import points_of
from beltlab.quality.models import Comparison
from beltlab.reports import wording
from beltlab.reports.documents import Cell, Table
from beltlab.reports.wording import d50_of, number, signed
from beltlab.streams.models import Material
from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve

register = template.Library()


for _shared in (
    number,
    signed,
    wording.tonnes,
    wording.local,
    wording.to_the_second,
    wording.headline,
    wording.stone_size,
    wording.shares_in_words,
    size_as_shown,
):
    register.filter(_shared)


@register.filter
def cell(shown: Cell) -> str:
    if shown.style:
        return format_html('<span class="verdict {}">{}</span>', shown.style, shown.text)
    return format_html('<a href="{}">{}</a>', shown.link, shown.text) if shown.link else shown.text


@register.filter
def table_row(cells: Sequence[Cell], table: Table) -> str:
    looks = (column.look for column in table.columns[1:])
    rest = format_html_join(
        "", '<td class="{}">{}</td>', zip(looks, map(cell, cells[1:]), strict=True)
    )
    return format_html("<tr><th>{}</th>{}</tr>", cell(cells[0]), rest)


@register.filter
def as_data(spec: dict[str, Any]) -> str:
    """Like `json_script`, and ten times as quick. Without a < nothing can end the element."""
    data = msgspec.json.encode(spec, enc_hook=_plainly).decode().replace("<", "\\u003c")
    return mark_safe(f'<script type="application/json">{data}</script>')


def _plainly(value: object) -> object:
    return float(value) if isinstance(value, float) else str(value)


@register.filter
def plain(value: float) -> str:
    return f"{value:g}"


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


@register.filter
def quantity_name(quantity: str) -> str:
    return label_of(quantity)


@register.filter
def is_curve(quantity: str) -> bool:
    return QUANTITIES[quantity].is_curve


@register.simple_tag(takes_context=True)
def may(context: Context, action: str, plant: Plant | None = None) -> bool:
    access = access_of(context["request"])
    return bool(access and access.may(Action[action], plant.pk if plant else None))


@register.simple_tag
def materials() -> list[str]:
    return sorted(Material.objects.values_list("name", flat=True))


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
        apart = [abs(point.camera - point.lab) for point in points]
        gap = _("{gap} points apart").format(gap=number(fmean(apart))) if apart else ""
    else:
        unit = QUANTITIES[c.quantity].unit
        camera, lab = (
            f"{number(c.estimate)} {unit}" if points else number(None),
            f"{number(c.lab)} {unit}",
        )
        gap = (
            f"{signed(c.estimate - c.lab)} {QUANTITIES[c.quantity].difference_unit}"
            if points
            else ""
        )
    return camera, lab, gap or number(None)
