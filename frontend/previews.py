"""What the preview of a lab file shows: its cells as they are understood, and the choices."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext_lazy as _

from beltlab.accounts.models import Plant
from beltlab.lab.importing import Preview
from beltlab.lab.planning import Changed
from beltlab.lab_reader.grids import Grid, letters
from beltlab.lab_reader.layouts.finding import POINTED
from beltlab.lab_reader.results import Question
from beltlab.reports.charts.curves import lab_curves

FIRST_ROWS, MOST_COLUMNS, MOST_LISTED, MOST_CURVES = 45, 40, 100, 12
OUTCOMES = {
    "first": _("New"),
    "known": _("Known already"),
    Changed.NEW.value: _("A new sample"),
    Changed.REPEAT.value: _("Repeat test"),
    Changed.CORRECTION.value: _("Correction"),
}


@dataclass(frozen=True)
class ShownCell:
    place: str
    text: str
    part: str
    """What it is read as: code, key, value, detail or problem."""


def shown_preview(seen: Preview, own_answers: dict[str, str], plant: Plant) -> dict[str, Any]:
    used = list({table.grid.name: table.grid for table in seen.tables})
    grids = [grid for grid in seen.grids if grid.name in used] or seen.grids[:1]
    grids = [grid for grid in seen.grids if grid.name == seen.answers.get("sheet")] or grids
    choices = [(question, answer) for question, answer in seen.sheet.assumed.values()]
    choices += [
        (question, "")
        for question in seen.questions[:MOST_LISTED]
        if question.key not in seen.sheet.assumed
    ]
    if len(seen.plan.questions) > 1 or "changed:*" in own_answers:
        text = "For all the codes that already have another value"
        choices.insert(
            0,
            (Question("changed:*", text, dict(Changed.choices)), own_answers.get("changed:*", "")),
        )
    if len(seen.grids) > 1:
        names = {"": "All sheets"} | {grid.name: grid.name for grid in seen.grids}
        choices.append(
            (Question("sheet", "Which sheet is to be read?", names), seen.answers.get("sheet", ""))
        )
    asked = {question.key for question, _ in choices} | {"leave_out"}
    readings = [step.reading for step in seen.plan.steps] or seen.sheet.results
    curves = {r.sample: r.curve for r in readings[:MOST_CURVES] if r.curve}
    steps = {id(step.reading): step for step in seen.plan.steps}
    return {
        "sheets": [(grid.name, *_cells(grid, seen)) for grid in grids[:3]],
        "choices": choices,
        "kept": [
            (key, value, POINTED.get(value, (value,))[0])
            for key, value in own_answers.items()
            if key not in asked
        ],
        "roles": {role: words for role, (words, _) in POINTED.items()},
        "open_problems": seen.problems[:MOST_LISTED],
        "rows": [
            (r, step := steps.get(id(r)), step and OUTCOMES[step.outcome])
            for r in seen.sheet.results[:MOST_LISTED]
        ],
        "counts": Counter(step.outcome == "known" for step in seen.plan.steps),
        "corrects": any(step.replaces for step in seen.plan.steps),
        "chart": curves and lab_curves(curves),
        "leaves_all_out": own_answers.get("leave_out") == "all",
    }


def _cells(grid: Grid, seen: Preview) -> tuple[list[str], list[tuple[int, list[ShownCell]]]]:
    """The top of the sheet, and any row with a problem. Of a wide one, the columns that matter."""
    faulty = [
        p
        for p in (*seen.sheet.problems, *seen.sheet.left_out)[:MOST_LISTED]
        if p.sheet in ("", grid.name)
    ]
    numbers = sorted(
        {*range(1, min(len(grid.rows), FIRST_ROWS + 1)), *(p.row for p in faulty if p.row)}
    )
    parts: dict[str, str] = {}
    wanted = set(numbers)
    for table in (table for table in seen.tables if table.grid.name == grid.name):
        for line in table.series[:2000]:
            found = [
                (line.sample, "code"),
                *((cell, "detail") for r, cell in line.fields.items() if r != "sample"),
            ]
            found += [
                pair
                for entry in line.entries
                for pair in ((entry.key, "key"), (entry.value, "value"))
            ]
            parts |= {f"{letters(c.column)}{c.row}": part for c, part in found if c.row in wanted}
    parts |= {problem.cell: "problem" for problem in faulty}
    width = max((len(grid.rows[number]) for number in numbers), default=0)
    copper = {c for row in grid.rows[:FIRST_ROWS] for c, text in enumerate(row) if text[:2] == "Cu"}
    columns = sorted({*range(min(width, MOST_COLUMNS)), *list(copper)[:10]})
    rows = [
        (
            n,
            [
                ShownCell(place := f"{letters(c)}{n}", grid.at(n, c)[:80], parts.get(place, ""))
                for c in columns
            ],
        )
        for n in numbers
    ]
    return [letters(column) for column in columns], rows
