"""A lab file becomes results: all of them or none."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.utils import timezone

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.jobs.kinds import enqueue
from beltlab.lab.matching import match_frames, samples_by_code
from beltlab.lab.models import Lab, LabImport, LabResult, Sample, standing_results
from beltlab.lab.reading.plain import MAX_BYTES, read_lab_file
from beltlab.lab.reading.results import Problem, Reading, Rejected
from beltlab.lab.windows import locate
from estimators.errors import BadInput
from estimators.files import check_size

LONGEST_TURNAROUND = timedelta(days=45)
"""A sample that has waited longer for its result may have lost its code to a new one."""


class Changed(models.TextChoices):
    """What it means if a sample already has another value."""

    REFUSE = "refuse", "Stop and tell me"
    REPEAT = "repeat", "It is a repeat test: keep both"
    CORRECTION = "correction", "It is a correction: replace the earlier value"


@dataclass(frozen=True)
class Delivery:
    """What the sender says about a file."""

    sent_by: str
    lab: str = ""
    changed: str = Changed.REFUSE
    reason: str = ""


def import_file(plant: Plant, upload: File[bytes], delivery: Delivery) -> tuple[LabImport, bool]:
    """The import, and whether it is new. Raises `Rejected` with every problem found."""
    try:
        if delivery.changed == Changed.CORRECTION and not delivery.reason:
            raise BadInput("A correction needs its reason.")
        check_size(upload.size, MAX_BYTES)
        data = upload.read()
        sheet = read_lab_file(data)
    except BadInput as error:
        raise Rejected([Problem(None, None, str(error))]) from None
    if sheet.problems:
        raise Rejected(sheet.problems)

    sha256 = hashlib.sha256(data).hexdigest()
    with transaction.atomic():
        # Takes the plant's lock, and lets frames that are still queued claim their codes first.
        match_frames(plant)
        earlier = plant.lab_imports.filter(sha256=sha256).last()
        # Only as a correction, back to its values, can a known file change anything.
        skip = earlier and delivery.changed != Changed.CORRECTION
        results = [] if skip else _new_results(plant, sheet.results, delivery)
        if earlier and not results:
            return earlier, False
        lab, _ = Lab.objects.get_or_create(name=delivery.lab or f"{plant} lab"[:NAME_LENGTH])
        name = f"{plant.organisation_id}/lab/{plant.pk}/{sha256}"
        source = LabImport.objects.create(
            plant=plant,
            lab=lab,
            name=(upload.name or "")[-255:],
            sha256=sha256,
            file=default_storage.save(name, ContentFile(data)),
            sent_by=delivery.sent_by,
            added=len(results),
            already_known=len(sheet.results) - len(results),
        )
        new_samples = {id(r.sample): r.sample for r in results if r.sample.pk is None}
        Sample.objects.bulk_create(new_samples.values())
        for result in results:
            result.lab, result.source = lab, source
        LabResult.objects.bulk_create(results)
        enqueue("compare", {result.sample.pk for result in results if result.sample.starts_at})
    return source, True


def _new_results(plant: Plant, readings: list[Reading], delivery: Delivery) -> list[LabResult]:
    known = samples_by_code(plant, {reading.sample for reading in readings})
    tested: dict[tuple[int, str], list[LabResult]] = defaultdict(list)
    ids = [sample.pk for namesakes in known.values() for sample in namesakes]
    for start in range(0, len(ids), 5000):
        for result in standing_results().filter(sample__in=ids[start : start + 5000]):
            tested[result.sample_id, result.kind].append(result)

    results, problems, filled = [], [], set()
    for reading in readings:
        values = _values(reading)
        try:
            candidates = _candidates(plant, reading, known[reading.sample])
        except BadInput as error:
            problems.append(Problem(reading.row, "starts_at", str(error)))
            continue
        untested = [s for s in candidates if (s.pk, reading.kind) not in tested]
        repeated = any(
            all(getattr(result, name) == value for name, value in values.items())
            for sample in candidates
            for result in tested.get((sample.pk, reading.kind), ())
        )
        if repeated and not untested:
            continue
        sample, *others = untested or candidates
        earlier = tested.get((sample.pk, reading.kind), [])
        undated = not (reading.sampled_on or reading.window)
        if others or repeated or (id(sample), reading.kind) in filled:
            message = "was used on several days. Add a column sampled_on, with a date in each row."
        elif undated and untested and timezone.now() - sample.created_at > LONGEST_TURNAROUND:
            message = (
                f"was last used on {sample.sampled_on}. Add a column sampled_on with its date."
            )
        elif earlier and delivery.changed == Changed.REFUSE:
            message = (
                f"already has another {reading.kind} result. Say whether this is a repeat test or "
                "a correction; for a new sample with an old code, add a column sampled_on."
            )
        elif len(earlier) > 1 and delivery.changed == Changed.CORRECTION:
            message = "has several tests, so it is unclear which one to correct."
        else:
            filled.add((id(sample), reading.kind))
            corrects = earlier[0] if earlier and delivery.changed == Changed.CORRECTION else None
            results.append(
                LabResult(
                    sample=sample,
                    replaces=corrects,
                    entered_by=delivery.sent_by,
                    reason=delivery.reason if earlier else "",
                    **values,
                )
            )
            continue
        problems.append(Problem(reading.row, "sample", f"The code '{reading.sample}' {message}"))
    if problems:
        raise Rejected(problems)
    return results


def _candidates(plant: Plant, reading: Reading, namesakes: list[Sample]) -> list[Sample]:
    """The samples that the reading may be about; a new one, if there is none."""
    if reading.window:
        return [_windowed(plant, reading, namesakes)]
    day = reading.sampled_on
    fitting = [s for s in namesakes if day in (None, s.sampled_on)]
    if day and not fitting:
        # A sample that ran over midnight bears its first day's date.
        midnight = datetime.combine(day, time(), plant.zone)
        night = [s for s in namesakes if s.sampled_on == day - timedelta(days=1) and s.pk]
        fitting = [s for s in night if s.links.filter(frame__captured_at__gte=midnight).exists()]
    if not fitting:
        fitting = [Sample(plant=plant, code=reading.sample, sampled_on=reading.sampled_on)]
        namesakes += fitting
    return fitting


def _windowed(plant: Plant, reading: Reading, namesakes: list[Sample]) -> Sample:
    assert reading.window
    stream, starts_at, ends_at = locate(plant, reading.window)
    day = starts_at.astimezone(plant.zone).date()
    for sample in namesakes:
        if (sample.stream_id, sample.starts_at, sample.ends_at) == (stream.pk, starts_at, ends_at):
            return sample
        if sample.sampled_on == day:
            raise BadInput(f"The code '{sample.code}' names another sample on that day.")
    overlapping = Sample.objects.filter(stream=stream, starts_at__lt=ends_at, ends_at__gt=starts_at)
    if other := overlapping.first():
        raise BadInput(f"The weighing overlaps that of '{other.code}'.")
    # Saved at once, so that the file's later rows are checked against it too.
    sample = plant.samples.create(
        code=reading.sample, sampled_on=day, stream=stream, starts_at=starts_at, ends_at=ends_at
    )
    namesakes.append(sample)
    return sample


def _values(reading: Reading) -> dict[str, Any]:
    return {
        "kind": reading.kind,
        "mass_g": reading.mass_g,
        "sieves_mm": reading.curve and list(reading.curve.sieves_mm),
        "passing_pct": reading.curve and list(reading.curve.passing_pct),
        "elements_pct": {} if reading.copper_pct is None else {"Cu": reading.copper_pct},
        "below_pct": {} if reading.below_pct is None else {"Cu": reading.below_pct},
    }
