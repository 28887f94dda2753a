"""How numbers, times and permissions read in templates. No template needs to load these."""

from datetime import date
from statistics import fmean
from typing import NamedTuple

import msgspec
from django import template
from django.http import HttpRequest
from django.template.context import Context
from django.utils.safestring import SafeData, mark_safe
from django.utils.translation import gettext as _

from beltlab.accounts.access import Action
from beltlab.accounts.middleware import access_of
from beltlab.accounts.models import Organisation, Plant
from beltlab.estimates.models import Estimate
from beltlab.frames.models import Frame
from beltlab.lab.models import LabResult
from beltlab.languages import dates, recognising
from beltlab.languages.catalogue import LANGUAGES, machine_translation_note
from beltlab.languages.charts import with_locale
from beltlab.languages.numbers import with_local_marks
from beltlab.products.limits import Limit, size_as_shown
from beltlab.quality.agreement import points_of
from beltlab.quality.models import Comparison
from beltlab.reports import cell_markup, wording
from beltlab.reports.charts.parts import Spec
from beltlab.reports.figures import figure, size_figure
from beltlab.reports.number_formats import NOTHING, number, plain, signed, with_decimals
from beltlab.reports.output_figures import grade_of
from beltlab.reports.stream_state import NextStep
from beltlab.streams.models import Material
from beltlab.streams.quantities import label_of
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve

MINUTE_S = 60
HOUR_S = 60 * MINUTE_S
DAY_S = 24 * HOUR_S

register = template.Library()
register.filter(number)
register.filter(signed)
register.filter(plain)
register.filter(with_decimals)
register.filter(with_local_marks)
register.filter(size_figure)
register.filter(dates.month_in_words)
register.filter(dates.minute_with_zone)
register.filter(size_as_shown)
register.filter(wording.local)
register.filter(wording.lab_size)
register.filter("briefly", wording.lab_result_in_words)
register.filter(wording.to_the_second)
register.filter(wording.headline)
register.filter(wording.stone_size)
register.filter(wording.shares_in_words)
register.filter(wording.time_in_words)
register.filter(cell_markup.table_row)
register.simple_tag(machine_translation_note)


@register.filter
def as_data(spec: Spec) -> str:
    """Put a chart's spec into a script element, like `json_script` but ten times as quickly."""
    data = msgspec.json.encode(with_locale(spec), enc_hook=_as_builtin).decode()
    # Without a <, nothing can end the element.
    data = data.replace("<", "\\u003c")
    return mark_safe(f'<script type="application/json">{data}</script>')


def _as_builtin(value: object) -> float | str:
    """Convert what msgspec does not know: numpy's floats, and lazy translations."""
    if isinstance(value, float):
        return float(value)
    return str(value)


@register.filter
def translated(text: object) -> str:
    """Translate what was finished in English, such as a refusal's reason. Markup is left alone."""
    words = str(text)
    if isinstance(words, SafeData):
        return words
    return recognising.translated(words)


@register.filter
def address_to_return_to(request: HttpRequest) -> str:
    """Give the page's own address, unless a POST made the page: that may not answer a GET."""
    return request.get_full_path() if request.method == "GET" else ""


@register.filter
def day_in_words(day: date | None) -> str:
    """Write a day, or nothing if it is not known."""
    return dates.day_in_words(day) if day else ""


@register.filter
def duration(seconds: float) -> str:
    """Write a duration in the largest unit that it holds twice."""
    if seconds < 2 * MINUTE_S:
        return f"{seconds:.0f} s"
    if seconds < 2 * HOUR_S:
        return f"{seconds / MINUTE_S:.0f} min"
    if seconds < 2 * DAY_S:
        return f"{seconds / HOUR_S:.0f} h"
    return _("{days} days").format(days=round(seconds / DAY_S))


@register.filter
def limit_of_batch(estimate: Estimate) -> Limit | None:
    """Find the limit on a content, of the product that was being made at the estimate's time."""
    if not QUANTITIES[estimate.quantity].is_content:
        return None
    # A gallery asks for each of its photos, so this reads one batch and not the stream's all.
    started = estimate.stream.batches.filter(starts_at__lte=estimate.captured_at)
    batch = started.select_related("product").order_by("starts_at").last()
    if batch is None or (batch.ends_at and batch.ends_at <= estimate.captured_at):
        return None
    return grade_of(batch.product)


