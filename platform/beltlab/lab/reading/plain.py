"""The three plain lab files: a `sample` column, and a test's columns beside it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from statistics import fmean
from typing import Any

from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab.reading.dates import read_time
from beltlab.lab.reading.results import Problem, Reading, Rejected, Sheet, Window
from estimators.errors import BadInput
from estimators.sieving.curve import SIEVE_RANGE_MM, Curve
from estimators.tables import Numbers, Row, column_name, read_table

MAX_BYTES = 20 * 2**20
NUMERIC = ("sieve_mm", "passing_pct", "mass_g", "copper_pct")
SUMMARY_ROW = re.compile(r"(total|sum|mean|average):?", re.IGNORECASE)
BELOW_A_SUMMARY = re.compile(r"(std|stdev|sd|min|max):?", re.IGNORECASE)
"""Elsewhere these are samples' codes."""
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
    doubtful, in_summary = set(), False
    for row in table.rows:
        code = row.cells["sample"] = tidy_code(row.cells["sample"])
        in_summary = bool(
            SUMMARY_ROW.fullmatch(code) or (in_summary and BELOW_A_SUMMARY.fullmatch(code))
        )
        if in_summary or _repeats_the_units(row):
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


def _repeats_the_units(row: Row) -> bool:
    """A row of other units than the header's is a problem like any other text."""
    units = {name: column_name(row.cells[name]) for name in NUMERIC if row.cells.get(name)}
    return bool(units) and all(unit == name.split("_")[-1] for name, unit in units.items())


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
        if len(code) > CODE_LENGTH:
            raise BadInput(f"A sample's code may have {CODE_LENGTH} characters.")
    for column in {"unit", "units"} & set(row.cells):
        with _cell(row, column) as unit:
            if unit and column_name(unit) not in {
                name.split("_")[-1] for name in row.cells if name in NUMERIC
            }:
                raise BadInput(
                    f"'{unit}' is not the unit that the header names. Convert the value."
                )
    with _cell(row, "sampled_on") as text:
        return read_time(text).date() if text else None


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
            if ":" not in text:
                raise BadInput(f"'{text}' is no time like 2027-03-31 14:05:00.")
            times.append(read_time(text))
    return Window(times[0], times[1], rows[0].cells.get("stream", ""))


def _spectro(rows: list[Row], numbers: Numbers) -> dict[str, Any]:
    contents, limits = [], []
    for row in rows:
        with _cell(row, "copper_pct") as text:
            if text.startswith("<"):
                limits.append(_percent(text[1:].strip(), numbers))
            else:
                contents.append(_percent(text, numbers))
            if contents and abs(contents[-1] - contents[0]) > max(0.1 * contents[0], 0.05):
                raise BadInput(
                    f"That is too far from row {rows[0].number} for a burn of one sample."
                )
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
