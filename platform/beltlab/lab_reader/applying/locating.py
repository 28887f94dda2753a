"""Finding a mapping's tables in a file, wherever their headers stand and however often."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from beltlab.lab_reader import anchoring
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.mapping import VALUE_ROLES, Column, Mapping, Role, Table
from beltlab.lab_reader.views import View, view_of

Heading = tuple[str, ...]


@dataclass
class Placed:
    """One of a mapping's tables in one sheet."""

    mapped: Table
    """As the mapping has it."""
    table: Table
    """The same, with its labels if it was written by hand."""
    view: View
    blocks: list[Table] = field(default_factory=list)
    """The table with its rows and columns as they are at each of its headers, from the top."""


def locate(mapping: Mapping, grids: list[Grid]) -> list[Placed]:
    """Find the tables. The list is empty if the file has another layout."""
    placed = []
    for grid in grids:
        in_sheet = []
        for orientation in dict.fromkeys(table.orientation for table in mapping.tables):
            view = view_of(grid, orientation)
            tables = [table for table in mapping.tables if table.orientation == orientation]
            tables = [table for table in tables if _may_be_in(table, grid, grids)]
            in_sheet += _ended([_placed(table, view) for table in tables])
        placed += [each for each in in_sheet if each.blocks]
    return placed


def _may_be_in(table: Table, grid: Grid, grids: list[Grid]) -> bool:
    if anchoring.is_headed(table) and not table.only_this_sheet:
        return True
    if table.sheet or table.only_this_sheet:
        return grid.name == table.sheet
    return grid is grids[0]


def _placed(table: Table, view: View) -> Placed:
    if not anchoring.is_headed(table):
        # A mapping that was written by hand has no shape, and holds as it is.
        if table.shape not in ("", anchoring.shape_of(view, table.first_row)):
            return Placed(table, table, view)
        anchored = anchoring.anchored(table, view)
        return Placed(table, anchored, view, [anchored])

    placed = Placed(table, table, view)
    for shift in _shifts_to_try(table, view):
        block = _block_at(table, view, shift)
        if block is None:
            continue
        # A header that is repeated on the next page has no title, and the one before is no form.
        highest = placed.blocks[-1].first_row + 1 if placed.blocks and not view.is_across else 1
        context = anchoring.context_of(block, view, highest)
        if context == table.context or (placed.blocks and not context):
            placed.blocks.append(block)
    return placed


def _shifts_to_try(table: Table, view: View) -> list[int]:
    """List by how many rows the header may have moved, going by one of its texts."""
    headed = [column for column in table.columns if column.name and column.role != Role.IGNORE]
    column = min(headed, key=lambda column: _may_be_missing(column, table))
    for header_row, text in zip(table.header_rows, column.heading, strict=False):
        if text:
            rows = [row for row, cells in enumerate(view.rows) if text in cells]
            return [row - header_row for row in rows if row - header_row > -min(table.header_rows)]
    return []


def _block_at(table: Table, view: View, shift: int) -> Table | None:
    block = replace(
        table,
        header_rows=tuple(row + shift for row in table.header_rows),
        size_row=table.size_row and table.size_row + shift,
        first_row=table.first_row + shift,
        last_row=table.last_row and table.last_row + shift,
    )
    unclaimed = anchoring.headings_at(view, block.header_rows)
    columns = _known_columns(block, unclaimed)
    if columns is None:
        return None
    # Upwards and then downwards, so that a run of sieves can grow at both ends.
    for number in [*sorted(unclaimed), *sorted(unclaimed, reverse=True)]:
        column = _new_column(block, number, unclaimed.get(number), columns)
        if column:
            columns[number] = column
            del unclaimed[number]
    if any(anchoring.is_filled_below(view, block, number) for number in unclaimed):
        return None
    block = replace(block, columns=tuple(columns[number] for number in sorted(columns)))
    return block if block.columns_with(*VALUE_ROLES) else None


def _known_columns(table: Table, unclaimed: dict[int, Heading]) -> dict[int, Column] | None:
    """Find each column in its place, or by its heading alone. Takes them out of `unclaimed`."""
    numbers_by_heading = defaultdict(list)
    for number, heading in unclaimed.items():
        numbers_by_heading[heading].append(number)
    found = {}
    for column in table.columns:
        numbers = numbers_by_heading[column.heading]
        is_unheaded = not column.name and column.number not in unclaimed
        if column.number in numbers or (is_unheaded and column.number not in found):
            found[column.number] = column
        elif len(numbers) == 1:
            found[numbers[0]] = replace(column, number=numbers[0])
        elif not _may_be_missing(column, table):
            return None
    for number in found:
        unclaimed.pop(number, None)
    return found


def _may_be_missing(column: Column, table: Table) -> bool:
    """Elements come and go with the alloy, and sieves with the material. The pan does not."""
    if table.size_row and column.role in VALUE_ROLES:
        return not any(label and label.is_pan for label in map(size_label, column.heading))
    return column.role in (Role.IGNORE, Role.OTHER_ELEMENT)


def _new_column(
    table: Table, number: int, heading: Heading | None, known: dict[int, Column]
) -> Column | None:
    """Take in a column that cannot change how the others are read, or a further sieve."""
    if heading is None:
        return None
    column = Column(number, Role.IGNORE, heading=heading)
    said = meaning(column.name)
    if table.size_row and any(size_label(text) for text in heading):
        for neighbour in (known.get(number - 1), known.get(number + 1)):
            is_sieve = neighbour is not None and neighbour.role in VALUE_ROLES
            if neighbour and is_sieve and _wording(neighbour) == _wording(column):
                return replace(neighbour, number=number, heading=heading)
        return None
    if said.topic == "content" and not said.is_copper:
        return replace(column, role=Role.OTHER_ELEMENT, unit=said.unit)
    if said.topic == "ignore" and said.element and not said.is_copper:
        return column
    return None


def _wording(column: Column) -> str:
    return re.sub(r"[\d.,]+", "", column.name)


def _ended(in_one_view: list[Placed]) -> list[Placed]:
    """Give each block its last row. Of two tables that fit one place, the first keeps it."""
    tops_by_column: dict[int, set[int]] = defaultdict(set)
    for placed in in_one_view:
        kept = []
        for block in placed.blocks:
            top = min((*block.header_rows, block.first_row))
            numbers = [column.number for column in block.columns_with(*VALUE_ROLES)]
            if not any(top in tops_by_column[number] for number in numbers):
                kept.append(block)
                for column in block.columns:
                    if column.role != Role.IGNORE:
                        tops_by_column[column.number].add(top)
        placed.blocks = kept

    for placed in in_one_view:
        used = [column.number for column in placed.table.columns if column.role != Role.IGNORE]
        tops = sorted({top for number in used for top in tops_by_column[number]}, reverse=True)
        for index, block in enumerate(placed.blocks):
            while tops and tops[-1] <= block.first_row:
                tops.pop()
            end = tops[-1] if tops else len(placed.view.rows)
            placed.blocks[index] = replace(block, last_row=_last_row(block, placed.view, end))
    return in_one_view


def _last_row(block: Table, view: View, next_header: int) -> int:
    if block.ends_before:
        for row in range(block.first_row + 1, next_header):
            if anchoring.end_mark(view, row) == block.ends_before:
                return row - 1
    elif block.last_row:
        return min(block.last_row, next_header - 1)
    return next_header - 1
