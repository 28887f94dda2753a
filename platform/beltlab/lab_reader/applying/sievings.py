"""A sieve test's curve, from whatever its values are: passing, retained or cumulative."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from beltlab.lab_reader.answers import question
from beltlab.lab_reader.applying.amounts import Amounts, CellProblem, blaming
from beltlab.lab_reader.applying.lines import Line, Value
from beltlab.lab_reader.applying.sieves import Sieve, Sieves
from beltlab.lab_reader.grids import Typed
from beltlab.lab_reader.language.sizes import size_label
from beltlab.lab_reader.language.values import is_unused
from beltlab.lab_reader.mapping import SIEVE_ROLES, Role
from beltlab.lab_reader.results import Unclear
from beltlab.lab_reader.sense import GRAMS_IN, MOST_G
from beltlab.lab_reader.views import Cell
from estimators.errors import BadInput
from estimators.sieving.curve import Curve
from estimators.sieving.worksheet import CLOSURE_WITHIN_PCT, Worksheet

SHARE_ROLES = (Role.PASSING, Role.RETAINED_PCT, Role.CUMULATIVE_PCT)
LASER_CLASSES = 30
"""With more classes than this, they are all that an instrument saw, and there is no pan."""
ROUNDING_PCT = 1e-4
"""A spreadsheet's own arithmetic can end this far outside 0 to 100."""


class _Point(NamedTuple):
    sieve: Sieve
    amount: float
    cell: Cell
    unit: str


