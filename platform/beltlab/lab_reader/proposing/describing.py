"""Guessing what stands beside a table's values: the codes, dates, units and a form's cells."""

import re
from collections import Counter

from beltlab.lab_reader.language import forms
from beltlab.lab_reader.language.dates import is_clock
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.summaries import is_summary
from beltlab.lab_reader.language.values import is_numeric
from beltlab.lab_reader.language.vocabulary import HINTS_AT_CODES, SURE_RANK
from beltlab.lab_reader.language.words import DESCRIBING_ROLES, meaning, plain
from beltlab.lab_reader.mapping import ASSAY_ROLES, FormCell, Role
from beltlab.lab_reader.proposing.drafts import Draft
from beltlab.lab_reader.views import Cell

SIEVE_FACTS = (Role.DRY_MASS, Role.WASHED_MASS, Role.WASH_LOSS, Role.TOTAL_MASS)
WEIGHING_FACTS = (Role.MOISTURE, Role.BASIS)
FOOT_ROWS = 10
REPORT_HEAD_ROWS = 40
NEAR_COLUMNS = 3
_DATE = re.compile(r"\d{1,4}[-./]\d\d?[-./]\d{2,4}|\d\d?:\d\d")


def describe(draft: Draft) -> None:
    give_facts(draft)
    statements = _statements_around(draft)
    _give_code(draft, statements.pop(Role.SAMPLE, []))
    _give_cells(draft, statements)

    table = draft.table
    carrying = (Role.SIZE, Role.ELEMENT, Role.BURN, Role.LABEL, Role.TEST)
    has_rows_of_units = draft.view.is_across and table.columns_with(Role.UNIT)
    draft.set(codes_carry_down=bool(table.columns_with(*carrying) or has_rows_of_units))
    code_columns = table.columns_with(Role.SAMPLE)
    if len(code_columns) == 1:
        _look_at_repeats(draft, code_columns[0].number)
    if not draft.is_named:
        draft.doubt("No heading names the sieves beyond doubt. They are recognised by their look.")
    if any(not any(draft.view.row(row - 1)) for row in draft.rows[1:]) and not table.has_sizes:
        draft.doubt("The table is taken to go on after an empty row.")


def give_title_cells(draft: Draft) -> None:
    """Take in when and where a plain file's titles say that its samples were taken."""
    statements: dict[Role, list[forms.Statement]] = {}
    for role, (said, *_others) in _statements_around(draft).items():
        is_a_title = said.label.row == said.value.row < draft.table.header_rows[0]
        if is_a_title and role in (Role.SAMPLED, Role.STREAM, Role.PURPOSE, Role.STATUS):
            statements[role] = [said]
    _give_cells(draft, statements)


def _give_cells(draft: Draft, statements: dict[Role, list[forms.Statement]]) -> None:
    cells = [
        FormCell(said.value.address, role)
        for role, (said, *_others) in statements.items()
        if _concerns(draft, role) and _is_plausible(role, said.value.text)
    ]
    draft.set(cells=(*draft.table.cells, *cells))


def give_facts(draft: Draft) -> None:
    """Give the columns whose headings describe a test their roles."""
    found: dict[Role, list[int]] = {}
    for column in draft.free_columns:
        role = _role_by_heading(draft, column)
        if role and role != Role.SAMPLE and _concerns(draft, role):
            found.setdefault(role, []).append(column)

    # The day and the time of sampling may stand in two columns, of which only one says so.
    sampled = found.get(Role.SAMPLED, [])
    dated = found.get(Role.DATE, [])
    clocks = [column for column in sampled + dated if any(map(is_clock, draft.texts(column)))]
    lacks_day = sampled and set(sampled) <= set(clocks)
    if lacks_day or (sampled and dated and set(dated) <= set(clocks)):
        found[Role.SAMPLED] = sampled + found.pop(Role.DATE, [])

    for role, columns in found.items():
        for column in columns[: 2 if role in (Role.SAMPLED, Role.DATE) else 1]:
            draft.give(column, role, draft.said(column).unit if role in SIEVE_FACTS else "")


