"""A lab file becomes results: all of them or none. `import_file` takes these steps.

1. A file that was imported before ends at once.
2. `previewing.read_file` reads it by the sender's mapping, by a layout that its lab has confirmed
   (`layouts.py`), or as it describes itself. Any other file is rejected, with a proposed mapping.
3. Under the plant's lock, `planner.py` finds each reading's sample, and what it changes.
4. Any problem rejects the whole file.
5. The file is stored as it came, with its samples and results. A sender's mapping is remembered.
6. `SamplesChanged` is announced, and workers compare the samples with the camera (`pipeline.py`).

A result that is typed in starts at step 3. Later corrections, and undoing, are in `revising.py`.
"""

import hashlib
from collections import defaultdict
from uuid import UUID, uuid5

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from beltlab.accounts.models import Plant
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import FILE_NAME_LENGTH, Archive, Frame
from beltlab.lab import plans, previewing, uploads
from beltlab.lab.layouts import remember
from beltlab.lab.matching import match_frames
from beltlab.lab.models import ROWS_A_QUERY, Lab, LabImport, LabResult, Sample, SampleChange
from beltlab.lab.planner import plan_for
from beltlab.lab.previewing import Authority
from beltlab.lab.result_values import ResultValues
from beltlab.lab.sample_details import save_details
from beltlab.lab.statements import SILENCE, submit
from beltlab.lab_reader.grids import MAX_BYTES
from beltlab.lab_reader.layouts import layout_of
from beltlab.lab_reader.results import Problem, Reading, Rejected
from estimators.errors import BadInput
from estimators.files.disk import check_size

UNCONFIRMED = (
    "Nobody has confirmed how this lab's files of this layout are read. Send the file on the page "
    "Lab results, or check the proposed mapping and send it along."
)
NEEDS_REASON = Problem(None, None, "A correction needs its reason.")
MOST_PROPOSED_RESULTS = 100


def import_file(
    plant: Plant,
    file: File[bytes],
    upload: uploads.LabUpload,
    archive: Archive | None = None,
    seen: previewing.Preview | None = None,
) -> tuple[LabImport, bool]:
    """Import the file. Returns the import, and whether it is new.

    `seen` is the file's preview, if the caller has one: that saves reading it again.
    Raises `Rejected` with every problem found.
    """
    data = read_lab_upload(file)
    # A known file can change something only with new answers, or as a correction.
    is_correction = upload.changed == plans.Changed.CORRECTION
    may_read_differently = bool(upload.answers or upload.mapping or is_correction)
    if not may_read_differently:
        earlier = earlier_import(plant, data)
        if earlier:
            return earlier, False

    previewed = seen or previewing.read_file(plant, data, upload)
    if previewed.authority == Authority.NONE:
        raise _unconfirmed(previewed)
    layout = None
    is_own_layout = previewed.proposal.is_self_describing and previewed.is_as_proposed
    if previewed.authority == Authority.SENDER and not (previewed.failure or is_own_layout):
        layout = layout_of(previewed.mapping, previewed.grids, previewed.proposal)

    with transaction.atomic():
        previewing.add_plan(plant, previewed)
        # Ask again, now with the lock: the same file may have come twice at once.
        earlier = _latest_import(plant, data)
        has_news = bool(previewed.problems or previewed.plan.news)
        if earlier and not (has_news and (may_read_differently or _is_overtaken(earlier))):
            return earlier, False
        if previewed.problems:
            raise Rejected(previewed.problems, previewed.questions)
        if upload.lacks_reason_for(previewed.plan):
            raise Rejected([NEEDS_REASON])

        name = (file.name or "")[-FILE_NAME_LENGTH:]
        source = _save_file(plant, name, data, upload, previewed, archive)
        _save_plan(plant, previewed.plan, upload, source.lab, source=source)
        if layout:
            remember(layout, source)
    return source, True


def _unconfirmed(previewed: previewing.Preview) -> Rejected:
    """Refuse the file, with what it would be read as."""
    if not previewed.mapping.tables:
        return Rejected(previewed.problems)
    readings = previewed.sheet.results[:MOST_PROPOSED_RESULTS]
    proposal = {
        "mapping": previewed.mapping.as_json(),
        "unsure": previewed.proposal.unsure,
        "results": [reading.as_json() for reading in readings],
    }
    problems = [Problem(None, None, UNCONFIRMED), *previewed.problems]
    return Rejected(problems, previewed.questions, proposal)


@transaction.atomic
def enter_result(plant: Plant, reading: Reading, upload: uploads.LabUpload, key: UUID) -> Sample:
    """Save a result that was typed in, or raise. The same `key` and values are the same click."""
    # Takes the plant's lock, and lets frames that are still queued claim their codes first.
    match_frames(plant)
    # A form that the browser's Back button restores has its old key, whatever is typed into it.
    key = uuid5(key, repr((reading, upload)))
    while entered := LabResult.objects.filter(entry_key=key).first():
        if not hasattr(entered, "replaced_by"):
            return entered.sample
        key = uuid5(key, "again")

    plan = plan_for(plant, [reading], upload.all_answers, is_typed=True)
    if plan.problems:
        raise Rejected(plan.problems, plan.questions)
    if not plan.steps:
        raise Rejected(plan.left_out)
    if upload.lacks_reason_for(plan):
        raise _needs_reason(plant, reading, upload)
    _save_plan(plant, plan, upload, _lab_of(plant, upload), entry_key=key)
    return plan.steps[0].sample


