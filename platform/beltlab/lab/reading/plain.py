"""The three plain lab files: a `sample` column, and a test's columns beside it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime
from statistics import fmean
from typing import Any

from beltlab.lab.reading.results import Problem, Reading, Rejected, Sheet, Window
from estimators.errors import BadInput
from estimators.sieving.curve import SIEVE_RANGE_MM, Curve
from estimators.tables import Numbers, Row, read_table

MAX_BYTES = 20 * 2**20
MAX_CODE_LENGTH = 100
SUMMARY_ROW = re.compile(r"(total|sum|mean|average|std|stdev|sd|min|max):?", re.IGNORECASE)
PAN = ("pan", "0")
PLAIN_HEADERS = "sample,sieve_mm,passing_pct or sample,mass_g or sample,copper_pct"


def read_lab_file(data: bytes) -> Sheet:
    """A sample with a problem in any of its rows gives no result."""
    table = read_table(data, "sample")
    tests = {kind: test for kind, test in TESTS.items() if set(test[0]) <= set(table.columns)}
    if not tests:
        raise BadInput(f"The header is {','.join(table.columns)}. It must be {PLAIN_HEADERS}.")
    numbers = Numbers(table, [column for columns, _ in tests.values() for column in columns])
    sheet = Sheet()
    samples: dict[tuple[str, date | None, str], list[Row]] = defaultdict(list)
    doubtful = set()
    for row in table.rows:
        if SUMMARY_ROW.fullmatch(code := row.cells["sample"]):
            continue
        given = [kind for kind, (columns, _) in tests.items() if row.cells[columns[-1]]]
        try:
            sampled_on = _check(row)
        except Rejected as error:
            sheet.problems.extend(error.problems)
            doubtful.add(code)
            continue
        for kind in given or list(tests)[:1]:
            samples[code, sampled_on, kind].append(row)
    for (code, sampled_on, kind), rows in samples.items():
        try:
            values = tests[kind][1](rows, numbers)
        except Rejected as error:
            sheet.problems.extend(error.problems)
            continue
        if code not in doubtful:
            sheet.results.append(Reading(code, kind, rows[0].number, sampled_on, **values))
    if not sheet.results and not sheet.problems:
        raise BadInput("There is no result below the header.")
    sheet.problems.sort(key=lambda problem: problem.row or 0)
    return sheet


@contextmanager
def _cell(row: Row, column: str) -> Iterator[str]:
    try:
        yield row.cells.get(column, "")
    except BadInput as error:
        raise Rejected([Problem(row.number, column, str(error))]) from None


def _check(row: Row) -> date | None:
    """The row's sampling date, once it is known whose row it is."""
    with _cell(row, "sample") as code:
        if row.overflows:
            raise BadInput("The row has more cells than the header. Quote a decimal comma.")
        if not code:
            raise BadInput("The row names no sample.")
        if len(code) > MAX_CODE_LENGTH:
            raise BadInput(f"A sample's code may have {MAX_CODE_LENGTH} characters.")
    with _cell(row, "sampled_on") as text:
        try:
            return date.fromisoformat(text) if text else None
        except ValueError:
            raise BadInput(f"'{text}' is no date like 2027-03-31.") from None


def _percent(text: str, numbers: Numbers) -> float:
    value = numbers.read(text.removesuffix("%").strip(), at_most=100)
    if not 0 <= value <= 100:
        raise BadInput(f"{value:g} % is not between 0 and 100. Check the column.")
    return value


def _scale(rows: list[Row], numbers: Numbers) -> dict[str, Any]:
    masses: list[float] = []
    for row in rows:
        with _cell(row, "mass_g") as text:
            masses.append(mass := numbers.read(text.removesuffix("g").strip()))
            if not 0 <= mass < 1e12:
                raise BadInput(f"{mass:g} g is no possible mass.")
            if abs(mass - masses[0]) > 0.1 * masses[0]:
                raise BadInput(
                    f"Row {rows[0].number} gives this sample {masses[0]:g} g. That is too far from "
                    f"{mass:g} g for a repeat weighing; give one row with the whole sample's mass."
                )
    return {"mass_g": fmean(masses), "window": _window(rows)}


def _window(rows: list[Row]) -> Window | None:
    spans = {(row.cells.get("starts_at", ""), row.cells.get("ends_at", "")) for row in rows}
    if spans == {("", "")}:
        return None
    times = []
    for column in ("starts_at", "ends_at"):
        with _cell(rows[-1], column) as text:
            if len(spans) > 1:
                raise BadInput("This sample's rows give different times. Give each its own code.")
            try:
                times.append(datetime.fromisoformat(text if ":" in text else ""))
            except ValueError:
                raise BadInput(f"'{text}' is no time like 2027-03-31 14:05:00.") from None
    return Window(times[0], times[1], rows[0].cells.get("stream", ""))


def _spectro(rows: list[Row], numbers: Numbers) -> dict[str, Any]:
    contents, limits = [], []
    for row in rows:
        with _cell(row, "copper_pct") as text:
            if text.startswith("<"):
                limits.append(_percent(text[1:].strip(), numbers))
            else:
                contents.append(_percent(text, numbers))
            if contents and limits:
                raise BadInput("Some burns of this sample are below the limit and some are not.")
    return {"below_pct": max(limits)} if limits else {"copper_pct": round(fmean(contents), 10)}


def _sieve(rows: list[Row], numbers: Numbers) -> dict[str, Any]:
    points = []
    for row in rows:
        if row.cells["sieve_mm"].lower() in PAN and row.cells["passing_pct"] in ("", "0", "0.0"):
            continue
        with _cell(row, "sieve_mm") as text:
            size_mm = numbers.read(text.removesuffix("mm").strip(), at_most=999)
            if not SIEVE_RANGE_MM[0] <= size_mm <= SIEVE_RANGE_MM[1]:
                raise BadInput(f"{size_mm:g} mm is no possible sieve.")
        with _cell(row, "passing_pct") as text:
            points.append((size_mm, _percent(text, numbers), row))
    points.sort(key=lambda point: point[0])
    for end, (_, _, row) in enumerate(points[1:], 2):
        with _cell(row, "passing_pct"):
            Curve.checked(point[:2] for point in points[end - 2 : end])
    with _cell(rows[0], "sieve_mm"):
        return {"curve": Curve.checked(point[:2] for point in points)}


TESTS: dict[str, tuple[tuple[str, ...], Callable[[list[Row], Numbers], dict[str, Any]]]] = {
    "sieve": (("sieve_mm", "passing_pct"), _sieve),
    "scale": (("mass_g",), _scale),
    "spectro": (("copper_pct",), _spectro),
}
