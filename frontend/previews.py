"""What the preview of a lab file shows: the results as they are understood, and the choices."""

from typing import Any, NamedTuple

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.lab.plans import Changed, Step
from beltlab.lab.previewing import Preview
from beltlab.lab_reader.layouts.finding import POINTED
from beltlab.lab_reader.results import Question, Reading
from beltlab.reports.charts.curves import lab_curves
from beltlab.reports.charts.parts import Chart
from frontend.preview_sheets import MOST_LISTED, shown_sheets

MOST_CURVES = 12
ALL_CHANGED_KEY = "changed:*"
"""The key of the answer that holds for every code that already has another value."""
OUTCOME_LABELS = {
    "first": _("New"),
    "known": _("Known already"),
    Changed.NEW.value: _("A new sample"),
    Changed.REPEAT.value: _("Repeat test"),
    Changed.CORRECTION.value: _("Correction"),
}


class ShownQuestion(NamedTuple):
    question: Question
    answer: str
    """Empty while the question is open."""


class KeptAnswer(NamedTuple):
    """An answer whose question is no longer on the page. It can be taken back."""

    key: str
    value: str
    words: str


class ShownReading(NamedTuple):
    reading: Reading
    step: Step | None
    """What importing would do with it, if that is known yet."""
    outcome: StrOrPromise


def preview_context(preview: Preview, own_answers: dict[str, str]) -> dict[str, Any]:
    """Fill `lab/preview.html`. `own_answers` are the sender's, without a remembered layout's."""
    steps = preview.plan.steps
    known_count = sum(step.outcome == "known" for step in steps)
    questions = _shown_questions(preview, own_answers)
    return {
        "preview": preview,
        "sheets": shown_sheets(preview),
        "choices": questions,
        "kept": _kept_answers(own_answers, questions),
        "roles": _role_labels(),
        "open_problems": preview.problems[:MOST_LISTED],
        "rows": _shown_readings(preview),
        "new_count": len(steps) - known_count,
        "known_count": known_count,
        "corrects": any(step.replaces for step in steps),
        "chart": _curves_chart(preview),
        "leaves_all_out": own_answers.get("leave_out") == "all",
    }


def _shown_questions(preview: Preview, own_answers: dict[str, str]) -> list[ShownQuestion]:
    """List what was assumed and what is still open."""
    shown = []
    if len(preview.plan.questions) > 1 or ALL_CHANGED_KEY in own_answers:
        text = "For all the codes that already have another value"
        question = Question(ALL_CHANGED_KEY, text, dict(Changed.choices))
        shown.append(ShownQuestion(question, own_answers.get(ALL_CHANGED_KEY, "")))
    for question, answer in preview.sheet.assumed.values():
        shown.append(ShownQuestion(question, answer))
    for question in preview.questions[:MOST_LISTED]:
        if question.key not in preview.sheet.assumed:
            shown.append(ShownQuestion(question, ""))
    if len(preview.grids) > 1:
        options = {"": "All sheets"} | {grid.name: grid.name for grid in preview.grids}
        question = Question("sheet", "Which sheet is to be read?", options)
        shown.append(ShownQuestion(question, preview.answers.get("sheet", "")))
    return shown


def _kept_answers(own_answers: dict[str, str], questions: list[ShownQuestion]) -> list[KeptAnswer]:
    # The rows that are left out have their own check boxes.
    keys_on_page = {shown.question.key for shown in questions} | {"leave_out"}
    role_labels = _role_labels()
    return [
        KeptAnswer(key, value, role_labels.get(value, value))
        for key, value in own_answers.items()
        if key not in keys_on_page
    ]


def _role_labels() -> dict[str, str]:
    """Name each role that a cell can be given by pointing at it."""
    return {role: label for role, (label, _heading) in POINTED.items()}


def _shown_readings(preview: Preview) -> list[ShownReading]:
    # By identity, since two readings can be equal.
    steps = {id(step.reading): step for step in preview.plan.steps}
    shown = []
    for reading in preview.sheet.results[:MOST_LISTED]:
        step = steps.get(id(reading))
        outcome = OUTCOME_LABELS[step.outcome] if step else ""
        shown.append(ShownReading(reading, step, outcome))
    return shown


def _curves_chart(preview: Preview) -> Chart | None:
    readings = [step.reading for step in preview.plan.steps]
    if not readings:
        readings = preview.sheet.results
    curves = {reading.sample: reading.curve for reading in readings[:MOST_CURVES] if reading.curve}
    return lab_curves(curves) if curves else None
