"""`beltlab.read_lab`, and what it returns."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from beltlab.lab_reader.answers import Answers, parse_answers
from beltlab.lab_reader.files import read_lab_file
from beltlab.lab_reader.grids import MAX_BYTES
from beltlab.lab_reader.mapping import read_mapping
from beltlab.lab_reader.results import Problem, Reading
from beltlab.library.json_fields import as_printed
from beltlab.library.options import as_path, optional_path
from beltlab.library.tables import COUNT, NUMBER, TEXT, Row, Tabular
from estimators.errors import BadInput
from estimators.files.disk import naming, read_file, write_file

LAB_COLUMNS = {
    "sample": TEXT,
    "kind": TEXT,
    "test": TEXT,
    "invalid": TEXT,
    "sieve_mm": NUMBER,
    "passing_pct": NUMBER,
    "d10_mm": NUMBER,
    "d50_mm": NUMBER,
    "d90_mm": NUMBER,
    "closure_pct": NUMBER,
    "mass_g": NUMBER,
    "basis": TEXT,
    "moisture_pct": NUMBER,
    "copper_pct": NUMBER,
    "below_pct": NUMBER,
    "burns": COUNT,
    "sd_pct": NUMBER,
    "sampled_on": TEXT,
    "sampled_at": TEXT,
    "starts_at": TEXT,
    "ends_at": TEXT,
    "stream": TEXT,
}


@dataclass(frozen=True, kw_only=True, repr=False)
class LabResult(Tabular):
    """The fields of a result in `beltlab read-lab --json`. One that it lacks is None."""

    COLUMNS = LAB_COLUMNS

    sample: str
    kind: str
    """Of the test: "sieve", "scale" or "spectro"."""
    test: str | None = None
    invalid: str | None = None
    """Why the test does not count."""
    sieves_mm: list[float] | None = None
    passing_pct: list[float] | None = None
    d10_mm: float | None = None
    d50_mm: float | None = None
    d90_mm: float | None = None
    closure_pct: float | None = None
    mass_g: float | None = None
    basis: str | None = None
    moisture_pct: float | None = None
    copper_pct: float | None = None
    below_pct: float | None = None
    """The limit of detection, where the copper lies below it."""
    burns: int | None = None
    sd_pct: float | None = None
    sampled_on: str | None = None
    sampled_at: str | None = None
    starts_at: str | None = None
    ends_at: str | None = None
    stream: str | None = None
    _reading: Reading

    def as_json(self) -> dict[str, Any]:
        return as_printed(self._reading.as_json())

    def rows(self) -> list[Row]:
        if self.sieves_mm is None or self.passing_pct is None:
            return [self._row(sieve_mm=None)]
        points = zip(self.sieves_mm, self.passing_pct, strict=True)
        return [self._row(sieve_mm=size, passing_pct=passing) for size, passing in points]

    def __str__(self) -> str:
        return f"{self.sample}: {self._reading}"

    def __repr__(self) -> str:
        invalid = ", invalid" if self.invalid else ""
        return f"<LabResult of {self.sample!r}: {self._reading}{invalid}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class LabFile(Tabular):
    """What an import would read. Nobody has confirmed it, so look at `unsure` and `problems`."""

    COLUMNS = LAB_COLUMNS

    path: Path
    results: list[LabResult]
    problems: list[Problem]
    """The rows that are flagged, each with `row`, `column` and `message`."""
    guesses: list[str]
    """What the reader had to assume."""
    lacks_codes: bool
    """Whether the file names no sample."""
    notes: list[str]
    left_out: list[Problem]

    @property
    def unsure(self) -> list[str]:
        """All that a person should confirm."""
        if self.lacks_codes:
            return [*self.guesses, "The file names no sample."]
        return list(self.guesses)

    def as_json(self) -> dict[str, Any]:
        """Give what `beltlab read-lab --json` prints."""
        return {
            "results": [result.as_json() for result in self.results],
            "problems": [problem.as_json() for problem in self.problems],
            "unsure": self.unsure,
        }

    def rows(self) -> list[Row]:
        return [row for result in self.results for row in result.rows()]

    def __repr__(self) -> str:
        counts = f"results: {len(self.results)}, problems: {len(self.problems)}"
        return f"<LabFile {self.path.name!r}, {counts}, unsure: {len(self.unsure)}>"

    def _repr_html_(self) -> str:
        from beltlab.library.notebook.lab_files import lab_file_html

        return lab_file_html(self, [result._reading for result in self.results])


def read_lab(
    file: str | PathLike[str],
    *,
    assume: Mapping[str, str] | Iterable[str] = (),
    mapping: str | PathLike[str] | None = None,
    save_mapping: str | PathLike[str] | None = None,
) -> LabFile:
    """Read a lab file as `beltlab read-lab` does, and store nothing.

    `assume` settles what the file leaves open, such as {"values": "passing"}. `mapping` is a file
    that `save_mapping` wrote. A file that is unclear or unreadable raises `BadInput`.
    """
    path = as_path("file", file)
    answers = _answers(assume)
    mapping_path = optional_path("mapping", mapping)
    save_path = optional_path("save_mapping", save_mapping)
    given_mapping = read_mapping(mapping_path) if mapping_path else None
    with naming(path):
        proposal, sheet = read_lab_file(read_file(path, MAX_BYTES), answers, given_mapping)
    if save_path:
        if save_path.resolve() == path.resolve():
            raise BadInput(f"--save-mapping {save_path} would overwrite the lab file.")
        text = json.dumps(proposal.mapping.as_json(), indent=2, ensure_ascii=False)
        write_file(save_path, text.encode())

    guesses = list(proposal.unsure)
    for key, (question, answer) in sheet.assumed.items():
        if key not in answers:
            guesses.append(f"{question.text} It is read with {key}={answer}.")
    return LabFile(
        path=path,
        results=[_result_of(reading) for reading in sheet.results],
        problems=sheet.problems,
        guesses=guesses,
        lacks_codes=sheet.lacks_codes,
        notes=sheet.notes,
        left_out=sheet.left_out,
    )


def _answers(assume: object) -> Answers:
    if assume is None:
        return {}
    if isinstance(assume, str):
        return parse_answers([assume])
    if isinstance(assume, Mapping):
        return parse_answers(f"{key}={value}" for key, value in assume.items())
    if isinstance(assume, Iterable):
        return parse_answers(str(pair) for pair in assume)
    raise BadInput("assume must be a dictionary, such as {'values': 'passing'}.")


def _result_of(reading: Reading) -> LabResult:
    return LabResult(_reading=reading, **as_printed(reading.as_json()))
