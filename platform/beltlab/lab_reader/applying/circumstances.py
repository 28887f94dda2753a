"""What a file says about a test besides its result: when it was sampled, where and what for."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from beltlab.lab_reader.answers import question
from beltlab.lab_reader.applying.amounts import CellProblem, blaming
from beltlab.lab_reader.applying.lines import Line
from beltlab.lab_reader.language.dates import day_order, is_clock, read_time, written_to_s
from beltlab.lab_reader.language.statuses import is_check_standard, status_of
from beltlab.lab_reader.mapping import Mapping, Role
from beltlab.lab_reader.results import Taken, Unclear
from beltlab.lab_reader.views import Cell

TIME_ROLES = (Role.SAMPLED, Role.DATE, Role.STARTS, Role.ENDS)
ONE_SAMPLE_WITHIN = timedelta(hours=1)
"""An instrument may stamp each burn with its own time."""


class Circumstances:
    """Reads them for the lines of one table."""

    def __init__(self, mapping: Mapping, lines: list[Line]) -> None:
        self._mapping = mapping
        self._lines = lines

    def of(self, line: Line) -> dict[str, Any]:
        """Give those fields of the line's `Reading`."""
        facts = line.facts
        if not facts:
            return {}
        fields = self._times(line)
        if Role.STREAM in facts:
            fields["stream"] = facts[Role.STREAM].text
        if Role.TEST in facts:
            fields["test"] = facts[Role.TEST].text
        if Role.PURPOSE in facts and self._is_check_standard(facts[Role.PURPOSE].text):
            fields["check_standard"] = True
        if Role.STATUS in facts and self._status(facts[Role.STATUS]) == "invalid":
            fields["invalid"] = "the lab marked it invalid"
        return fields

    def _is_check_standard(self, text: str) -> bool:
        if text in self._mapping.purposes:
            return self._mapping.purposes[text] == "check_standard"
        return is_check_standard(text)

    def _status(self, cell: Cell) -> str:
        status = self._mapping.statuses.get(cell.text) or status_of(cell.text, cell.heading)
        if not status:
            asked = f"What does the status '{cell.text}' mean?"
            raise Unclear(question(f"status:{cell.text}", asked))
        return status

    def _times(self, line: Line) -> dict[str, Any]:
        facts = line.facts
        if Role.STARTS in facts or Role.ENDS in facts:
            return {"taken": self._period(line)}
        if Role.SAMPLED in facts:
            cell = facts[Role.SAMPLED]
            if is_clock(cell.text):
                raise CellProblem(cell, "A time of sampling needs its day.")
            time = self._time(cell)
            within_s = written_to_s(cell.text)
            return {"sampled_on": time.date(), "taken": Taken(time, within_s) if within_s else None}
        # A plain date is that of the test. It only tells apart samples whose code comes again.
        if Role.DATE in facts and line.code.text in self._codes_of_several_days:
            return {"sampled_on": self._time(facts[Role.DATE]).date()}
        return {}

    def _period(self, line: Line) -> Taken:
        day = line.facts.get(Role.SAMPLED) or line.facts.get(Role.DATE)
        times = []
        for role in (Role.STARTS, Role.ENDS):
            cell = line.facts.get(role)
            if cell is None or not written_to_s(cell.text):
                message = "A weighing needs both its times, like 2027-03-31 14:05:00."
                raise CellProblem(cell or line.code, message)
            if day and is_clock(cell.text):
                cell = cell._replace(text=f"{_day_in(day.text)} {cell.text}")
            times.append(self._time(cell))
        start, end = times
        if is_clock(line.facts[Role.ENDS].text) and end.time() < start.time():
            end += timedelta(days=1)
        return Taken(start, written_to_s(line.facts[Role.STARTS].text) or 0, end)

    def _time(self, cell: Cell) -> datetime:
        with blaming(cell):
            return read_time(cell.text, self._day_order)

    def _day_order(self, text: str) -> str:
        if len(self._orders_in_file) == 1:
            return next(iter(self._orders_in_file))
        if not self._mapping.dates:
            raise Unclear(question("dates", f"'{text}' can mean more than one day."))
        return self._mapping.dates

    @cached_property
    def _orders_in_file(self) -> set[str]:
        orders: set[str] = set()
        for line in self._lines:
            cells = [line.facts[role] for role in TIME_ROLES if role in line.facts]
            orders.update(day_order(cell.text) for cell in cells)
        return orders - {""}

    @cached_property
    def _codes_of_several_days(self) -> set[str]:
        days = defaultdict(set)
        for line in self._lines:
            if Role.DATE in line.facts and not is_clock(line.facts[Role.DATE].text):
                days[line.code.text].add(_day_in(line.facts[Role.DATE].text))
        return {code for code, seen in days.items() if len(seen) > 1}


def can_be_one_sample(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Tell whether two lines with one code agree on the belt and the time, where both give them."""
    streams = {fields["stream"].casefold() for fields in (one, other) if "stream" in fields}
    if len(streams) > 1:
        return False
    if not (one.get("taken") and other.get("taken")):
        return True
    first, second = (fields["taken"].at.replace(tzinfo=None) for fields in (one, other))
    return bool(abs(first - second) <= ONE_SAMPLE_WITHIN)


def _day_in(text: str) -> str:
    return re.split(r"[ T]+\d\d? ?[:h]", text)[0]
