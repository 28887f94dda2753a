"""What a file says about a test besides its result: when it was sampled, where and what for."""

import re
from collections import defaultdict
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

from beltlab.lab_reader.asking import Reader
from beltlab.lab_reader.cells import SCALE, SPECTRO, Cell, Series
from beltlab.lab_reader.dates import day_order, read_time, written_to_s
from beltlab.lab_reader.results import Taken
from beltlab.lab_reader.words import plain
from estimators.errors import BadInput

_STANDARD = re.compile(
    r"\b(standard|std|crm|qc|control\w*|kontroll\w*|etalon|patron|referenz\w*)\b"
)
_INVALID = re.compile(r"invalid|ungultig|void|cancel|storn|annul|anulad|exclu|verworfen")
_CLOCK = re.compile(r"\d\d? ?[:h] ?\d\d.*")


def _is_invalid(status: Cell) -> bool:
    """Under 'Status' a word says so, and under 'Valid' a no."""
    denied = plain(status.text) in ("no", "n", "nein", "non", "false", "falsch", "faux", "0")
    return bool(_INVALID.match(plain(status.text))) or (
        denied and plain(status.heading) != "status"
    )


class Circumstances:
    """A plain date is that of the test, and only tells samples apart whose code comes again."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        lines = reader.table.series
        timed = reader.table.kind != SPECTRO and any(
            written_to_s(cell.text) and "date" in line.fields and "sampled" not in line.fields
            for line in lines[:50]
            for role in ("date", "time")
            if (cell := line.fields.get(role)) and "starts" not in line.fields
        )
        question = "The file does not say which time it gives."
        self._is_sampling = timed and reader.ask("time", question, evident="tested") == "sampled"

    def of(self, line: Series) -> dict[str, Any]:
        """The fields of its `Reading`."""
        if not (fields := line.fields):
            return {}
        found: dict[str, Any] = {}
        # A day and a time of sampling may stand in two columns, in either order.
        stated = [fields[role] for role in ("sampled", "sampled too") if role in fields]
        plain_ones = [fields[role] for role in ("date", "time") if role in fields]
        stated = stated or (plain_ones if self._is_sampling else [])
        days = [cell for cell in stated + plain_ones if not _CLOCK.fullmatch(cell.text)]
        days.sort(key=lambda cell: (cell not in stated, not written_to_s(cell.text)))
        clock = next((cell for cell in stated + plain_ones if _CLOCK.fullmatch(cell.text)), None)
        weighed = self._reader.table.kind == SCALE
        if (weighed and "starts" in fields and "ends" in fields) or self._is_half_a_period(line):
            found["taken"] = self._period(line, next(iter(days), None))
        elif stated:
            with self._reader.at(stated[0]):
                if not days:
                    raise BadInput("A time of sampling needs its day.")
            # Beside a day of sampling and a plain date, a plain time is that of the test.
            own = clock in stated or "date" not in fields
            time, within_s = self._moment(days[0], clock if own else None)
            found["sampled_on"] = time.date()
            found["taken"] = Taken(time, within_s) if within_s else None
        elif days and line.sample.text in self._restarted:
            found["sampled_on"] = self._moment(days[0])[0].date()
        texts = {role: fields[role].text for role in ("stream", "test") if role in fields}
        if "purpose" in fields and _STANDARD.search(plain(fields["purpose"].text)):
            found["check_standard"] = True
        if "status" in fields and _is_invalid(fields["status"]):
            found["invalid"] = "the lab marked it invalid"
        return found | texts

    @staticmethod
    def _is_half_a_period(line: Series) -> bool:
        return any(cell.heading in ("starts_at", "ends_at") for cell in line.fields.values())

    def _period(self, line: Series, day: Cell | None) -> Taken:
        cells = [line.fields.get(role) for role in ("starts", "ends")]
        times = []
        for cell in cells:
            with self._reader.at(cell or line.sample) as text:
                if cell is None or not written_to_s(text):
                    raise BadInput("A weighing needs both its times, like 2027-03-31 14:05:00.")
            dated = day and _CLOCK.fullmatch(text)
            times.append(self._moment(day, cell) if day and dated else self._moment(cell))
        (start, within_s), (end, _) = times
        if day and cells[1] and _CLOCK.fullmatch(cells[1].text) and end < start:
            end += timedelta(days=1)
        return Taken(start, within_s or 0, end)

    def _moment(self, cell: Cell, clock: Cell | None = None) -> tuple[datetime, float | None]:
        with self._reader.at(cell) as text:
            if clock and clock.text and not written_to_s(text):
                text = f"{text} {clock.text}"
            return read_time(text, self._order), written_to_s(text)

    def _order(self, text: str) -> str:
        if len(self._orders) == 1:
            return next(iter(self._orders))
        return self._reader.ask("dates", f"'{text}' can mean more than one day.")

    @cached_property
    def _orders(self) -> set[str]:
        cells = (cell for line in self._reader.table.series for cell in line.fields.values())
        return {day_order(cell.text) for cell in cells} - {""}

    @cached_property
    def _restarted(self) -> set[str]:
        days: dict[str, set[str | date]] = defaultdict(set)
        for line in self._reader.table.series:
            if cell := line.fields.get("date"):
                days[line.sample.text].add(re.split(r"[ T]+\d\d? ?[:h]", cell.text)[0])
        return {code for code, seen in days.items() if len(seen) > 1}
