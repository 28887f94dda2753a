"""Where a table's header stands, and where its rows begin and end."""

import re
from collections.abc import Callable, Sequence

from beltlab.lab_reader.language.forms import statements_in
from beltlab.lab_reader.language.summaries import is_summary
from beltlab.lab_reader.language.values import is_value, says_below_limit
from beltlab.lab_reader.language.words import Meaning, meaning
from beltlab.lab_reader.mapping import Table
from beltlab.lab_reader.proposing.drafts import Draft
from beltlab.lab_reader.views import View

MOST_HEADER_ROWS = 6
FURTHEST_HEADER = 15
"""In rows above the first value."""
MEASURE_TOPICS = ("passing", "retained", "mass", "net", "gross", "tare", "value", "unit only")


def has_values(view: View, row: int, columns: Sequence[int]) -> bool:
    texts = (view.at(row, column) for column in columns)
    return any(is_value(text) or says_below_limit(text) for text in texts if text)


def is_mostly_numbers(view: View, row: int) -> bool:
    texts = [text for text in view.row(row) if text]
    return 2 * sum(map(is_value, texts)) >= len(texts)


def wide_draft(view: View, header_row: int, columns: Sequence[int]) -> Draft | None:
    """Start a table whose header row says, above each of the columns, what its values are."""
    header_rows = [header_row]
    rows: list[int] = []
    last_row = None
    for row in range(header_row + 1, len(view.rows)):
        # A certificate has rows of units, limits and methods between its names and its results.
        is_in_head = row - header_row <= MOST_HEADER_ROWS
        is_in_head = is_in_head and all(_is_no_result(view, each) for each in rows)
        if has_values(view, row, columns):
            rows.append(row)
        elif _belongs_to_header(view, row, columns, is_in_head):
            header_rows.append(row)
        elif rows and _starts_something_else(view, row, columns):
            last_row = rows[-1]
            break
        elif not rows and not is_in_head:
            break
    if not rows:
        return None

    header_rows = [*_header_above(view, header_row, columns), *header_rows]
    # Limits may stand between the names and the units. Results that come before the units stay.
    before_units = [row for row in rows if row < header_rows[-1]]
    if all(_is_no_result(view, row) for row in before_units):
        rows = rows[len(before_units) :] or rows
    first_row = max(row for row in header_rows if row < rows[0]) + 1
    draft = _draft(view, header_rows, first_row, last_row, rows)
    draft.first_column = columns[0]
    return draft


def long_draft(view: View, start: int, key: int, is_heading: Callable[[Meaning], bool]) -> Draft:
    """Start a table with a column of sizes or elements, the first of which is in row `start`."""
    others = [column for column in range(1, len(view.row(start)) + 1) if column != key]
    columns = [column for column in others if has_values(view, start, [column])] or others
    above = range(start - 1, max(start - FURTHEST_HEADER, -1), -1)
    named = [row for row in above if is_heading(meaning(view.at(row, key)))]
    unnamed = [row for row in above[:2] if _is_further_header(view, row, columns or [key])]
    if not named and not unnamed:
        return _draft(view, [], start, None, [start])

    header_row = (named or unnamed)[0]
    while header_row - 1 in named:
        header_row -= 1
    header_rows = [*_header_above(view, header_row, columns), header_row]
    for row in range(header_row + 1, min(start, header_row + MOST_HEADER_ROWS)):
        is_under_key = meaning(view.at(row, key)).topic in ("", "unit only")
        if row not in named and not (is_under_key and _is_further_header(view, row, columns)):
            break
        header_rows.append(row)
    return _draft(view, header_rows, header_rows[-1] + 1, None, [start])


def _draft(
    view: View, header_rows: list[int], first_row: int, last_row: int | None, rows: list[int]
) -> Draft:
    table = Table(
        sheet=view.grid.name,
        orientation="across" if view.is_across else "down",
        header_rows=tuple(header_rows),
        first_row=first_row,
        last_row=last_row,
        columns=(),
    )
    return Draft(view, table, rows)


def _has_units(view: View, row: int, columns: Sequence[int]) -> bool:
    texts = [view.at(row, column) for column in columns if view.at(row, column)]
    return bool(texts) and all(meaning(text).topic == "unit only" for text in texts)


def _is_further_header(view: View, row: int, columns: Sequence[int]) -> bool:
    if has_values(view, row, columns) or not any(view.at(row, column) for column in columns):
        return False
    is_a_form = not view.is_across and row and statements_in(view.grid, row)
    return not is_a_form


def _belongs_to_header(view: View, row: int, columns: Sequence[int], is_in_head: bool) -> bool:
    if _has_units(view, row, columns):
        return is_in_head or view.is_across
    return is_in_head and (_is_further_header(view, row, columns) or _heads_codes(view, row))


def _heads_codes(view: View, row: int) -> bool:
    """Tell whether the row has only headings, of which one is that of the codes."""
    topics = [meaning(text).topic for text in view.row(row) if text]
    return "sample" in topics and all(topics)


def _header_above(view: View, header_row: int, columns: Sequence[int]) -> list[int]:
    """Add the row above, if it says what the values are. A title in the first column does not."""
    row = header_row - 1
    texts = [view.at(row, column) for column in columns if view.at(row, column) and column > 1]
    if not texts or has_values(view, row, columns):
        return []
    topics = {meaning(text).topic for text in texts}
    is_telling = topics <= {*MEASURE_TOPICS, "size", "ignore"} and topics != {"ignore"}
    return [row] if is_telling else []


def _is_no_result(view: View, row: int) -> bool:
    return any(meaning(text).topic == "ignore" or is_summary(text) for text in view.row(row)[:3])


def _starts_something_else(view: View, row: int, columns: Sequence[int]) -> bool:
    """Tell whether a row without values is another header, or the top of the next form."""
    texts = [text for text in view.row(row) if text]
    if len(set(texts)) < 2 or any(is_summary(text) for text in texts):
        return False
    headings = [text for text in texts if not re.search(r"\d", text) and meaning(text).topic]
    is_after_gap = not any(view.row(row - 1))
    has_heading_over_values = any(meaning(view.at(row, column)).topic for column in columns)
    return has_heading_over_values or (is_after_gap and bool(headings)) or texts[0].endswith(":")
