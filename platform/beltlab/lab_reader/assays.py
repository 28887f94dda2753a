"""A spectrograph's result: the mean of a sample's burns, for copper and every other element."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from itertools import chain
from statistics import fmean, median
from typing import Any

from beltlab.lab_reader.asking import Reader
from beltlab.lab_reader.cells import Entry, Series
from beltlab.lab_reader.grids import Typed
from beltlab.lab_reader.results import Unclear
from beltlab.lab_reader.weighings import GRAMS
from beltlab.lab_reader.words import is_copper, meaning, plain
from estimators.errors import BadInput
from estimators.files.decimals import beyond_doubt

PERCENT = {"pct": 1.0, "ppm": 1e-4, "ppb": 1e-7, "permille": 0.1}
COPPER_IN = {"Cu": 1.0, "CuO": 0.79887, "Cu2O": 0.88819}
BURNS_WITHIN, BURNS_WITHIN_PCT = 0.1, 0.5
"""A burn that is further than both from the others is of another sample, or mistyped."""

EMPTY = "The copper cell is empty."

_BELOW = re.compile(
    r"n ?d|n n|bdl|bld|bql|lod|loq|[lm]?dl|ld|lq|ng|nwg|bg|not detected|non detecte|no detectado"
    r"|nicht nachweisbar|below .*|traces?|spuren|trazas"
)
_BARE = re.compile(r"[\d.,]+")
_NUMBERED = re.compile(r"\b(\d+|burn|run|rep|reading|messung|mesure|lectura|no|nm)\b")


class Assays:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._columns = reader, cache(self._columns_under)
        self._other_content = lru_cache(maxsize=4096, typed=True)(self._content_if_plain)

    def __call__(self, reader: Reader, lines: list[Series]) -> dict[str, Any]:
        contents, limits = [], []
        for line, entry in self._burns(lines):
            with reader.at(entry.value) as text:
                value, below = self._content(text, self._stated(line, entry))
                share = COPPER_IN[meaning(entry.key.text).element]
                if below:
                    limits.append(value and round(value * share, 12))
                elif value is not None:
                    contents.append((round(value * share, 12), entry))
                if contents and limits:
                    raise BadInput(
                        "Some burns of this sample are below the limit and some are not."
                    )
        single = [line for line in lines if not line.measure.mean]
        elements, below_pct = self._others(single or lines)
        if limits:
            limit = max((value for value in limits if value), default=None)
            return {"elements_pct": elements, "below_pct": below_pct | {"Cu": limit}}
        values = [value for value, _ in contents]
        if len(values) > 1:
            self._check_spread(contents)
        return {
            "elements_pct": {"Cu": round(fmean(values), 12)} | elements,
            "below_pct": below_pct,
            "workings": {"burns_pct": values} if len(values) > 1 else {},
        }

    def _burns(self, lines: list[Series]) -> list[tuple[Series, Entry]]:
        """An average that the file gives beside its burns is not averaged in again."""
        copper = [(line, e) for line in lines for e in line.entries if e.key.text in self._copper]
        given = [(line, entry) for line, entry in copper if entry.value.text.strip("-")]
        if self._reader.table.is_plain:
            given = copper
        if not given:
            with self._reader.at(copper[0][1].value if copper else lines[0].sample):
                raise BadInput(EMPTY if copper else "It has no copper result.")
        burns = [(ln, e) for ln, e in given if not (ln.measure.mean or meaning(e.key.text).mean)]
        return burns or given

    def _check_spread(self, contents: list[tuple[float, Entry]]) -> None:
        values = [value for value, _ in contents]
        middle = median(values) if len(values) > 2 else values[0]
        furthest, entry = max(contents, key=lambda pair: abs(pair[0] - middle))
        if abs(furthest - middle) > max(BURNS_WITHIN * middle, BURNS_WITHIN_PCT):
            with self._reader.at(entry.value):
                raise BadInput(
                    f"{furthest:g} % is too far from {middle:g} % for a burn of one sample."
                )

    def _content(self, text: str, stated: str) -> tuple[float | None, bool]:
        """In percent, and whether that is only the limit that it was below."""
        number, below = (text, False) if _BARE.fullmatch(text) else _number_in(text)
        if below and not number:
            return None, True
        value, own = self._reader.amount(number, 100 if stated == "pct" else math.inf)
        if own and stated not in ("", own):
            raise BadInput(f"'{text}' has another unit than its heading. Convert the value.")
        if (unit := own or stated or self._unstated) not in PERCENT:
            raise BadInput("Its unit is no share of the sample's mass. Give percent or ppm.")
        if not 0 <= (content := value * PERCENT[unit]) <= 100:
            raise BadInput(f"{content:g} % is not between 0 and 100. Check the column.")
        return content, below

    def _stated(self, line: Series, entry: Entry) -> str:
        beside = _unit_of_row(line)
        if entry.unit and beside not in ("", entry.unit) and entry.key.row != entry.value.row:
            raise BadInput(f"'{beside}' is not the unit that the heading names. Convert the value.")
        return entry.unit or beside or self._in_title

    def _others(self, lines: list[Series]) -> tuple[dict[str, float], dict[str, float | None]]:
        """They are kept where they are plain to read, and never hold up the copper."""
        if len(lines) == 1:
            return self._others_in(lines[0])
        found, below_pct = defaultdict(list), dict[str, float | None]()
        for contents, limits in map(self._others_in, lines):
            below_pct |= limits
            for element, value in contents.items():
                found[element].append(value)
        means = {name: round(fmean(v), 12) for name, v in found.items() if name not in below_pct}
        return means, below_pct

    def _others_in(self, line: Series) -> tuple[dict[str, float], dict[str, float | None]]:
        found, below_pct, burns = dict[str, float](), {}, dict[str, list[float]]()
        for (element, unit), text in self._beside_copper(line):
            if not (element and text):
                continue
            value, below = _bare_content(text, unit), False
            if value is None:
                value, below = self._other_content(text, unit)
            if below:
                below_pct[element] = value
            elif value is not None and element in found:
                burns.setdefault(element, [found[element]]).append(value)
            elif value is not None:
                found[element] = value
        found |= {name: round(fmean(values), 12) for name, values in burns.items()}
        return {name: v for name, v in found.items() if name not in below_pct}, below_pct

    def _content_if_plain(self, text: str, unit: str) -> tuple[float | None, bool]:
        try:
            value, below = self._content(text, unit)
        except BadInput:
            return None, False
        return value and round(value, 12), below

    def _beside_copper(self, line: Series) -> Iterator[tuple[tuple[str, str], str]]:
        """Each value, after its element and unit."""
        own = []
        for entry in line.entries:
            if entry.value.text and _other_element(entry.key.text):
                with suppress(BadInput):
                    column = self._column(entry.key.text, self._stated(line, entry))
                    own.append((column, entry.value.text))
        headings, units, texts = line.others
        return chain(
            own, zip(self._columns(headings, units, _unit_of_row(line)), texts, strict=True)
        )

    def _columns_under(
        self, headings: tuple[str, ...], units: tuple[str, ...], beside: str
    ) -> list[tuple[str, str]]:
        return [
            ("", "")
            if unit and beside not in ("", unit)
            else self._column(heading, unit or beside or self._in_title)
            for heading, unit in zip(headings, units, strict=True)
        ]

    def _column(self, heading: str, unit: str) -> tuple[str, str]:
        """Its element and unit. No element, if the unit is in doubt."""
        return _other_element(heading) if unit or self._all_fit else "", unit

    @cached_property
    def _copper(self) -> set[str]:
        """The headings of the copper: one, or several that are its burns."""
        keys = dict.fromkeys(
            entry.key.text
            for line in self._reader.table.series
            for entry in line.entries
            if entry.value.text
        )
        named = [key for key in keys if is_copper(meaning(key))]
        named = [key for key in named if meaning(key).element == "Cu"] or named
        named = [key for key in named if meaning(key).unit not in GRAMS] or named
        if not named:
            return {
                e.key.text
                for e in self._reader.table.series[0].entries
                if is_copper(meaning(e.key.text))
            }
        single = [key for key in named if not meaning(key).mean] or named
        if len({" ".join(_NUMBERED.sub("", plain(key)).split()) for key in single}) == 1:
            return set(named)
        in_one_line = any(
            sum(e.key.text in single and bool(e.value.text) for e in line.entries) > 1
            for line in self._reader.table.series
        )
        if not in_one_line:
            return set(named)
        total = next((key for key in named if re.search(r"\b(tot|gesamt)", plain(key))), "")
        return {self._reader.ask("copper", "The file has several copper results.", named, total)}

    @cached_property
    def _in_title(self) -> str:
        return self._reader.stated_unit(PERCENT)

    @cached_property
    def _totals(self) -> list[float]:
        totals = []
        for line in self._reader.table.series[:200]:
            by_element = {}
            headings = [*(entry.key.text for entry in line.entries), *line.others.headings]
            for heading, text in zip(headings, line.texts, strict=True):
                with suppress(BadInput):
                    by_element[meaning(heading).element] = self._reader.number(text, 100)
            totals += [sum(by_element.values())] if len(by_element) > 1 else []
        return totals

    @cached_property
    def _unstated(self) -> str:
        whole = bool(self._totals) and 97 <= median(self._totals) <= 101.5
        text = "The file does not give the copper's unit."
        return self._reader.ask("unit", text, ("pct", "ppm", "ppb"), evident="pct" if whole else "")

    @cached_property
    def _all_fit(self) -> bool:
        """A form may give traces in ppm below its main elements in percent, and say neither."""
        try:
            return max(self._totals, default=0) * PERCENT[self._unstated] <= 101.5
        except Unclear:
            return False


def _number_in(text: str) -> tuple[str, bool]:
    """Without its sign and uncertainty, and whether the content is below it."""
    if not text:
        raise BadInput(EMPTY)
    below = text[0] in "<≤"
    if not re.search(r"\d", text) and (below or _BELOW.fullmatch(plain(text))):
        return "", True
    if text[0] in ">≥" or plain(text) in ("bal", "balance", "rem", "rest"):
        raise BadInput(f"'{text}' is no measured content. Give the number.")
    if isinstance(text, Typed):
        return text, False
    return re.sub(r"^[<≤][^\d.,]*|(?<=\d)\(\d\d?\)$|\)$| ?(±|\+/-).*", "", text) or text, below


def _bare_content(text: str, unit: str) -> float | None:
    """The short way to percent, for the many cells that hold nothing but a possible number."""
    value, factor = beyond_doubt(text), PERCENT.get(unit)
    if value is None or factor is None or value * factor > 100:
        return None
    return round(value * factor, 12)


def _other_element(heading: str) -> str:
    said = meaning(heading)
    return "" if is_copper(said) or said.mean else said.element


def _unit_of_row(line: Series) -> str:
    text = line.fields["unit"].text if "unit" in line.fields else ""
    return meaning(text).unit or text
