"""A plant's results as tables that import again unchanged, and empty ones to fill in."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.lab.models import IS_LATEST, SAMPLE_BY_SCALE, LabResult, Sample
from beltlab.spreadsheets import Below, Rows, Value

FIRST_HEADINGS = [
    "sample",
    "repeat test",
    "sampled_on",
    "sampled_at",
    "starts_at",
    "ends_at",
    "stream",
    "purpose",
    "status",
]
"""Every exported table starts with these. `_first_cells` fills them."""


class _ExportedResult(NamedTuple):
    first_cells: list[Value]
    result: LabResult


def exportable(plant: Plant) -> QuerySet[LabResult]:
    """Find the results that are neither replaced nor retracted. Invalid ones are among them."""
    results = LabResult.objects.filter(IS_LATEST, sample__plant=plant).exclude(SAMPLE_BY_SCALE)
    return results.exclude(status=LabResult.Status.RETRACTED)


def tables_of(plant: Plant, results: QuerySet[LabResult]) -> dict[str, Rows]:
    """Make a table for each kind of result that there is, by the kind's name."""
    results = results.select_related("sample__stream").order_by("sample", "pk")
    sievings = _with_first_cells(plant, results.filter(kind=LabResult.Kind.SIEVE))
    weighings = _with_first_cells(plant, results.filter(kind=LabResult.Kind.SCALE))
    assays = _with_first_cells(plant, results.filter(kind=LabResult.Kind.SPECTRO))

    tables: dict[str, Rows] = {}
    if sievings:
        tables["sieve"] = _sieving_rows(plant, sievings)
    if weighings:
        tables["scale"] = _weighing_rows(weighings)
    if assays:
        tables["spectro"] = _assay_rows(assays)
    if not tables:
        tables["scale"] = [["sample", "mass_g"]]  # A workbook needs a sheet.
    return tables


def _sieving_rows(plant: Plant, sievings: list[_ExportedResult]) -> Iterator[list[Value]]:
    """Yield the header, and a row for each sieve."""
    yield [*FIRST_HEADINGS, "sieve_mm", "passing_pct", f"D50 (mm, {plant.interpolation})"]
    for first_cells, result in sievings:
        curve = result.curve
        assert curve
        d50_mm = curve.sizes(plant.linear_sizes)["d50_mm"]
        for sieve_mm, passing_pct in zip(curve.sieves_mm, curve.passing_pct, strict=True):
            yield [*first_cells, float(sieve_mm), float(passing_pct), d50_mm]


def _weighing_rows(weighings: list[_ExportedResult]) -> Iterator[list[Value]]:
    yield [*FIRST_HEADINGS, "mass_g", "basis", "moisture_pct"]
    for first_cells, result in weighings:
        yield [*first_cells, result.mass_g, result.basis, result.moisture_pct]


def _assay_rows(assays: list[_ExportedResult]) -> Iterator[list[Value]]:
    """Yield the header, and a row for each burn. Only copper is kept burn by burn."""
    elements: set[str] = set()
    for assay in assays:
        elements.update(assay.result.elements_pct, assay.result.below_pct)
    other_elements = sorted(elements - {"Cu"})
    other_headings = [f"{element} %" for element in other_elements]
    yield [*FIRST_HEADINGS, "burn", "copper_pct", *other_headings]

    for first_cells, result in assays:
        other_cells = [_content_cell(result, element) for element in other_elements]
        burns_pct = result.workings.get("burns_pct") or [_content_cell(result, "Cu")]
        for number, burn_pct in enumerate(burns_pct, start=1):
            yield [*first_cells, number, burn_pct, *other_cells]


def _content_cell(result: LabResult, element: str) -> Value:
    if element not in result.below_pct:
        return result.elements_pct.get(element)
    limit_pct = result.below_pct[element]
    return Below(limit_pct) if limit_pct else "<LOD"


def _with_first_cells(plant: Plant, results: QuerySet[LabResult]) -> list[_ExportedResult]:
    # Numbered by what an import can tell apart, which is the code and the day.
    tests_so_far: Counter[tuple[str, date | None]] = Counter()
    exported = []
    for result in results:
        code_and_day = (result.sample.code, result.sample.sampled_on)
        tests_so_far[code_and_day] += 1
        first_cells = _first_cells(plant, result, tests_so_far[code_and_day])
        exported.append(_ExportedResult(first_cells, result))
    return exported


def _first_cells(plant: Plant, result: LabResult, test_number: int) -> list[Value]:
    sample = result.sample
    sampled_at = None
    starts_at = None
    ends_at = _time_cell(sample.sampled_until, plant)
    if ends_at:
        starts_at = _time_cell(sample.sampled_at, plant)
    else:
        sampled_at = _time_cell(sample.sampled_at, plant)

    stream_name = None
    if sample.stream and sample.sampled_at:
        stream_name = sample.stream.name
    purpose = sample.purpose
    if purpose == Sample.Purpose.CHECK_STANDARD:
        purpose = "check standard"
    return [
        sample.code,
        test_number,
        sample.sampled_on,
        sampled_at,
        starts_at,
        ends_at,
        stream_name,
        purpose,
        result.status,
    ]


def _time_cell(time: datetime | None, plant: Plant) -> Value:
    """Give the plant's local time; in the hour that the clocks repeat, as text with its offset."""
    if time is None:
        return None
    local = time.astimezone(plant.zone).replace(microsecond=0)
    came_twice = local.replace(fold=0).utcoffset() != local.replace(fold=1).utcoffset()
    if came_twice:
        return local.isoformat()
    return local.replace(tzinfo=None)
