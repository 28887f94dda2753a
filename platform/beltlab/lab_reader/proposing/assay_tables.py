"""Finding tables of contents: with the elements in a header row, or in a column."""

import re
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

from beltlab.lab_reader.language import vocabulary
from beltlab.lab_reader.language.words import Meaning, meaning, names_a_total, plain
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.proposing.describing import describe
from beltlab.lab_reader.proposing.drafts import SAMPLED_ROWS, Draft
from beltlab.lab_reader.proposing.outlines import (
    has_values,
    is_mostly_numbers,
    long_draft,
    wide_draft,
)
from beltlab.lab_reader.sense import GRAMS_IN, PERCENT_IN
from beltlab.lab_reader.views import View
from estimators.files.decimals import read_ungrouped

ROLE_OF_FORMULA = {"Cu": Role.COPPER, "CuO": Role.CUO, "Cu2O": Role.CU2O}
WHOLE_PCT = (97, 101.5)
"""Where all elements add up to this, their unit is evident."""
_MAY_NAME_COPPER = re.compile("cu|kupf|copp|cob", re.IGNORECASE)
_COPPER_WITH_AFFIX = re.compile(r"(?!Cu\b)([A-Z]{0,2}Cu[A-Z]{0,2}|T?CUT?)(?![A-Za-z])")
"""Labs mark a method or a part in their own ways: TCu, CUT, ASCu."""


def assay_drafts(view: View) -> Iterator[Draft | None]:
    for row, cells in enumerate(view.rows):
        places = enumerate(cells, 1)
        named = [column for column, text in places if _MAY_NAME_COPPER.search(text)]
        columns = [column for column in named if meaning(cells[column - 1]).is_copper]
        affixed = [column for column in named if _may_head_copper(cells[column - 1])]
        if columns and not is_mostly_numbers(view, row):
            yield _elements_in_header(view, row, columns)
        elif affixed and not view.is_across and not is_mostly_numbers(view, row):
            yield _copper_by_guess(view, row, affixed)
        if not view.is_across:
            yield from (_elements_in_column(view, row, column) for column in columns)


def _may_head_copper(text: str) -> bool:
    said = meaning(text)
    may_be_content = not said.topic and said.unit in ("", *PERCENT_IN)
    return may_be_content and bool(_COPPER_WITH_AFFIX.match(text))


def _copper_by_guess(view: View, row: int, affixed: list[int]) -> Draft | None:
    """Take the one whose T may stand for the total, or else the first."""
    column = max(affixed, key=lambda each: "T" in view.at(row, each))
    draft = wide_draft(view, row, [column])
    if draft is None:
        return None
    draft.give(column, Role.COPPER, draft.said(column).unit)
    return _completed(draft, row)


def _elements_in(texts: list[str]) -> set[str]:
    return {meaning(text).element for text in texts if meaning(text).topic == "content"}


def _are_elements(texts: list[str]) -> bool:
    named = [text for text in texts if meaning(text).topic == "content"]
    has_copper = any(meaning(text).is_copper for text in named)
    return has_copper and len(_elements_in(named)) > 1 and 2 * len(named) > len(texts)


def _elements_in_header(view: View, row: int, copper: list[int]) -> Draft | None:
    header = list(view.row(row))
    is_alone = len(_elements_in(header)) == 1 and not meaning(header[copper[0] - 1]).unit
    # Beside D60 or Cc, a bare Cu is the coefficient of uniformity.
    if is_alone and any(re.fullmatch(r"c[cz]|d ?[136]0.{0,6}", text.lower()) for text in header):
        return None
    if is_alone and view.is_across and all(meaning(text).topic != "element" for text in header):
        return None
    draft = wide_draft(view, row, copper)
    if draft is None or any(_are_elements(draft.texts(c)) for c in range(1, copper[0])):
        return None

    copper = [column for column in copper if draft.said(column).is_copper and draft.texts(column)]
    copper = [column for column in copper if draft.said(column).unit not in GRAMS_IN]
    copper = [column for column in copper if draft.said(column).unit != "solution"] or copper
    copper = [column for column in copper if draft.said(column).element == "Cu"] or copper
    copper = [column for column in copper if not draft.said(column).is_mean] or copper
    totals = [column for column in copper if names_a_total(draft.heading(column))]
    if totals and len(copper) > 1:
        draft.doubt(f"Of several copper results, {draft.name(totals[0])} is taken.", "copper")
    for column in copper:
        said = draft.said(column)
        draft.give(column, ROLE_OF_FORMULA[said.element], said.unit)
    return _completed(draft, row) if copper else None


