"""The summary rows of a plain file. 'Max' is a sample unless its number shows that it is not."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from beltlab.lab_reader.cells import Cell
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.summaries import (
    continues_a_summary,
    is_numbered,
    is_statistic,
    is_summary,
    is_total,
    whose_mean,
)
from beltlab.lab_reader.vocabulary import FREE_TEXT
from beltlab.lab_reader.words import plain
from estimators.files.decimals import read_ungrouped

LABEL_COLUMNS = 12


@dataclass
class _Tally:
    count: int = 0
    total: float = 0
    least: float = math.inf
    most: float = -math.inf

    def add(self, value: float) -> None:
        self.count, self.total = self.count + 1, self.total + value
        self.least, self.most = min(self.least, value), max(self.most, value)

    def bears_out(self, label: str, value: float) -> bool:
        """Whether the value is the figure that its label names."""
        if self.count < 2:
            return False
        if whose_mean(label) is not None:
            return math.isclose(value, self.total / self.count, rel_tol=2e-3)
        if is_total(label):
            return self.total > self.most and math.isclose(value, self.total, rel_tol=1e-4)
        figures = {"min": self.least, "max": self.most, "count": self.count, "anzahl": self.count}
        name = re.sub(r"(imum|imo|i)$", "", plain(label))
        return value == figures.get(name)


def without_summaries(
    grid: Grid, rows: list[int], codes: Cell, values: Cell, sizes: Cell | None = None
) -> Iterator[tuple[int, str]]:
    """The rows of results, each with the code of the sample whose mean it is, if it is one."""
    keyed = {cell.column for cell in (codes, values, sizes or codes)}
    header = enumerate(grid.rows[codes.row][:LABEL_COLUMNS])
    labelled = [c for c, text in header if c not in keyed and not FREE_TEXT.search(plain(text))]
    first_rows: dict[str, int] = {}
    whole, part, in_summary = _Tally(), _Tally(), False
    for row in rows:
        code, value = grid.at(row, codes.column), _roughly(grid.at(row, values.column))
        labels = [] if is_numbered(code) or code in first_rows or not first_rows else [code]
        if not code or (code in first_rows and sizes is None):
            # A further row of a sample may say in another column that it is the burns' spread.
            first = first_rows.get(code, codes.row)
            labels = [t for c in labelled if (t := grid.at(row, c)) != grid.at(first, c)]
        whose = "" if sizes else _whose_mean(labels, code, first_rows)
        in_summary = bool(whose) or any(
            is_statistic(text)
            or (text != code and is_summary(text))
            or (in_summary and (is_summary(text) or continues_a_summary(text)))
            or (sizes is None and (whole.bears_out(text, value) or part.bears_out(text, value)))
            for text in labels
        )
        if in_summary:
            part = _Tally()
        else:
            first_rows.setdefault(code, row)
            whole.add(value)
            part.add(value)
        if whose or not in_summary:
            yield row, whose


def _whose_mean(labels: list[str], code: str, known: dict[str, int]) -> str:
    for text in labels:
        whose = whose_mean(text)
        if whose is not None and (whose := whose if text == code else code) in known:
            return whose
    return ""


def _roughly(text: str) -> float:
    try:
        return read_ungrouped(text)
    except ValueError:
        return 0
