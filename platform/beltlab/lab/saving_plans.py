"""A plan becomes rows: at once, or in a posting's chunks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from uuid import UUID

from beltlab.accounts.models import Plant
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Frame
from beltlab.lab.chunks import chunks_of
from beltlab.lab.making_way import touch_codes
from beltlab.lab.models import Lab, LabImport, LabResult, Posted, Sample, SampleChange, Submission
from beltlab.lab.plans import Plan, distinct_samples
from beltlab.lab.posting import PostingWriter
from beltlab.lab.result_values import ResultValues
from beltlab.lab.sample_details import save_details
from beltlab.lab.statements import SILENCE, submission_of
from beltlab.lab.uploads import LabUpload


class DirectWriter:
    """Writes a small plan in the caller's transaction, which holds the plant's lock."""

    def __init__(self, plant: Plant, plan: Plan) -> None:
        touch_codes(plant.pk, {step.reading.sample for step in plan.steps})

    def add(self, rows: Iterable[Posted]) -> None:
        for chunk in chunks_of(rows):
            type(chunk[0]).objects.bulk_create(chunk)

    def change_details(self, samples: Sequence[Sample]) -> None:
        save_details(samples)

    def compare(self, sample_ids: Sequence[int]) -> None:
        announce(SamplesChanged(sample_ids))


def save_plan(
    writer: DirectWriter | PostingWriter,
    plant: Plant,
    plan: Plan,
    upload: LabUpload,
    lab: Lab,
    source: LabImport | None = None,
    entry_key: UUID | None = None,
) -> None:
    """Save the plan's samples and results. They come from a `source`, or have an `entry_key`."""
    samples = distinct_samples(plan.news)
    writer.change_details([sample for sample in samples if sample.pk])
    writer.add([sample for sample in samples if not sample.pk])
    writer.add(
        LabResult(
            sample=step.sample,
            lab_id=lab.pk,
            source=source,
            entry_key=entry_key,
            replaces_id=step.replaces.pk if step.replaces else None,
            entered_by=upload.sent_by,
            reason=upload.reason if step.replaces else "",
            **ResultValues.of_reading(step.reading).as_fields(),
        )
        for step in plan.changes
    )
    writer.add(
        SampleChange(
            sample=step.sample,
            what=step.sample_change,
            source=source,
            changed_by=upload.sent_by,
            reason=upload.reason if step.corrects_sample else "",
        )
        for step in plan.steps
        if step.sample_change
    )
    for submission in _submissions(plant, plan, source):
        writer.add([submission])

    # A sample with no time belongs to no comparison, and to no batch but that of a photo set aside.
    set_aside = Frame.including_set_aside.filter(set_aside_at__isnull=False)
    set_aside_codes = set(set_aside.values_list("sample_code", flat=True))
    writer.compare([each.pk for each in samples if each.is_placed or each.code in set_aside_codes])


def _submissions(plant: Plant, plan: Plan, source: LabImport | None) -> Iterator[Submission]:
    """Keep all that was said, also what was known: it counts if an earlier file is undone."""
    for steps in chunks_of(plan.steps):
        statements = defaultdict(list)
        for step in steps:
            if step.statement != SILENCE:
                statements[step.sample.pk].append(step.statement)
        known_result_ids = [step.known.pk for step in steps if step.known]
        if statements or known_result_ids:
            yield submission_of(plant, statements, source, known_result_ids)
