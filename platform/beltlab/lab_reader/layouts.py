"""A confirmed mapping as a layout to remember, and telling whether a later file has it."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from beltlab.lab_reader.anchoring import anchored, end_mark, is_headed
from beltlab.lab_reader.applying.form_cells import FormCells
from beltlab.lab_reader.applying.locating import Placed, locate
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.forms import role_of_label
from beltlab.lab_reader.language.summaries import is_summary
from beltlab.lab_reader.mapping import VALUE_ROLES, FormCell, Mapping, Role, RowUse, Table
from beltlab.lab_reader.proposing.outlines import has_values
from beltlab.lab_reader.proposing.proposal import (
    SEARCHED_ROWS,
    Proposal,
    area_of,
    unread_sheets,
    windows_of,
)
from beltlab.lab_reader.views import view_of


class Layout(Struct, frozen=True):
    """It is stored, so a new field needs a default."""

    mapping: Mapping
    passed_over: tuple[str, ...] = ()
    """What the confirmed file seemed to say besides, or otherwise. A later one may do so too."""

    @property
    def key(self) -> str:
        """The same for two mappings of one header, whatever they make of it."""
        headers = [(_header_of(table), table.shape, table.context) for table in self.mapping.tables]
        return hashlib.sha256(repr(headers).encode()).hexdigest()

    def fits(self, grids: list[Grid], proposal: Proposal) -> bool:
        """Tell whether it reads the file, and passes over nothing that nobody has seen."""
        placed = locate(self.mapping, windows_of(grids))
        if not placed or not all(map(_has_its_cells, placed)):
            return False
        return _passed_over(self.mapping, grids, proposal) <= set(self.passed_over)


def layout_of(mapping: Mapping, grids: list[Grid], proposal: Proposal) -> Layout | None:
    """Give None if a table ends at a row that could not be recognised in another file."""
    mapping = as_placed(mapping, grids)
    tables = []
    for table in mapping.tables:
        if table.last_row and not table.ends_before:
            return None
        table = replace(table, row_words=_lasting_words(table, grids))
        # A sheet is often named after its sample or its day.
        needs_sheet = table.only_this_sheet or (len(grids) > 1 and not is_headed(table))
        tables.append(table if needs_sheet else replace(table, sheet=""))
    passed_over = _passed_over(mapping, grids, proposal)
    return Layout(replace(mapping, tables=tuple(tables)), tuple(sorted(passed_over)))


def _lasting_words(table: Table, grids: list[Grid]) -> dict[str, RowUse]:
    """Leave out the codes of samples that were not used. "Blank" will come again, "S17" not so."""
    grid = next(grid for grid in grids if grid.name == table.sheet)
    view = view_of(grid, table.orientation)
    codes = set()
    for column in table.columns_with(Role.SAMPLE) if table.row_words else ():
        codes |= {view.at(row, column.number) for row in range(len(view.rows))}
    numbered = {code for code in codes if re.search(r"\d", code)}
    return {word: use for word, use in table.row_words.items() if word not in numbered}


def as_placed(mapping: Mapping, grids: list[Grid]) -> Mapping:
    """Give each table the rows, columns and cells at which it first stands in this file."""
    all_placed = locate(mapping, grids)
    tables = []
    for table in mapping.tables:
        placed = next((each for each in all_placed if each.mapped is table), None)
        if placed is None:
            continue
        block = placed.blocks[0]
        found = FormCells(placed).found
        cells = [FormCell(cells[0].address, role) for role, cells in found.items() if cells]
        is_cut_short = table.last_row and (block.last_row or 0) < len(placed.view.rows) - 1
        block = replace(
            block,
            sheet=placed.view.grid.name,
            cells=tuple(cells),
            last_row=block.last_row if is_cut_short else None,
        )
        tables.append(anchored(block, placed.view))
    return replace(mapping, tables=tuple(tables))


def _has_its_cells(placed: Placed) -> bool:
    """A form whose dry mass has another label would be read as if it had none."""
    return all(FormCells(placed).found.values())


def _passed_over(mapping: Mapping, grids: list[Grid], proposal: Proposal) -> set[str]:
    """Name what the file seems to say, and the mapping leaves out or reads otherwise."""
    all_placed = locate(mapping, grids)
    passed_over = _overruled(all_placed, windows_of(grids), proposal)
    passed_over.update(_marks_below_tables(all_placed))
    for grid in unread_sheets(mapping, grids):
        first_row = next(filter(any, grid.rows))
        passed_over.add(_without_numbers("|".join(filter(None, first_row))))
    return passed_over


def _overruled(all_placed: list[Placed], windows: list[Grid], proposal: Proposal) -> set[str]:
    """Name the proposed tables that are not read, and the claims on which the others differ."""
    headers = []
    for placed in all_placed:
        for block in placed.blocks[:SEARCHED_ROWS]:
            headers.append((area_of(block, placed.view.grid.name, block.first_row), placed.table))
    overruled = set()
    for table in proposal.found.tables:
        for placed in locate(Mapping(tables=(table,)), windows):
            for block in placed.blocks:
                header = area_of(block, placed.view.grid.name, block.first_row)
                mapped = next((each for area, each in headers if area.overlaps(header)), None)
                if mapped is None:
                    overruled.add(_header_of(table))
                else:
                    overruled.update(_claims_of(table) - _claims_of(mapped))
    return overruled


def _claims_of(table: Table) -> set[str]:
    """Name what a table takes its numbers and its surroundings for."""
    claims = {f"has {cell.role}" for cell in table.cells if cell.role != Role.DATE}
    for word, use in table.row_words.items():
        if use == "skip" and not role_of_label(word):
            claims.add(f"skips {_without_numbers(word)}")
    if table.fractions:
        claims.add("in fractions")
    if table.has_sizes:
        claims.add(f"sizes in {table.size_unit}")
    for column in table.columns_with(*VALUE_ROLES):
        role = table.values if column.role == Role.SIEVE_VALUE else column.role
        unit = column.unit or table.unit
        if role:
            claims.add(f"holds {role}")
        if unit:
            claims.add(f"values in {unit}")
    return claims


def _marks_below_tables(all_placed: list[Placed]) -> Iterator[str]:
    """Yield the mark of each row with a value that follows a table's end, as one that was added."""
    read: dict[tuple[str, bool], set[int]] = defaultdict(set)
    for placed in all_placed:
        for block in placed.blocks:
            top = min((*block.header_rows, block.first_row))
            rows = range(top, (block.last_row or 0) + 1)
            read[placed.view.grid.name, placed.view.is_across].update(rows)
    for placed in all_placed:
        view = placed.view
        columns = [column.number for column in placed.blocks[0].columns_with(*VALUE_ROLES)]
        for row in range(placed.blocks[0].first_row, len(view.rows)):
            if row in read[view.grid.name, view.is_across] or not has_values(view, row, columns):
                continue
            mark = end_mark(view, row)
            if not role_of_label(mark) and not is_summary(mark):
                yield f"row {mark}"


def _without_numbers(text: str) -> str:
    return re.sub(r"\d+", "#", text)


def _header_of(table: Table) -> str:
    """Name a table by its headings. Its sieves and its other elements come and go."""
    left_out = [Role.OTHER_ELEMENT]
    if table.size_row:
        left_out += [*VALUE_ROLES, Role.IGNORE]
    names = [column.name for column in table.columns if column.role not in left_out]
    return _without_numbers("|".join([table.orientation, *names]))
