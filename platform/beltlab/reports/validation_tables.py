"""The tables of camera against lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from beltlab.lab.repeatability import Repeatability
from beltlab.quality.agreement import AgreementSummary, SieveAgreement
from beltlab.registry.models import ModelVersion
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
    label,
    moment,
    span,
    words,
)
from beltlab.reports.output_tables import CAMERA, LAB, sample_cell
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES
from estimators.values.arrays import Floats


@dataclass(frozen=True)
class Group:
    name: str
    link: str
    quantity: str
    numbers: Floats

    @cached_property
    def summary(self) -> AgreementSummary:
        return AgreementSummary(self.quantity, self.numbers)


def overall(summary: AgreementSummary) -> Table:
    def row(line: SieveAgreement) -> list[Cell]:
        return [exact(line.sieve_mm) if line.sieve_mm else words(_("All")), *_figures(line)]

    has_sieves = QUANTITIES[summary.quantity].is_curve
    columns = [label(_("Sieve, mm") if has_sieves else _("Samples of")), *_columns()]
    return Table(
        "figures",
        _("By sieve") if has_sieves else _("Figures"),
        columns,
        summary.lines,
        row,
        _units(summary.quantity),
    )


def grouped(key: str, groups: Sequence[Group], repeats: Sequence[Repeatability] | None) -> Table:
    has_sieves, own = (
        QUANTITIES[groups[0].quantity].is_curve,
        {each.lab: each.limit for each in repeats or ()},
    )

    def row(group: Group) -> list[Cell]:
        line = group.summary.worst
        figures = (
            _figures(line) if line else [amount(group.summary.samples, decimals=0), *[EMPTY] * 9]
        )
        sieve = [exact(line.sieve_mm) if line else EMPTY] * has_sieves
        return [
            words(group.name, group.link),
            *sieve,
            *figures,
            *[amount(own.get(group.name))] * (repeats is not None),
        ]

    columns = [label(_("Name")), *[Column(_("Worst sieve, mm"))] * has_sieves, *_columns()]
    columns += [Column(_("The lab against itself, within"), LAB)] * (repeats is not None)
    return Table(f"by-{key}", "", columns, groups, row, _units(groups[0].quantity))


def _units(quantity: str) -> str:
    return _("Differences are camera minus lab, in {unit}.").format(
        unit=QUANTITIES[quantity].difference_unit
    )


def _columns() -> list[Column]:
    bias = [Column(_("Bias")), span(_("Its 95 % confidence")), span(_("Limits of agreement"))]
    errors = [Column("RMSE"), Column("nMAE"), Column(_("Inside its interval, %"))]
    return [
        Column(_("Samples")),
        *bias,
        *errors,
        Column(_("Deming slope")),
        Column(_("Intercept")),
        span(_("Lab range")),
    ]


def _figures(line: SieveAgreement) -> list[Cell]:
    f = line.figures
    slope, intercept = f.deming or (None, None)
    bias = [
        amount(f.bias, sign="+"),
        between(f.bias_interval, sign="+"),
        between(f.limits, sign="+"),
    ]
    errors = [amount(f.rmse), amount(f.nmae, decimals=3), amount(line.coverage_pct, decimals=0)]
    return [
        amount(f.count, decimals=0),
        *bias,
        *errors,
        amount(slope, decimals=2),
        amount(intercept, sign="+"),
        between(f.lab_range),
    ]


def one_sample(rows: Sequence[SieveRow]) -> Table:
    def row(r: SieveRow) -> list[Cell]:
        figures = [amount(r.camera), between(r.interval), amount(r.lab), amount(r.difference)]
        return [exact(r.sieve_mm), *figures, words(_("inferred") * bool(r.inferred))]

    columns = [label(_("Sieve, mm")), Column(_("Camera, % passing")), span(_("90 % interval"))]
    columns += [Column(_("Lab, % passing")), Column(_("Difference")), label(_("How"))]
    return Table("sieves", _("Camera against lab"), columns, rows, row)


def samples(
    quantity: str,
    rows: Sequence[Any],
    streams: Mapping[int, Stream],
    versions: Mapping[int, ModelVersion],
) -> Table:
    def row(c: Any) -> list[Cell]:
        plant, link = streams[c.stream_id].plant, links.comparison(c.pk)
        both = [sample_cell(c.sieves_mm, values, plant, link) for values in (c.estimate, c.lab)]
        if c.reason:
            model = words(capfirst(c.reason))
        else:
            name = capfirst(str(versions[c.version_id])) + _(", out of fold") * c.out_of_fold
            model = words(name, links.model(c.version_id))
        return [
            words(c.sample__code, link),
            words(plant),
            moment(c.captured_at, plant.zone),
            *both,
            amount(c.difference, link, sign="+"),
            model,
        ]

    units = {"unit": QUANTITIES[quantity].figure_unit}
    columns = [*map(label, (_("Sample"), _("Plant"), _("Taken")))]
    columns += [
        Column(_("Camera, {unit}").format(**units), CAMERA),
        Column(_("Lab, {unit}").format(**units), LAB),
    ]
    difference = _("Mean difference, points") if QUANTITIES[quantity].is_curve else _("Difference")
    return Table("samples", "", [*columns, Column(difference), label(_("Model"))], rows, row)
