"""A lab's confirmed answers, and recognising the next file that they hold for."""

import re
from collections.abc import Mapping

from beltlab.accounts.models import Plant
from beltlab.lab.models import Lab, LabProfile
from beltlab.lab_reader.cells import Table, is_numeric
from beltlab.lab_reader.grids import Grid, column_of
from beltlab.lab_reader.words import meaning

SEARCHED_ROWS = 400
OF_ONE_FILE = ("sample", "leave_out", "alike", "clock", "changed")
"""Answers that say nothing about the lab's next file."""


def profile_for(plant: Plant, lab: str, grids: list[Grid], found: list[Table]) -> LabProfile | None:
    """`found` is what the file shows without any help. Two labs that fit equally give none."""
    texts = {text for grid in grids for row in grid.rows[:SEARCHED_ROWS] for text in row}
    texts |= {cell.text for table in found for cell in table.headings}
    texts |= {f"sheet {grid.name}" for grid in grids} | (set() if found else {_shape(grids)})
    own = _headings(found)
    profiles = plant.lab_profiles.select_related("lab").order_by("-pk")
    fitting = [
        profile
        for profile in (profiles.filter(lab__name=lab) if lab else profiles)
        if texts >= set(profile.headings)
        and (
            _points(profile.answers)
            or own == set(profile.headings) - {f"sheet {profile.answers.get('sheet')}"}
        )
    ]
    most = max((len(profile.headings) for profile in fitting), default=0)
    best = [profile for profile in fitting if len(profile.headings) == most]
    return best[0] if len({profile.lab_id for profile in best}) == 1 else None


def remember(
    plant: Plant,
    lab: Lab,
    name: str,
    grids: list[Grid],
    tables: list[Table],
    answers: Mapping[str, str],
) -> None:
    """A heading that was pointed at is remembered by its text, so that it may move."""
    grid = next((g for g in grids if tables and g.name == tables[0].grid.name), grids[0])
    kept, headings = {}, set()
    for key, value in answers.items():
        how, _, which = key.partition(":")
        if how == "cell" and value != "code" and (place := re.fullmatch(r"(\D+)(\d+)", which)):
            text = grid.at(int(place[2]), column_of(place[1]))
            unique = sum(row.count(text) for row in grid.rows[:SEARCHED_ROWS]) == 1
            if text and not is_numeric(text):
                key = f"label:{text}" if unique else key
                headings.add(text)
        headings |= {which} if how == "label" else set()
        if how not in OF_ONE_FILE:
            kept[key] = value
    texts = {text for row in grid.rows[:SEARCHED_ROWS] for text in row}
    headings |= _headings(tables) & texts if _points(kept) else _headings(tables)
    if _points(kept) and not headings:
        headings = {_shape(grids)}
    headings |= {f"sheet {kept['sheet']}"} if "sheet" in kept else set()
    if not headings:
        return  # Any file would fit.
    for older in plant.lab_profiles.filter(lab=lab):
        if set(older.headings) == headings:
            older.delete()
    plant.lab_profiles.create(lab=lab, headings=sorted(headings), answers=kept, learnt_from=name)


def _headings(tables: list[Table]) -> set[str]:
    """Not the other elements, which come and go with the alloy."""
    cells = (cell.text for table in tables for cell in table.headings)
    return {text for text in cells if meaning(text).element in ("", "Cu", "CuO")}


def _points(answers: Mapping[str, str]) -> bool:
    return any(key.startswith(("cell:", "label:", "sheet")) for key in answers)


def _shape(grids: list[Grid]) -> str:
    """All that a table without a header can be known by."""
    rows = [row for row in grids[0].rows[:SEARCHED_ROWS] if any(row)]
    last = rows[-1] if rows else []
    return "columns " + "".join("9" if is_numeric(text) else "A" for text in last)