def _completed(draft: Draft, row: int) -> Draft:
    """Give the columns beside the copper their roles."""
    copper = draft.value_columns[0]
    if any(map(_may_head_copper, draft.view.row(row))):
        draft.doubt(f"The copper is taken from {draft.name(copper)}. It may be only a part of it.")
    for column in draft.free_columns:
        said = draft.said(column)
        is_other = said.topic == "content" and not said.is_copper and not said.is_mean
        if is_other and draft.holds_values(column):
            draft.give(column, Role.OTHER_ELEMENT, said.unit)
        elif qualifies_copper(draft, column):
            draft.give(column, Role.QUALIFIER)
    _find_column_of_units(draft, copper)
    describe(draft)
    _guess_unit(draft)
    return draft


def qualifies_copper(draft: Draft, column: int) -> bool:
    """Tell whether it may hold a "<" for the copper: by its name, or as it stands right after."""
    if not vocabulary.QUALIFIER.search(plain(draft.heading(column))):
        return False
    element = draft.said(column).element or draft.said(column - 1).element
    return element == "Cu"


def _find_column_of_units(draft: Draft, first_value: int) -> None:
    """Rows may each say what they hold. If only some give a content's unit, those are results."""
    for column in [column for column in draft.free_columns if column < first_value]:
        words = list(dict.fromkeys(draft.texts(column)))
        with_unit = [word for word in words if meaning(word).unit in PERCENT_IN]
        topics = {meaning(word).topic for word in with_unit}
        if draft.said(column).topic == "sample" or not topics or topics - {"unit only", "value"}:
            continue
        draft.give(column, Role.UNIT)
        for word in words:
            if word not in with_unit and topics == {"value"}:
                draft.skip(column, word)
                draft.doubt(f"The rows that say '{word}' are passed over.")
        return


def _elements_in_column(view: View, copper_row: int, key: int) -> Draft | None:
    start = copper_row
    others = [column for column in range(1, len(view.row(copper_row)) + 1) if column != key]
    while start > 1 and view.at(start - 1, key) and has_values(view, start - 1, others):
        if meaning(view.at(start - 1, key)).is_copper:
            return None  # That row has found this table.
        if meaning(view.at(start - 1, key)).topic == "element":
            break
        start -= 1
    draft = long_draft(view, start, key, lambda said: said.topic == "element")
    for row in range(start + 1, len(view.rows)):
        if meaning(view.at(row, key)).topic == "element" or not any(view.row(row)):
            if not has_values(view, row + 1, others) or any(view.row(row)):
                draft.set(last_row=draft.rows[-1])
                break
        elif has_values(view, row, others):
            draft.rows.append(row)
    if draft.said(key).topic != "element" and not _are_elements(draft.texts(key)):
        return None

    filled = [column for column in others if draft.holds_values(column)]
    named = [column for column in filled if _heads_contents(draft.said(column))]
    # A heading over several columns may reach further than they do.
    lowest = draft.table.first_row - 1
    named = [c for c in named if _heads_contents(meaning(view.at(lowest, c)))] or named
    columns = [column for column in named if not draft.said(column).is_mean] or named
    if not columns:
        columns = [column for column in filled if draft.said(column).may_be_code and column > key]
    if not columns:
        return None
    draft.give(key, Role.ELEMENT)
    for column in columns:
        draft.give(column, Role.CONTENT, draft.said(column).unit)
    for column in draft.free_columns:
        if vocabulary.QUALIFIER.search(plain(draft.heading(column))):
            draft.give(column, Role.QUALIFIER)
    describe(draft)
    if len(columns) > 1:
        draft.doubt(f"{len(columns)} columns are averaged, as the burns of one sample.")
    elif not named:
        draft.doubt(f"The contents are taken from {draft.name(columns[0])}.")
    if not any(meaning(text).unit for text in draft.texts(key)):
        _guess_unit(draft)
    return draft


def _heads_contents(said: Meaning) -> bool:
    return said.topic in ("value", "mean") or (
        said.topic == "unit only" and said.unit in PERCENT_IN
    )


def _guess_unit(draft: Draft) -> None:
    table = draft.table
    if table.columns_with(Role.UNIT) or any(
        c.unit for c in table.columns if c.number in draft.value_columns
    ):
        return
    titled = {title.unit for title in draft.titles if title.unit in PERCENT_IN}
    if len(titled) == 1:
        draft.set(unit=titled.pop())
        return

    columns = [each.number for each in table.columns_with(Role.OTHER_ELEMENT)]
    columns.append(draft.value_columns[0])
    analyses = [[draft.view.at(row, c) for c in columns] for row in draft.rows[:SAMPLED_ROWS]]
    if table.columns_with(Role.ELEMENT):
        analyses = [draft.texts(columns[0])]
    totals = [_total(texts) for texts in analyses if len(texts) > 1]
    if totals and WHOLE_PCT[0] <= median(totals) <= WHOLE_PCT[1]:
        draft.assume("unit", "pct", "The file does not give the copper's unit.")


def _total(texts: list[str]) -> float:
    total = 0.0
    for text in texts:
        with suppress(ValueError):
            total += read_ungrouped(text)
    return total