class SievingReader:
    def __init__(self, amounts: Amounts, lines: list[Line]) -> None:
        self._amounts = amounts
        self._table = amounts.table
        self._sieves = Sieves(amounts, [value.key for line in lines for value in line.values])

    def read(self, _amounts: Amounts, lines: list[Line]) -> dict[str, Any]:
        """Give the fields of the test's `Reading`."""
        by_role: dict[Role, list[Value]] = defaultdict(list)
        facts: dict[Role, Cell] = {}
        for line in lines:
            facts |= line.facts
            for value in filter(self._is_used, line.values):
                by_role[self._role_of(value)].append(value)
        if Role.GROSS in by_role and Role.RETAINED not in by_role:
            by_role[Role.RETAINED] = self._net(by_role[Role.GROSS], by_role[Role.TARE])

        best = next((role for role in SIEVE_ROLES if role in by_role), None)
        if best is None:
            raise CellProblem(lines[0].values[0].cell, "The cell is empty.")
        fields = self._read_as(best, by_role[best], facts)
        if best == Role.PASSING and Role.RETAINED in by_role:
            # The lab's own curve stands, and the masses add the closure.
            with suppress(CellProblem):
                weighed = self._read_as(Role.RETAINED, by_role[Role.RETAINED], facts)
                return weighed | fields
        return fields

    def _is_used(self, value: Value) -> bool:
        """A form has a place for each of the lab's sieves. A plain file lists only those used."""
        if not is_unused(value.cell.text):
            return True
        label = size_label(value.key.text)
        return self._table.strict and not (label and label.is_pan)

    def _role_of(self, value: Value) -> Role:
        is_upper_edge = self._table.values == Role.UPPER_EDGE
        if value.role in (Role.RETAINED, Role.RETAINED_PCT, Role.MASS):
            role = Role.RETAINED if value.role == Role.MASS else value.role
            return Role.UPPER_EDGE if is_upper_edge else role
        if value.role != Role.SIEVE_VALUE:
            return value.role
        if self._table.values not in SIEVE_ROLES[:-1]:
            raise Unclear(question("values", "The file does not say what its numbers are."))
        return self._table.values

    def _net(self, loaded: list[Value], empty: list[Value]) -> list[Value]:
        tares = {value.key.text: value.cell for value in empty}
        net = []
        for value in loaded:
            if value.key.text not in tares:
                raise CellProblem(value.cell, "A sieve needs its mass with its load and without.")
            tare = self._amounts.at(tares[value.key.text]).number
            load = round(self._amounts.at(value.cell).number - tare, 9)
            net.append(value._replace(cell=value.cell._replace(text=Typed(load))))
        return net

    def _read_as(self, role: Role, values: list[Value], facts: dict[Role, Cell]) -> dict[str, Any]:
        points = self._points(role, values)
        stated_units = [point.unit for point in points if point.unit in GRAMS_IN]
        grams = GRAMS_IN.get(stated_units[0] if stated_units else self._table.unit, 1.0)
        with blaming(values[0].cell):
            if role == Role.PASSING and not stated_units:
                return {"curve": self._passing(points)}
            for point in points:
                if not 0 <= point.amount < MOST_G:
                    raise CellProblem(point.cell, f"{point.amount:g} is no possible amount.")
            if role in (Role.CUMULATIVE, Role.CUMULATIVE_PCT):
                points = _differences(points)
            if role in (Role.RETAINED_PCT, Role.CUMULATIVE_PCT):
                return self._from_shares(points)

            points = [
                point._replace(amount=point.amount * GRAMS_IN.get(point.unit, grams))
                for point in points
            ]
            masses_g = {each: self._mass_g(facts.get(each), grams) for each in _WHOLE_MASSES}
            if role == Role.PASSING:
                return {"curve": self._passing(_as_shares(points, masses_g))}
            return self._from_masses(points, masses_g, role == Role.UPPER_EDGE)

    def _points(self, role: Role, values: list[Value]) -> list[_Point]:
        """Read the values, from the finest sieve up."""
        is_share = role in SHARE_ROLES and values[0].cell.unit not in GRAMS_IN
        points: dict[float, _Point] = {}
        for value in values:
            amount, unit = self._amounts.at(value.cell, 100.5 if is_share else math.inf)
            if is_share and self._table.fractions and not unit:
                amount = round(100 * amount, 12)
            if value is values[-1] and not value.key.text and self._is_sum(amount, points):
                break
            sieve = self._sieves.at(value.key)
            if role == Role.PASSING:
                # What passes belongs to a class's upper edge. The pan and an open class have none.
                is_class = self._sieves.are_classes or sieve.up_to_mm
                sieve = Sieve((sieve.up_to_mm or 0) if is_class else sieve.size_mm)
                if not sieve.size_mm:
                    continue
            earlier = points.get(sieve.size_mm)
            if earlier and not (role == Role.PASSING and earlier.amount == amount):
                # The pan and what was washed through it may have a row each.
                if sieve.size_mm or earlier.sieve == sieve:
                    message = f"The sieve {value.key.text} is there twice for this sample."
                    raise CellProblem(value.cell, message)
                amount += earlier.amount
            points[sieve.size_mm] = _Point(sieve, amount, value.cell, unit or value.cell.unit)
        return [points[size_mm] for size_mm in sorted(points)]

    def _is_sum(self, amount: float, points: dict[float, _Point]) -> bool:
        total = sum(point.amount for point in points.values())
        return not self._table.strict and bool(points) and abs(total - amount) <= 0.01 * amount

    def _passing(self, points: list[_Point]) -> Curve:
        pairs = []
        for point in points:
            is_rounding = -ROUNDING_PCT < point.amount < 100 + ROUNDING_PCT
            passing_pct = min(max(point.amount, 0.0), 100.0) if is_rounding else point.amount
            pairs.append((point.sieve.size_mm, passing_pct))
        with suppress(BadInput):
            return Curve.checked(pairs)
        # Find the cell that is to blame.
        for index, point in enumerate(points):
            with blaming(point.cell):
                Curve.checked(pairs[max(index - 1, 0) : index + 1])
        return Curve.checked(pairs)

    def _mass_g(self, cell: Cell | None, grams_of_sieves: float) -> float | None:
        if cell is None or is_unused(cell.text):
            return None
        amount, unit = self._amounts.at(cell)
        if amount and not 1 / MOST_G < amount < MOST_G:
            raise CellProblem(cell, f"{amount:g} is no possible mass.")
        return amount * GRAMS_IN.get(unit or cell.unit, grams_of_sieves)

    def _from_shares(self, points: list[_Point]) -> dict[str, Any]:
        total_pct = sum(point.amount for point in points)
        if total_pct > 100 + 5 * CLOSURE_WITHIN_PCT:
            raise BadInput(f"The shares add up to {total_pct:.1f} %. Check the column.")
        is_complete = not points[0].sieve.size_mm or len(points) > LASER_CLASSES
        closes = abs(total_pct - 100) <= CLOSURE_WITHIN_PCT
        retained = {point.sieve.size_mm: point.amount for point in points if point.sieve.size_mm}
        whole = total_pct if closes and (is_complete or total_pct > 100) else 100
        fields: dict[str, Any] = {"curve": self._topped(Worksheet(retained, None, whole), points)}
        if not closes and (is_complete or total_pct > 100):
            fields["invalid"] = f"its shares add up to {total_pct:.1f} %"
        return fields

    def _from_masses(
        self, points: list[_Point], masses_g: dict[Role, float | None], is_upper_edge: bool
    ) -> dict[str, Any]:
        sizes_mm = [point.sieve.size_mm for point in points]
        amounts_g = [point.amount for point in points]
        if is_upper_edge and sizes_mm[0]:
            # Each class lies on the next finer sieve, and the finest in the pan.
            sizes_mm.insert(0, 0)
            amounts_g.append(0)
        retained_g = dict(zip(sizes_mm, amounts_g, strict=True))
        pan_g = retained_g.pop(0, None)

        dry_g = masses_g[Role.DRY_MASS]
        washed_g = masses_g[Role.WASHED_MASS]
        lost_g = masses_g[Role.WASH_LOSS]
        if lost_g is not None and not washed_g:
            dry_g = dry_g or sum(amounts_g) + lost_g
            washed_g = dry_g - lost_g
        if pan_g is None and not dry_g:
            dry_g = masses_g[Role.TOTAL_MASS]
        worksheet = Worksheet(retained_g, pan_g, dry_g, washed_g)
        drawn = replace(worksheet, dry_g=None, washed_g=None) if is_upper_edge else worksheet
        fields = {"curve": self._topped(drawn, points), "workings": worksheet.as_json()}
        return fields | {"invalid": worksheet.fault} if worksheet.fault else fields

    def _topped(self, worksheet: Worksheet, points: list[_Point]) -> Curve:
        """Add the upper edge of the coarsest class, which all of a sample passes."""
        curve = worksheet.curve
        top_mm = points[-1].sieve.up_to_mm
        if top_mm is None:
            return curve
        return Curve((*curve.sieves_mm, top_mm), (*curve.passing_pct, 100.0))


_WHOLE_MASSES = (Role.DRY_MASS, Role.WASHED_MASS, Role.WASH_LOSS, Role.TOTAL_MASS)


def _differences(points: list[_Point]) -> list[_Point]:
    """Turn what lies on a sieve and all coarser ones into what lies on it alone."""
    single = []
    for finer, coarser in pairwise(points):
        if finer.amount < coarser.amount:
            message = f"{finer.amount:g} is less than the {coarser.amount:g} on coarser sieves."
            raise CellProblem(finer.cell, message)
        single.append(finer._replace(amount=finer.amount - coarser.amount))
    return [*single, points[-1]]


def _as_shares(points: list[_Point], masses_g: dict[Role, float | None]) -> list[_Point]:
    whole_g = masses_g[Role.DRY_MASS] or masses_g[Role.TOTAL_MASS]
    if not whole_g:
        raise BadInput("Masses that pass need the sample's dry mass beside them.")
    return [point._replace(amount=100 * point.amount / whole_g) for point in points]
