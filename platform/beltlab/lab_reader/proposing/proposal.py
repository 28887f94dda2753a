"""Proposing a mapping for a file, and saying what is unsure about it.

Each finder offers a `Draft` wherever it sees its kind of table, in the sheet as it stands and
turned over. The best drafts that do not overlap become the mapping.
"""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from beltlab.lab_reader.anchoring import anchored
from beltlab.lab_reader.answers import Answers, with_answers
from beltlab.lab_reader.applying.locating import locate
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.mapping import MAX_TABLES, WEIGHING_ROLES, Mapping, Role, Table
from beltlab.lab_reader.proposing.assay_tables import assay_drafts
from beltlab.lab_reader.proposing.drafts import Doubt, Draft
from beltlab.lab_reader.proposing.own_layouts import own_drafts
from beltlab.lab_reader.proposing.pointing import with_pointing
from beltlab.lab_reader.proposing.sieve_tables import sieve_drafts
from beltlab.lab_reader.proposing.weighing_tables import weighing_drafts
from beltlab.lab_reader.views import view_of
from estimators.errors import BadInput

SEARCHED_ROWS = 400
SEARCHED_COLUMNS = 400
SEARCHED_SHEETS = 20
"""A table that is found there is read to its end, and in every sheet that has its header."""


@dataclass(frozen=True)
class Proposal:
    mapping: Mapping
    """It has no tables if none was found."""
    unsure: list[str] = field(default_factory=list)
    is_self_describing: bool = False
    found: Mapping = field(default_factory=lambda: Mapping(tables=()))
    """The mapping without the sender's answers."""


class Area(NamedTuple):
    """A rectangle in a sheet as it stands. Both count from 1."""

    sheet: str
    rows: range
    columns: range

    def overlaps(self, other: "Area") -> bool:
        pairs = ((self.rows, other.rows), (self.columns, other.columns))
        meet = all(one.start < two.stop and two.start < one.stop for one, two in pairs)
        return meet and self.sheet == other.sheet


def area_of(table: Table, sheet: str, last_row: int) -> Area:
    used = [column.number for column in table.columns if column.role != Role.IGNORE]
    rows = range(min((*table.header_rows, table.first_row)), last_row + 1)
    columns = range(min(used), max(used) + 1)
    return Area(sheet, rows, columns) if table.orientation == "down" else Area(sheet, columns, rows)


def areas_of(mapping: Mapping, grids: list[Grid]) -> list[Area]:
    areas = []
    for placed in locate(mapping, grids):
        sheet = placed.view.grid.name
        areas += [area_of(block, sheet, block.last_row or 0) for block in placed.blocks]
    return areas


def propose(grids: list[Grid], answers: Answers) -> Proposal:
    if "sheet" in answers:
        grids = [grid for grid in grids if grid.name == answers["sheet"]]
        if not grids:
            raise BadInput(f"The file has no sheet '{answers['sheet']}'.")
    if not any(any(row) for grid in grids for row in grid.rows):
        raise BadInput("The file is empty.")

    own = []
    found = []
    for grid in grids[:SEARCHED_SHEETS]:
        pointed = with_pointing(grid, answers)
        in_sheet = own_drafts(view_of(pointed, "down"))
        own += in_sheet
        # One of Beltlab's own tables runs to the end of its sheet.
        end = min([SEARCHED_ROWS, *(draft.table.header_rows[0] for draft in in_sheet)])
        found += _drafts_in(_window(pointed, end))

    windows = windows_of(grids)
    chosen = _choose(own, found, grids, windows)
    mapping = Mapping(tables=tuple(draft.table for draft in chosen))
    unread = unread_sheets(mapping, grids)
    if chosen and len(chosen) == len(own) and not unread:
        return Proposal(with_answers(mapping, answers), is_self_describing=True, found=mapping)

    doubts = [doubt for draft in chosen for doubt in draft.doubts]
    doubts += _doubts_about_file(mapping, windows, unread)
    unsure = [doubt.text for doubt in doubts if doubt.key not in answers]
    return Proposal(with_answers(mapping, answers), list(dict.fromkeys(unsure)), found=mapping)


def unread_sheets(mapping: Mapping, grids: list[Grid]) -> list[Grid]:
    """List the sheets that have numbers, and none of the tables."""
    if len(grids) == 1:
        return []
    read = {placed.view.grid.name for placed in locate(mapping, grids)}
    unread = [grid for grid in grids if grid.name not in read]
    return [grid for grid in unread if any(map(is_numeric, chain(*grid.rows)))]


