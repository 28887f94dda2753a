"""The tables of a stream's output."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.quality.verdicts import STATES, Judged, briefly, judge
from beltlab.reports import links
from beltlab.reports.charts.curves import SieveRow
from beltlab.reports.documents import (
    Cell,
    Column,
    Table,
    amount,
    between,
    exact,
    label,
    moment,
    span,
    words,
)
from beltlab.reports.output import Output, Part, Sampled, in_one_number
from beltlab.streams.models import ProductVersion

CAMERA, LAB = "n camera", "n lab"
SAMPLE_UNITS = {"mass": "g", "psd": "D50 mm", "copper": "% Cu"}


def periods(output: Output, title: str, with_clock: bool) -> Table:
    zone = output.stream.plant.zone

    def row(part: Part) -> list[Cell]:
        link = output.link(part)
        return [
            moment(part.starts_at, zone, link, with_clock),
            *_figures(output, output.shown(part), link),
        ]

    return Table(
        f"periods-{output.key}", title, [label(_("From")), *_columns(output)], output.parts, row
    )


def batches(output: Output) -> Table:
    zone = output.stream.plant.zone

    def row(part: Part) -> list[Cell]:
        link, product = output.link(part), part.product
        style, verdict = briefly(judge(product.limits, part.summary)) if product else ("", "")
        named = [
            words(part.name, link),
            moment(part.starts_at, zone),
            words(product),
            words(verdict, style=style),
        ]
        return [*named, *_figures(output, output.shown(part), link)]

    columns = [
        *map(label, (_("Batch"), _("Started"), _("Product"), _("Verdict"))),
        *_columns(output),
    ]
    return Table(f"batches-{output.key}", _("By batch"), columns, output.batches, row)


def _columns(output: Output) -> list[Column]:
    if output.quantity == "psd":
        own = [Column(f"D{x}, mm", CAMERA) for x in (10, 50, 80, 90)]
    elif "tonnes" in output.total:
        own = [Column(_("Tonnes"), CAMERA), span(_("90 % interval")), Column("kg/h", CAMERA)]
    else:
        name = _("Mass a frame, g") if output.quantity == "mass" else _("Copper, %")
        own = [Column(name, CAMERA), span(_("90 % interval"))]
    covered = [Column(_("Time covered, %"))] * output.is_continuous
    return [*own, Column(_("Frames")), Column(_("Refused")), *covered]


def _figures(output: Output, part: dict[str, Any], link: str) -> list[Cell]:
    if output.quantity == "psd":
        own = [exact(part.get(f"d{x}_mm"), link) for x in (10, 50, 80, 90)]
    elif "tonnes" in output.total:
        decimals = 4 if part.get("tonnes", 0) < 1 else 1
        own = [
            amount(part.get("tonnes"), link, decimals),
            between(part.get("tonnes_interval"), decimals),
        ]
        own.append(amount(part.get("kg_per_h"), link))
    else:
        own = [amount(part.get("value"), link), between(part.get("interval"))]
    covered = [amount(part["coverage_pct"], decimals=1)] * output.is_continuous
    return [*own, amount(part["frames"], link, 0), amount(part["refused"], decimals=0), *covered]


def sieves(output: Output, rows: Sequence[SieveRow]) -> Table:
    def row(r: SieveRow) -> list[Cell]:
        how = words(_("inferred") if r.inferred else _("measured"))
        return [
            exact(r.sieve_mm),
            amount(r.camera, decimals=1),
            between(r.interval, 1),
            between(r.spread, 1),
            how,
        ]

    columns = [
        Column(_("Sieve, mm"), ""),
        Column(_("Passing, %"), CAMERA),
        span(_("90 % interval")),
    ]
    columns += [span(_("Nine frames in ten")), label(_("How"))]
    return Table(f"sieves-{output.key}", _("By sieve"), columns, rows, row)


def limits(output: Output, product: ProductVersion, judged: Sequence[Judged]) -> Table:
    def row(each: Judged) -> list[Cell]:
        style, verdict = STATES["unseen"] if each.state == "unseen" else briefly([each])
        what = exact(each.limit.sieve_mm) if each.limit.sieve_mm else words(_("Copper"))
        found = [amount(each.value, decimals=1), between(each.interval, 1)]
        return [what, between(each.limit[1:], 1), *found, words(verdict, style=style)]

    columns = [
        label(_("Sieve, mm") if output.quantity == "psd" else _("Element")),
        span(_("Limits, %")),
    ]
    columns += [Column(_("Camera, %"), CAMERA), span(_("90 % interval")), label(_("Verdict"))]
    title = _("Against {product}").format(product=product)
    return Table(f"limits-{output.key}", title, columns, judged, row, product.source)


def sample_cell(sieves_mm: Sequence[float] | None, values: Any, plant: Plant, link: str) -> Cell:
    return (exact if sieves_mm else amount)(in_one_number(sieves_mm, values, plant), link)


def samples(output: Output) -> Table:
    unit = SAMPLE_UNITS[output.quantity]

    def row(s: Sampled) -> list[Cell]:
        link = links.comparison(s.pk)
        both = [
            sample_cell(s.sieves_mm, values, output.stream.plant, link)
            for values in (s.lab, s.estimate)
        ]
        return [words(s.code, link), moment(s.captured_at, output.stream.plant.zone), *both]

    columns = [
        label(_("Sample")),
        label(_("Taken")),
        Column(_("Lab, {unit}").format(unit=unit), LAB),
    ]
    columns.append(Column(_("Camera, {unit}").format(unit=unit), CAMERA))
    return Table(f"samples-{output.key}", _("The lab's samples"), columns, output.samples, row)