def _role_by_heading(draft: Draft, column: int) -> Role | None:
    said = draft.said(column)
    words = plain(draft.heading(column))
    if said.topic in ("mass", "net") and draft.holds_values(column):
        return forms.role_of_label(draft.heading(column))
    if said.topic == "burn" and not draft.table.columns_with(*ASSAY_ROLES):
        return Role.TEST
    if re.fullmatch(r"(result |row )?typ(e|o)?", words):
        return Role.BURN
    role = DESCRIBING_ROLES.get(said.topic)
    texts = draft.texts(column)[:3]
    if role and texts and not draft.table.strict:
        return role if any(_is_plausible(role, text) for text in texts) else None
    return role


def _concerns(draft: Draft, role: Role) -> bool:
    table = draft.table
    if table.columns_with(role):
        return False
    if role in SIEVE_FACTS:
        return table.has_sizes
    if role in WEIGHING_FACTS:
        return bool(table.columns_with(Role.MASS, Role.GROSS)) and not table.has_sizes
    return role != Role.UNIT or not table.has_sizes


def _is_plausible(role: Role, text: str) -> bool:
    if role in (*SIEVE_FACTS, Role.MOISTURE):
        return is_numeric(text)
    if role in (Role.SAMPLED, Role.DATE):
        return bool(re.search(r"\d\D+\d", text))
    return role != Role.UNIT or bool(meaning(text.lower()).unit)


def _statements_around(draft: Draft) -> dict[Role, list[forms.Statement]]:
    """List each role's statements, the surest first: above the table, amid it or in its foot."""
    grid = draft.view.grid
    used = [column.number for column in draft.table.columns]
    own_rows = {*draft.table.header_rows, *draft.rows}
    top = min(own_rows)
    bottom = max(own_rows)
    own_columns = range(min(used) - 1, max(used))
    if draft.view.is_across:
        top, bottom = min(used), max(used)
        own_columns = range(min(own_rows) - 1, max(own_rows))
        own_rows = set(range(top, bottom + 1))

    later_rows = range(max(top, 1), min(bottom + FOOT_ROWS, top + 100, len(grid.rows)))
    statements = []
    form_rows = forms.rows_of_form(grid, top)
    # A report names its sample once, above all of its tables.
    earlier_rows = range(min([*form_rows, top, REPORT_HEAD_ROWS]) - 1, 0, -1)
    for row in [*form_rows, *later_rows, *earlier_rows]:
        for said in forms.statements_in(grid, row):
            is_code = forms.role_of_label(said.label.text) == Role.SAMPLE
            if row in earlier_rows and not (is_code and said.label.row == row):
                continue
            cells = (said.label, said.value)
            if not any(each.row in own_rows and each.column in own_columns for each in cells):
                statements.append(said)
    statements = [said for said in statements if not _belongs_to_a_column(draft, said)]

    def sureness(said: forms.Statement) -> tuple[int, bool, bool]:
        label = meaning(said.label.text)
        return label.rank, label.basis != "dry", said.may_be_next_label

    by_role: dict[Role, list[forms.Statement]] = {}
    for said in sorted(statements, key=sureness):
        role = forms.role_of_label(said.label.text)
        if role:
            by_role.setdefault(role, []).append(said)
    return by_role


def _belongs_to_a_column(draft: Draft, said: forms.Statement) -> bool:
    """A heading with its first value looks like a label with its value."""
    label = said.label
    if draft.view.is_across:
        return (
            label.column + 1 in draft.table.header_rows and said.value.column + 1 in draft.rows[1:]
        )
    return label.row in draft.table.header_rows and said.value.row != label.row


