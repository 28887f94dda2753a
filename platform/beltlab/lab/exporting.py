"""A plant's results as tables that import again unchanged, and empty ones to fill in."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime

from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.lab.models import LabResult, Sample
from beltlab.spreadsheets import Below, Rows, Value

TEMPLATES: dict[str, Rows] = {
    "sieve-passing": [["sample", "sampled_at", "sieve_mm", "passing_pct"]],
    "sieve-masses": [
        [
            *("sample", "sampled_at", "dry mass (g)", "mass after washing (g)"),
            *(
                f"retained on {size} mm (g)"
                for size in (45, 31.5, 22.4, 16, 11.2, 8, 5.6, 4, 2, 1, 0.5, 0.063)
            ),
            "pan (g)",
        ]
    ],
    "scale": [["sample", "sampled_at", "gross_kg", "tare_kg", "moisture_pct"]],
    "spectrograph": [["sample", "sampled_on", "burn", "Cu %", "Zn %", "Pb %", "Sn %"]],
}
CIRCUMSTANCES = [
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


def exportable(plant: Plant) -> QuerySet[LabResult]:
    """What stands today. Invalid tests are there, and marked."""
    results = LabResult.objects.filter(sample__plant=plant, replaced_by=None)
    return results.exclude(status=LabResult.Status.RETRACTED)


def tables_of(plant: Plant, results: QuerySet[LabResult]) -> dict[str, Rows]:
    tables: dict[str, Rows] = {}
    for kind, rows in (("sieve", _sievings), ("scale", _weighings), ("spectro", _assays)):
        chosen = results.filter(kind=kind).select_related("sample__stream").order_by("sample", "pk")
        if found := list(chosen):
            counts = Counter[tuple[str, date | None]]()
            described = []
            for result in found:
                counts[key := (result.sample.code, result.sample.sampled_on)] += 1
                described.append((_circumstances(plant, result, counts[key]), result))
            tables[kind] = rows(plant, described)
    return tables or {"scale": [["sample", "mass_g"]]}


Described = list[tuple[list[Value], LabResult]]


def _sievings(plant: Plant, results: Described) -> Iterator[list[Value]]:
    yield [*CIRCUMSTANCES, "sieve_mm", "passing_pct", f"D50 (mm, {plant.interpolation})"]
    for circumstances, result in results:
        curve = result.curve
        assert curve
        d50_mm = curve.sizes(plant.linear_sizes)["d50_mm"]
        for point in zip(curve.sieves_mm, curve.passing_pct, strict=True):
            yield [*circumstances, *map(float, point), d50_mm]


def _weighings(plant: Plant, results: Described) -> Iterator[list[Value]]:
    yield [*CIRCUMSTANCES, "mass_g", "basis", "moisture_pct"]
    for circumstances, result in results:
        yield [*circumstances, result.mass_g, result.basis, result.moisture_pct]


def _assays(plant: Plant, results: Described) -> Iterator[list[Value]]:
    others = sorted({name for _, r in results for name in (*r.elements_pct, *r.below_pct)} - {"Cu"})
    yield [*CIRCUMSTANCES, "burn", "copper_pct", *(f"{name} %" for name in others)]
    for circumstances, result in results:
        rest = [_content(result, name) for name in others]
        for number, burn in enumerate(
            result.workings.get("burns_pct") or [_content(result, "Cu")], 1
        ):
            yield [*circumstances, number, burn, *rest]


def _content(result: LabResult, element: str) -> Value:
    if element not in result.below_pct:
        return result.elements_pct.get(element)
    limit = result.below_pct[element]
    return Below(limit) if limit else "<LOD"


def _circumstances(plant: Plant, result: LabResult, test: int) -> list[Value]:
    sample = result.sample
    start, end = (_local(time, plant) for time in (sample.sampled_at, sample.sampled_until))
    times = [None, start, end] if end else [start, None, None]
    standard = sample.purpose == Sample.Purpose.CHECK_STANDARD
    stream = sample.stream.name if sample.stream and start else None
    return [
        sample.code,
        test,
        sample.sampled_on,
        *times,
        stream,
        "check standard" if standard else sample.purpose,
        result.status,
    ]


def _local(time: datetime | None, plant: Plant) -> Value:
    """In the hour that the clocks repeat, as text with its offset."""
    if time is None:
        return None
    there = time.astimezone(plant.zone).replace(microsecond=0)
    twice = there.replace(fold=0).utcoffset() != there.replace(fold=1).utcoffset()
    return there.isoformat() if twice else there.replace(tzinfo=None)
