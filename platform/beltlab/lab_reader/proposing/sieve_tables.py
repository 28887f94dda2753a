"""Finding sieve tables: with the sizes in a header row, or in a column."""

import re
from collections import defaultdict
from collections.abc import Iterator

from beltlab.lab_reader.language.forms import role_of_label, statements_in
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.summaries import is_summary
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.language.words import Meaning, length_unit_in, meaning
from beltlab.lab_reader.mapping import SIEVE_ROLES, Role
from beltlab.lab_reader.proposing import size_series
from beltlab.lab_reader.proposing.describing import describe
from beltlab.lab_reader.proposing.drafts import SAMPLED_ROWS, Draft
from beltlab.lab_reader.proposing.outlines import MEASURE_TOPICS, has_values, long_draft, wide_draft
from beltlab.lab_reader.proposing.sieve_values import Shape, Sieving, settle_values, stated_role
from beltlab.lab_reader.sense import GRAMS_IN
from beltlab.lab_reader.views import View


def sieve_drafts(view: View) -> Iterator[Draft | None]:
    for row, cells in enumerate(view.rows):
        for run in _runs_of_sizes(list(cells)):
            yield _sizes_in_header(view, row, run)
    if view.is_across:
        return
    has_named = False
    for column in range(1, max(map(len, view.rows)) + 1):
        cells = [view.at(row, column) for row in range(1, len(view.rows))]
        for run in _runs_of_sizes(cells, shortest=1):
            is_first = run[0] == 1 or not size_label(cells[run[0] - 2])
            if is_first:
                # Beside named sizes, a column that only looks like sizes is some sample's values.
                draft = _sizes_in_column(view, column, run, must_be_named=has_named)
                has_named = has_named or bool(draft and draft.is_named)
                yield draft


def _runs_of_sizes(texts: list[str], shortest: int = 2) -> list[list[int]]:
    """List the places, from 1, of sizes that follow each other. One amid them may be mistyped."""
    runs: list[list[int]] = [[]]
    seen: set[str] = set()
    for place, text in enumerate(texts, 1):
        following = texts[place] if place < len(texts) else ""
        is_mistyped = bool(runs[-1] and re.match(r"[\d#]|$", text) and size_label(following))
        if text in seen or not (size_label(text) or (is_mistyped and following not in seen)):
            runs.append([])
            seen = set()
        if size_label(text) or runs[-1]:
            runs[-1].append(place)
            seen.update(filter(None, [text]))
    return [run for run in runs if len(run) >= shortest]


def _sizes_in_header(view: View, row: int, run: list[int]) -> Draft | None:
    run = [column for column in run if view.at(row, column)]
    sizes = [view.at(row, column) for column in run]
    before = [view.at(row, column) for column in range(max(run[0] - 3, 1), run[0])]
    heading = next((text for text in reversed(before) if meaning(text).names_sizes), "")
    is_named = size_series.have_units(sizes) or bool(heading and view.is_across)
    if not is_named:
        is_a_result = view.is_across and not meaning(view.at(row, run[0] - 1)).may_be_code
        is_amid_numbers = any(is_numeric(view.at(row, end)) for end in (run[0] - 1, run[-1] + 1))
        is_a_result = is_a_result or is_amid_numbers
        is_under_headings = len({view.at(row - 1, column) for column in run} - {""}) == len(run)
        if is_a_result or is_under_headings or has_values(view, row - 1, run[1:3]):
            return None
        if not size_series.look_like_sieves(sizes):
            return None
    draft = wide_draft(view, row, run)
    if draft is None:
        return None
    draft.set(size_row=row)
    _take_second_scale_into_header(draft, run)

    after = run[-1] + 1
    has_nameless_value = draft.holds_values(after) and not draft.heading(after)
    if view.is_across and has_nameless_value and not _has_pan(sizes):
        run.append(after)
        sizes.append("-")
        _assume_pan(draft)

    of_rows = _choose_rows(draft, run)
    if not draft.rows or (heading and heading in draft.texts(run[0] - 1)):
        return None  # The latter are tables side by side, each with its own sizes.
    headings = [draft.heading(column) for column in run]
    above = " ".join(view.at(each, run[0]) for each in draft.table.header_rows if each != row)
    size_series.guess_size_unit(draft, sizes, f"{heading} {above}")

    saids = [_or(meaning(text), of_rows or meaning(heading)) for text in headings]
    draft.is_named = is_named and _are_likely_sieves(sizes, meaning(heading), saids[0])
    sievings = []
    for each in draft.rows[:SAMPLED_ROWS]:
        sievings.append([(size, view.at(each, c)) for size, c in zip(sizes, run, strict=True)])
    role = settle_values(draft, saids[0], Shape(sievings, draft.table.size_unit))
    for column, said in zip(run, saids, strict=True):
        is_other = stated_role(said) not in (Role.SIEVE_VALUE, stated_role(saids[0]))
        draft.give(column, stated_role(said) if is_other else role, _unit_of_amounts(said))
    describe(draft)
    return draft


