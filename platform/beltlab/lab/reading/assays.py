"""A spectrograph's result: the mean of a sample's burns, for copper and every other element."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from statistics import fmean, median
from typing import Any

from beltlab.lab.reading.asking import Reader
from beltlab.lab.reading.cells import Entry, Series
from beltlab.lab.reading.results import Unclear
from beltlab.lab.reading.words import is_copper, meaning, plain
from estimators.errors import BadInput

PERCENT = {"pct": 1.0, "ppm": 1e-4, "ppb": 1e-7, "permille": 0.1}
COPPER_IN = {"Cu": 1.0, "CuO": 0.79887, "Cu2O": 0.88819}
BURNS_WITHIN, BURNS_WITHIN_PCT = 0.1, 0.5
"""A burn that is further than both from the others is of another sample, or mistyped."""

_BELOW = re.compile(
    r"n ?d|n n|bdl|bld|bql|lod|loq|[lm]?dl|ld|lq|ng|nwg|bg|not detected|non detecte|no detectado"
    r"|nicht nachweisbar|below .*|traces?|spuren|trazas"
)
_NUMBERED = re.compile(r"\b(\d+|burn|run|rep|reading|messung|mesure|lectura|no|nm)\b")


class Assays:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def __call__(self, reader: Reader, lines: list[Series]) -> dict[str, Any]:
        """An average that the file gives beside its burns is not averaged in again."""
        copper = [(line, e) for line in lines for e in line.entries if e.key.text in self._copper]
        given = [(line, entry) for line, entry in copper if entry.value.text.strip("-")]
        burns = [
            (line, e) for line, e in given if not (line.measure.mean or meaning(e.key.text).mean)
        ]
        if not given:
            with reader.at(copper[0][1].value if copper else lines[0].sample):
                raise BadInput(
                    "The copper cell is empty." if copper else "It has no copper result."
                )
        contents, limits = [], []
        for line, entry in burns or given:
            with reader.at(entry.value):
                value, below = self._content(line, entry)
                share = COPPER_IN[meaning(entry.key.text).element]
                if below:
                    limits.append(value and round(value * share, 12))
                elif value is not None:
                    contents.append((round(value * share, 12), entry))
                if contents and limits:
                    raise BadInput(
                        "Some burns of this sample are below the limit and some are not."
                    )
        elements, below_pct = self._others(
            [line for line in lines if not line.measure.mean] or lines
        )
        if limits:
            limit = max((value for value in limits if value), default=None)
            return {"elements_pct": elements, "below_pct": below_pct | {"Cu": limit}}
        values = [value for value, _ in contents]
        if len(values) > 1:
            middle = median(values) if len(values) > 2 else values[0]
            furthest, entry = max(contents, key=lambda pair: abs(pair[0] - middle))
            with reader.at(entry.value):
                if abs(furthest - middle) > max(BURNS_WITHIN * middle, BURNS_WITHIN_PCT):
                    raise BadInput(
                        f"{furthest:g} % is too far from {middle:g} % for a burn of one sample."
                    )
        return {
            "elements_pct": {"Cu": round(fmean(values), 12)} | elements,
            "below_pct": below_pct,
            "workings": {"burns_pct": values} if len(values) > 1 else {},
        }

    def _content(self, line: Series, entry: Entry) -> tuple[float | None, bool]:
        """In percent, and whether that is only the limit that it was below."""
        text = entry.value.text
        below = text[0] in "<≤"
        if not re.search(r"\d", text) and (below or _BELOW.fullmatch(plain(text))):
            return None, True
        if text[0] in ">≥" or plain(text) in ("bal", "balance", "rem", "rest"):
            raise BadInput(f"'{text}' is no measured content. Give the number.")
        stated = self._stated(line, entry)
        number = (
            re.sub(r"^[<≤][^\d.,]*|\)$| ?(±|\+/-).*", "", text)
            if below or " " in text or "±" in text
            else text
        )
        value, own = self._reader.amount(number, 100 if stated == "pct" else float("inf"))
        if own and stated not in ("", own):
            raise BadInput(f"'{text}' has another unit than its heading. Convert the value.")
        unit = own or stated or self._unstated
        if unit not in PERCENT:
            raise BadInput("Its unit is no share of the sample's mass. Give percent or ppm.")
        if not 0 <= value * PERCENT[unit] <= 100:
            raise BadInput(
                f"{value * PERCENT[unit]:g} % is not between 0 and 100. Check the column."
            )
        return value * PERCENT[unit], below

    def _stated(self, line: Series, entry: Entry) -> str:
        beside = line.fields["unit"].text if "unit" in line.fields else ""
        beside = meaning(beside).unit or beside
        if entry.unit and beside not in ("", entry.unit) and entry.key.row != entry.value.row:
            raise BadInput(f"'{beside}' is not the unit that the heading names. Convert the value.")
        return entry.unit or beside or self._in_title

    def _others(self, lines: list[Series]) -> tuple[dict[str, float], dict[str, float | None]]:
        """They are kept where they are plain to read, and never hold up the copper."""
        found, below_pct = defaultdict(list), {}
        for line in lines:
            for entry in line.entries:
                said = meaning(entry.key.text)
                if entry.value.text and said.element and not is_copper(said) and not said.mean:
                    with suppress(BadInput):
                        if not self._stated(line, entry) and not self._all_fit:
                            continue
                        value, below = self._content(line, entry)
                        if below:
                            below_pct[said.element] = value and round(value, 12)
                        elif value is not None:
                            found[said.element].append(value)
        means = {name: round(fmean(v), 12) for name, v in found.items() if name not in below_pct}
        return means, below_pct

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
            for entry in line.entries:
                with suppress(BadInput):
                    by_element[meaning(entry.key.text).element] = self._reader.number(
                        entry.value.text, 100
                    )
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
