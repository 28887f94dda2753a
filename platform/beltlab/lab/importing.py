"""A lab file becomes results: all of them or none. `import_file` takes these steps.

1. A file that was imported before ends at once.
2. `previewing.read_file` reads it, through `lab_reader/` and the lab's profile (`profiles.py`).
3. Under the plant's lock, `planner.py` finds each reading's sample, and what it changes.
4. Any problem rejects the whole file.
5. The file is stored as it came, with its samples and results. Its answers become a profile.
6. `SamplesChanged` is announced, and workers compare the samples with the camera (`pipeline.py`).

A result that is typed in starts at step 3. Later corrections are in `revising.py`.
"""

import hashlib
from uuid import UUID

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import FILE_NAME_LENGTH, Archive, Frame
from beltlab.lab import plans, previewing, uploads
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Lab, LabImport, LabResult, Sample
from beltlab.lab.planner import plan_for
from beltlab.lab.profiles import save_profile
from beltlab.lab.result_values import ResultValues
from beltlab.lab_reader.grids import MAX_BYTES
from beltlab.lab_reader.results import Problem, Reading, Rejected
from estimators.errors import BadInput
from estimators.files.disk import check_size

PLANNED_SAMPLE_FIELDS = [
    "sampled_on",
    "purpose",
    "sampled_at",
    "sampled_until",
    "time_within_s",
    "stream",
    "starts_at",
    "ends_at",
]
"""Those that the planner may have changed in memory."""
INSERTS_A_QUERY = 2000
UPDATES_A_QUERY = 500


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
    may_read_differently = bool(upload.answers) or upload.changed == plans.Changed.CORRECTION
    if not may_read_differently:
        earlier = earlier_import(plant, data)
        if earlier:
            return earlier, False

    previewed = seen or previewing.read_file(plant, data, upload)

    with transaction.atomic():
        previewing.add_plan(plant, previewed, upload)
        # Ask again, now with the lock: the same file may have come twice at once.
        earlier = earlier_import(plant, data)
        has_news = bool(previewed.problems or previewed.plan.changes)
        if earlier and not (may_read_differently and has_news):
            return earlier, False
        if previewed.problems:
            raise Rejected(previewed.problems, previewed.questions)

        name = (file.name or "")[-FILE_NAME_LENGTH:]
        source = _save_file(plant, name, data, upload, previewed, archive)
        _save_results(previewed.plan, upload, source.lab, source=source)
        save_profile(plant, source.lab, name, previewed.grids, previewed.tables, previewed.answers)
    return source, True


@transaction.atomic
def enter_result(plant: Plant, reading: Reading, upload: uploads.LabUpload, key: UUID) -> Sample:
    """Save a result that was typed in. The same `key` again is the same click."""
    # Takes the plant's lock, and lets frames that are still queued claim their codes first.
    match_frames(plant)
    entered = LabResult.objects.filter(entry_key=key).first()
    if entered:
        return entered.sample

    answers = upload.all_answers
    if reading.stream:
        answers["stream"] = reading.stream
    plan = plan_for(plant, [reading], answers, is_typed=True)
    if plan.problems:
        raise Rejected(plan.problems, plan.questions)
    upload.check_reason(plan)
    _save_results(plan, upload, _lab_of(plant, upload), entry_key=key)
    return plan.steps[0].sample


def read_lab_upload(file: File[bytes]) -> bytes:
    """Read the file's bytes. Raises `Rejected` if there are too many."""
    try:
        check_size(file.size, MAX_BYTES)
    except BadInput as error:
        raise Rejected([Problem(None, None, str(error))]) from None
    return file.read()


def earlier_import(plant: Plant, data: bytes) -> LabImport | None:
    """Find the latest import of these very bytes that was not undone."""
    sha256 = hashlib.sha256(data).hexdigest()
    return plant.lab_imports.filter(sha256=sha256, undone_at=None).last()


def _lab_of(plant: Plant, upload: uploads.LabUpload) -> Lab:
    """Find or create the lab that the sender names, or else the plant's own."""
    name = upload.lab or f"{plant} lab"[:NAME_LENGTH]
    lab, _is_new = Lab.objects.get_or_create(name=name)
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
    lab = previewed.profile.lab if previewed.profile else _lab_of(plant, upload)
    sha256 = hashlib.sha256(data).hexdigest()
    path = f"{plant.organisation_id}/lab/{plant.pk}/{sha256}"
    added = len(previewed.plan.changes)
    return LabImport.objects.create(
        plant=plant,
        lab=lab,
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


def _save_results(
    plan: plans.Plan,
    upload: uploads.LabUpload,
    lab: Lab,
    source: LabImport | None = None,
    entry_key: UUID | None = None,
) -> None:
    """Save the plan's samples and results. They come from a `source`, or have an `entry_key`."""
    steps = plan.changes
    _save_samples(steps)
    results = [
        LabResult(
            sample=step.sample,
            lab=lab,
            source=source,
            entry_key=entry_key,
            replaces=step.replaces,
            entered_by=upload.sent_by,
            reason=upload.reason if step.replaces else "",
            **ResultValues.of_reading(step.reading).as_fields(),
        )
        for step in steps
    ]
    LabResult.objects.bulk_create(results, INSERTS_A_QUERY)
    # A sample with no time belongs to no comparison, and to no batch but that of a photo set aside.
    set_aside = Frame.including_set_aside.filter(set_aside_at__isnull=False)
    set_aside_codes = set(set_aside.values_list("sample_code", flat=True))
    placed = []
    for sample in plans.distinct_samples(steps):
        if sample.starts_at or sample.sampled_at or sample.code in set_aside_codes:
            placed.append(sample.pk)
    announce(SamplesChanged(placed))


def _save_samples(steps: list[plans.Step]) -> None:
    describing = [step for step in steps if _describes_its_sample(step.reading)]
    changed = [sample for sample in plans.distinct_samples(describing) if sample.pk]
    Sample.objects.bulk_update(changed, PLANNED_SAMPLE_FIELDS, UPDATES_A_QUERY)
    new = [sample for sample in plans.distinct_samples(steps) if sample.pk is None]
    Sample.objects.bulk_create(new, INSERTS_A_QUERY)


def _describes_its_sample(reading: Reading) -> bool:
    return bool(reading.sampled_on or reading.taken or reading.check_standard)
