"""How far down a table with a row for each sieve, element or mass goes."""

from beltlab.lab_reader.cells import MEASURES, SIEVE, SPECTRO, is_numeric, is_value
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts.down_start import LOOK_AHEAD, Start
from beltlab.lab_reader.layouts.forms import role_of_label, statements
from beltlab.lab_reader.layouts.rows import starts_a_table
from beltlab.lab_reader.sizes import PAN, size_label
from beltlab.lab_reader.vocabulary import SURE
from beltlab.lab_reader.words import meaning


def extent(start: Start, is_list: bool) -> tuple[list[int], range]:
    """The table's rows, and those below it that lead up to the next table or the sheet's end.

    A list has a column of codes, and goes on past any one sample's total.
    """
    grid, rows, closed = start.grid, [start.first], False
    end = len(grid.rows)
    for row in range(start.first + 1, end):
        cells = grid.rows[row]
        if not any(cells) or (is_list and cells == grid.rows[start.header]):
            continue
        if start.is_key(row) and not _is_header_of_elements(start, cells, is_list):
            stops = closed and not is_list and start.kind == SIEVE
        elif not is_list and _names_a_sample(grid, row):
            stops, closed = not _restarts_below(start, row, named=True), False
            if stops and not any(map(any, grid.rows[row + 4 : row + 40])):
                break  # With nothing after it, it is this table's sample.
        elif not (stops := starts_a_table(cells)) and not is_list:
            mistyped = not closed and _is_mistyped(start, row)
            if not (mistyped or (start.key_in(row) and _restarts_below(start, row, named=False))):
                closed |= bool(start.key_in(row))
                stops = row > rows[-1] + LOOK_AHEAD
                if not stops:
                    continue
        if stops:
            end = row
            break
        rows.append(row)
    return rows, range(rows[-1] + 1, end)


def _is_header_of_elements(start: Start, cells: list[str], is_list: bool) -> bool:
    """As opposed to 'A2 | Copper | | mg/kg', a row that lacks its value."""
    if start.kind != SPECTRO or any(map(is_value, cells)):
        return False
    roles = [meaning(text).role for text in cells]
    return starts_a_table(cells) and (
        "sample" in roles or roles.count("content") > 2 or not is_list
    )


def _names_a_sample(grid: Grid, row: int) -> bool:
    if any(meaning(text).role in ("size", "element", *MEASURES) for text in grid.rows[row]):
        return False
    return any(s.role == "sample" and s.meaning.rank < SURE for s in statements(grid, [row]))


def _is_mistyped(start: Start, row: int) -> bool:
    """An unknown label with a value, between sieves or where the pan would be."""
    text = start.key_in(row)
    valued = any(map(is_numeric, start.grid.rows[row][start.key + 1 :]))
    last = start.is_key(row - 1) and size_label(start.key_in(row - 1)) != PAN
    unknown = not (role_of_label(text) or meaning(text).role)
    return valued and unknown and (last or start.is_key(row + 1))


def _restarts_below(start: Start, row: int, named: bool) -> bool:
    """Whether another sample's name and sieves follow under the same header."""
    for below in range(row + 1, min(row + 8, len(start.grid.rows))):
        if start.is_key(below):
            return named
        if _names_a_sample(start.grid, below):
            named = True
        elif starts_a_table(start.grid.rows[below]):
            break
    return False