def windows_of(grids: list[Grid]) -> list[Grid]:
    """Cut the sheets down to the part in which tables are looked for."""
    return [_window(grid, SEARCHED_ROWS) for grid in grids[:SEARCHED_SHEETS]]


def _window(grid: Grid, rows: int) -> Grid:
    return replace(grid, rows=[row[:SEARCHED_COLUMNS] for row in grid.rows[: max(rows, 1)]])


def _drafts_in(window: Grid) -> list[Draft]:
    drafts = []
    for view in (view_of(window, "down"), view_of(window, "across")):
        found = chain(sieve_drafts(view), assay_drafts(view), weighing_drafts(view))
        drafts += [draft for draft in found if draft and draft.rows]
    return drafts


def _is_weighing(draft: Draft) -> bool:
    return bool(draft.table.columns_with(*WEIGHING_ROLES)) and not draft.table.has_sizes


def _strength(draft: Draft) -> tuple[int, int, bool, int]:
    if _is_weighing(draft):
        kind = 0
    elif draft.table.has_sizes:
        kind = 3 if draft.is_named else 1
    else:
        kind = 2
    return kind, draft.code_evidence, not draft.view.is_across, len(draft.rows)


def _choose(
    own: list[Draft], found: list[Draft], grids: list[Grid], windows: list[Grid]
) -> list[Draft]:
    """Take the strongest drafts that do not overlap, and anchor them in the file itself."""
    grids_by_name = {grid.name: grid for grid in grids}
    chosen: list[Draft] = []
    taken: list[Area] = []
    for draft in [*own, *sorted(found, key=_strength, reverse=True)]:
        table = draft.table
        area = area_of(table, table.sheet, max(draft.rows, default=table.first_row))
        is_own = any(draft is each for each in own)
        if not is_own and any(area.overlaps(other) for other in taken):
            continue
        if not is_own and chosen and not _can_stand_beside(draft, chosen):
            continue
        draft.set(header_rows=tuple(sorted(row for row in table.header_rows if row)))
        draft.table = anchored(draft.table, view_of(grids_by_name[table.sheet], table.orientation))
        areas = areas_of(Mapping(tables=(draft.table,)), windows)
        if not draft.code_evidence and len({each.sheet for each in areas}) > 1:
            draft.set(sheet_is_code=True)
            draft.doubt("The sheets' names are taken for the samples' codes.")
        chosen.append(draft)
        taken += [area, *areas]
        if len(chosen) == MAX_TABLES:
            break
    return chosen


def _can_stand_beside(draft: Draft, chosen: list[Draft]) -> bool:
    """A lone mass in a form is its sample's, and a table without a code of its own is a working."""
    own_code = _place_of_code(draft)
    if own_code and any(own_code == _place_of_code(other) for other in chosen):
        return False
    if _is_weighing(draft):
        has_codes = draft.code_evidence > 1 and bool(draft.table.columns_with(Role.SAMPLE))
        return has_codes and not draft.view.is_across
    return draft.is_named and draft.code_evidence > 0


def _place_of_code(draft: Draft) -> list[tuple[str, str, bool]]:
    table = draft.table
    cells = [cell for cell in table.cells if cell.role == Role.SAMPLE]
    return [(table.sheet, cell.at, table.has_sizes) for cell in cells]


def _doubts_about_file(mapping: Mapping, windows: list[Grid], unread: list[Grid]) -> list[Doubt]:
    doubts = [Doubt(f"The sheet {grid.name} is not read.") for grid in unread[:SEARCHED_SHEETS]]
    if len(mapping.tables) > 1:
        doubts.append(Doubt(f"The file is taken to have {len(mapping.tables)} kinds of table."))
    areas = areas_of(mapping, windows)
    for window in windows:
        own_areas = [area for area in areas if area.sheet == window.name]
        for row, cells in enumerate(window.rows if own_areas else ()):
            if any(row in area.rows for area in own_areas) or sum(map(is_numeric, cells)) < 2:
                continue
            of_sheet = f" of {window.name}" if window.name else ""
            doubts.append(Doubt(f"Numbers from row {row}{of_sheet} on are not all read."))
            break
    return doubts if mapping.tables else []
