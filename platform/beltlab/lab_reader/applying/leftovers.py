"""What a file holds beside its results: copies of them, and numbers that were not read."""

from collections import defaultdict
from typing import Any

from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.results import Reading

MOST_LISTED_ROWS = 25
MOST_COMPARED = 50
"""How many of a sample's earlier results a result may be a copy of."""
COPY_WITHIN_POINTS = 0.5
COPY_WITHIN_SHARE = 2e-4


def unread_rows(grids: list[Grid], read_rows: dict[str, set[int]]) -> list[str]:
    """Name them. As a rule they are summaries, and if not, the sender sees what is missing."""
    notes = []
    for grid in grids:
        read = read_rows.get(grid.name)
        if not read:
            continue
        later = (row for row in range(min(read), len(grid.rows)) if row not in read)
        rows = [str(row) for row in later if any(map(is_numeric, grid.rows[row]))]
        if len(rows) > MOST_LISTED_ROWS:
            rows = [*rows[:MOST_LISTED_ROWS], "\N{HORIZONTAL ELLIPSIS}"]
        if rows:
            of_sheet = f" of {grid.name}" if grid.name else ""
            notes.append(f"These rows{of_sheet} are not taken for results: {', '.join(rows)}.")
    return notes


def without_copies(results: list[Reading]) -> list[Reading]:
    """A workbook may repeat its results on a second sheet, for a chart or a summary."""
    earlier_by_test: dict[tuple[Any, ...], list[Reading]] = defaultdict(list)
    kept = []
    for reading in results:
        when = (reading.sampled_on, reading.taken)
        earlier = earlier_by_test[reading.sample, reading.kind, when, reading.test, reading.invalid]
        if not any(_agree_but_for_rounding(reading, other) for other in earlier[-MOST_COMPARED:]):
            earlier.append(reading)
            kept.append(reading)
    return kept


def _agree_but_for_rounding(one: Reading, other: Reading) -> bool:
    if one.curve and other.curve:
        if one.curve.sieves_mm != other.curve.sieves_mm:
            return False
        pairs = zip(one.curve.passing_pct, other.curve.passing_pct, strict=True)
        return all(abs(first - second) <= COPY_WITHIN_POINTS for first, second in pairs)
    first, second = (each.elements_pct.get("Cu") or each.mass_g or 0 for each in (one, other))
    return abs(first - second) <= COPY_WITHIN_SHARE * max(first, second)
