"""The header of a table that has a column for each sieve, element or mass."""

from dataclasses import dataclass
from functools import cached_property

from beltlab.lab_reader.cells import (
    MASSES,
    MEASURES,
    SCALE,
    SIEVE,
    SPECTRO,
    Cell,
    is_numeric,
    is_value,
)
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.sizes import Label, look_like_sieves, size_label
from beltlab.lab_reader.words import NOTHING, Meaning, is_copper, meaning, plain

MOST_ROWS = 4
MOST_RUNS = 20
SPANNING = ("content", *MASSES)


@dataclass(frozen=True)
class Block:
    """Columns that together make one result."""

    kind: str
    keys: list[Cell]
    measure: Meaning = NOTHING


@dataclass(frozen=True)
class Header:
    row: int
    first_below: int
    headings: list[Cell]
    """For each column, joined from all of the header's rows."""
    blocks: list[Block]

    @cached_property
    def keys(self) -> list[Cell]:
        return [key for block in self.blocks for key in block.keys]

    @cached_property
    def labels(self) -> list[Cell]:
        keys = set(self.keys)
        return [cell for cell in self.headings if cell not in keys]


def header_at(grid: Grid, row: int, floor: int) -> Header | None:
    """`floor` is the first row that no earlier table has."""
    above = grid.rows[row - 1] if row > floor else []
    above = [] if any(text.endswith(":") for text in above[:1]) else above
    if sum(text.endswith(":") for text in grid.rows[row]) > 1:
        return None  # A line of a form.
    own = [Cell(text, row, column) for column, text in enumerate(grid.rows[row])]
    if not (blocks := _blocks(own, above)):
        return None
    if blocks[0].kind == SIEVE and _numbers_samples(grid, row, blocks[0]):
        return None
    keyed = [key.column for block in blocks for key in block.keys]
    if any(is_numeric(grid.at(row, c + 1)) for c in keyed) and blocks[0].kind != SIEVE:
        return None  # The values stand to the right of these labels, not below them.
    first = _first_below(grid, row, keyed)
    headings = _joined(grid, range(row, first), above, keyed)
    return Header(row, first, headings, blocks) if (blocks := _blocks(headings, above)) else None


def _numbers_samples(grid: Grid, row: int, block: Block) -> bool:
    """'Sieve | 1 | 2 | 4' may head the sieves down its first column, and not name them."""
    corner = block.keys[0].column - 1
    below = [size_label(grid.at(r, corner)) for r in range(row + 1, row + 5)]
    sizes = [label for label in below if label]
    return meaning(grid.at(row, corner)).role == "size" and look_like_sieves(sizes)


def _first_below(grid: Grid, row: int, keyed: list[int]) -> int:
    """A row of units may also follow an empty row, or one of dashes."""
    first = row + 1
    for lower in range(row + 1, min(row + MOST_ROWS, len(grid.rows))):
        adjoins = lower == first or meaning(grid.at(lower, keyed[0])).role == "unit only"
        if adjoins and _is_lower_header(grid, lower, keyed):
            first = lower + 1
        elif any(text.strip("-") for text in grid.rows[lower]):
            break
    return first


def _is_lower_header(grid: Grid, row: int, keyed: list[int]) -> bool:
    """A row of units or methods, or the numbers of the burns below one 'Cu'."""
    cells, texts = grid.rows[row], [grid.at(row, column) for column in keyed]
    if [text for text in cells if text][:2] == ["1", "2"] and not grid.at(row - 1, keyed[0] + 1):
        return texts[0] == "1"
    if not any(texts) or any(map(is_value, texts)):
        return False
    if any(meaning(text).role for text in texts):
        return True
    return len(texts) > 1 and not any(map(is_value, cells))