def _give_code(draft: Draft, statements: list[forms.Statement]) -> None:
    """Take the codes from the surest place that has any."""
    statement = next(iter(statements), None)
    headed = [column for column in draft.free_columns if draft.said(column).topic == "sample"]
    headed = [column for column in headed if _codes_in(draft, column)]
    headed.sort(key=lambda column: draft.said(column).rank)
    unheaded = _columns_like_codes(draft)
    several = [c for c in unheaded if len(_codes_in(draft, c)) > 1 and not draft.holds_values(c)]
    is_sure = statement and meaning(statement.label.text).rank < SURE_RANK

    if headed and draft.said(headed[0]).rank < SURE_RANK:
        _take_column(draft, headed[0], 3 if len(_codes_in(draft, headed[0])) > 1 else 2)
        if len(_codes_in(draft, headed[0])) < max(len(_codes_in(draft, c)) for c in headed):
            draft.doubt(f"The codes are taken from {draft.name(headed[0])}.")
    elif several and draft.view.is_across:
        _take_column(draft, several[0], 3)
        if statement or any(meaning(code).topic == "burn" for code in draft.texts(several[0])):
            draft.doubt(f"The codes are taken from {draft.name(several[0])}. They may be repeats.")
    elif statement and is_sure and not (several and _has_a_row_a_sample(draft, several[0])):
        has_rival = any(other.label == statement.label for other in statements[1:])
        _take_cell(draft, statement.value, 2, is_guess=has_rival or statement.may_be_next_label)
    elif headed or several or (unheaded and not statement):
        column = (headed or several or unheaded)[0]
        _take_column(draft, column, 2 if headed else 1)
        draft.doubt(f"The codes are taken from {draft.name(column)}.")
        _complete_codes(draft, sorted(unheaded))
    else:
        cell = statement.value if statement else _name_above(draft)
        if cell:
            _take_cell(draft, cell, 1, is_guess=True)


def _has_a_row_a_sample(draft: Draft, column: int) -> bool:
    """Then the code above the table is that of the whole job."""
    is_long = draft.table.columns_with(Role.SIZE, Role.ELEMENT)
    are_burns = any(meaning(code).topic or code.isdigit() for code in _codes_in(draft, column))
    return not is_long and not are_burns


def _complete_codes(draft: Draft, others: list[int]) -> None:
    """If a sieve, an element or a mass comes twice for a code, more columns may belong to it."""
    keys = [column.number for column in draft.table.columns_with(Role.SIZE, Role.ELEMENT)]
    if not keys and not draft.table.columns_with(Role.MASS, Role.GROSS):
        return
    keys += [column.number for column in draft.table.columns_with(Role.SAMPLE, Role.TEST)]

    def distinct_rows(columns: list[int]) -> int:
        return len({tuple(draft.view.at(row, each) for each in columns) for row in draft.rows})

    for column in others:
        if column in draft.free_columns and distinct_rows([*keys, column]) > distinct_rows(keys):
            keys.append(column)
            draft.give(column, Role.SAMPLE)
            draft.doubt(f"What stands in {draft.name(column)} is added to the codes.")


def _codes_in(draft: Draft, column: int) -> set[str]:
    # A code may be written once, in the first of its rows, though that one is no result.
    written = draft.texts(column) or [draft.view.at(row, column) for row in draft.skipped_rows]
    texts = {text for text in written if text and not is_summary(text)}
    if not draft.view.is_across:
        return texts
    if any(meaning(text).topic in ("passing", "retained") for text in texts):
        return set()  # These are the headings of one sample's columns.
    if len(draft.rows) == 1 and draft.said(column).topic != "sample":
        # A word above the only column of values is more often their heading.
        texts = {text for text in texts if not re.fullmatch(r"\D{3,}", text)}
    return {text for text in texts if meaning(text).may_be_code}


