"""Where a table begins that has a row for each sieve, element or mass."""

import re
from dataclasses import dataclass

from beltlab.lab_reader.cells import MASSES, MEASURES, SCALE, SIEVE, SPECTRO, is_numeric, is_value
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.layouts.forms import role_of_label
from beltlab.lab_reader.sizes import PAN, Label, look_like_sieves, size_label
from beltlab.lab_reader.words import is_copper, meaning

HEADER_WITHIN = 14
"""Rows above the first sieve or element."""
LOOK_AHEAD = 200
SEARCHED_COLUMNS = 60
KEY_HEADING = {SIEVE: "size", SPECTRO: "element"}
_OVER_VALUES = (*MEASURES, *MASSES, "value", "unit only", "content", "ignore", "burn")


@dataclass(frozen=True)
class Start:
    grid: Grid
    kind: str
    key: int
    """The column of the sieves, elements or kinds of mass."""
    header: int
    first: int
    floor: int
    """The first row that no earlier table has."""
    span: slice
    """Its columns, where tables stand side by side."""
    key_columns: frozenset[int]
    has_two_edges: bool = False
    """Each class has its lower edge in the key's column, and its upper edge in the next."""

    def key_in(self, row: int) -> str:
        own = self.grid.at(row, self.key)
        if (
            self.has_two_edges
            and is_numeric(own)
            and is_numeric(upper := self.grid.at(row, self.key + 1))
        ):
            return f"{own} - {upper}"
        if self.kind != SIEVE:
            return own
        if own.strip("-"):
            return "pan" if self._is_what_passed(row) else own
        # The pan has no size, so its name may stand in a neighbouring column.
        beside = (self.grid.at(row, column) for column in range(self.key + 2)[self.span])
        return next((t for t in beside if size_label(t) == PAN or role_of_label(t)), "")

    def _is_what_passed(self, row: int) -> bool:
        """Below the 4 mm sieve, a row 'Passing' or 'Passing 4 mm' is the pan's."""
        own, above = self.grid.at(row, self.key), self.grid.at(row - 1, self.key)
        if meaning(own).role != "passing" or meaning(above).role in MEASURES:
            return False
        finest, label = size_label(above), size_label(own)
        same = finest and (label.numbers == finest.numbers if label else len(own.split()) == 1)
        return bool(same) and finest != PAN and is_numeric(self.grid.at(row, self.key + 1))

    def is_key(self, row: int) -> bool:
        return _is_key(self.key_in(row), self.kind)


def starts_in(grid: Grid, row: int, floor: int, kinds: tuple[str, ...]) -> list[Start]:
    """Those whose first sieve, element or mass stands in this row."""
    groups: list[dict[int, tuple[str, int]]] = []
    for column, text in enumerate(grid.rows[row][:SEARCHED_COLUMNS]):
        for kind in kinds if text else ():
            if (header := _header_of(grid, row, column, floor, kind)) is not None:
                if not groups or column > max(groups[-1]) + 1:
                    groups.append({})
                groups[-1][column] = kind, header
    edges = [0, *(min(group) for group in groups[1:]), None]
    starts = []
    for group, left, right in zip(groups, edges, edges[1:], strict=False):
        # Of 'Sieve No.' and 'Opening, mm' side by side, the metric one is exact.
        key = max(group, key=lambda c: _is_metric(grid, range(group[c][1], row + 1), c))
        two = _has_two_edges(grid, row, min(group)) and group[min(group)][0] == SIEVE
        key, (kind, header) = min(group) if two else key, group[key]
        columns = frozenset({*group, key + two})
        first = row
        while kind == SIEVE and first - 1 > header and _is_garbled(grid, first - 1, key):
            first -= 1
        span = slice(left, right)
        starts.append(Start(grid, kind, key, header, first, floor, span, columns, two))
    return starts


