"""A scale's result, from net mass or from gross and tare."""

from statistics import fmean
from typing import Any

from beltlab.lab.reading.asking import Reader
from beltlab.lab.reading.cells import Cell, Entry, Series
from beltlab.lab.reading.words import meaning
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
    given: dict[str, Entry] = {}
    # Of a wet and a dry mass, the wet one is what the camera saw.
    for entry in sorted(line.entries, key=lambda e: meaning(e.key.text).basis != "dry"):
        if entry.value.text:
            role = meaning(entry.key.text).role
            with reader.at(entry.value):
                if (
                    role in given
                    and meaning(given[role].key.text).basis == meaning(entry.key.text).basis
                ):
                    raise BadInput(
                        f"Both '{given[role].key.text}' and '{entry.key.text}' could be the mass. "
                        "Mark one as to be left out."
                    )
            given[role] = entry
    masses = {role: _grams(reader, line, entry) for role, entry in given.items()}
    own = given.get("net") or (None if len(given) > 2 else given.get("mass"))
    entry = own or given.get("gross") or line.entries[0]
    workings = {f"{role}_g": masses[role] for role in ("gross", "tare") if role in masses}
    with reader.at(entry.value):
        if own is None and "gross" not in masses:
            raise BadInput("The cell is empty.")
        if own is None and "tare" not in masses:
            raise BadInput("A gross mass needs its tare. If this is the net mass, name it so.")
        if own is given.get("mass") and "tare" in masses and "gross" not in masses:
            raise BadInput("Beside a tare, it is unclear whether this is gross or net. Name it.")
        difference = masses["gross"] - masses["tare"] if len(workings) == 2 else None
        mass_g = masses[meaning(own.key.text).role] if own else difference or 0
        if difference is not None and abs(difference - mass_g) > 0.005 * masses["gross"]:
            raise BadInput(f"Gross less tare is {difference:g} g, but net is {mass_g:g} g.")
        if not 0 <= mass_g < MOST_G:
            raise BadInput(f"{mass_g:g} g is no possible mass.")
    values = {
        "mass_g": round(mass_g, 9),
        "basis": meaning(entry.key.text).basis,
        "workings": workings,
    }
    if cell := line.fields.get("basis"):
        with reader.at(cell) as text:
            if not (basis := meaning(text).basis):
                raise BadInput(f"'{text}' is neither wet nor dry.")
        values["basis"] = basis
    if cell := line.fields.get("moisture"):
        with reader.at(cell) as text:
            if not 0 <= (moisture := reader.amount(text, 100)[0]) < 100:
                raise BadInput(f"{moisture:g} % is no possible moisture.")
        values |= {"moisture_pct": moisture, "basis": values["basis"] or "wet"}
    return values, entry.value


def _grams(reader: Reader, line: Series, entry: Entry) -> float:
    with reader.at(entry.value) as text:
        value, own = reader.amount(text)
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
