"""The labels file: a CSV of images, with what the lab found for them."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from estimators.errors import BadInput
from estimators.files.delimited import DelimitedRow, column_name, read_table
from estimators.files.disk import naming, read_file
from estimators.sieving.curve import Curve

MAX_BYTES = 64 * 2**20
PASSING = re.compile(r"passing_(\d*\.?\d+)(?:_?mm)?")


@dataclass(frozen=True)
class Photo:
    path: Path
    name: str
    """The path as the user wrote it."""
    sample: str
    mm_per_px: float | None = None


class LabelsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with naming(path):
            self._table = read_table(read_file(path, MAX_BYTES), "image")
            if not self._table.rows:
                raise BadInput("There is no row below the header.")
        self._scales = self._table.numbers({"mm_per_px"} & set(self._table.columns))
        self.photos = [self._photo(row) for row in self._table.rows]

    def amounts(
        self, column: str, limits: tuple[float, float] = (-math.inf, math.inf)
    ) -> list[float | None]:
        """One column's numbers, with None for an empty cell."""
        name, (low, high) = self._require(column), limits
        numbers = self._table.numbers([name])
        values = []
        for row in self._table.rows:
            with naming(f"{self._place(row)}, column {column}"):
                value = numbers.read(row.cells[name], high) if row.cells[name] else None
                if value is not None and not low <= value <= high:
                    raise BadInput(
                        f"{value:g} is {'below' if value < low else 'above'} what can be."
                    )
            values.append(value)
        return values

    def curves(self) -> list[Curve | None]:
        """The `passing_<mm>` columns. An empty cell is a sieve that was not used."""
        found = [match for name in self._table.columns if (match := PASSING.fullmatch(name))]
        if not found:
            raise BadInput(f"{self.path}: There is no column like 'passing_4' with sieve results.")
        sieves_mm = [float(match[1]) for match in found]
        columns = [self.amounts(match[0], (0, 100)) for match in found]
        curves = []
        for row, passing in zip(self._table.rows, zip(*columns, strict=True), strict=True):
            points = [(s, p) for s, p in zip(sieves_mm, passing, strict=True) if p is not None]
            with naming(self._place(row)):
                curves.append(Curve.checked(points) if points else None)
        return curves

    def texts(self, column: str) -> list[str] | None:
        """None if there is no such column."""
        present = column in self._table.columns
        return [row.cells[column] for row in self._table.rows] if present else None

    def files(self) -> list[Path]:
        """The labels file itself, and every file that it names."""
        return [self.path, *filter(None, self.paths("image") + self.paths("mask"))]

    def paths(self, column: str) -> list[Path | None]:
        cells = self.texts(column) or [""] * len(self.photos)
        return [self._resolve(cell) if cell else None for cell in cells]

    def _photo(self, row: DelimitedRow) -> Photo:
        with naming(self._place(row)):
            if row.overflows:
                raise BadInput("It has more cells than the header. Quote a decimal comma.")
            name, scale = row.cells["image"], row.cells.get("mm_per_px")
            if not name:
                raise BadInput("It names no image.")
            mm_per_px = self._scales.read(scale, at_most=100) if scale else None
        return Photo(self._resolve(name), name, row.cells.get("sample") or name, mm_per_px)

    def _resolve(self, cell: str) -> Path:
        return self.path.parent / cell.replace("\\", "/")

    def _require(self, column: str) -> str:
        if column_name(column) not in self._table.columns:
            present = ", ".join(self._table.columns)
            raise BadInput(f"{self.path}: There is no column '{column}', only {present}.")
        return column_name(column)

    def _place(self, row: DelimitedRow) -> str:
        return f"{self.path}, row {row.number}"


def write_labels(path: Path, rows: Sequence[Mapping[str, object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path
