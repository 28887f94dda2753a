"""A lab file becomes results: all of them or none. `import_file` takes these steps.

1. A file that was imported before ends at once.
2. `previewing.read_file` reads it by the sender's mapping, by a layout that its lab has confirmed
   (`layouts.py`), or as it describes itself. Any other file is rejected, with a proposed mapping.
3. `planner.py` finds each reading's sample, and what it changes.
4. Any problem rejects the whole file.
5. The file is stored as it came, with its samples and results. A sender's mapping is remembered.
6. `SamplesChanged` is announced, and workers compare the samples (`pipeline/samples.py`).

A small file takes steps 3 to 6 in one transaction, and a large one as a posting (`posting.py`).
A result that is typed in starts at step 3. Later corrections, and undoing, are in `revising.py`.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from uuid import UUID, uuid5

from django.core.files import File
from django.db import DatabaseError, OperationalError, transaction
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.frames.models import FILE_NAME_LENGTH, Archive
from beltlab.lab import plans, previewing, uploads
from beltlab.lab.layouts import remember
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Lab, LabImport, LabResult, Sample
from beltlab.lab.planner import plan_for
from beltlab.lab.posting import PostingWriter, post
from beltlab.lab.previewing import Authority
from beltlab.lab.records import Records
from beltlab.lab.rehearsal import Rehearsal
from beltlab.lab.saving_plans import DirectWriter, save_plan
from beltlab.lab.stored_files import delete_unused_file, store_file
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.grids import MAX_BYTES
from beltlab.lab_reader.layouts import Layout, layout_of
from beltlab.lab_reader.results import Problem, Reading, Rejected
from estimators.errors import BadInput
from estimators.files.disk import check_size

UNCONFIRMED = (
    "Nobody has confirmed how this lab's files of this layout are read. Send the file on the page "
    "Lab results, or check the proposed mapping and send it along."
)
NEEDS_REASON = Problem(None, None, "A correction needs its reason.")
MOST_PROPOSED_RESULTS = 100
MOST_READINGS_AT_ONCE = 250
MOST_BYTES_AT_ONCE = 2**20
"""A file within both is planned and saved in one transaction."""


@dataclass(frozen=True)
class _Delivery:
    plant: Plant
    name: str
    data: bytes
    upload: uploads.LabUpload
    archive: Archive | None
    layout: Layout | None
    """To be remembered."""

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.data).hexdigest()


@only_young_collections()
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
    earlier = _known_import(plant, data, upload)
    if earlier:
        return earlier, False

    previewed = seen or previewing.read_file(plant, data, upload)
    if previewed.authority == Authority.NONE:
        raise _unconfirmed(previewed)
    layout = None
    is_own_layout = previewed.proposal.is_self_describing and previewed.is_as_proposed
    if previewed.authority == Authority.SENDER and not (previewed.failure or is_own_layout):
        layout = layout_of(previewed.mapping, previewed.grids, previewed.proposal)

    name = (file.name or "")[-FILE_NAME_LENGTH:]
    delivery = _Delivery(plant, name, data, upload, archive, layout)
    if len(previewed.sheet.results) > MOST_READINGS_AT_ONCE or len(data) > MOST_BYTES_AT_ONCE:
        return post(plant, partial(_import_in_chunks, delivery, previewed))
    return _import_at_once(delivery, previewed)


def _import_at_once(delivery: _Delivery, previewed: previewing.Preview) -> tuple[LabImport, bool]:
    plant = delivery.plant
    try:
        with transaction.atomic():
            previewing.add_plan(plant, previewed)
            repeated = _repeated_import(plant, delivery.data, delivery.upload, previewed)
            if repeated:
                return repeated, False
            source = _new_import(delivery, previewed)
            source.file = store_file(plant, delivery.sha256, delivery.data)
            source.save()
            writer = DirectWriter(plant, previewed.plan)
            save_plan(writer, plant, previewed.plan, delivery.upload, source.lab, source)
            if delivery.layout:
                remember(delivery.layout, source)
    except OperationalError:
        # The disk may be full. If this fails too, the storage audit finds the spare file.
        with suppress(DatabaseError, OSError), transaction.atomic():
            plant.lock()
            delete_unused_file(plant, delivery.sha256)
        raise
    return source, True


def _import_in_chunks(
    delivery: _Delivery, unplanned: previewing.Preview, writer: PostingWriter
) -> tuple[LabImport, bool]:
    plant = delivery.plant
    previewed = replace(unplanned)  # A later attempt must not inherit this one's plan or failure.
    previewing.add_plan(plant, previewed)
    codes = {reading.sample for reading in previewed.sheet.results}
    weighings = [step.sample for step in previewed.plan.news if step.sample.sampled_until]
    writer.depend_on(codes, weighings)
    repeated = _repeated_import(plant, delivery.data, delivery.upload, previewed)
    if repeated:
        return repeated, False

    source = _new_import(delivery, previewed)
    writer.add([source])
    save_plan(writer, plant, previewed.plan, delivery.upload, source.lab, source)
    # The row names its file only once it is shown, so that no backup asks for one that has gone.
    file_name = store_file(plant, delivery.sha256, delivery.data)

    def complete_record() -> None:
        LabImport.objects.filter(pk=source.pk).update(file=file_name, created_at=timezone.now())
        if delivery.layout:
            remember(delivery.layout, source)

    writer.publish(complete_record)
    return LabImport.objects.get(pk=source.pk), True


@only_young_collections()
def rehearse_import(rehearsal: Rehearsal, data: bytes, upload: uploads.LabUpload) -> set[int]:
    """Import the file into the rehearsal alone, and raise as `import_file` does.

    Returns the ids of the samples to which it brings, or once brought, a result.
    """
    plant = rehearsal.plant
    earlier = _known_import(plant, data, upload)
    if earlier is None:
        previewed = previewing.read_file(plant, data, upload)
        if previewed.authority == Authority.NONE:
            raise _unconfirmed(previewed)
        previewing.plan_against(rehearsal, previewed)
        earlier = _repeated_import(plant, data, upload, previewed)
    if earlier:
        return set(earlier.results.values_list("sample", flat=True))

    rehearsal.take_plan(previewed.plan)
    return {step.sample.pk for step in previewed.plan.changes}


def _known_import(plant: Plant, data: bytes, upload: uploads.LabUpload) -> LabImport | None:
    """Find the import that makes it pointless even to read the file."""
    if _may_read_differently(upload):
        return None
    return earlier_import(plant, data)


def _repeated_import(
    plant: Plant, data: bytes, upload: uploads.LabUpload, previewed: previewing.Preview
) -> LabImport | None:
    """Find the import that the planned file only repeats. Raises `Rejected` if it has problems."""
    # Ask again, now that it is this file's turn: the same one may have come twice at once.
    earlier = _latest_import(plant, data)
    has_news = bool(previewed.problems or previewed.plan.news)
    may_differ = _may_read_differently(upload)
    if earlier and not (has_news and (may_differ or _is_overtaken(earlier))):
        return earlier
    if previewed.problems:
        raise Rejected(previewed.problems, previewed.questions)
    if upload.lacks_reason_for(previewed.plan):
        raise Rejected([NEEDS_REASON])
    return None


def _may_read_differently(upload: uploads.LabUpload) -> bool:
    """A known file can change something only with new answers, or as a correction."""
    return bool(upload.answers or upload.mapping or upload.changed == plans.Changed.CORRECTION)


def _new_import(delivery: _Delivery, previewed: previewing.Preview) -> LabImport:
    """Make the unsaved record of the file, and of how it was read."""
    added = len(previewed.plan.changes)
    return LabImport(
        plant=delivery.plant,
        lab=_lab_of(delivery.plant, delivery.upload),
        name=delivery.name,
        sha256=delivery.sha256,
        sent_by=delivery.upload.sent_by,
        added=added,
        already_known=len(previewed.plan.steps) - added,
        notes=previewed.notes,
        left_out=[problem.as_json() for problem in previewed.left_out],
        flagged=[problem.as_json() for problem in previewed.flagged],
        archive=delivery.archive,
    )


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

    plan = plan_for(Records(plant), [reading], upload.all_answers, is_typed=True)
    if plan.problems:
        raise Rejected(plan.problems, plan.questions)
    if not plan.steps:
        raise Rejected(plan.left_out)
    if upload.lacks_reason_for(plan):
        raise _needs_reason(plant, reading, upload)
    writer = DirectWriter(plant, plan)
    save_plan(writer, plant, plan, upload, _lab_of(plant, upload), entry_key=key)
    return plan.steps[0].sample


def _needs_reason(plant: Plant, reading: Reading, upload: uploads.LabUpload) -> Rejected:
    """Bring back the question that was answered with a correction, so that it can be seen."""
    answers = {key: value for key, value in upload.answers.items() if not key.startswith("changed")}
    unanswered = plan_for(Records(plant), [reading], answers, is_typed=True)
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
