"""The tables of a stream's output."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.estimates.summaries import Total
from beltlab.quality.verdicts import Judged, briefly, judge
from beltlab.reports import links
from beltlab.reports.charts.curves import SieveRow
from beltlab.reports.documents import (
    EMPTY,
    Cell,
    Column,
    Table,
    amount,
    between,
    exact,
    in_tonnes,
    label,
    moment,
    size,
    span,
    words,
)
from beltlab.reports.output import Output, Part, Sampled
from beltlab.reports.wording import beyond, decimals_of_tonnes
from beltlab.streams.models import ProductVersion
from beltlab.streams.periods import shift_of
from estimators.sieving.curve import Curve

SIZES = 10, 50, 80, 90
CAMERA, LAB = "n camera", "n lab"
SAMPLE_UNITS = {"mass": "g", "psd": "D50 mm", "copper": "% Cu"}


def periods(output: Output, title: str, with_clock: bool) -> Table:
    zone = output.stream.plant.zone

    def row(part: Part) -> list[Cell]:
        link, found = output.link(part), shift_of(part.starts_at, zone, output.shifts)
        shift = [words(found and found[0].name)] if output.shifts else []
        figures = _figures(output, output.shown(part), link)
        return [moment(part.starts_at, zone, link, with_clock), *shift, *figures]

    columns = [label(_("From")), *[label(_("Shift"))] * bool(output.shifts), *_columns(output)]
    return Table(f"periods-{output.key}", title, columns, output.parts, row)


def batches(output: Output) -> Table:
    zone, is_judged = output.stream.plant.zone, bool(output.product)

    def row(part: Part) -> list[Cell]:
        link, product = output.link(part), part.product
        cells = [words(part.name, link), moment(part.starts_at, zone)]
        if product:
            badge = briefly(judge(product.limits, part.summary))
            cells += [words(badge.words, style=badge.style), words(product)]
        elif is_judged:
            cells += [words(""), words("")]
        return [*cells, *_figures(output, output.shown(part), link)]

    names = [_("Batch"), _("Started"), *[_("Verdict"), _("Product")] * is_judged]
    columns = [*map(label, names), *_columns(output)]
    return Table(f"batches-{output.key}", _("By batch"), columns, output.batches, row)


def _columns(output: Output) -> list[Column]:
    name = _("Mass a frame, g") if output.quantity == "mass" else _("Copper, %")
    if output.quantity == "psd":
        own = [Column(f"D{x}, mm", CAMERA) for x in SIZES]
    elif output.total.flow:
        own = [Column(_("Tonnes"), CAMERA), span(_("90 % interval"))]
        own += [Column("kg/h", CAMERA), Column(name, CAMERA)]
    else:
        own = [Column(name, CAMERA), span(_("90 % interval"))]
    covered = [Column(_("Time covered, %"))] * output.is_continuous
    return [*own, Column(_("Frames")), Column(_("Refused")), *covered]


def _figures(output: Output, part: Total, link: str) -> list[Cell]:
    if output.quantity == "psd":
        cells = [size(part.curve, x, link) for x in SIZES]
    elif output.total.flow:
        cells = _flow_cells(part, link)
    elif part.amount:
        cells = [amount(part.amount.value, link), between(part.amount.interval)]
    else:
        cells = [EMPTY, EMPTY]
    cells += [amount(part.frames, link, 0), amount(part.refused, decimals=0)]
    if output.is_continuous:
        cells.append(amount(part.coverage_pct, decimals=1))
    return cells


def _flow_cells(part: Total, link: str) -> list[Cell]:
    a_frame = amount(part.amount.value, link) if part.amount else EMPTY
    if part.flow is None:
        return [EMPTY, EMPTY, EMPTY, a_frame]
    return [
        in_tonnes(part.flow.tonnes, link),
        between(part.flow.tonnes_interval, decimals_of_tonnes(part.flow.tonnes)),
        amount(part.flow.kg_per_h, link),
        a_frame,
    ]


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
        badge = briefly([each])
        what = exact(each.limit.sieve_mm) if each.limit.sieve_mm else words(_("Copper"))
        decimals = each.limit.decimals
        found = [amount(each.value, "", max(decimals, 1)), between(each.interval, max(decimals, 1))]
        return [
            what,
            between(each.limit[1:], decimals),
            *found,
            words(badge.words, style=badge.style),
        ]

    columns = [
        label(_("Sieve, mm") if output.quantity == "psd" else _("Element")),
        span(_("Limits, %")),
    ]
    columns += [Column(_("Camera, %"), CAMERA), span(_("90 % interval")), label(_("Verdict"))]
    title = _("Against {product}").format(product=product)
    note = _("Each interval is judged rounded as its limits are written.")
    if source := product.source.rstrip("."):
        note += " " + _("Source: {source}.").format(source=source)
    return Table(f"limits-{output.key}", title, columns, judged, row, note)


def sample_cell(sieves_mm: Sequence[float] | None, values: Any, plant: Plant, link: str) -> Cell:
    """Show a sample's amount or its D50, from the lab or the camera."""
    if not sieves_mm:
        return amount(values, link)
    if not values:
        return EMPTY
    d50_mm = Curve(tuple(sieves_mm), values).shown_size(50, plant.linear_sizes)
    if d50_mm:
        return exact(d50_mm, link)
    return words(beyond(sieves_mm, values, 50), link)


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
