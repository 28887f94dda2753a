"""The tables of a stream's output."""

from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from beltlab.accounts.models import Plant
from beltlab.estimates.summaries import Total
from beltlab.products.limits import size_as_shown
from beltlab.products.verdict_wording import briefly
from beltlab.products.verdicts import Judged, judge_largest, states_of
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
    largest,
    moment,
    size,
    span,
    words,
)
from beltlab.reports.output import Output, OutputPeriod, Sampled
from beltlab.reports.wording import beyond, decimals_of_tonnes
from beltlab.streams.models import ProductVersion
from beltlab.streams.periods import shift_of
from beltlab.streams.quantities import figure_label_of
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.values.answers import ShapeClass

SIZES = 10, 50, 80, 90
CAMERA, LAB = "n camera", "n lab"


def periods(output: Output, title: str, with_clock: bool) -> Table:
    zone = output.stream.plant.zone

    def row(part: OutputPeriod) -> list[Cell]:
        link, found = output.link(part), shift_of(part.starts_at, zone, output.shifts)
        shift = [words(found and found[0].name)] if output.shifts else []
        figures = _figures(output, output.shown(part), link)
        return [moment(part.starts_at, zone, link, with_clock), *shift, *figures]

    columns = [label(_("From"))]
    if output.shifts:
        columns.append(label(_("Shift")))
    columns += _columns(output)
    return Table(f"periods-{output.key}", title, columns, output.parts, row)


def batches(output: Output) -> Table:
    zone, is_judged = output.stream.plant.zone, bool(output.product)

    def row(part: OutputPeriod) -> list[Cell]:
        link, product = output.link(part), part.product
        cells = [words(part.name, link), moment(part.starts_at, zone)]
        if product:
            badge = briefly(states_of(product, part.summary))
            cells += [words(badge.words, style=badge.style), words(product)]
        elif is_judged:
            cells += [words(""), words("")]
        limit_mm = product.largest_mm if product else None
        return [*cells, *_figures(output, output.shown(part), link, limit_mm)]

    names = [_("Batch"), _("Started"), *[_("Verdict"), _("Product")] * is_judged]
    columns = [*map(label, names), *_columns(output)]
    return Table(f"batches-{output.key}", _("By batch"), columns, output.batches, row)


def _columns(output: Output) -> list[Column]:
    name = figure_label_of(output.quantity)
    if QUANTITIES[output.quantity].is_curve:
        own = [Column(f"D{x}, mm", CAMERA) for x in SIZES]
        own.append(Column(_("Largest, mm"), CAMERA))
        if _has_shares(output):
            own += [Column(_("Fines, %")), Column(_("Unexplained, %"))]
    elif output.total.flow:
        own = [Column(_("Tonnes"), CAMERA), span(_("90 % interval"))]
        own += [Column("kg/h", CAMERA), Column(name, CAMERA)]
    else:
        own = [Column(name, CAMERA), span(_("90 % interval"))]
    covered = [Column(_("Time covered, %"))] * output.is_continuous
    return [*own, Column(_("Frames")), Column(_("Refused")), *covered]


def _has_shares(output: Output) -> bool:
    curve = output.total.curve
    return curve is not None and curve.loaded_pct is not None


def _share_cells(part: Total) -> list[Cell]:
    if part.curve is None:
        return [EMPTY, EMPTY]
    return [
        amount(part.curve.fines_pct, decimals=0),
        amount(part.curve.unexplained_pct, decimals=0),
    ]


def _figures(output: Output, part: Total, link: str, limit_mm: float | None = None) -> list[Cell]:
    if QUANTITIES[output.quantity].is_curve:
        cells = [size(part.curve, x, link) for x in SIZES]
        cells.append(largest(part.largest, limit_mm))
        if _has_shares(output):
            cells += _share_cells(part)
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
    return Table(f"sieves-{output.key}", _("By sieve"), columns, rows, row, is_shown_whole=True)


def shapes(output: Output, classes: Sequence[ShapeClass]) -> Table:
    def row(shape: ShapeClass) -> list[Cell]:
        sizes = _("{low} to {high}").format(low=f"{shape.from_mm:g}", high=f"{shape.to_mm:g}")
        return [
            Cell((shape.from_mm, shape.to_mm), sizes),
            amount(shape.particles, decimals=0),
            exact(size_as_shown(shape.length_mm)),
            exact(size_as_shown(shape.width_mm)),
            amount(shape.elongation, decimals=1),
        ]

    columns = [
        Column(_("Size, mm"), "", is_range=True),
        Column(_("Particles")),
        Column(_("Length, mm"), CAMERA),
        Column(_("Width, mm"), CAMERA),
        Column(_("Elongation"), CAMERA),
    ]
    note = _("Means of the outlines, as seen from above. Elongation is length over width.")
    return Table(f"shapes-{output.key}", _("Shape by size"), columns, classes, row, note)


def largest_size(output: Output, limit_mm: float) -> Table:
    badge = briefly([judge_largest(limit_mm, output.total)])
    row = [
        exact(limit_mm),
        largest(output.total.largest, limit_mm),
        words(badge.words, style=badge.style),
    ]
    columns = [label(_("At most, mm")), Column(_("Camera, mm"), CAMERA), label(_("Verdict"))]
    note = _("The sieve size of the largest outline, which no calibration changes.")
    return Table(f"largest-{output.key}", _("Largest stone"), columns, [row], note=note)


def limits(output: Output, product: ProductVersion, judged: Sequence[Judged]) -> Table:
    def row(each: Judged) -> list[Cell]:
        badge = briefly([each.state])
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
        label(_("Sieve, mm") if QUANTITIES[output.quantity].is_curve else _("Element")),
        span(_("Limits, %")),
    ]
    columns += [Column(_("Camera, %"), CAMERA), span(_("90 % interval")), label(_("Verdict"))]
    title = _("Against {product}").format(product=product)
    note = _("Each interval is judged rounded as its limits are written.")
    if source := product.source.rstrip("."):
        note += " " + _("Source: {source}.").format(source=source)
    return Table(f"limits-{output.key}", title, columns, judged, row, note, is_shown_whole=True)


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
    unit = QUANTITIES[output.quantity].figure_unit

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
