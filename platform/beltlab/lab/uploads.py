"""What the sender says about a lab file, or about a result that is typed in."""

from dataclasses import dataclass, field

from beltlab.accounts.models import NAME_LENGTH, Plant
from beltlab.lab.plans import Changed, Plan
from beltlab.lab_reader.answers import Answers
from beltlab.lab_reader.mapping import Mapping
from estimators.errors import BadInput


@dataclass(frozen=True)
class LabUpload:
    sent_by: str
    lab: str = ""
    """The lab's name, or nothing for the plant's own."""
    changed: str = ""
    """One of `Changed`, for every code that already has another value."""
    reason: str = ""
    """Why results are corrected."""
    answers: Answers = field(default_factory=dict)
    """By the key of their `Question`."""
    mapping: Mapping | None = None
    """How the file is read. To send one is to confirm it."""

    def lab_name(self, plant: Plant) -> str:
        return self.lab or f"{plant} lab"[:NAME_LENGTH]

    @property
    def all_answers(self) -> Answers:
        """The answers, with `changed` among them. Raises `BadInput` for an unknown `Changed`."""
        answers = dict(self.answers)
        if self.changed:
            answers["changed:*"] = self.changed
        for key, value in answers.items():
            if key.startswith("changed:") and value not in Changed.values:
                choices = ", ".join(Changed.values)
                raise BadInput(f"'{key}' cannot be '{value}'. Choose from {choices}.")
        return answers

    def lacks_reason_for(self, plan: Plan) -> bool:
        return plan.corrects and not self.reason.strip()
