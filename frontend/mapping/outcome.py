"""What the screen shows beside the sheet: the results as they are read, and what is still open."""

import hashlib
import re
from typing import Any, NamedTuple

import msgspec
from django.core.exceptions import BadRequest
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from beltlab.lab.plans import Changed, Step, StepOutcome
from beltlab.lab.previewing import Preview
from beltlab.lab_reader.answers import TABLE_KEYS
from beltlab.lab_reader.mapping import VALUE_ROLES, Mapping, Role
from beltlab.lab_reader.results import Problem, Question, Reading
from beltlab.reports.charts.curves import lab_curves
from beltlab.reports.charts.parts import Chart

MOST_LISTED = 100
"""Of problems, of questions and of results."""
MOST_LEFT_OUT = 300
MOST_CURVES = 12
ANSWER_IN_DOUBT = re.compile(r" \((\w+)=(\w+)\)(?=\.$)")
"""An assumption ends with its answer, as a program would give it."""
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
        "unsure": _standing_doubts(preview),
        "choices": questions,
        "asked": msgspec.json.encode([shown.question for shown in questions]).decode(),
        "open_problems": _by_row(preview.problems[:MOST_LISTED]),
        "left_out": _by_row(preview.left_out[:MOST_LEFT_OUT]),
        "rows": _shown_readings(preview),
        "new_count": len(preview.plan.changes),
        "known_count": len(preview.plan.steps) - len(preview.plan.changes),
        "chart": _curves_chart(preview),
        "leaves_all_out": preview.answers.get("leave_out") == "all",
    }


def _standing_doubts(preview: Preview) -> list[str]:
    """List what the proposal is unsure of, for as long as no choice has settled it."""
    has_moved = _places_in(preview.mapping) != _places_in(preview.proposal.mapping)
    doubts = []
    for text in preview.proposal.unsure:
        answer = ANSWER_IN_DOUBT.search(text)
        is_settled = not _is_assumed(preview.mapping, answer[1], answer[2]) if answer else has_moved
        if not is_settled:
            doubts.append(ANSWER_IN_DOUBT.sub("", text))
    return doubts


def _is_assumed(mapping: Mapping, key: str, value: str) -> bool:
    for table in mapping.tables:
        is_in_use = key != "values" or table.columns_with(Role.SIEVE_VALUE)
        if is_in_use and key in table.assumed and getattr(table, key) == value:
            return True
    return False


def _places_in(mapping: Mapping) -> list[object]:
    """Say where the codes and the values are taken from."""
    places: list[object] = []
    for table in mapping.tables:
        columns = [column.number for column in table.columns_with(Role.SAMPLE, *VALUE_ROLES)]
        cells = [cell.at for cell in table.cells if cell.role == Role.SAMPLE]
        places.append((table.sheet, table.orientation, table.first_row, columns, cells))
    return places


def _by_row(problems: list[Problem]) -> list[tuple[int, str]]:
    """Join each row's problems, since one tick leaves the whole row out."""
    texts: dict[int, list[str]] = {}
    for problem in problems:
        if problem.row:
            texts.setdefault(problem.row, []).append(str(problem))
    return [(row, " ".join(dict.fromkeys(of_row))) for row, of_row in texts.items()]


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
