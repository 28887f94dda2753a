"""A lab's confirmed answers, and recognising the next file that they hold for.

A profile is known by its `headings`: texts that a file must have. Two kinds of them stand in no
cell: "sheet NAME" for a chosen worksheet, and "columns A99" for a table without a header.
"""

import re
from collections.abc import Mapping

from beltlab.accounts.models import Plant
from beltlab.lab.models import Lab, LabProfile
from beltlab.lab.result_values import ESTIMATED_ELEMENTS
from beltlab.lab_reader.cells import Table, is_numeric
from beltlab.lab_reader.grids import Grid, column_of
from beltlab.lab_reader.words import meaning

SEARCHED_ROWS = 400
ANSWERS_OF_ONE_FILE = ("sample", "leave_out", "alike", "clock", "changed")
"""Answers that say nothing about the lab's next file."""
LASTING_ELEMENTS = {"", "CuO", *ESTIMATED_ELEMENTS}
"""Of the headings that mark a layout. The other elements come and go with the alloy."""
CELL_ADDRESS = re.compile(r"(?P<column>\D+)(?P<row>\d+)")


def profile_for(
    plant: Plant, lab_name: str, grids: list[Grid], tables: list[Table]
) -> LabProfile | None:
    """Find the profile that fits with the most headings. Two labs that fit equally give none.

    `tables` are those that the file shows without any answer.
    """
    profiles = plant.lab_profiles.select_related("lab").order_by("-pk")
    if lab_name:
        profiles = profiles.filter(lab__name=lab_name)
    texts = _texts_of_file(grids, tables)
    headings = _lasting_headings(tables)
    fitting = [profile for profile in profiles if _fits(profile, texts, headings)]

    most = max((len(profile.headings) for profile in fitting), default=0)
    best = [profile for profile in fitting if len(profile.headings) == most]
    lab_ids = {profile.lab_id for profile in best}
    return best[0] if len(lab_ids) == 1 else None


def _fits(profile: LabProfile, texts_of_file: set[str], headings_of_file: set[str]) -> bool:
    wanted = set(profile.headings)
    if not wanted <= texts_of_file:
        return False
    if _points_at_places(profile.answers):
        return True  # Without those answers, the file's own headings cannot be found.
    return wanted == headings_of_file


def _texts_of_file(grids: list[Grid], tables: list[Table]) -> set[str]:
    """Collect all that a profile's heading could be."""
    texts = set()
    for grid in grids:
        texts |= _texts_of_grid(grid)
        texts.add(_sheet_heading(grid.name))
    for table in tables:
        texts.update(cell.text for cell in table.headings)
    if not tables:
        texts.add(_columns_heading(grids))
    return texts


def save_profile(
    plant: Plant,
    lab: Lab,
    file_name: str,
    grids: list[Grid],
    tables: list[Table],
    answers: Mapping[str, str],
) -> None:
    """Keep an imported file's answers for the lab's next file of that layout."""
    grid = _grid_of_first_table(grids, tables)
    lasting_answers, headings = _lasting_answers(grid, answers)
    if _points_at_places(lasting_answers):
        # Only what stands in a cell will be found again before the answers are known.
        headings |= _lasting_headings(tables) & _texts_of_grid(grid)
        if not headings:
            headings.add(_columns_heading(grids))
    else:
        headings |= _lasting_headings(tables)
    if "sheet" in lasting_answers:
        headings.add(_sheet_heading(lasting_answers["sheet"]))
    if not headings:
        return  # Any file would fit.

    for older in plant.lab_profiles.filter(lab=lab):
        if set(older.headings) == headings:
            older.delete()
    plant.lab_profiles.create(
        lab=lab, headings=sorted(headings), answers=lasting_answers, learnt_from=file_name
    )


def _grid_of_first_table(grids: list[Grid], tables: list[Table]) -> Grid:
    if tables:
        for grid in grids:
            if grid.name == tables[0].grid.name:
                return grid
    return grids[0]


def _lasting_answers(grid: Grid, answers: Mapping[str, str]) -> tuple[dict[str, str], set[str]]:
    """Give the answers that hold for the next file, and the headings at which they point."""
    lasting = {}
    headings = set()
    for key, value in answers.items():
        topic, _, subject = key.partition(":")
        if topic in ANSWERS_OF_ONE_FILE:
            continue
        if topic == "label":
            headings.add(subject)
        elif topic == "cell" and value != "code":
            heading = _heading_at(grid, subject)
            if heading:
                headings.add(heading)
                if _occurs_once(grid, heading):
                    key = f"label:{heading}"  # By its text, so that it may move.
        lasting[key] = value
    return lasting, headings


def _heading_at(grid: Grid, address: str) -> str:
    """Give the text in a cell such as "B3". Empty for a number, which is no heading."""
    place = CELL_ADDRESS.fullmatch(address)
    if place is None:
        return ""
    text = grid.at(int(place["row"]), column_of(place["column"]))
    return "" if is_numeric(text) else text


def _occurs_once(grid: Grid, text: str) -> bool:
    return sum(row.count(text) for row in grid.rows[:SEARCHED_ROWS]) == 1


def _texts_of_grid(grid: Grid) -> set[str]:
    return {text for row in grid.rows[:SEARCHED_ROWS] for text in row}


def _lasting_headings(tables: list[Table]) -> set[str]:
    texts = {cell.text for table in tables for cell in table.headings}
    return {text for text in texts if meaning(text).element in LASTING_ELEMENTS}


def _points_at_places(answers: Mapping[str, str]) -> bool:
    return any(key.startswith(("cell:", "label:", "sheet")) for key in answers)


def _sheet_heading(sheet_name: str) -> str:
    return f"sheet {sheet_name}"


def _columns_heading(grids: list[Grid]) -> str:
    """Describe a table without a header by its last row: 9 for a number, and A for a text."""
    rows = [row for row in grids[0].rows[:SEARCHED_ROWS] if any(row)]
    last_row = rows[-1] if rows else []
    return "columns " + "".join("9" if is_numeric(text) else "A" for text in last_row)
