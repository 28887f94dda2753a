"""The tables of camera against lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from django.utils.text import capfirst
from django.utils.translation import gettext as _

from beltlab.lab.repeatability import Repeatability
from beltlab.quality.agreement import AgreementSummary, PointColumns, SieveAgreement
from beltlab.registry.models import ModelVersion
from beltlab.reports import cells, links, size_cells
from beltlab.reports.cells import NO_VALUE, ReportCell
from beltlab.reports.documents import (
    ReportColumn,
    ReportTable,
    camera_column,
    lab_column,
    range_column,
    text_column,
)
from beltlab.reports.validation_samples import ComparisonRow, ValidationSamples
from beltlab.streams.quantities import difference_unit_of
from estimators.quantity import Quantity


@dataclass(frozen=True)
class ComparisonGroup:
    """The comparisons of one plant, material, lab or model version."""

    name: str
    link: str
    quantity: Quantity
    points: PointColumns

    @cached_property
    def summary(self) -> AgreementSummary:
        """The figures, worked out on demand: a page shows only the first few groups."""
        return AgreementSummary(self.quantity.name, self.points)


def overall(samples: ValidationSamples) -> ReportTable:
    """Give the figures of all samples together, with a row for each sieve."""
    if samples.quantity.is_curve:
        title = _("By sieve")
        first_column = text_column(_("Sieve, mm"))
    else:
        title = _("Figures")
        first_column = text_column(_("Samples of"))

    def row(sieve: SieveAgreement) -> list[ReportCell]:
        name = cells.exact(sieve.sieve_mm) if sieve.sieve_mm else cells.words(_("All"))
        return [name, cells.whole(sieve.figures.count), *_figure_cells(sieve)]

    columns = [first_column, ReportColumn(_("Samples")), *_figure_columns()]
    note = _note_on_units(samples.quantity)
    return ReportTable("figures", title, columns, samples.summary.sieves, row, note)


def grouped(
    key: str,
    quantity: Quantity,
    groups: Sequence[ComparisonGroup],
    repeatabilities: Sequence[Repeatability] | None,
) -> ReportTable:
    """Give each group's figures on its worst sieve. Only labs have `repeatabilities`."""
    figure_columns = _figure_columns()
    columns = [text_column(_("Name"))]
    if quantity.is_curve:
        columns.append(ReportColumn(_("Worst sieve, mm")))
    columns += [ReportColumn(_("Samples")), *figure_columns]
    if repeatabilities is not None:
        columns.append(lab_column(_("The lab against itself, within")))
    limits_by_lab = {each.lab: each.limit for each in repeatabilities or ()}

    def row(group: ComparisonGroup) -> list[ReportCell]:
        worst = group.summary.worst
        shown = [cells.words(group.name, group.link)]
        if quantity.is_curve:
            shown.append(cells.exact(worst.sieve_mm) if worst else NO_VALUE)
        if worst:
            shown.append(cells.whole(worst.figures.count))
            shown += _figure_cells(worst)
        else:
            shown.append(cells.whole(group.summary.samples))
            shown += [NO_VALUE] * len(figure_columns)
        if repeatabilities is not None:
            shown.append(cells.amount(limits_by_lab.get(group.name)))
        return shown

    note = " ".join([_("The largest RMSE comes first."), _note_on_units(quantity)])
    return ReportTable(f"by-{key}", "", columns, groups, row, note)


def _note_on_units(quantity: Quantity) -> str:
    return _(
        "Differences are camera minus lab, in {unit}. The limits of agreement hold nineteen in "
        "twenty, by Student's t. Bias ± 1.96 s does so only with many samples."
    ).format(unit=difference_unit_of(quantity))


def _figure_columns() -> list[ReportColumn]:
    return [
        ReportColumn(_("Bias")),
        range_column(_("Its 95 % confidence")),
        range_column(_("Limits of agreement")),
        range_column(_("Bias ± 1.96 s")),
        ReportColumn("RMSE"),
        ReportColumn("nMAE"),
        ReportColumn(_("Inside its interval, %")),
        ReportColumn(_("Deming slope")),
        ReportColumn(_("Intercept")),
        range_column(_("Lab range")),
    ]


