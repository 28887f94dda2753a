"""A spectrograph's result: the mean of a sample's burns, for copper and every other element."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from statistics import fmean
from typing import Any, NamedTuple

from beltlab.lab_reader.applying.amounts import Amounts, CellProblem
from beltlab.lab_reader.applying.lines import Line, Value
from beltlab.lab_reader.grids import Typed
from beltlab.lab_reader.language.values import says_below_limit
from beltlab.lab_reader.language.words import meaning, names_a_total, plain
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.results import Question, Unclear
from beltlab.lab_reader.sense import PERCENT_IN, StrayBurn, check_burns, checked_content_pct
from beltlab.lab_reader.views import NO_CELL, Cell
from estimators.errors import BadInput
from estimators.files.decimals import beyond_doubt

COPPER_IN = {"Cu": 1.0, "CuO": 0.79887, "Cu2O": 0.88819}
FORMULA_OF_ROLE = {Role.COPPER: "Cu", Role.CUO: "CuO", Role.CU2O: "Cu2O"}
MOST_TOTAL_PCT = 101.5
BELOW_FLAGS = ("<", "≤", "u", "nd", "bdl")

_SIGN_AND_UNCERTAINTY = re.compile(r"^[<≤][^\d.,]*|(?<=\d)\(\d\d?\)$|\)$| ?(±|\+/-).*")
_NUMBERING = re.compile(r"\b(\d+|burn|run|rep|reading|messung|mesure|lectura|no|nm)\b")


class _Content(NamedTuple):
    pct: float | None
    is_limit: bool
    """The content is below `pct`, or below a limit that is not given."""


def read_assay(amounts: Amounts, lines: list[Line]) -> dict[str, Any]:
    """Give the fields of the test's `Reading`."""
    burns_pct = []
    limits_pct = []
    cells = []
    for line, value in _copper_values(amounts, lines):
        pct, is_limit = _content(amounts, _with_qualifier(value.cell, line), line)
        if pct:
            pct = round(pct * COPPER_IN[_formula(amounts, value)], 12)
        if is_limit:
            limits_pct.append(pct)
        elif pct is not None:
            burns_pct.append(pct)
            cells.append(value.cell)
        if burns_pct and limits_pct:
            message = "Some burns of this sample are below the limit and some are not."
            raise CellProblem(value.cell, message)

    elements_pct, below_pct = _other_elements(amounts, lines)
    if limits_pct:
        below_pct["Cu"] = max(filter(None, limits_pct), default=None)
        return {"elements_pct": elements_pct, "below_pct": below_pct}
    workings = {}
    if len(burns_pct) > 1:
        workings["burns_pct"] = burns_pct
        try:
            check_burns(burns_pct)
        except StrayBurn as error:
            raise CellProblem(cells[error.index], str(error)) from None
    elements_pct = {"Cu": round(fmean(burns_pct), 12)} | elements_pct
    return {"elements_pct": elements_pct, "below_pct": below_pct, "workings": workings}


def has_copper(amounts: Amounts, lines: list[Line]) -> bool:
    return any(_formula(amounts, value) in COPPER_IN for line in lines for value in line.values)


def _formula(amounts: Amounts, value: Value) -> str:
    if value.role != Role.CONTENT:
        return FORMULA_OF_ROLE[value.role]
    said = meaning(value.key.text)
    if value.key.text == amounts.mapping.copper and not said.is_copper:
        return "Cu"
    return said.element if said.topic == "content" else ""


def _copper_values(amounts: Amounts, lines: list[Line]) -> list[tuple[Line, Value]]:
    copper = []
    for line in lines:
        copper += [(line, value) for value in line.values if _formula(amounts, value) in COPPER_IN]
    if not copper:
        raise CellProblem(lines[0].values[0].cell, "Its only copper result is a mean.")
    if len(copper) == 1:
        return copper
    chosen = [(line, value) for line, value in copper if value.key.text == amounts.mapping.copper]
    totals = [(line, value) for line, value in copper if names_a_total(value.key.text)]
    copper = chosen or totals or copper
    if not amounts.table.strict:
        copper = [pair for pair in copper if pair[1].cell.text.strip("-")] or copper[:1]

    names = list(dict.fromkeys(value.key.text for _line, value in copper))
    if len(names) > 1 and len({_without_numbering(name) for name in names}) > 1:
        options = {name: name for name in names}
        raise Unclear(Question("copper", "The file has several copper results.", options))
    return copper


