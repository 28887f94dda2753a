"""Camera against lab, broken down by plant, material, lab and model version."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from beltlab.lab.models import Lab
from beltlab.lab.repeatability import Repeatability
from beltlab.quality.agreement import PointColumns
from beltlab.reports import links, validation_tables
from beltlab.reports.documents import Section, SectionNote
from beltlab.reports.validation_samples import ValidationSamples
from beltlab.reports.validation_tables import ComparisonGroup
from beltlab.streams.models import Material
from estimators.validation.agreement import MIN_PAIRS
from estimators.values.arrays import Floats, Integers

MOST_SENTENCES = 6
NO_ID = 0
"""Stands for the material or the version of a comparison that has none, in an array."""


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    key: str
    """The filter that narrows the report to one of the groups."""
    title: str
    group_ids: Sequence[int]
    """The group of each comparison."""
    name_of: Callable[[int], str | None]
    repeatabilities: Sequence[Repeatability] | None = None


def sections_by_group(
    samples: ValidationSamples,
    filters: Mapping[str, object],
    repeatabilities: Sequence[Repeatability],
) -> list[Section]:
    """Make a section for each breakdown. A group's link adds the group to the report's filters."""
    breakdowns = [
        _by_plant(samples),
        _by_material(samples),
        _by_lab(samples, repeatabilities),
        _by_version(samples),
    ]
    return [_section(breakdown, samples, filters) for breakdown in breakdowns]


def _by_plant(samples: ValidationSamples) -> Breakdown:
    names = {stream.plant_id: stream.plant.name for stream in samples.streams.values()}
    ids = [samples.streams[row.stream_id].plant_id for row in samples.rows]
    return Breakdown(key="plant", title=_("By plant"), group_ids=ids, name_of=names.get)


def _by_material(samples: ValidationSamples) -> Breakdown:
    names = dict(Material.objects.values_list("pk", "name"))
    ids = [row.material_id or NO_ID for row in samples.rows]
    return Breakdown(key="material", title=_("By material"), group_ids=ids, name_of=names.get)


def _by_lab(samples: ValidationSamples, repeatabilities: Sequence[Repeatability]) -> Breakdown:
    names = dict(Lab.objects.values_list("pk", "name"))
    return Breakdown(
        key="lab",
        title=_("By lab"),
        group_ids=[row.tested_by_id for row in samples.rows],
        name_of=names.get,
        repeatabilities=repeatabilities,
    )


def _by_version(samples: ValidationSamples) -> Breakdown:
    def name_of(version_id: int) -> str:
        version = samples.versions[version_id]
        stream = samples.streams[version.stream_id]
        return f"{stream.plant}, {stream}, {version}"

    ids = [row.version_id or NO_ID for row in samples.rows]
    return Breakdown(key="version", title=_("By model version"), group_ids=ids, name_of=name_of)


def _section(
    breakdown: Breakdown, samples: ValidationSamples, filters: Mapping[str, object]
) -> Section:
    groups = _groups(breakdown, samples, filters)
    sentences = [f"{group.name}: {group.summary.sentence}" for group in groups[:MOST_SENTENCES]]
    table = validation_tables.grouped(
        breakdown.key, samples.quantity, groups, breakdown.repeatabilities
    )
    notes = [SectionNote(sentence) for sentence in sentences[1:]]
    return Section(breakdown.title, lead=sentences[0], notes=notes, tables=[table])


def _groups(
    breakdown: Breakdown, samples: ValidationSamples, filters: Mapping[str, object]
) -> list[ComparisonGroup]:
    """Split the points into their groups. The one whose row has the largest RMSE comes first."""
    points = samples.summary.points
    id_of_point = np.array(breakdown.group_ids)[points.comparison_index]
    ids, group_of_point = np.unique(id_of_point, return_inverse=True)
    worst_first = np.argsort(-_errors_on_worst_sieve(points, group_of_point), kind="stable")

    groups = []
    for group_id in ids[worst_first].tolist():
        name = None
        link = ""
        if group_id != NO_ID:
            name = breakdown.name_of(group_id)
            narrowed = {**filters, "quantity": samples.quantity.name, breakdown.key: group_id}
            link = links.against_lab(narrowed)
        own_points = points.select(np.flatnonzero(id_of_point == group_id))
        groups.append(ComparisonGroup(name or _("Not named"), link, samples.quantity, own_points))
    return groups


def _errors_on_worst_sieve(points: PointColumns, group_of_point: Integers) -> Floats:
    """Give each group's mean squared error on its worst sieve, or -1 if its samples are too few."""
    sieves_mm, sieve_of_point = np.unique(points.sieve_mm, return_inverse=True)
    sums = np.zeros((group_of_point.max() + 1, len(sieves_mm)))
    counts = np.zeros_like(sums)
    np.add.at(sums, (group_of_point, sieve_of_point), points.squared_errors)
    np.add.at(counts, (group_of_point, sieve_of_point), 1)
    means = np.divide(sums, counts, out=np.full_like(sums, -1), where=counts >= MIN_PAIRS)
    return means.max(axis=1)
