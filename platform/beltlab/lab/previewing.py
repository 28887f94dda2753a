"""Reading a lab file and planning its changes, without saving any result."""

from dataclasses import dataclass, field

from django.db import transaction

from beltlab.accounts.models import Plant
from beltlab.lab.matching import match_frames
from beltlab.lab.models import LabProfile
from beltlab.lab.planner import plan_for
from beltlab.lab.plans import Plan
from beltlab.lab.profiles import profile_for
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.cells import Table
from beltlab.lab_reader.files import UNNAMED, read_tables, tables_of
from beltlab.lab_reader.grids import Grid, read_grids
from beltlab.lab_reader.results import Problem, Question, Sheet, Unclear
from estimators.errors import BadInput


@dataclass
class Preview:
    """How a file is read and what it would change.

    The fields are filled from the top, and those after a failure stay empty.
    """

    grids: list[Grid] = field(default_factory=list)
    """The file's cells, one grid a worksheet."""
    tables: list[Table] = field(default_factory=list)
    """The tables of results that were found in the grids."""
    answers: dict[str, str] = field(default_factory=dict)
    """The sender's, on top of the profile's."""
    profile: LabProfile | None = None
    sheet: Sheet = field(default_factory=Sheet)
    """The readings in the tables."""
    plan: Plan = field(default_factory=Plan)
    failure: BadInput | None = None
    """What is wrong with the file as a whole."""

    @property
    def problems(self) -> list[Problem]:
        """All that keeps the file from being imported."""
        problems = []
        if self.failure:
            problems.append(Problem(None, None, str(self.failure)))
        problems += [problem for problem in self.sheet.problems if problem.blocks]
        return problems + self.plan.problems

    @property
    def flagged(self) -> list[Problem]:
        """The invalid tests, which are imported and marked."""
        return [problem for problem in self.sheet.problems if not problem.blocks]

    @property
    def left_out(self) -> list[Problem]:
        """The problems that the sender lets pass."""
        return self.sheet.left_out + self.plan.left_out

    @property
    def questions(self) -> list[Question]:
        if isinstance(self.failure, Unclear):
            return [self.failure.question]
        return self.plan.questions

    @property
    def notes(self) -> list[str]:
        """How the file was read where it did not say."""
        assumptions = [
            f"{question.text} Read as: {question.options[answer]}."
            for question, answer in self.sheet.assumed.values()
        ]
        return assumptions + self.sheet.notes


def preview(plant: Plant, data: bytes, upload: LabUpload) -> Preview:
    """Read the file, and plan its changes."""
    previewed = read_file(plant, data, upload)
    add_plan(plant, previewed, upload)
    return previewed


def read_file(plant: Plant, data: bytes, upload: LabUpload) -> Preview:
    """Make a preview without its plan. This is the slow half, and needs no lock."""
    previewed = Preview()
    try:
        _read_into(previewed, plant, data, upload)
    except BadInput as error:
        previewed.failure = error
    return previewed


def _read_into(previewed: Preview, plant: Plant, data: bytes, upload: LabUpload) -> None:
    answers = upload.all_answers
    previewed.grids = read_grids(data)
    previewed.answers = answers

    # The tables that show without any help tell which profile fits, and so add its answers.
    previewed.tables = tables_of(previewed.grids, {})
    previewed.profile = profile_for(plant, upload.lab, previewed.grids, previewed.tables)
    if previewed.profile:
        previewed.answers = previewed.profile.answers | answers
    if previewed.answers:
        previewed.tables = tables_of(previewed.grids, previewed.answers)

    previewed.sheet = read_tables(previewed.tables, previewed.answers)
    if any(reading.sample.startswith(UNNAMED) for reading in previewed.sheet.results):
        raise Unclear(Question("sample", "The file names no sample. What is its code?", {}))


@transaction.atomic
def add_plan(plant: Plant, previewed: Preview, upload: LabUpload) -> None:
    """Plan against the samples of now. The plan holds for as long as the transaction lasts."""
    # Takes the plant's lock, and lets frames that are still queued claim their codes first.
    match_frames(plant)
    if previewed.failure:
        return
    try:
        previewed.plan = plan_for(plant, previewed.sheet.results, previewed.answers)
        upload.check_reason(previewed.plan)
        if not previewed.plan.steps and not previewed.problems:
            raise BadInput("With those rows left out, there is no result to import.")
    except BadInput as error:
        previewed.failure = error