def _without_numbering(name: str) -> tuple[str, ...]:
    return tuple(_NUMBERING.sub("", plain(name)).split())


def _with_qualifier(cell: Cell, line: Line) -> Cell:
    flag = line.facts.get(Role.QUALIFIER, NO_CELL).text.lower()
    if flag in BELOW_FLAGS:
        return cell._replace(text=f"<{cell.text}")
    if flag in (">", "≥"):
        return cell._replace(text=f">{cell.text}")
    return cell


def _content(amounts: Amounts, cell: Cell, line: Line) -> _Content:
    text = cell.text
    is_limit = False
    if beyond_doubt(text) is None:
        if not text:
            raise CellProblem(cell, "The copper cell is empty.")
        if says_below_limit(text):
            return _Content(None, True)
        if text[0] in ">≥" or plain(text) in ("bal", "balance", "rem", "rest"):
            raise CellProblem(cell, f"'{text}' is no measured content. Give the number.")
        is_limit = text[0] in "<≤"
        if not isinstance(text, Typed):
            cell = cell._replace(text=_SIGN_AND_UNCERTAINTY.sub("", text) or text)

    is_pct = (amounts.stated_unit(cell, line) or amounts.table.unit) == "pct"
    amount = amounts.at(cell, 100 if is_pct else math.inf)
    unit = amounts.stated_unit(cell, line, amount.unit)
    if not unit:
        unit = amounts.unstated_unit(PERCENT_IN, "the copper's")
    if unit not in PERCENT_IN:
        raise CellProblem(cell, "Its unit is no share of the sample's mass. Give percent or ppm.")
    try:
        return _Content(checked_content_pct(amount.number * PERCENT_IN[unit]), is_limit)
    except BadInput as error:
        raise CellProblem(cell, str(error)) from None


def _other_elements(
    amounts: Amounts, lines: list[Line]
) -> tuple[dict[str, float], dict[str, float | None]]:
    """Give their means and limits. They are kept where plain to read, and never hold up copper."""
    burns_pct = defaultdict(list)
    below_pct: dict[str, float | None] = {}
    for line in lines:
        for element, pct, is_limit in _contents_beside_copper(amounts, line):
            if is_limit:
                below_pct[element] = pct
            elif pct is not None:
                burns_pct[element].append(pct)
    means_pct = {
        element: round(sum(burns) / len(burns), 12)
        for element, burns in burns_pct.items()
        if element not in below_pct
    }
    # A form may give its traces in ppm below its main elements in percent, and say neither.
    if "unit" in amounts.table.assumed and sum(means_pct.values()) > MOST_TOTAL_PCT:
        return {}, {}
    return means_pct, below_pct


def _contents_beside_copper(
    amounts: Amounts, line: Line
) -> Iterator[tuple[str, float | None, bool]]:
    """Yield each element with the fields of its `_Content`."""
    named = []
    for value in line.values:
        if value.role == Role.CONTENT and _formula(amounts, value) not in COPPER_IN:
            named.append((_formula(amounts, value), value.cell.text, value.cell.unit))
    for column in line.other_elements:
        if column.number <= len(line.texts):
            named.append(
                (_element_under(column.heading), line.texts[column.number - 1], column.unit)
            )

    has_row_unit = Role.UNIT in line.facts
    try:
        unit_of_row = amounts.stated_unit(NO_CELL, line) or amounts.table.unit
    except BadInput:
        return
    for element, text, unit in named:
        if not (element and text):
            continue
        # The short way, for the many cells that hold nothing but a possible number.
        number = beyond_doubt(text)
        factor = PERCENT_IN.get(unit or unit_of_row)
        is_agreed = not (has_row_unit and unit)
        if number is not None and factor and is_agreed and number * factor <= 100:
            yield element, number * factor, False
            continue
        try:
            yield element, *_content(amounts, Cell(text, 0, 0, unit=unit), line)
        except BadInput:
            continue


@lru_cache(maxsize=1024)
def _element_under(heading: tuple[str, ...]) -> str:
    said = meaning(" ".join(heading).strip())
    return "" if said.is_copper else said.element