def _are_likely_sieves(sizes: list[str], of_sizes: Meaning, of_values: Meaning) -> bool:
    """A heading such as "x" or "Size" is not enough: the values' heading or the series must fit."""
    is_stated = of_values.topic in ("passing", "retained") or of_sizes.unit == "phi"
    return is_stated or size_series.look_like_sieves(list(dict.fromkeys(sizes)))


def _or(own: Meaning, common: Meaning) -> Meaning:
    """A heading such as "8 mm" says nothing of its values, so what is said of them all holds."""
    return own if own.topic in ("passing", "retained") or _unit_of_amounts(own) else common


def _unit_of_amounts(said: Meaning) -> str:
    return said.unit if said.unit in (*GRAMS_IN, "pct") else ""


def _take_second_scale_into_header(draft: Draft, run: list[int]) -> None:
    """A row without a code that repeats the sizes in another unit is no result."""
    row = draft.rows[0]
    texts = [draft.view.at(row, column) for column in run]
    labels = [draft.view.at(row, column) for column in range(1, run[0])]
    is_unlabelled = not any(labels) and _have_codes(draft, run[0])
    is_a_scale = is_unlabelled or any(meaning(label).names_sizes for label in labels)
    if is_a_scale and len(draft.rows) > 1 and all(map(size_label, texts[:-1])):
        draft.rows.pop(0)
        draft.set(header_rows=(*draft.table.header_rows, row), first_row=row + 1)


def _have_codes(draft: Draft, first_size: int) -> bool:
    later = draft.rows[1:SAMPLED_ROWS]
    return all(any(draft.view.row(row)[: first_size - 1]) for row in later)


def _choose_rows(draft: Draft, run: list[int]) -> Meaning | None:
    """Where a column says what each row holds, keep the best kind of row, and give its meaning."""
    for column in reversed(range(max(run[0] - 3, 1), run[0])):
        words = list(dict.fromkeys(draft.texts(column)))
        measures = [word for word in words if meaning(word).topic in MEASURE_TOPICS]
        if not measures or any(meaning(word).may_be_code for word in words):
            continue
        best = min(measures, key=lambda word: _preference(meaning(word)))
        draft.give(column, Role.LABEL)
        draft.set(row_words={**draft.table.row_words, best: "result"})
        for word in words:
            if word != best:
                draft.skip(column, word)
        return meaning(best)
    return None


def _preference(said: Meaning) -> tuple[int, bool]:
    role = stated_role(said)
    if role == Role.PASSING and said.unit in GRAMS_IN:
        role = Role.SIEVE_VALUE
    rank = SIEVE_ROLES.index(role) if role in SIEVE_ROLES else len(SIEVE_ROLES)
    return rank, said.topic not in MEASURE_TOPICS


