"""The answers `cell:B3=ROLE` and `label:TEXT=ROLE`, which say what a heading means."""

from dataclasses import replace

from beltlab.lab_reader.answers import Answers, about
from beltlab.lab_reader.grids import Grid
from beltlab.lab_reader.language.words import meaning
from beltlab.lab_reader.views import Cell, cell_at
from estimators.errors import BadInput

HEADING_OF_ROLE = {
    "sample": "sample id",
    "code": "",
    "size": "sieve size",
    "passing": "passing %",
    "retained": "mass retained",
    "retained_pct": "retained %",
    "dry_mass": "dry mass",
    "washed_mass": "mass after washing",
    "copper": "Cu",
    "element": "element",
    "value": "result",
    "mass": "net",
    "gross": "gross",
    "tare": "tare",
    "unit": "unit",
    "sampled": "sampled at",
    "ignore": "ignore",
}


def with_pointing(grid: Grid, answers: Answers) -> Grid:
    """Put known headings into those cells. Row 0 stands above a table that has no header."""
    pointed = [(cell_at(grid, address), role) for address, role in about(answers, "cell:").items()]
    for text, role in about(answers, "label:").items():
        for row, cells in enumerate(grid.rows):
            if text in cells:
                pointed.append((Cell(text, row, cells.index(text)), role))

    rows = list(grid.rows)
    for cell, role in pointed:
        if role not in HEADING_OF_ROLE:
            raise BadInput(f"A cell cannot be '{role}'. Choose from {', '.join(HEADING_OF_ROLE)}.")
        if cell.row < len(rows):
            rows[cell.row] = rows[cell.row] + [""] * (cell.column + 1 - len(rows[cell.row]))
            rows[cell.row][cell.column] = _heading_for(cell.text, role)
    return replace(grid, rows=rows)


def _heading_for(text: str, role: str) -> str:
    heading = HEADING_OF_ROLE[role]
    if role == "code":
        return f"sample id: {text}"
    if "%" in heading or role in ("sample", "unit"):
        return heading
    return f"{heading} {meaning(text).unit}".strip()