def _joined(grid: Grid, rows: range, above: list[str], keyed: list[int]) -> list[Cell]:
    headings, spanning, keys = [], "", set(keyed)
    above = above if sum(map(bool, above)) > 1 else []
    for column in range(max(len(grid.rows[row]) for row in rows)):
        own, *lower = (grid.at(row, column) for row in rows)
        upper = above[column] if column < len(above) else ""
        spanning = own or spanning
        if not own and any(lower) and meaning(spanning).role in SPANNING:
            own = spanning
        if column in keys:
            parts = [own, *lower, upper if meaning(upper).role == "unit only" else ""]
        elif meaning(own).role in ("sample", "element"):
            parts = [own]
        elif meaning(upper).role == "sample" and not meaning(own).role:
            parts = [upper]
        else:
            parts = [own, *lower] if own or any(lower) else [upper]
        kept = [text for text in dict.fromkeys(parts) if text.strip("-")]
        headings.append(Cell(kept[0] if len(kept) == 1 else " ".join(kept), rows[0], column))
    return headings


def _blocks(headings: list[Cell], above: list[str]) -> list[Block]:
    if blocks := [
        b for run in _size_runs(headings)[:MOST_RUNS] if (b := _sieves(run, headings, above))
    ]:
        return blocks
    said = {cell: meaning(cell.text) for cell in headings if cell.text}
    masses = [cell for cell, s in said.items() if s.role in MASSES and s.unit != "pct"]
    if any(map(is_copper, said.values())):
        blocks.append(Block(SPECTRO, [cell for cell, s in said.items() if s.role == "content"]))
        # Beside a content, a plain mass is usually that of the powder in the instrument.
        masses = [c for c in masses if said[c].role != "mass" or plain(c.text) == "mass g"]
    elif any(s.role in ("size", "element") for s in said.values()):
        return []
    if masses and not any(is_numeric(cell.text) for cell in headings):
        blocks.append(Block(SCALE, masses))
    return blocks


def _size_runs(headings: list[Cell]) -> list[dict[Label, Cell]]:
    """A series of sieves may stand twice: once over grams, and once over percentages."""
    runs: list[dict[Label, Cell]] = []
    for cell in headings:
        if (label := size_label(cell.text)) is not None:
            if not runs or label in runs[-1]:
                runs.append({})
            runs[-1][label] = cell
    return runs


def _sieves(run: dict[Label, Cell], headings: list[Cell], above: list[str]) -> Block | None:
    keys, sized = list(run.values()), sum(bool(label.numbers) for label in run)
    before = [meaning(cell.text) for cell in headings[: keys[0].column] if cell.text][::-1]
    measures = [t for t in above[: keys[-1].column + 1] if meaning(t).role in MEASURES]
    over = [meaning(t) for t in (measures or [t for t in above[: keys[0].column + 1] if t])[-1:]]
    own = meaning(keys[0].text)
    explained = all(said.role for said in before)
    if own.role in ("size", *MEASURES):
        found = sized > 0
    elif sized > 1 and explained and any(said.role == "size" for said in over + before):
        found = True
    else:
        headed = explained or any(said.role in ("sample", *MEASURES) for said in over + before)
        with_units = 2 * sum(bool(label.unit) for label in run) > sized
        found = (headed or with_units) and look_like_sieves(list(run))
    around = [own, *over, *before]
    telling = [said for said in around if said.role in MEASURES]
    telling += [said for said in around if said.unit in ("pct", "g", "kg")]
    if not found:
        return None
    return Block(SIEVE, _with_mistyped(keys, headings), next(iter(telling), NOTHING))


def _with_mistyped(keys: list[Cell], headings: list[Cell]) -> list[Cell]:
    """Without the mass under an '8 mn', the curve would be wrong. As a key it gives a problem."""
    near = headings[max(keys[0].column - 1, 0) : keys[-1].column + 2]
    between = range(keys[0].column, keys[-1].column)
    has_one_gap = len(between) == len(keys) > 3
    mistyped = [
        cell
        for cell in near
        if (is_numeric(cell.text) or (has_one_gap and cell.column in between))
        and not (size_label(cell.text) or meaning(cell.text).role)
    ]
    return sorted(keys + mistyped, key=lambda cell: cell.column)
