"""What the screen shows beside the sheet: the results as they are read, and what is still open."""

import hashlib
from typing import Any, NamedTuple

import msgspec
from django.core.exceptions import BadRequest
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.lab.plans import Changed, Step, StepOutcome
from beltlab.lab.previewing import Preview
from beltlab.lab_reader.answers import TABLE_KEYS
from beltlab.lab_reader.results import Question, Reading
from beltlab.reports.charts.curves import lab_curves
from beltlab.reports.charts.parts import Chart

MOST_LISTED = 100
"""Of problems, of questions and of results."""
MOST_CURVES = 12
ALL_CHANGED_KEY = "changed:*"
"""The key of the answer that holds for every code that already has another value."""
OUTCOME_LABELS = {
    StepOutcome.FIRST: _("New"),
    StepOutcome.KNOWN: _("Known already"),
    StepOutcome.NEW: _("A new sample"),
    StepOutcome.REPEAT: _("Repeat test"),
    StepOutcome.CORRECTION: _("Correction"),
}


class ShownQuestion(NamedTuple):
    question: Question
    answer: str
    """Empty while the question is open."""


class ShownReading(NamedTuple):
    reading: Reading
    step: Step | None
    """What importing would do with it, if that is known yet."""
    outcome: StrOrPromise


def fingerprint_of(preview: Preview) -> str:
    """Name what an import would save, however the choices that lead to it are spelt."""
    effects = [(step.reading, step.outcome, step.sample_change) for step in preview.plan.steps]
    return hashlib.sha256(msgspec.json.encode(effects, enc_hook=str)).hexdigest()


def outcome_context(preview: Preview, asked_before: str) -> dict[str, Any]:
    """Fill that half of the page. `asked_before` holds the questions of the page before."""
    questions = _shown_questions(preview, asked_before)
    return {
        "preview": preview,
        "unsure": preview.proposal.unsure if preview.is_as_proposed else [],
        "choices": questions,
        "asked": msgspec.json.encode([shown.question for shown in questions]).decode(),
        "open_problems": preview.problems[:MOST_LISTED],
        "rows": _shown_readings(preview),
        "new_count": len(preview.plan.changes),
        "known_count": len(preview.plan.steps) - len(preview.plan.changes),
        "chart": _curves_chart(preview),
        "leaves_all_out": preview.answers.get("leave_out") == "all",
    }


def _shown_questions(preview: Preview, asked_before: str) -> list[ShownQuestion]:
    """List what is open, and what has been answered, so that an answer can be changed."""
    try:
        earlier = msgspec.json.decode(asked_before, type=list[Question])
    except msgspec.MsgspecError as error:
        raise BadRequest(str(error)) from None
    shown = {}
    if len(preview.plan.questions) > 1:
        text = "For all the codes that already have another value"
        earlier.insert(0, Question(ALL_CHANGED_KEY, text, dict(Changed.choices)))
        shown[ALL_CHANGED_KEY] = ShownQuestion(earlier[0], "")
    for question in earlier:
        if question.key in preview.answers:
            shown[question.key] = ShownQuestion(question, preview.answers[question.key])
    for question, answer in preview.sheet.assumed.values():
        shown[question.key] = ShownQuestion(question, answer)
    for question in preview.questions[:MOST_LISTED]:
        if question.key not in TABLE_KEYS:  # Those stand above the sheet.
            shown[question.key] = ShownQuestion(question, "")
    return list(shown.values())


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
    curves = {}
    for reading in preview.sheet.results[:MOST_CURVES]:
        if reading.curve:
            curves[f"{reading.sample} {reading.test}".strip()] = reading.curve
    return lab_curves(curves) if curves else None