def _is_garbled(grid: Grid, row: int, column: int) -> bool:
    """A first sieve that was mistyped, or turned into a date, must not pass for a heading."""
    text, before = grid.at(row, column), grid.rows[row][:column]
    same_sample = any(before) and before == grid.rows[row + 1][:column]
    unknown = not (role_of_label(text) or meaning(text).role)
    valued = any(map(is_numeric, grid.rows[row][column + 1 :]))
    return unknown and valued and (same_sample or bool(re.search(r"^#[A-Z]|\d", text)))


def _is_metric(grid: Grid, rows: range, column: int) -> bool:
    texts = [grid.at(row, column) for row in rows]
    return any((size_label(text) or meaning(text)).unit in ("mm", "um") for text in texts)


def _has_two_edges(grid: Grid, row: int, column: int) -> bool:
    lower, upper = ([grid.at(row + n, c) for n in range(4)] for c in (column, column + 1))
    shifted = lower[1:] == upper[:-1] or lower[:-1] == upper[1:]
    return shifted and all(map(is_numeric, lower + upper)) and len(set(lower)) == 4


def _is_key(text: str, kind: str) -> bool:
    if kind == SIEVE:
        return size_label(text) is not None
    return meaning(text).role in (MASSES if kind == SCALE else ("content",))


def _header_of(grid: Grid, row: int, column: int, floor: int, kind: str) -> int | None:
    """The header's row, if a table of this kind starts at the cell."""
    within = range(row - 1, max(row - HEADER_WITHIN, floor - 1), -1)
    above = [r for r in within if any(grid.rows[r])]
    nearest = above[0] if above else row - 1
    under_its_heading = kind == SPECTRO and meaning(grid.at(nearest, column)).role == "element"
    if not (under_its_heading or _is_key(grid.at(row, column), kind)):
        return None
    if kind != SIEVE and _holds_codes(grid, above, column):
        return None
    below = [grid.at(r, column) for r in range(row, min(row + LOOK_AHEAD, len(grid.rows)))]
    if kind == SPECTRO and not any(is_copper(meaning(text)) for text in below):
        return None
    is_parameter = kind == SIEVE and meaning(grid.at(row, column)).role in MEASURES
    for heading_kind in (kind, SPECTRO) if is_parameter else (kind,):
        if (named := _named_header(grid, above, column, heading_kind)) is not None:
            return named
    cells = grid.rows[row]
    if kind == SIEVE:
        heading = grid.at(nearest, column)
        of_values = meaning(heading).role in _OVER_VALUES
        leads = not (of_values or size_label(heading) or any(map(is_numeric, cells[:column])))
        return nearest if leads and look_like_sieves(_first_series(below)) else None
    if any(text.endswith(":") for text in cells[:column]):
        return None  # Such as 'Method: | Cu-20'.
    valued = (
        r for r in above if any(meaning(t).role == "value" for t in grid.rows[r][column + 1 :])
    )
    return next(valued, nearest) if any(map(is_value, cells[column + 1 :])) else None


def _holds_codes(grid: Grid, above: list[int], column: int) -> bool:
    """Under 'Sample | Sieve | Passing', a 'Cu' is a sample's code."""
    return any(
        meaning(grid.at(row, column)).role == "sample"
        and any(meaning(text).role in MEASURES for text in grid.rows[row][:SEARCHED_COLUMNS])
        for row in above
    )


def _named_header(grid: Grid, above: list[int], column: int, kind: str) -> int | None:
    for row in above:
        text, higher = grid.at(row, column), grid.at(row - 1, column)
        said, wanted = meaning(text), KEY_HEADING.get(kind)
        if said.role == wanted and sum(map(bool, grid.rows[row])) > 1 and text != higher:
            return row
        only_mm = kind == SIEVE and said.role == "unit only" and said.unit in ("mm", "um")
        if only_mm and meaning(higher).role != wanted:
            return row
        is_number = is_numeric(text) and (kind != SIEVE or size_label(text) is not None)
        if is_number or said.role in (*MEASURES, "value", "gross", "tare"):
            break
    return None


def _first_series(texts: list[str]) -> list[Label]:
    labels: list[Label] = []
    for label in map(size_label, filter(None, texts)):
        if label is None or label in labels:
            break
        labels.append(label)
    return labels
