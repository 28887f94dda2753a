"""A lab file becomes results: all of them or none."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from uuid import UUID

from django.core.files import File
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.events import SamplesChanged, announce
from beltlab.frames.models import Archive
from beltlab.lab.matching import match_frames
from beltlab.lab.models import Lab, LabImport, LabProfile, LabResult, Sample
from beltlab.lab.planning import Changed, Plan, plan_for, values_of
from beltlab.lab.profiles import profile_for, remember
from beltlab.lab_reader.cells import Table
from beltlab.lab_reader.files import UNNAMED, read_tables, tables_of
from beltlab.lab_reader.grids import MAX_BYTES, Grid, read_grids
from beltlab.lab_reader.results import Problem, Question, Reading, Rejected, Sheet, Unclear
from estimators.errors import BadInput
from estimators.files.disk import check_size

DESCRIBED = [
    "sampled_on",
    "purpose",
    "sampled_at",
    "sampled_until",
    "time_within_s",
    "stream",
    "starts_at",
    "ends_at",
]


@dataclass(frozen=True)
class LabUpload:
    """What the sender says about a file, or about a result that is typed in."""

    sent_by: str
    lab: str = ""
    changed: str = ""
    """For every code that already has another value."""
    reason: str = ""
    answers: Mapping[str, str] = field(default_factory=dict)

    @property
    def all_answers(self) -> dict[str, str]:
        answers = {**self.answers, **({"changed:*": self.changed} if self.changed else {})}
        for key, value in answers.items():
            if key.startswith("changed:") and value not in Changed.values:
                raise BadInput(
                    f"'{key}' cannot be '{value}'. Choose from {', '.join(Changed.values)}."
                )
        return answers


@dataclass
class Preview:
    """How a file is read and what it would change, as far as that can be told."""

    grids: list[Grid] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    answers: dict[str, str] = field(default_factory=dict)
    profile: LabProfile | None = None
    sheet: Sheet = field(default_factory=Sheet)
    plan: Plan = field(default_factory=Plan)
    failure: BadInput | None = None

    @property
    def problems(self) -> list[Problem]:
        failure = [Problem(None, None, str(self.failure))] if self.failure else []
        return [*failure, *(p for p in self.sheet.problems if p.blocks), *self.plan.problems]

    @property
    def flagged(self) -> list[Problem]:
        return [problem for problem in self.sheet.problems if not problem.blocks]

    @property
    def left_out(self) -> list[Problem]:
        return self.sheet.left_out + self.plan.left_out

    @property
    def questions(self) -> list[Question]:
        return [self.failure.question] if isinstance(self.failure, Unclear) else self.plan.questions

    @property
    def notes(self) -> list[str]:
        taken = [f"{q.text} Read as: {q.options[a]}." for q, a in self.sheet.assumed.values()]
        return taken + self.sheet.notes


def read_for(plant: Plant, data: bytes, delivery: LabUpload) -> Preview:
    """The slow half of a preview, which needs no lock."""
    seen = Preview()
    try:
        seen.answers, seen.grids = delivery.all_answers, read_grids(data)
        seen.tables = tables_of(seen.grids, {})
        seen.profile = profile_for(plant, delivery.lab, seen.grids, seen.tables)
        seen.answers = {**(seen.profile.answers if seen.profile else {}), **seen.answers}
        if seen.answers:
            seen.tables = tables_of(seen.grids, seen.answers)
        seen.sheet = read_tables(seen.tables, seen.answers)
        if any(reading.sample.startswith(UNNAMED) for reading in seen.sheet.results):
            raise Unclear(Question("sample", "The file names no sample. What is its code?", {}))
    except BadInput as error:
        seen.failure = error
    return seen


@transaction.atomic
def complete(plant: Plant, seen: Preview, delivery: LabUpload) -> Preview:
    # Takes the plant's lock, and lets frames that are still queued claim their codes first.
    match_frames(plant)
    try:
        if not seen.failure:
            seen.plan = plan_for(plant, seen.sheet.results, seen.answers)
            _check_reason(seen.plan, delivery)
            if not (seen.plan.steps or seen.problems):
                raise BadInput("With those rows left out, there is no result to import.")
    except BadInput as error:
        seen.failure = error
    return seen


def preview(plant: Plant, data: bytes, delivery: LabUpload) -> Preview:
    return complete(plant, read_for(plant, data, delivery), delivery)


def contents(upload: File[bytes]) -> bytes:
    try:
        check_size(upload.size, MAX_BYTES)
    except BadInput as error:
        raise Rejected([Problem(None, None, str(error))]) from None
    return upload.read()


def earlier_import(plant: Plant, data: bytes) -> LabImport | None:
    sha256 = hashlib.sha256(data).hexdigest()
    return plant.lab_imports.filter(sha256=sha256, undone_at=None).last()


def import_file(
    plant: Plant,
    upload: File[bytes],
    delivery: LabUpload,
    archive: Archive | None = None,
    seen: Preview | None = None,
) -> tuple[LabImport, bool]:
    """The import, and whether it is new. Raises `Rejected` with every problem found."""
    data, name = contents(upload), (upload.name or "")[-255:]
    # A known file can change something only with new answers, or as a correction.
    settled = not delivery.answers and delivery.changed != Changed.CORRECTION
    if settled and (earlier := earlier_import(plant, data)):
        return earlier, False
    seen = seen or read_for(plant, data, delivery)
    with transaction.atomic():
        complete(plant, seen, delivery)
        earlier = earlier_import(plant, data)
        if earlier and (settled or not (seen.problems or seen.plan.changes)):
            return earlier, False
        if seen.problems:
            raise Rejected(seen.problems, seen.questions)
        lab = seen.profile.lab if seen.profile else _lab(plant, delivery)
        sha256 = hashlib.sha256(data).hexdigest()
        source = LabImport.objects.create(
            plant=plant,
            lab=lab,
            name=name,
            sha256=sha256,
            file=default_storage.save(
                f"{plant.organisation_id}/lab/{plant.pk}/{sha256}", ContentFile(data)
            ),
            sent_by=delivery.sent_by,
            added=len(seen.plan.changes),
            already_known=len(seen.plan.steps) - len(seen.plan.changes),
            notes=seen.notes,
            left_out=[problem.as_json() for problem in seen.left_out],
            flagged=[problem.as_json() for problem in seen.flagged],
            archive=archive,
        )
        _carry_out(seen.plan, delivery, lab=lab, source=source)
        remember(plant, lab, name, seen.grids, seen.tables, seen.answers)
    return source, True


@transaction.atomic
def enter(plant: Plant, reading: Reading, delivery: LabUpload, key: UUID) -> Sample:
    """A result that was typed in. The same `key` again is the same click."""
    match_frames(plant)
    if entered := LabResult.objects.filter(entry_key=key).first():
        return entered.sample
    answers = delivery.all_answers | ({"stream": reading.stream} if reading.stream else {})
    plan = plan_for(plant, [reading], answers, again=True)
    if plan.problems:
        raise Rejected(plan.problems, plan.questions)
    _check_reason(plan, delivery)
    _carry_out(plan, delivery, lab=_lab(plant, delivery), entry_key=key)
    return plan.steps[0].sample


def _check_reason(plan: Plan, delivery: LabUpload) -> None:
    if not delivery.reason.strip() and any(step.replaces for step in plan.steps):
        raise BadInput("A correction needs its reason.")


def _lab(plant: Plant, delivery: LabUpload) -> Lab:
    return Lab.objects.get_or_create(name=delivery.lab or f"{plant} lab"[:NAME_LENGTH])[0]


def _carry_out(plan: Plan, delivery: LabUpload, **origin: object) -> None:
    steps = plan.changes
    samples = {id(step.sample): step.sample for step in steps}.values()
    described = {
        id(s.sample): s.sample
        for s in steps
        if s.sample.pk and (s.reading.sampled_on or s.reading.taken or s.reading.check_standard)
    }
    Sample.objects.bulk_update(described.values(), DESCRIBED, 500)
    Sample.objects.bulk_create([sample for sample in samples if sample.pk is None], 2000)
    LabResult.objects.bulk_create(
        (
            LabResult(
                sample=step.sample,
                replaces=step.replaces,
                entered_by=delivery.sent_by,
                reason=delivery.reason if step.replaces else "",
                **values_of(step.reading),
                **origin,
            )
            for step in steps
        ),
        2000,
    )
    announce(SamplesChanged([sample.pk for sample in samples if sample.starts_at]))
