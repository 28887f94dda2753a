"""A scale's result, from net mass or from gross and tare."""

from statistics import fmean
from typing import Any

from beltlab.lab_reader.asking import Reader
from beltlab.lab_reader.cells import Cell, Entry, Series
from beltlab.lab_reader.words import meaning
from estimators.errors import BadInput

GRAMS = {"mg": 0.001, "g": 1.0, "kg": 1000.0, "t": 1e6, "lb": 453.59237}
MOST_G = 1e12
REPEATS_WITHIN = 0.1


def read_weighing(reader: Reader, lines: list[Series]) -> dict[str, Any]:
    weighed = [_one(reader, line) for line in lines]
    (first, cell), masses = weighed[0], [values["mass_g"] for values, _ in weighed]
    for values, other in weighed[1:]:
        with reader.at(other):
            if abs(values["mass_g"] - masses[0]) > REPEATS_WITHIN * masses[0]:
                raise BadInput(
                    f"Row {cell.row} gives this sample {masses[0]:g} g. That is too far from "
                    f"{values['mass_g']:g} g for a repeat weighing; give each sample its own code."
                )
    if len(masses) == 1:
        return first
    return first | {"mass_g": round(fmean(masses), 9), "workings": {"weighings_g": masses}}


def _one(reader: Reader, line: Series) -> tuple[dict[str, Any], Cell]:
    given = _by_role(reader, line)
    masses = {role: _grams(reader, line, entry) for role, entry in given.items()}
    own = given.get("net") or (None if len(given) > 2 else given.get("mass"))
    entry = own or given.get("gross") or line.entries[0]
    with reader.at(entry.value):
        mass_g = _net(masses, meaning(own.key.text).role if own else "")
    values: dict[str, Any] = {
        "mass_g": round(mass_g, 9),
        "basis": meaning(entry.key.text).basis,
        "workings": {f"{role}_g": masses[role] for role in ("gross", "tare") if role in masses},
    }
    return values | _wetness(reader, line, values["basis"]), entry.value


def _by_role(reader: Reader, line: Series) -> dict[str, Entry]:
    """Of a wet and a dry mass, the wet one is what the camera saw."""
    filled = [(meaning(entry.key.text), entry) for entry in line.entries if entry.value.text]
    if any(said.role == "net" for said, _ in filled):
        # A weighbridge's first and second weighings say nothing that the net does not.
        filled = [(said, entry) for said, entry in filled if said.role != "mass"]
    given: dict[str, Entry] = {}
    for said, entry in sorted(filled, key=lambda pair: pair[0].basis != "dry"):
        if (other := given.get(said.role)) and meaning(other.key.text).basis == said.basis:
            with reader.at(entry.value):
                raise BadInput(
                    f"Both '{other.key.text}' and '{entry.key.text}' could be the mass. "
                    "Mark one as to be left out."
                )
        given[said.role] = entry
    return given


def _net(masses: dict[str, float], role: str) -> float:
    """`role` is that of the mass that the file gives as its result, if it gives one."""
    gross, tare = masses.get("gross"), masses.get("tare")
    if not role and gross is None:
        raise BadInput("The cell is empty.")
    if not role and tare is None:
        raise BadInput("A gross mass needs its tare. If this is the net mass, name it so.")
    if role == "mass" and tare is not None and gross is None:
        raise BadInput("Beside a tare, it is unclear whether this is gross or net. Name it.")
    if role == "mass" and gross is not None and tare is None:
        raise BadInput("Beside a gross mass, it is unclear whether this is tare or net. Name it.")
    difference = (gross or 0) - (tare or 0)
    mass_g = masses.get(role, difference)
    if gross is not None and tare is not None and abs(difference - mass_g) > 0.005 * gross:
        raise BadInput(f"Gross less tare is {difference:g} g, but net is {mass_g:g} g.")
    if not 0 <= mass_g < MOST_G:
        raise BadInput(f"{mass_g:g} g is no possible mass.")
    return mass_g


def _wetness(reader: Reader, line: Series, basis: str) -> dict[str, Any]:
    if cell := line.fields.get("basis"):
        with reader.at(cell) as text:
            if not (basis := meaning(text).basis):
                raise BadInput(f"'{text}' is neither wet nor dry.")
    if not (cell := line.fields.get("moisture")):
        return {"basis": basis}
    with reader.at(cell) as text:
        if not 0 <= (moisture := reader.amount(text, 100)[0]) < 100:
            raise BadInput(f"{moisture:g} % is no possible moisture.")
    return {"moisture_pct": moisture, "basis": basis or "wet"}


def _grams(reader: Reader, line: Series, entry: Entry) -> float:
    value, own = reader.amount_at(entry.value)
    cell = line.fields.get("unit", entry.value)
    with reader.at(cell) as text:
        beside = (meaning(text.lower()).unit or text) if cell != entry.value else ""
        if (own and (beside or entry.unit) not in ("", own)) or (
            beside and entry.unit not in ("", beside, text)
        ):
            raise BadInput(
                f"'{own or text}' is not the unit that the heading names. Convert the value."
            )
        others = {other.unit for other in line.entries} - {""}
        unit = own or beside or entry.unit or (others.pop() if len(others) == 1 else "")
        unit = unit or reader.stated_unit(GRAMS)
        unit = unit or reader.ask(
            "unit", "The file does not give the masses' unit.", list(GRAMS)[1:]
        )
        if unit not in GRAMS:
            raise BadInput(f"'{unit}' is no unit of mass. Use g, kg, t or lb.")
    return value * GRAMS[unit]
