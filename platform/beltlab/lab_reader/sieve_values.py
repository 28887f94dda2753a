"""What a sieve table's numbers are: by its headings, by what they allow, or by asking."""

from dataclasses import replace
from typing import NamedTuple

from beltlab.lab_reader.asking import Reader
from beltlab.lab_reader.cells import MEASURES, Entry
from beltlab.lab_reader.series_of_sieves import Sieve, Sieves
from beltlab.lab_reader.weighings import GRAMS
from beltlab.lab_reader.words import Meaning, meaning


class Point(NamedTuple):
    sieve: Sieve
    value: float
    entry: Entry
    unit: str


class Shape:
    """What is true of most of a table's series, so that one mistyped cell decides nothing."""

    def __init__(self, seen: list[list[Point]]) -> None:
        self._all = [[point.value for point in points] for points in seen]
        sieved = [[p.value for p in points if p.sieve.size_mm] for points in seen]
        self.units = {point.unit for points in seen for point in points} & {"pct", *GRAMS}
        self.has_pan = _most([not points[0].sieve.size_mm for points in seen])
        self.top = round(max((value for values in self._all for value in values), default=0), 6)
        self.rising = _most([v == sorted(v) and v[0] < v[-1] <= 100.5 for v in self._all])
        self.falling = _most([v == sorted(v, reverse=True) and len(v) > 2 for v in sieved])
        self.is_a_series = _most([len(values) > 2 for values in self._all])
        self.is_ample = len(seen) > 1 and sum(map(len, sieved)) >= 10

    def adds_up_to(self, whole: float) -> bool:
        return _most([abs(sum(values) / whole - 1) <= 0.015 for values in self._all])

    def stays_within(self, most: float) -> bool:
        return _most([sum(values) <= most for values in self._all])


def _most(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def as_stated(reader: Reader, measure: Meaning) -> Meaning:
    """Where the heading is silent, the table's title may speak."""
    titles = {said for said in map(meaning, reader.table.title) if said.role in MEASURES}
    if measure.role in MEASURES or len(titles) != 1:
        return measure
    return replace(title := titles.pop(), unit=measure.unit or title.unit)


def what_values_are(
    reader: Reader, sieves: Sieves, said: Meaning, shape: Shape
) -> tuple[str, float]:
    """One of the answers to `values`, and the factor that makes percentages of fractions."""
    if reader.table.is_plain:
        return "passing", 1
    unit = said.unit or (min(shape.units) if len(shape.units) == 1 else "")
    unit = unit or reader.stated_unit(("pct", "g", "kg"))
    weighed = unit in GRAMS or (said.role == "mass" and unit != "pct")
    whole = not weighed and (shape.adds_up_to(100) or shape.adds_up_to(1))
    curve_to_one = (
        shape.top == 1
        and shape.is_a_series
        and (unit == "pct" or said.role == "passing" or shape.rising)
    )
    shares_of_one = said.role != "passing" and shape.adds_up_to(1)
    factor = 100 if not weighed and (curve_to_one or shares_of_one) else 1
    if factor > 1:
        reader.note("The values are read as fractions: 1 is 100 %.")
    suffix = "_pct" if unit == "pct" or whole else ""
    if said.role == "passing" or sieves.are_limits:
        return "passing", factor
    if said.role == "retained" and (values := _retained(reader, said, shape, unit, suffix)):
        return values, factor

    evident = ""
    if shape.rising and said.role != "retained" and not weighed:
        ends_there = shape.top in (1, 100) or said.cumulative
        evident = "passing" if ends_there or (not whole and (suffix or shape.is_ample)) else ""
    elif shape.falling and shape.top <= 100 and not weighed:
        starts_there = shape.top == 100 and not shape.stays_within(105)
        evident = "cumulative_pct" if said.cumulative or starts_there else ""
    if not evident and (shape.has_pan or sieves.are_classes or whole):
        evident = f"retained{suffix}"
    return reader.ask(
        "values", "The file does not say what its numbers are.", evident=evident
    ), factor


def _retained(reader: Reader, said: Meaning, shape: Shape, unit: str, suffix: str) -> str:
    """Nothing, if they could be grams as well as percentages and it makes a difference."""
    if said.cumulative:
        return "cumulative_pct" if not unit and shape.top == 100 else f"cumulative{suffix}"
    if reader.answers.get("values") == "upper_edge" and not shape.has_pan:
        return reader.ask("values", "Masses may stand beside either edge of their class.")
    if suffix and shape.falling and not shape.stays_within(105):
        return "cumulative_pct"
    settled = unit or suffix or shape.has_pan or not shape.stays_within(101)
    return f"retained{suffix}" if settled else ""
