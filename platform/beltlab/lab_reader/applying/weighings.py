"""A scale's result, from the net mass or from gross and tare."""

from statistics import fmean
from typing import Any

from beltlab.lab_reader.applying.amounts import Amounts, CellProblem, blaming
from beltlab.lab_reader.applying.lines import Line
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.sense import GRAMS_IN, checked_mass_g, checked_moisture_pct
from beltlab.lab_reader.views import Cell
from estimators.errors import BadInput

REPEATS_WITHIN_SHARE = 0.1
NET_WITHIN_SHARE = 0.005
"""Of the gross mass."""


def read_weighing(amounts: Amounts, lines: list[Line]) -> dict[str, Any]:
    """Give the fields of the test's `Reading`. Several lines are repeat weighings."""
    weighed = [_weighed(amounts, line) for line in lines]
    if len(weighed) == 1:
        return weighed[0]
    masses_g = [fields["mass_g"] for fields in weighed]
    first_row = lines[0].values[0].cell.row
    for line, fields, mass_g in zip(lines, weighed, masses_g, strict=True):
        if {fields["basis"], weighed[0]["basis"]} == {"wet", "dry"}:
            message = "This sample has a wet and a dry mass. Leave one of the rows out."
            raise CellProblem(line.values[0].cell, message)
        if abs(mass_g - masses_g[0]) > REPEATS_WITHIN_SHARE * masses_g[0]:
            raise CellProblem(
                line.values[0].cell,
                f"Row {first_row} gives this sample {masses_g[0]:g} g. That is too far from "
                f"{mass_g:g} g for a repeat weighing; give each sample its own code.",
            )
    return weighed[0] | {"mass_g": round(fmean(masses_g), 9), "workings": {"weighings_g": masses_g}}


def _weighed(amounts: Amounts, line: Line) -> dict[str, Any]:
    masses_g: dict[Role, float] = {}
    blamed = line.values[0].cell
    for role, cell, _key in line.values:
        if not cell.text:
            continue
        if role in masses_g:
            raise CellProblem(cell, f"Two columns are the {role}. Leave one of them out.")
        masses_g[role] = _grams(amounts, cell, line)
        if role == Role.MASS:
            blamed = cell
    try:
        mass_g = checked_mass_g(_net_g(masses_g))
    except BadInput as error:
        raise CellProblem(blamed, str(error)) from None
    workings = {f"{role}_g": mass_g for role, mass_g in masses_g.items() if role != Role.MASS}
    return {"mass_g": mass_g, "workings": workings} | _wetness(amounts, line)


def _net_g(masses_g: dict[Role, float]) -> float:
    net_g = masses_g.get(Role.MASS)
    gross_g = masses_g.get(Role.GROSS)
    tare_g = masses_g.get(Role.TARE)
    if gross_g is None or tare_g is None:
        if net_g is not None:
            return net_g
        if gross_g is None:
            raise BadInput("The cell is empty.")
        raise BadInput("A gross mass needs its tare. If this is the net mass, name it so.")
    if net_g is None:
        return gross_g - tare_g
    if abs(gross_g - tare_g - net_g) > NET_WITHIN_SHARE * gross_g:
        raise BadInput(f"Gross less tare is {gross_g - tare_g:g} g, but net is {net_g:g} g.")
    return net_g


def _grams(amounts: Amounts, cell: Cell, line: Line) -> float:
    amount = amounts.at(cell)
    unit = amounts.stated_unit(cell, line, amount.unit)
    if not unit:
        unit = amounts.unstated_unit(GRAMS_IN, "the masses'")
    if unit not in GRAMS_IN:
        blamed = line.facts.get(Role.UNIT, cell)
        raise CellProblem(blamed, f"'{unit}' is no unit of mass. Use g, kg, t or lb.")
    return amount.number * GRAMS_IN[unit]


def _wetness(amounts: Amounts, line: Line) -> dict[str, Any]:
    basis: str = amounts.table.basis
    stated = line.facts.get(Role.BASIS)
    if stated:
        basis = meaning(stated.text).basis
        if not basis:
            raise CellProblem(stated, f"'{stated.text}' is neither wet nor dry.")
    moisture = line.facts.get(Role.MOISTURE)
    if moisture is None:
        return {"basis": basis}
    with blaming(moisture):
        moisture_pct = checked_moisture_pct(amounts.at(moisture, 100).number)
    return {"moisture_pct": moisture_pct, "basis": basis or "wet"}
