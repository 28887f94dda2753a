"""From the sizes as a table writes them to millimetres."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import dropwhile, pairwise

from beltlab.lab_reader.asking import Reader
from beltlab.lab_reader.cells import Cell
from beltlab.lab_reader.grids import Typed
from beltlab.lab_reader.sizes import (
    INCH_MM,
    MESH_MM,
    TYLER_MM,
    Label,
    inches,
    is_mesh_heading,
    size_label,
)
from beltlab.lab_reader.words import meaning
from estimators.errors import BadInput
from estimators.sieving.curve import SIEVE_RANGE_MM

MM = {"mm": 1.0, "um": 0.001, "cm": 10.0}
COARSEST_MM = 400


@dataclass(frozen=True)
class Sieve:
    size_mm: float
    """0 for the pan."""
    up_to_mm: float | None = None
    """The upper edge, of a class such as 4-8."""


class Sieves:
    def __init__(self, reader: Reader) -> None:
        self._reader, self._known = reader, dict[str, Sieve]()
        texts = dict.fromkeys(e.key.text for line in reader.table.series for e in line.entries)
        self._labels = {text: label for text in texts if (label := size_label(text))}
        self._mesh_mm = TYLER_MM if "tyler" in reader.table.size_heading.lower() else MESH_MM
        labels = self._labels.values()
        self.are_classes = any(len(label.numbers) == 2 for label in labels)
        self.are_limits = sum(label.below for label in labels) > 1 and not self.are_classes
        """Several of '< 2 mm' head what passes. A single one is the pan."""

    def at(self, cell: Cell) -> Sieve:
        if cell.text not in self._known:
            with self._reader.at(cell) as text:
                self._known[text] = self._read(text)
        return self._known[cell.text]

    def _read(self, text: str) -> Sieve:
        if (label := self._labels.get(text)) is None:
            raise BadInput(f"'{text}' is no sieve size." if text else "The sieve size is missing.")
        if self._heading_unit == "phi" and len(label.numbers) == 1:
            if not -12 <= (phi := self._reader.number(text)) <= 16:
                raise BadInput(f"{phi:g} phi is no possible sieve.")
            return Sieve(round(2**-phi, 6))
        if not label.numbers:
            return Sieve(0)
        numbers = label.numbers
        if self.are_classes and "/" in numbers[0] and label.unit != "in":
            numbers = tuple(numbers[0].split("/"))
        sizes = sorted(
            self._in_mm(Typed(n) if isinstance(text, Typed) else n, label) for n in numbers
        )
        for size in filter(None, sizes):
            if not SIEVE_RANGE_MM[0] <= size <= SIEVE_RANGE_MM[1]:
                raise BadInput(f"{size:g} mm is no possible sieve.")
        if len(set(sizes)) < len(sizes):
            raise BadInput(f"'{text}' is no class of sizes.")
        if label.below and not self.are_limits:
            return Sieve(0, sizes[0] if self.are_classes else None)
        return Sieve(*sizes)

    def _in_mm(self, number: str, label: Label) -> float:
        if fraction := inches(number):
            return INCH_MM.get(fraction, round(25.4 * fraction, 2))
        unit = label.unit or self._unit
        if unit == "um" and self._has_thousands(number):
            number = number[0] + number[2:]
        value = self._reader.number(number, 999 if unit != "um" else float("inf"))
        if unit == "mesh" and (value not in self._mesh_mm or label in self._among_inches):
            if value > 4 or label.unit:
                raise BadInput(f"No. {value:g} is no US sieve. Give its size in mm.")
            unit = "in"
        if unit == "mesh":
            return float(self._mesh_mm[value])
        if unit == "in":
            return float(INCH_MM.get(value, round(25.4 * value, 2)))
        if unit not in MM:
            raise BadInput(f"'{unit}' is no unit of a sieve.")
        return round(value * MM[unit], 9)

    def _has_thousands(self, micrometres: str) -> bool:
        """Among sieves of hundreds of micrometres, 1.180 has a thousands separator."""
        grouped = re.fullmatch(r"[1-9][.,]\d\d0", micrometres)
        return bool(grouped) and not isinstance(micrometres, Typed) and self._finest_whole >= 20

    @cached_property
    def _finest_whole(self) -> float:
        whole = [label.roughly for label in self._bare if not {".", ","} & set(label.numbers[0])]
        return min(whole, default=0)

    @cached_property
    def _among_inches(self) -> set[Label]:
        """In 4, 3, 3/4, 4, 10 only the second 4 could be a mesh number."""
        labels = [label for label in self._labels.values() if label.numbers]
        rising = labels[::-1] if labels[-1].roughly >= 4 else labels
        from_inches = dropwhile(lambda label: not inches(label.numbers[0]), rising)
        return {label for label in from_inches if not label.unit}

    @cached_property
    def _bare(self) -> list[Label]:
        labels = self._labels.values()
        return [b for b in labels if b.numbers and not b.unit and not inches(b.numbers[0])]

    @cached_property
    def _heading_unit(self) -> str:
        heading = self._reader.table.size_heading
        unit = meaning(heading).unit
        return unit if unit in (*MM, "in", "phi") else ""

    @cached_property
    def _unit(self) -> str:
        """Of the sizes that have none of their own."""
        if self._heading_unit not in ("", "in"):
            return self._heading_unit
        values = [label.roughly for label in self._bare if label.roughly] or [1]
        labels = [label for label in self._labels.values() if label.numbers]
        american = any(b.unit in ("in", "mesh") or inches(b.numbers[0]) for b in labels)
        meshes = all(value in self._mesh_mm or (american and value <= 4) for value in values)
        if meshes and is_mesh_heading(self._reader.table.size_heading):
            return "mesh"
        if self._heading_unit:
            return "mesh" if meshes and max(values) > 6 else "in"
        if stated := self._reader.stated_unit(("mm", "um")):
            return stated
        steps = [more / less for less, more in pairwise(sorted(set(values)))]
        possible = {
            "mm": max(values) <= COARSEST_MM and not (american and meshes and not self.are_classes),
            "um": not american
            and (
                min(values) >= 20
                or max(values) > COARSEST_MM
                or (len(steps) > 30 and max(values) > 130)
            ),
            "mesh": meshes,
        }
        fitting = [unit for unit, fits in possible.items() if fits]
        text = "The file does not give the sieves' unit."
        return self._reader.ask("size_unit", text, evident=fitting[0] if len(fitting) == 1 else "")
