"""A confirmed mapping as a layout to remember, and telling whether a later file has it."""

import hashlib
import re

from msgspec import Struct
from msgspec.structs import replace

from beltlab.lab_reader.anchoring import anchored, is_headed
from beltlab.lab_reader.applying.form_cells import FormCells
from beltlab.lab_reader.applying.locating import Placed, locate
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.mapping import VALUE_ROLES, FormCell, Mapping, Role, Table
from beltlab.lab_reader.proposing.proposal import Proposal, areas_of, windows_of


class Layout(Struct, frozen=True):
    """It is stored, so a new field needs a default."""

    mapping: Mapping
    passed_over: tuple[str, ...] = ()
    """The headers of tables in the confirmed file that were not to be read."""

    @property
    def key(self) -> str:
        """The same for two mappings of one header, whatever they make of it."""
        headers = [(_header_of(table), table.shape, table.context) for table in self.mapping.tables]
        return hashlib.sha256(repr(headers).encode()).hexdigest()

    def fits(self, grids: list[Grid], proposal: Proposal) -> bool:
        """Tell whether it reads the file, and leaves out no table that nobody has seen."""
        windows = windows_of(grids)
        placed = locate(self.mapping, windows)
        if not placed or not all(map(_has_its_cells, placed)):
            return False
        return _passed_over(self.mapping, windows, proposal) <= set(self.passed_over)


def layout_of(mapping: Mapping, grids: list[Grid], proposal: Proposal) -> Layout | None:
    """Give None if a table ends at a row that could not be recognised in another file."""
    mapping = as_placed(mapping, grids)
    tables = []
    for table in mapping.tables:
        if table.last_row and not table.ends_before:
            return None
        # A sheet is often named after its sample or its day.
        needs_sheet = table.only_this_sheet or (len(grids) > 1 and not is_headed(table))
        tables.append(table if needs_sheet else replace(table, sheet=""))
    passed_over = _passed_over(mapping, windows_of(grids), proposal)
    return Layout(replace(mapping, tables=tuple(tables)), tuple(sorted(passed_over)))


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


def _passed_over(mapping: Mapping, windows: list[Grid], proposal: Proposal) -> set[str]:
    read = areas_of(mapping, windows)
    headers = set()
    for table in proposal.mapping.tables:
        for area in areas_of(Mapping(tables=(table,)), windows):
            if not any(area.overlaps(other) for other in read):
                headers.add(_header_of(table))
    return headers


def _header_of(table: Table) -> str:
    """Name a table by its headings. Its sieves and its other elements come and go."""
    left_out = [Role.OTHER_ELEMENT]
    if table.size_row:
        left_out += [*VALUE_ROLES, Role.IGNORE]
    names = [column.name for column in table.columns if column.role not in left_out]
    return re.sub(r"\d+", "#", "|".join([table.orientation, *names]))