def _sizes_in_column(view: View, key: int, run: list[int], must_be_named: bool) -> Draft | None:
    sizes = [view.at(row, key) for row in run]
    draft = long_draft(view, run[0], key, lambda said: said.names_sizes)
    draft.is_named = draft.said(key).names_sizes or size_series.have_units(sizes)
    is_a_result = draft.said(key).topic not in ("", "element", "unit only", "size")
    if not draft.is_named and (is_a_result or not size_series.look_like_sieves(sizes)):
        return None
    if not draft.is_named and (must_be_named or run[0] != draft.table.first_row):
        return None
    draft.rows = run
    beside = _columns_beside(draft, key)
    _find_rows(draft, key, beside)
    of_rows = meaning(sizes[0]) if meaning(sizes[0]).topic in ("passing", "retained") else None
    saids = {column: _or(draft.said(column), of_rows or draft.said(column)) for column in beside}
    columns = [column for column in beside if _may_be_amounts(draft, column, saids[column])]
    if not columns:
        return None
    best = min(columns, key=lambda column: _preference(saids[column]))
    if not _are_likely_sieves(draft.texts(key), draft.said(key), saids[best]):
        return None

    key = _best_sizes(draft, key, stated_role(saids[best]))
    draft.give(key, Role.SIZE)
    size_series.guess_size_unit(draft, draft.texts(key), draft.heading(key))
    draft.give(best, Role.SIEVE_VALUE)
    for column in columns:
        role = stated_role(saids[column])
        is_weighed = role in (Role.RETAINED, Role.GROSS, Role.TARE)
        if column != best and is_weighed and not draft.table.columns_with(role):
            draft.give(column, role, _unit_of_amounts(saids[column]))
    describe(draft)
    shape = Shape(_sievings(draft, key, best), draft.table.size_unit)
    role = settle_values(draft, saids[best], shape)
    draft.set(columns=tuple(each for each in draft.table.columns if each.number != best))
    draft.give(best, role, _unit_of_amounts(saids[best]))

    rivals = [
        column for column in columns if _preference(saids[column]) == _preference(saids[best])
    ]
    if len(rivals) > 1 and role not in (Role.GROSS, Role.TARE):
        draft.doubt(f"The values are taken from {draft.name(best)}, not {draft.name(rivals[1])}.")
        draft.code_evidence = min(draft.code_evidence, 1)
    return draft


def _columns_beside(draft: Draft, key: int) -> list[int]:
    """List the table's other columns. Where its heading comes again, another table starts."""
    heading = draft.view.at(draft.table.first_row - 1, key)
    twins = [
        c for c in draft.free_columns if draft.view.at(draft.table.first_row - 1, c) == heading
    ]
    if heading and len(twins) > 1:
        end = min((column for column in twins if column > key), default=draft.width + 1)
        return list(range(key + 1, end))
    return [column for column in draft.free_columns if column != key]


def _may_be_amounts(draft: Draft, column: int, said: Meaning) -> bool:
    if not draft.holds_values(column) or said.names_sizes:
        return False
    # A sample's dry mass may stand in each of its rows.
    first_texts = draft.texts(column)[:3]
    if said.topic == "mass" and len(first_texts) > 1 and len(set(first_texts)) == 1:
        return first_texts[0].strip("0.,") == ""
    return said.topic in MEASURE_TOPICS or (said.may_be_code and said.topic != "burn")


