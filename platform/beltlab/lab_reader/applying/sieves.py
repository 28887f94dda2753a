"""From a size as a table writes it to millimetres."""

import math
import re
from typing import NamedTuple

from beltlab.lab_reader.answers import question
from beltlab.lab_reader.applying.amounts import Amounts, blaming
from beltlab.lab_reader.grids import Typed
from beltlab.lab_reader.language.sizes import (
    MESH_MM,
    TYLER_MM,
    inch_fraction,
    inches_in_mm,
    size_label,
)
from beltlab.lab_reader.results import Unclear
from beltlab.lab_reader.views import Cell
from estimators.errors import BadInput
from estimators.sieving.curve import SIEVE_RANGE_MM

MM_IN = {"mm": 1.0, "um": 0.001, "cm": 10.0}
PHI_RANGE = (-12, 16.6)
COARSEST_BARE_INCHES = 4


class Sieve(NamedTuple):
    size_mm: float
    """0 for the pan."""
    up_to_mm: float | None = None
    """The upper edge of a class, such as 4-8 or <0.063."""


class Sieves:
    """The sizes of one table, each read once."""

    def __init__(self, amounts: Amounts, keys: list[Cell]) -> None:
        self._amounts = amounts
        self._known: dict[str, Sieve] = {}
        texts = {key.text for key in keys}
        labels = [label for label in map(size_label, texts) if label]
        classes = sum(len(label.numbers) == 2 for label in labels)
        edges = sum(len(label.numbers) == 1 and not label.is_below for label in labels)
        # Beside classes, a lone size is the open class at the top. Several are sieves.
        self.are_classes = classes > 0 and classes >= edges
        wholes = [int(text) for text in texts if text.isascii() and text.isdigit() and text != "0"]
        self._is_among_hundreds = min(wholes, default=0) >= 20

    def at(self, cell: Cell) -> Sieve:
        if cell.text not in self._known:
            with blaming(cell):
                self._known[cell.text] = self._read(cell.text, cell.unit)
        return self._known[cell.text]

    def _read(self, text: str, unit_of_column: str) -> Sieve:
        table = self._amounts.table
        label = size_label(text)
        if table.row_words.get(text) == "pan" or (label and label.is_pan):
            return Sieve(0)
        if label is None:
            raise BadInput(f"'{text}' is no sieve size." if text else "The sieve size is missing.")
        unit = label.unit or unit_of_column or table.size_unit
        if unit == "phi":
            return self._from_phi(text)
        if unit == "mesh" and table.size_unit == "tyler":
            unit = "tyler"

        numbers = label.numbers
        if self.are_classes and "/" in numbers[0] and label.unit != "in":
            numbers = tuple(numbers[0].split("/"))
        if isinstance(text, Typed):
            numbers = (text.removeprefix("-"),) if text.startswith("-") else (text,)
        sizes_mm = sorted(self._in_mm(number, unit, bool(label.unit)) for number in numbers)
        for size_mm in filter(None, sizes_mm):
            if not SIEVE_RANGE_MM[0] <= size_mm <= SIEVE_RANGE_MM[1]:
                raise BadInput(f"{size_mm:g} mm is no possible sieve.")
        if len(set(sizes_mm)) < len(sizes_mm):
            raise BadInput(f"'{text}' is no class of sizes.")
        return Sieve(0, sizes_mm[0]) if label.is_below else Sieve(*sizes_mm)

    def _from_phi(self, text: str) -> Sieve:
        number = re.sub(r"(?i)^>\s*|[\s_]*(phi|φ)[\s_]*", "", text)
        phi = self._amounts.number(type(text)(number))
        if not PHI_RANGE[0] <= phi <= PHI_RANGE[1]:
            raise BadInput(f"{phi:g} phi is no possible sieve.")
        size_mm = float(f"{2**-phi:.6g}")
        return Sieve(0, size_mm) if text.startswith(">") else Sieve(size_mm)

    def _in_mm(self, number: str, unit: str, is_own_unit: bool) -> float:
        fraction = inch_fraction(number)
        if fraction:
            return inches_in_mm(fraction)
        if not unit:
            raise Unclear(question("size_unit", "The file does not give the sieves' unit."))
        # Among sieves of hundreds of micrometres, 1.180 has a thousands separator.
        is_grouped = re.fullmatch(r"[1-9]\d?[.,]\d\d0", number) and not isinstance(number, Typed)
        if unit == "um" and is_grouped and self._is_among_hundreds:
            number = re.sub(r"\D", "", number)
        value = self._amounts.number(number, math.inf if unit == "um" else 999)

        if unit in MM_IN:
            return round(value * MM_IN[unit], 9)
        mesh_mm = TYLER_MM if unit == "tyler" else MESH_MM
        if unit in ("mesh", "tyler") and value in mesh_mm:
            return float(mesh_mm[value])
        # American series start with bare inches.
        if unit == "in" or (value <= COARSEST_BARE_INCHES and not is_own_unit):
            return inches_in_mm(value)
        raise BadInput(f"No. {value:g} is no US sieve. Give its size in mm.")
