"""A sieve test's curve, from whatever its values are: passing, retained or cumulative."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from beltlab.lab_reader.asking import Reader
from beltlab.lab_reader.cells import Cell, Entry, Series
from beltlab.lab_reader.grids import Typed
from beltlab.lab_reader.results import Rejected
from beltlab.lab_reader.series_of_sieves import Sieves
from beltlab.lab_reader.sieve_values import Point, Shape, as_stated, what_values_are
from beltlab.lab_reader.sizes import PAN, size_label
from beltlab.lab_reader.weighings import GRAMS, MOST_G
from beltlab.lab_reader.words import Meaning, meaning, plain
from estimators.errors import BadInput
from estimators.sieving.curve import Curve
from estimators.sieving.worksheet import CLOSURE_WITHIN_PCT, Worksheet

NOT_USED = ("", "na", "n a", "nan", "null", "none", "x", "n b")
PREFERRED = ("passing", "retained", "upper_edge", "cumulative", "retained_pct", "cumulative_pct")
"""Of a form's columns, the lab's own curve comes first, and then the least rounded."""
SAMPLED_LINES = 300
LASER_CLASSES = 30


class Sievings:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._sieves = reader, Sieves(reader)
        self._factors: dict[str, float] = {}
        self._meaning_of = cache(self._what_values_are)

    def __call__(self, reader: Reader, lines: list[Series]) -> dict[str, Any]:
        by_values: dict[str, list[Series]] = defaultdict(list)
        used = [line for line in lines if any(map(self._is_used, line.entries))]
        for line in used:
            if line.measure.role not in ("gross", "tare"):
                by_values[self._meaning_of(line.measure)].append(line)
        if used and not by_values:
            by_values["retained"] = [self._net(used)]
        if not by_values:
            with reader.at(next((e.value for e in lines[0].entries), lines[0].sample)):
                raise BadInput("The cell is empty.")
        if percentages := [p for p in by_values.get("passing", ()) if p.measure.unit not in GRAMS]:
            by_values["passing"] = percentages  # The masses that pass would only repeat them.
        best = min(by_values, key=PREFERRED.index)
        found = self._read(best, by_values[best])
        if best == "passing" and "retained" in by_values:
            with suppress(Rejected):
                found = self._read("retained", by_values["retained"]) | {"curve": found["curve"]}
        return found

    def _net(self, lines: list[Series]) -> Series:
        """What lies on each sieve, where the form gives only the loaded and the empty sieves."""
        tares = {e.key: e for line in lines if line.measure.role == "tare" for e in line.entries}
        loaded = next((line for line in lines if line.measure.role == "gross"), lines[0])
        entries = []
        for entry in filter(self._is_used, loaded.entries):
            with self._reader.at(entry.value) as text:
                if entry.key not in tares or loaded.measure.role != "gross":
                    raise BadInput("A sieve needs its mass both with its load and without it.")
                net = (
                    self._reader.amount(text)[0]
                    - self._reader.amount(tares[entry.key].value.text)[0]
                )
            entries.append(entry._replace(value=entry.value._replace(text=Typed(round(net, 9)))))
        return replace(loaded, entries=entries)

    def _read(self, values: str, lines: list[Series]) -> dict[str, Any]:
        reader = self._reader
        points = self._points(
            [e for line in lines for e in line.entries], values.endswith(("pct", "passing"))
        )
        if (factor := self._factors.get(values, 1)) > 1:
            points = [p._replace(value=p.value * factor) for p in points]
        fields = {role: cell for line in lines for role, cell in line.fields.items()}
        if values == "passing" and lines[0].measure.unit not in GRAMS:
            # Of classes, what passes is given at the upper edge, and the open class has none.
            edge = "up_to_mm" if self._sieves.are_classes else "size_mm"
            return {"curve": self._passing([p for p in points if getattr(p.sieve, edge)], lines)}
        for point in points:
            if not 0 <= point.value < MOST_G:
                fault = "less than nothing" if point.value < 0 else "too much"
                message = f"{point.value:g} is {fault}. Check the cell."
                raise Rejected([reader.problem(point.entry.value, message)])
        if values.startswith("cumulative"):
            points = self._differences(points)
        unit = next((point.unit for point in points if point.unit in GRAMS), "")
        masses = {
            r: self._mass(fields.get(r), unit) for r in ("mass", "washed", "washed_out", "total")
        }
        with reader.at(points[0].entry.value):
            if values == "passing":
                if not (whole := masses["mass"] or masses["total"]):
                    raise BadInput("Masses that pass need the sample's dry mass beside them.")
                scaled = [
                    p._replace(value=100 * p.value / whole) for p in points if p.sieve.size_mm
                ]
                return {"curve": self._passing(scaled, lines)}
            if values.endswith("pct"):
                return self._from_shares(points)
            return self._from_masses(points, masses, values == "upper_edge", GRAMS.get(unit, 1))

    def _points(self, entries: list[Entry], percent: bool) -> list[Point]:
        """From the finest up."""
        reader, points = self._reader, dict[float, Point]()
        at_most = 100.5 if percent else math.inf
        for entry in filter(self._is_used, entries):
            if entry is entries[-1] and not entry.key.text and self._is_sum(entry, points):
                break
            sieve = self._sieves.at(entry.key)
            value, unit = reader.amount_at(entry.value, at_most)
            earlier = points.get(sieve.size_mm)
            if earlier and not (percent and earlier.value == value):
                if sieve.size_mm or earlier.entry.key.text == entry.key.text:
                    message = f"The sieve {entry.key.text} is there twice for this sample."
                    raise Rejected([reader.problem(entry.value, message)])
                value += earlier.value
            points[sieve.size_mm] = Point(sieve, value, entry, unit or entry.unit)
        return [points[size] for size in sorted(points)]

    def _is_used(self, entry: Entry) -> bool:
        """A form has a place for each of the lab's sieves. A plain file lists only those used."""
        text = entry.value.text
        if text[-1:].isdigit() or text.startswith("#") or plain(text) not in NOT_USED:
            return True
        return self._reader.table.is_plain and size_label(entry.key.text) != PAN

    def _is_sum(self, entry: Entry, points: dict[float, Point]) -> bool:
        value, _ = self._reader.amount_at(entry.value)
        total = sum(point.value for point in points.values())
        return not self._reader.table.is_plain and abs(total - value) <= 0.01 * value

    def _passing(self, points: list[Point], lines: list[Series]) -> Curve:
        pairs = [(p.sieve.up_to_mm or p.sieve.size_mm, _snapped(p.value)) for p in points]
        with suppress(BadInput):
            return Curve.checked(pairs)
        for index, point in enumerate(points):  # To find the cell that is to blame.
            with self._reader.at(point.entry.value):
                Curve.checked(pairs[max(index - 1, 0) : index + 1])
        with self._reader.at(points[0].entry.key if points else lines[0].sample):
            return Curve.checked(pairs)

    def _differences(self, points: list[Point]) -> list[Point]:
        shares = []
        for finer, coarser in pairwise(points):
            with self._reader.at(finer.entry.value):
                if finer.value < coarser.value:
                    raise BadInput(
                        f"{finer.value:g} is less than the {coarser.value:g} on coarser sieves."
                    )
            shares.append(finer._replace(value=finer.value - coarser.value))
        return [*shares, points[-1]]

    def _mass(self, cell: Cell | None, unit: str) -> float | None:
        """In the unit of the masses on the sieves."""
        if cell is None:
            return None
        value, own = self._reader.amount_at(cell)
        if value and not 1 / MOST_G < value < MOST_G:
            raise Rejected([self._reader.problem(cell, f"{value:g} is no possible mass.")])
        own = own or meaning(cell.heading).unit
        return value * GRAMS[own] / GRAMS[unit or "g"] if own in GRAMS else value

    def _from_shares(self, points: list[Point]) -> dict[str, Any]:
        total, has_pan = sum(p.value for p in points), not points[0].sieve.size_mm
        if total > 100 + 5 * CLOSURE_WITHIN_PCT:
            raise BadInput(f"The shares add up to {total:.1f} %. Check the column.")
        retained = {p.sieve.size_mm: p.value for p in points if p.sieve.size_mm}
        # A laser instrument has no pan: its many classes are all that it saw.
        complete = has_pan or len(points) > LASER_CLASSES
        whole = total if complete and abs(total - 100) <= CLOSURE_WITHIN_PCT else 100
        curve = self._topped(Worksheet(retained, None, whole).curve, points)
        short = total < 100 - CLOSURE_WITHIN_PCT and has_pan
        off = short or total > 100 + CLOSURE_WITHIN_PCT
        return {"curve": curve} | (
            {"invalid": f"its shares add up to {total:.1f} %"} if off else {}
        )

    def _from_masses(
        self, points: list[Point], masses: dict[str, float | None], upper_edge: bool, grams: float
    ) -> dict[str, Any]:
        sizes, amounts = [p.sieve.size_mm for p in points], [grams * p.value for p in points]
        dry, washed, lost, total = (mass and grams * mass for mass in masses.values())
        if upper_edge and sizes[0]:
            # Each class lies on the next finer sieve, and the finest in the pan.
            sizes, amounts = [0, *sizes], [*amounts, 0]
        retained = dict(zip(sizes, amounts, strict=True))
        pan = retained.pop(0, None)
        if lost is not None and not washed:
            dry = dry or sum(amounts) + lost
            washed = dry - lost
        if pan is None and not (dry := dry or total):
            self._reader.note(
                "With no pan and no dry mass, nothing is taken to pass the finest sieve."
            )
        sheet = Worksheet(retained, pan, dry, washed)
        curve = replace(sheet, dry_g=None, washed_g=None).curve if upper_edge else sheet.curve
        return {"curve": self._topped(curve, points), "workings": sheet.as_json()} | (
            {"invalid": sheet.fault} if sheet.fault else {}
        )

    @staticmethod
    def _topped(curve: Curve, points: list[Point]) -> Curve:
        """All of a sample passes the upper edge of its coarsest class."""
        top = points[-1].sieve.up_to_mm
        return Curve((*curve.sieves_mm, top), (*curve.passing_pct, 100.0)) if top else curve

    def _what_values_are(self, measure: Meaning) -> str:
        stated, seen = as_stated(self._reader, measure), []
        lines = [line for line in self._reader.table.series if line.measure == measure]
        for line in lines[:SAMPLED_LINES]:
            with suppress(Rejected):
                seen.append(
                    self._points(line.entries, stated.unit == "pct" or stated.role == "passing")
                )
        shape = Shape([points for points in seen if points])
        values, self._factors[values] = what_values_are(self._reader, self._sieves, stated, shape)
        return values


def _snapped(passing_pct: float) -> float:
    """A spreadsheet's own arithmetic can end a hair outside 0 to 100."""
    return min(max(passing_pct, 0.0), 100.0) if -1e-4 < passing_pct < 100.0001 else passing_pct