def _find_rows(draft: Draft, key: int, beside: list[int]) -> None:
    """Go down the sizes until another table starts. Rows of other things are passed over."""
    view = draft.view
    # A column that stays the same from the first size to the next may name the test.
    has_codes = any(
        len(set(draft.texts(column)[:2])) == 1 and not _is_amount(draft, column)
        for column in beside
    )
    columns = [column for column in beside if draft.holds_values(column)]
    draft.rows = []
    seen: set[str] = set()
    for row in range(draft.table.first_row, len(view.rows)):
        text = view.at(row, key)
        if size_label(text) and (has_codes or text not in seen):
            draft.rows.append(row)
            seen.add(text)
        elif size_label(text) or (draft.rows and _is_header(view, row, key, columns)):
            draft.set(last_row=draft.rows[-1])
            return
        elif _names_a_sample(view, row):
            seen = set()
        elif not text and row - 1 in draft.rows[-1:] and has_values(view, row, columns):
            if not any(view.row(row + 1)) and not _has_pan(draft.texts(key)):
                draft.rows.append(row)
                _assume_pan(draft)
        elif text and has_values(view, row, columns) and not is_summary(text):
            is_word = re.search(r"[^\W\d]{4}|^[dD] ?\(?\d", text) and not re.match(r"[\d#]", text)
            if is_word or meaning(text).topic:
                draft.set(row_words={**draft.table.row_words, text: "skip"})
            if is_word and not meaning(text).topic and row - 1 in draft.rows[-1:]:
                draft.doubt(f"The row '{text}' is passed over. It may be the pan.")


def _is_amount(draft: Draft, column: int) -> bool:
    return draft.holds_values(column) and len(set(draft.texts(column))) > 1 + len(draft.rows) // 4


def _is_header(view: View, row: int, key: int, columns: list[int]) -> bool:
    if meaning(view.at(row, key)).names_sizes:
        return True
    stands_over_values = all(view.at(row, column) for column in (key, *columns))
    is_after_gap = not any(view.row(row - 1))
    return is_after_gap and stands_over_values and not has_values(view, row, columns)


def _has_pan(sizes: list[str]) -> bool:
    labels = [label for label in map(size_label, sizes) if label]
    return any(label.is_below or not label.roughly for label in labels)


def _assume_pan(draft: Draft) -> None:
    draft.set(row_words={**draft.table.row_words, "": "pan"})
    draft.doubt("The value without a size is taken for the pan, unless it is the total.")


def _names_a_sample(view: View, row: int) -> bool:
    labels = [said.label for said in statements_in(view.grid, row) if said.label.row == row]
    return any(role_of_label(label.text) == Role.SAMPLE for label in labels)


def _best_sizes(draft: Draft, key: int, role: Role) -> int:
    """Of two columns that are the edges of classes, choose. Else prefer one in metric units."""
    for lower, upper in ((key - 1, key), (key, key + 1)):
        lows = draft.texts(lower)
        highs = draft.texts(upper)
        if len(lows) > 2 and (lows[1:] == highs[: len(lows) - 1] or lows[:-1] == highs[1:]):
            labels = size_series.labels_of([lows[1], highs[1]])
            if len(labels) == 2 and labels[0].roughly > labels[1].roughly:
                lower, upper = upper, lower
            return upper if role == Role.PASSING else lower
    metric = [
        column
        for column in (key, key + 1, key - 1)
        if draft.said(column).names_sizes and length_unit_in(draft.heading(column)) in ("mm", "um")
    ]
    return metric[0] if metric and draft.texts(metric[0]) else key


def _sievings(draft: Draft, key: int, column: int) -> list[Sieving]:
    """Part the rows into tests: a size that comes again for a code starts the next."""
    code_columns = [each.number for each in draft.table.columns_with(Role.SAMPLE)]
    by_code: dict[tuple[str, ...], list[dict[str, str]]] = defaultdict(lambda: [{}])
    code: tuple[str, ...] = ()
    for row in draft.rows:
        texts = tuple(draft.view.at(row, each) for each in code_columns)
        code = texts if any(texts) else code
        size = draft.view.at(row, key) or "-"
        if size in by_code[code][-1]:
            by_code[code].append({})
        by_code[code][-1][size] = draft.view.at(row, column)
    return [list(test.items()) for tests in by_code.values() for test in tests]
