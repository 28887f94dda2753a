"""The labels file: a CSV of images, with what the lab found for them."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from estimators.errors import BadInput
from estimators.files.decimals import NumberReader
from estimators.files.delimited import DelimitedRow, column_name, read_table
from estimators.files.disk import naming, read_file
from estimators.imaging.camera import Setup
from estimators.imaging.marked import KnownObject, Polygon, parse_objects, parse_polygon
from estimators.sieving.curve import Curve

MAX_BYTES = 64 * 2**20
MAX_MM_PER_PX = 100
"""Only to tell a scale of 1,250 from one of 1250. `Setup` checks its range."""
PASSING_COLUMN = re.compile(r"passing_(\d*\.?\d+)(?:_?mm)?")
PERCENT_SIGN = re.compile(r"(?<=\d)\s*%$")


@dataclass(frozen=True)
class Photo:
    path: Path
    name: str
    """The path as the user wrote it."""
    sample: str
    mm_per_px: float | None = None
    known_objects: tuple[KnownObject, ...] | None = None
    polygon: Polygon | None = None

    @property
    def own_setup(self) -> dict[str, object]:
        """The parts of a `Setup` that its row gives."""
        names = ("mm_per_px", "known_objects", "polygon")
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


class LabelsFile:
    """A labels file. Each of its lists has one item for each row, as `photos` has."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with naming(path):
            self._table = read_table(read_file(path, MAX_BYTES), "image")
            if not self._table.rows:
                raise BadInput("There is no row below the header.")
        scale_columns = [name for name in self._table.columns if name == "mm_per_px"]
        self._scales = self._table.numbers(scale_columns)
        self.photos = [self._photo(row) for row in self._table.rows]

    def amounts(
        self, column: str, limits: tuple[float, float] = (-math.inf, math.inf)
    ) -> list[float | None]:
        """Read one column's numbers, with None for an empty cell."""
        name = self._require_column(column)
        low, high = limits
        cells = [row.cells[name] for row in self._table.rows]
        if "pct" in name.split("_") or PASSING_COLUMN.fullmatch(name):
            cells = [PERCENT_SIGN.sub("", cell) for cell in cells]
        numbers = NumberReader(cells, by_commas=self._table.separator == ",")
        values: list[float | None] = []
        for row, cell in zip(self._table.rows, cells, strict=True):
            if not cell:
                values.append(None)
                continue
            with naming(f"{self._place(row)}, column {column}"):
                value = numbers.read(cell, at_most=high)
                if value < low:
                    raise BadInput(f"{value:g} is below what can be.")
                if value > high:
                    raise BadInput(f"{value:g} is above what can be.")
            values.append(value)
        return values

    def curves(self) -> list[Curve | None]:
        """Read the `passing_<mm>` columns. An empty cell is a sieve that was not used."""
        sieves = []
        for name in self._table.columns:
            match = PASSING_COLUMN.fullmatch(name)
            if match:
                sieves.append((float(match[1]), self.amounts(name, limits=(0, 100))))
        if not sieves:
            raise BadInput(f"{self.path}: There is no column like 'passing_4' with sieve results.")

        curves = []
        for index, row in enumerate(self._table.rows):
            points = []
            for sieve_mm, column in sieves:
                passing_pct = column[index]
                if passing_pct is not None:
                    points.append((sieve_mm, passing_pct))
            with naming(self._place(row)):
                curves.append(Curve.checked(points) if points else None)
        return curves

    def texts(self, column: str) -> list[str] | None:
        """Give one column's cells, or None if there is no such column."""
        if column not in self._table.columns:
            return None
        return [row.cells[column] for row in self._table.rows]

    def files(self) -> list[Path]:
        """List the labels file itself, and every file that it names."""
        named = self.paths("image") + self.paths("mask") + self.paths("ground_mask")
        return [self.path] + [path for path in named if path]

    def paths(self, column: str) -> list[Path | None]:
        """Give the file that each row names in a column, or None where it names none."""
        cells = self.texts(column)
        if cells is None:
            return [None] * len(self.photos)
        return [self._resolve(cell) if cell else None for cell in cells]

    def _photo(self, row: DelimitedRow) -> Photo:
        name = row.cells["image"]
        mm_per_px = None
        with naming(self._place(row)):
            if row.overflows:
                raise BadInput("It has more cells than the header. Quote a decimal comma.")
            if not name:
                raise BadInput("It names no image.")
            if row.cells.get("mm_per_px"):
                mm_per_px = self._scales.read(row.cells["mm_per_px"], at_most=MAX_MM_PER_PX)
            known_objects = parse_objects(row.cells.get("known_objects", "")) or None
            corners = row.cells.get("polygon")
            polygon = parse_polygon(corners) if corners else None
            if known_objects:
                _ = Setup(mm_per_px, known_objects=known_objects)  # Raises if they are absurd.
        sample = row.cells.get("sample") or name
        return Photo(self._resolve(name), name, sample, mm_per_px, known_objects, polygon)

    def _resolve(self, cell: str) -> Path:
        return self.path.parent / cell.replace("\\", "/")

    def _require_column(self, column: str) -> str:
        """Give the table's spelling of a column that must be there."""
        if column_name(column) not in self._table.columns:
            present = ", ".join(self._table.columns)
            raise BadInput(f"{self.path}: There is no column '{column}', only {present}.")
        return column_name(column)

    def _place(self, row: DelimitedRow) -> str:
        return f"{self.path}, row {row.number}"


def write_labels(path: Path, rows: Sequence[Mapping[str, object]]) -> Path:
    """Write a labels file with every column that any row has, and give its path."""
    columns = dict.fromkeys(name for row in rows for name in row)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(columns))
        writer.writeheader()
        writer.writerows(rows)
    return path
