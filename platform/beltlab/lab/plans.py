"""What a lab's readings would change. `planner.py` makes it; `saving_plans.py` saves it."""

from dataclasses import dataclass, field
from enum import StrEnum

from django.db import models

from beltlab.lab.models import LabResult, Sample
from beltlab.lab.statements import SILENCE, Statement
from beltlab.lab_reader.results import Problem, Question, Reading
from estimators.errors import BadInput


class Changed(models.TextChoices):
    """What it means if a code already has another value. Only the sender can tell."""

    NEW = "new", "A new sample with an old code"
    REPEAT = "repeat", "A repeat test: keep both"
    CORRECTION = "correction", "A correction: replace the earlier value"


class StepOutcome(StrEnum):
    FIRST = "first"
    """The sample's first result of its kind."""
    KNOWN = "known"
    """The very result is on record, so it is not saved again. Its sample may still change."""
    # The rest are the values of `Changed`.
    NEW = "new"
    REPEAT = "repeat"
    CORRECTION = "correction"


@dataclass(frozen=True)
class Step:
    """What becomes of one reading."""

    reading: Reading
    sample: Sample
    """It may be unsaved, or changed only in memory. The steps of one sample share the object."""
    outcome: StepOutcome
    replaces: LabResult | None = None
    known: LabResult | None = None
    """The result on record, if the outcome is `KNOWN`."""
    statement: Statement = SILENCE
    """What the reading says about its sample."""
    sample_change: str = ""
    """What that changes about a stored sample, as a line for its history."""
    corrects_sample: bool = False


@dataclass
class Plan:
    steps: list[Step] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    left_out: list[Problem] = field(default_factory=list)
    """The problems that the sender lets pass."""
    questions: list[Question] = field(default_factory=list)
    """Each belongs to one of the problems, and its answer settles that."""

    @property
    def changes(self) -> list[Step]:
        """The steps that add a result."""
        return [step for step in self.steps if step.outcome != StepOutcome.KNOWN]

    @property
    def news(self) -> list[Step]:
        """The steps that add a result or change a sample."""
        return [
            step for step in self.steps if step.outcome != StepOutcome.KNOWN or step.sample_change
        ]

    @property
    def corrects(self) -> bool:
        """Whether it overrules a result, a time or a belt, and so needs a reason."""
        return any(step.replaces or step.corrects_sample for step in self.steps)


class NeedsAnswer(BadInput):
    """A problem with one reading, which the sender can settle by answering the question."""

    def __init__(self, message: str, question: Question) -> None:
        super().__init__(message)
        self.question = question


def distinct_samples(steps: list[Step]) -> list[Sample]:
    """List the steps' samples, each once. An unsaved one cannot be hashed, so `id` stands in."""
    by_identity = {id(step.sample): step.sample for step in steps}
    return list(by_identity.values())