def _figure_cells(sieve: SieveAgreement) -> list[ReportCell]:
    figures = sieve.figures
    slope, intercept = figures.deming or (None, None)
    return [
        cells.amount(figures.bias, signed=True),
        cells.between(figures.bias_interval, signed=True),
        cells.between(figures.limits, signed=True),
        cells.between(figures.textbook_limits, signed=True),
        cells.amount(figures.rmse),
        cells.amount(figures.nmae, decimals=3),
        cells.whole(sieve.coverage_pct),
        cells.amount(slope, decimals=2),
        cells.amount(intercept, signed=True),
        cells.between(figures.lab_range),
    ]


def each_sample(samples: ValidationSamples) -> ReportTable:
    quantity = samples.quantity
    columns = [
        text_column(_("Sample")),
        text_column(_("Plant")),
        text_column(_("Taken")),
        camera_column(_("Camera, {unit}").format(unit=quantity.figure_unit)),
        lab_column(_("Lab, {unit}").format(unit=quantity.figure_unit)),
        ReportColumn(_("Difference")),
        text_column(_("Model")),
    ]
    note = ""
    if quantity.is_curve:
        # Beside two sizes, a difference in what passes would seem to have the wrong sign.
        columns[-2] = ReportColumn(_("Mean difference, points"), is_data_only=True)
        columns.append(ReportColumn(_("Difference in D50, mm")))
        note = _("Where the camera's D50 is too small, it lets too much pass: it reads high.")
    versions = samples.versions

    def row(comparison: ComparisonRow) -> list[ReportCell]:
        plant = samples.plant_of(comparison)
        link = links.comparison(comparison.pk)
        shown = [
            cells.words(comparison.sample__code, link),
            cells.words(plant),
            cells.moment(comparison.captured_at, plant.zone),
            size_cells.amount_or_d50(comparison.sieves_mm, comparison.estimate, plant, link),
            size_cells.amount_or_d50(comparison.sieves_mm, comparison.lab, plant, link),
            cells.amount(comparison.difference, link, signed=True),
            _model_cell(comparison, versions),
        ]
        if quantity.is_curve:
            curves = (comparison.sieves_mm, comparison.estimate, comparison.lab)
            shown.append(size_cells.d50_difference(*curves, plant))
        return shown

    return ReportTable("samples", "", columns, samples.rows, row, note)


def each_sieve_of_each_sample(samples: ValidationSamples) -> ReportTable:
    """List the very values from which the figures by sieve are worked out."""
    columns = [
        text_column(_("Sample")),
        text_column(_("Plant")),
        ReportColumn(_("Sieve, mm")),
        camera_column(_("Camera, % passing")),
        lab_column(_("Lab, % passing")),
        ReportColumn(_("Difference, points")),
    ]
    points = samples.summary.points

    def row(index: int) -> list[ReportCell]:
        comparison = samples.rows[points.comparison_index[index]]
        camera_pct = float(points.camera[index])
        lab_pct = float(points.lab[index])
        return [
            cells.words(comparison.sample__code, links.comparison(comparison.pk)),
            cells.words(samples.plant_of(comparison)),
            cells.exact(float(points.sieve_mm[index])),
            cells.amount(camera_pct, decimals=1),
            cells.amount(lab_pct, decimals=1),
            cells.amount(camera_pct - lab_pct, decimals=1, signed=True),
        ]

    title = _("By sample and sieve")
    return ReportTable("sample-sieves", title, columns, range(len(points)), row)


def _model_cell(comparison: ComparisonRow, versions: Mapping[int, ModelVersion]) -> ReportCell:
    """Name the version that gave the estimate, or say why there is none."""
    if comparison.reason:
        return cells.words(capfirst(comparison.reason))
    assert comparison.version_id
    name = capfirst(str(versions[comparison.version_id]))
    if comparison.out_of_fold:
        name = _("{version}, out of fold").format(version=name)
    return cells.words(name, links.model(comparison.version_id))