def _columns_like_codes(draft: Draft) -> list[int]:
    """List the columns that may be codes though no heading says so, the likeliest first."""
    other_elements = [column.number for column in draft.table.columns_with(Role.OTHER_ELEMENT)]
    first_value = min(draft.value_columns + other_elements)
    is_long = bool(draft.table.columns_with(Role.SIZE, Role.ELEMENT))
    columns = []
    for column in draft.free_columns:
        texts = draft.texts(column)
        is_near = first_value - NEAR_COLUMNS <= column < first_value
        may_be_code = is_near if draft.view.is_across else draft.said(column).may_be_code
        if not may_be_code or not _codes_in(draft, column) or any(map(_DATE.match, texts)):
            continue
        are_numbers = draft.holds_values(column)
        if is_long and (all(map(size_label, texts)) and len(set(texts)) == len(texts)):
            continue
        # Words behind the values that come again, such as a class of soil, describe a sample.
        if not is_long and column > first_value and len(set(texts)) < len(texts):
            continue
        if not are_numbers or (column < first_value and all(map(str.isdigit, texts))):
            columns.append(column)
    # Of a handheld instrument's readings, each is another sample.
    columns += [column.number for column in draft.table.columns_with(Role.BURN) if not is_long]
    columns = [column for column in columns if _codes_in(draft, column)]

    def likelihood(column: int) -> tuple[bool, bool, int, int]:
        is_hinted = bool(HINTS_AT_CODES.search(plain(draft.heading(column))))
        nearness = column if draft.view.is_across else -column
        return is_hinted, not draft.holds_values(column), len(_codes_in(draft, column)), nearness

    return sorted(columns, key=likelihood, reverse=True)


def _name_above(draft: Draft) -> Cell | None:
    """Find a short name right above the table's first column."""
    if draft.view.is_across or not draft.table.header_rows:
        return None
    first_column = min(column.number for column in draft.table.columns)
    cell = draft.view.cell(draft.table.header_rows[0] - 1, first_column)
    is_a_name = cell.text and len(cell.text.split()) <= 2 and not meaning(cell.text).topic
    return cell if is_a_name and not is_numeric(cell.text) and ":" not in cell.text else None


def _take_column(draft: Draft, column: int, evidence: int) -> None:
    draft.set(columns=tuple(each for each in draft.table.columns if each.number != column))
    draft.give(column, Role.SAMPLE)
    draft.code_evidence = evidence
    if draft.view.is_across:
        for text in dict.fromkeys(draft.texts(column)):
            if not meaning(text).may_be_code and not is_summary(text):
                draft.skip(column, text)
                draft.doubt(f"'{text}' is taken for no sample.")


def _take_cell(draft: Draft, cell: Cell, evidence: int, is_guess: bool) -> None:
    if is_guess:
        draft.doubt(f"'{cell.text[:40]}' in {cell.address} is taken for the sample's code.")
    draft.set(cells=(FormCell(cell.address, Role.SAMPLE),))
    draft.code_evidence = evidence
    if draft.table.columns_with(Role.SIZE, Role.ELEMENT, Role.BURN, Role.LABEL):
        return
    # The rows are that sample's burns, or its means and limits.
    for column in draft.free_columns:
        texts = draft.texts(column)
        if column < min(draft.value_columns) and not all(map(is_numeric, texts)):
            draft.give(column, Role.BURN)
            for text in texts:
                if meaning(text).topic == "ignore" and not is_summary(text):
                    draft.skip(column, text)
            return


def _look_at_repeats(draft: Draft, column: int) -> None:
    counts = Counter(text for text in draft.texts(column) if not is_summary(text))
    repeated = [code for code, count in counts.items() if count > 1]
    if not repeated or draft.table.columns_with(Role.SIZE, Role.ELEMENT, Role.TEST, Role.LABEL):
        return
    if draft.table.has_sizes:
        draft.set(rows_are_tests=True)
        draft.doubt(f"'{repeated[0]}' has several rows. Each is taken for a test of its own.")
    elif not draft.table.columns_with(Role.BURN):
        draft.doubt(f"'{repeated[0]}' has several rows. They are averaged.")
