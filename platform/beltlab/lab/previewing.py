"""Reading a lab file and planning its changes, without saving any result."""

from dataclasses import dataclass, field
from enum import Enum, auto

from beltlab.accounts.models import Plant
from beltlab.lab.layouts import layout_for
from beltlab.lab.matching import match_frames
from beltlab.lab.models import LabLayout
from beltlab.lab.planner import plan_for
from beltlab.lab.plans import Plan
from beltlab.lab.records import Records
from beltlab.lab.uploads import LabUpload
from beltlab.lab_reader.answers import Answers, check_answers, with_answers
from beltlab.lab_reader.applying.reader import apply_mapping
from beltlab.lab_reader.collector import only_young_collections
from beltlab.lab_reader.files import NoTable
from beltlab.lab_reader.grids import Grid, read_grids
from beltlab.lab_reader.mapping import Mapping
from beltlab.lab_reader.proposing.proposal import Proposal, propose
from beltlab.lab_reader.results import Problem, Question, Sheet, Unclear
from estimators.errors import BadInput

NO_MAPPING = Mapping(tables=())


class Authority(Enum):
    """Why a file may be read by its mapping."""

    NONE = auto()
    """It is only proposed."""
    SELF_DESCRIBING = auto()
    REMEMBERED = auto()
    SENDER = auto()


@dataclass
class Preview:
    """How a file is read and what it would change.

    The fields are filled from the top, and those after a failure stay empty.
    """

    answers: Answers = field(default_factory=dict)
    grids: list[Grid] = field(default_factory=list)
    """The file's cells, one grid a worksheet."""
    proposal: Proposal = field(default_factory=lambda: Proposal(NO_MAPPING))
    authority: Authority = Authority.NONE
    remembered: LabLayout | None = None
    mapping: Mapping = NO_MAPPING
    """With the answers in it."""
    sheet: Sheet = field(default_factory=Sheet)
    plan: Plan = field(default_factory=Plan)
    failure: BadInput | None = None
    """What is wrong with the file as a whole."""

    @property
    def is_as_proposed(self) -> bool:
        return self.mapping == self.proposal.mapping

    @property
    def problems(self) -> list[Problem]:
        """All that is wrong with the file as it is read."""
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
        notes = []
        if self.remembered:
            notes.append(f"Read as was confirmed for {self.remembered.taught_by.name}.")
        for question, answer in self.sheet.assumed.values():
            notes.append(f"{question.text} Read as: {question.options[answer]}.")
        return notes + self.sheet.notes


def preview(plant: Plant, data: bytes, upload: LabUpload) -> Preview:
    """Read the file, and plan its changes."""
    previewed = read_file(plant, data, upload)
    add_plan(plant, previewed)
    return previewed


def read_file(plant: Plant, data: bytes, upload: LabUpload) -> Preview:
    """Make a preview without its plan. It needs no lock."""
    try:
        grids = read_grids(data)
    except BadInput as error:
        return Preview(failure=error)
    return read_cells(plant, grids, upload)


def read_cells(plant: Plant, grids: list[Grid], upload: LabUpload) -> Preview:
    previewed = Preview(grids=grids)
    try:
        previewed.answers = upload.all_answers
        check_answers(previewed.answers)
        _choose_mapping(previewed, plant, upload)
        previewed.sheet = apply_mapping(previewed.mapping, grids, previewed.answers)
        if previewed.sheet.lacks_codes:
            raise Unclear(Question("sample", "The file names no sample. What is its code?", {}))
    except BadInput as error:
        previewed.failure = error
    return previewed


def _choose_mapping(previewed: Preview, plant: Plant, upload: LabUpload) -> None:
    proposal = propose(previewed.grids, previewed.answers)
    previewed.proposal = proposal
    if upload.mapping:
        previewed.authority = Authority.SENDER
        previewed.mapping = with_answers(upload.mapping, previewed.answers)
        return
    previewed.remembered = layout_for(plant, upload.lab_name(plant), previewed.grids, proposal)
    if previewed.remembered:
        previewed.authority = Authority.REMEMBERED
        previewed.mapping = with_answers(previewed.remembered.layout.mapping, previewed.answers)
        return
    previewed.mapping = proposal.mapping
    if proposal.is_self_describing:
        previewed.authority = Authority.SELF_DESCRIBING
    if not proposal.mapping.tables:
        raise NoTable


def add_plan(plant: Plant, previewed: Preview) -> None:
    """Plan against the samples of now. In a transaction, the plan holds as long as that lasts."""
    # Lets frames that are still queued claim their codes first, under the plant's lock.
    match_frames(plant)
    plan_against(Records(plant), previewed)


@only_young_collections()
def plan_against(records: Records, previewed: Preview) -> None:
    """Give the preview its plan, or the reason why it has none. Writes nothing."""
    if previewed.failure:
        return
    try:
        previewed.plan = plan_for(records, previewed.sheet.results, previewed.answers)
        if not previewed.plan.steps and not previewed.problems:
            raise BadInput("With those rows left out, there is no result to import.")
    except BadInput as error:
        previewed.failure = error