@register.filter
def region_key(frame: Frame) -> str:
    """Name what decides a frame's region, so that a browser's copy of it is never outdated."""
    return str(frame.setup.pk)


@register.filter
def sizes_in(curve: Curve, plant: Plant) -> dict[str, float | None]:
    """Give D10 to D90 and the coefficients, as that plant interpolates them."""
    return curve.sizes(plant.linear_sizes)


class SieveRow(NamedTuple):
    size_mm: float
    retained_g: float | None
    passing_pct: float


@register.filter
def sieve_rows(result: LabResult) -> list[SieveRow]:
    """List a sieving's sieves as on a worksheet, from the coarsest down."""
    retained_g = dict(result.workings.get("retained_g", ()))
    points = zip(result.sieves_mm or (), result.passing_pct or (), strict=True)
    return [SieveRow(mm, retained_g.get(mm), pct) for mm, pct in sorted(points, reverse=True)]


@register.filter
def quantity_name(quantity: str) -> str:
    return label_of(quantity)


@register.filter
def is_curve(quantity: str) -> bool:
    return QUANTITIES[quantity].is_curve


@register.simple_tag(takes_context=True)
def may(context: Context, action: str, plant: Plant | None = None) -> bool:
    """Tell whether the reader may do the `Action` of that name."""
    access = access_of(context["request"])
    if access is None:
        return False
    return access.may(Action[action], plant.pk if plant else None)


@register.simple_tag(takes_context=True)
def may_take(context: Context, step: NextStep | None, plant: Plant) -> bool:
    return step is not None and may(context, step.needs.name, plant)


@register.simple_tag
def languages_by_own_name() -> list[tuple[str, str]]:
    """List them untranslated, for someone who cannot read the page."""
    return LANGUAGES


@register.simple_tag
def materials() -> list[str]:
    return sorted(Material.objects.values_list("name", flat=True))


@register.simple_tag(takes_context=True)
def is_simulated(context: Context) -> bool:
    """Tell whether the reader's organisation is simulated; before signing in, whether all are."""
    if "request" not in context:
        return False  # An error page, which must do without the database.
    access = access_of(context["request"])
    if access:
        return access.organisation.simulated
    return set(Organisation.objects.values_list("simulated", flat=True).distinct()) == {True}


class SideBySide(NamedTuple):
    """A comparison in words."""

    camera: str
    lab: str
    difference: str


@register.filter
def side_by_side(comparison: Comparison) -> SideBySide:
    if comparison.sieves_mm:
        return _curves_side_by_side(comparison)
    quantity = QUANTITIES[comparison.quantity]
    lab = f"{number(comparison.lab)} {quantity.unit}"
    if comparison.estimate is None:
        return SideBySide(NOTHING, lab, NOTHING)
    camera = str(figure(comparison.estimate, comparison.interval, quantity.unit))
    unit = recognising.translated(quantity.difference_unit)
    difference = f"{signed(comparison.estimate - comparison.lab)} {unit}"
    return SideBySide(camera, lab, difference)


def _curves_side_by_side(comparison: Comparison) -> SideBySide:
    """Give each curve's D50, and the mean gap between the curves."""
    gaps = [abs(point.camera - point.lab) for point in points_of(comparison)]
    difference = NOTHING
    if gaps:
        difference = _("curves {gap} points apart").format(gap=number(fmean(gaps)))
    plant = comparison.stream.plant
    sieves_mm = tuple(comparison.sieves_mm or ())
    lab = wording.d50_of(Curve(sieves_mm, tuple(comparison.lab)), plant)
    camera = NOTHING
    if comparison.estimate:
        curve = Curve(sieves_mm, tuple(comparison.estimate))
        camera = wording.cameras_d50_of(curve, comparison.interval, plant)
    return SideBySide(camera, lab, difference)
