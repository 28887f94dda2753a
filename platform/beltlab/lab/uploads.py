"""What the sender says about a lab file, or about a result that is typed in."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from beltlab.lab.plans import Changed, Plan
from estimators.errors import BadInput


@dataclass(frozen=True)
class LabUpload:
    sent_by: str
    lab: str = ""
    """The lab's name. Without it, a profile may know the lab by the file's headings."""
    changed: str = ""
    """One of `Changed`, for every code that already has another value."""
    reason: str = ""
    """Why results are corrected."""
    answers: Mapping[str, str] = field(default_factory=dict)
    """By the key of their `Question`."""

    @property
    def all_answers(self) -> dict[str, str]:
        """The answers, with `changed` among them. Raises `BadInput` for an unknown `Changed`."""
        answers = dict(self.answers)
        if self.changed:
            answers["changed:*"] = self.changed
        for key, value in answers.items():
            if key.startswith("changed:") and value not in Changed.values:
                choices = ", ".join(Changed.values)
                raise BadInput(f"'{key}' cannot be '{value}'. Choose from {choices}.")
        return answers

    def check_reason(self, plan: Plan) -> None:
        """Raise `BadInput` if the plan corrects a result, and no reason is given."""
        corrects = any(step.replaces for step in plan.steps)
        if corrects and not self.reason.strip():
            raise BadInput("A correction needs its reason.")