def _needs_reason(plant: Plant, reading: Reading, upload: uploads.LabUpload) -> Rejected:
    """Bring back the question that was answered with a correction, so that it can be seen."""
    answers = {key: value for key, value in upload.answers.items() if not key.startswith("changed")}
    unanswered = plan_for(plant, [reading], answers, is_typed=True)
    return Rejected([NEEDS_REASON], unanswered.questions)


def read_lab_upload(file: File[bytes]) -> bytes:
    """Read the file's bytes. Raises `Rejected` if there are too many."""
    try:
        check_size(file.size, MAX_BYTES)
    except BadInput as error:
        raise Rejected([Problem(None, None, str(error))]) from None
    return file.read()


def earlier_import(plant: Plant, data: bytes) -> LabImport | None:
    """Find the import that makes it pointless to send these bytes again."""
    earlier = _latest_import(plant, data)
    if earlier is None or _is_overtaken(earlier):
        return None
    return earlier


def was_undone(plant: Plant, data: bytes) -> bool:
    sha256 = hashlib.sha256(data).hexdigest()
    return plant.lab_imports.filter(sha256=sha256).exclude(undone_at=None).exists()


def _is_overtaken(source: LabImport) -> bool:
    """Tell whether an undo may since have made room for rows that the import passed over."""
    if not (source.already_known or source.left_out):
        return False
    return source.plant.lab_imports.filter(undone_at__gt=source.created_at).exists()


def _latest_import(plant: Plant, data: bytes) -> LabImport | None:
    """Find the latest import of these very bytes that was not undone."""
    sha256 = hashlib.sha256(data).hexdigest()
    return plant.lab_imports.filter(sha256=sha256, undone_at=None).last()


def _lab_of(plant: Plant, upload: uploads.LabUpload) -> Lab:
    """Find or create the lab that the sender names, or else the plant's own."""
    lab, _is_new = Lab.objects.get_or_create(name=upload.lab_name(plant))
    return lab


def _save_file(
    plant: Plant,
    name: str,
    data: bytes,
    upload: uploads.LabUpload,
    previewed: previewing.Preview,
    archive: Archive | None,
) -> LabImport:
    """Store the file as it came, with a record of how it was read."""
    sha256 = hashlib.sha256(data).hexdigest()
    path = f"{plant.organisation_id}/lab/{plant.pk}/{sha256}"
    added = len(previewed.plan.changes)
    return LabImport.objects.create(
        plant=plant,
        lab=_lab_of(plant, upload),
        name=name,
        sha256=sha256,
        file=default_storage.save(path, ContentFile(data)),
        sent_by=upload.sent_by,
        added=added,
        already_known=len(previewed.plan.steps) - added,
        notes=previewed.notes,
        left_out=[problem.as_json() for problem in previewed.left_out],
        flagged=[problem.as_json() for problem in previewed.flagged],
        archive=archive,
    )


def _save_plan(
    plant: Plant,
    plan: plans.Plan,
    upload: uploads.LabUpload,
    lab: Lab,
    source: LabImport | None = None,
    entry_key: UUID | None = None,
) -> None:
    """Save the plan's samples and results. They come from a `source`, or have an `entry_key`."""
    _save_samples(plan.news)
    results = [
        LabResult(
            sample=step.sample,
            lab_id=lab.pk,
            source_id=source.pk if source else None,
            entry_key=entry_key,
            replaces_id=step.replaces.pk if step.replaces else None,
            entered_by=upload.sent_by,
            reason=upload.reason if step.replaces else "",
            **ResultValues.of_reading(step.reading).as_fields(),
        )
        for step in plan.changes
    ]
    LabResult.objects.bulk_create(results, ROWS_A_QUERY)
    _save_sample_changes(plan, upload, source)
    _save_submission(plant, plan, source)
    # A sample with no time belongs to no comparison, and to no batch but that of a photo set aside.
    set_aside = Frame.including_set_aside.filter(set_aside_at__isnull=False)
    set_aside_codes = set(set_aside.values_list("sample_code", flat=True))
    samples = plans.distinct_samples(plan.news)
    placed = [each.pk for each in samples if each.is_placed or each.code in set_aside_codes]
    announce(SamplesChanged(placed))


def _save_samples(steps: list[plans.Step]) -> None:
    samples = plans.distinct_samples(steps)
    save_details([sample for sample in samples if sample.pk])
    Sample.objects.bulk_create([sample for sample in samples if not sample.pk], ROWS_A_QUERY)


def _save_sample_changes(
    plan: plans.Plan, upload: uploads.LabUpload, source: LabImport | None
) -> None:
    changes = [
        SampleChange(
            sample=step.sample,
            what=step.sample_change,
            source=source,
            changed_by=upload.sent_by,
            reason=upload.reason if step.corrects_sample else "",
        )
        for step in plan.steps
        if step.sample_change
    ]
    SampleChange.objects.bulk_create(changes, ROWS_A_QUERY)


def _save_submission(plant: Plant, plan: plans.Plan, source: LabImport | None) -> None:
    """Keep all that was said, also what was known: it counts if an earlier file is undone."""
    statements = defaultdict(list)
    for step in plan.steps:
        if step.statement != SILENCE:
            statements[step.sample.pk].append(step.statement)
    known_result_ids = [step.known.pk for step in plan.steps if step.known]
    submit(plant, statements, source, known_result_ids)
