"""A lab file, from its bytes to its results, without a server: what `read-lab` shows."""

from typing import NamedTuple

from beltlab.lab_reader.answers import Answers, check_answers, with_answers
from beltlab.lab_reader.applying.reader import apply_mapping
from beltlab.lab_reader.grids import read_grids
from beltlab.lab_reader.mapping import Mapping
from beltlab.lab_reader.proposing.proposal import Proposal, propose
from beltlab.lab_reader.results import Sheet
from estimators.errors import BadInput


class NoTable(BadInput):
    def __init__(self) -> None:
        super().__init__(
            "No table of sieve, scale or copper results was found. Use a header like "
            "sample,sieve_mm,passing_pct or sample,mass_g or sample,copper_pct, or say what the "
            "headings are, such as --assume cell:A1=sample --assume cell:B1=copper"
        )


class ReadFile(NamedTuple):
    proposal: Proposal
    sheet: Sheet


def read_lab_file(
    data: bytes, answers: Answers | None = None, mapping: Mapping | None = None
) -> ReadFile:
    """Read it by the mapping, or else by a proposed one. Raises `Unclear` for an open question."""
    answers = answers or {}
    check_answers(answers)
    grids = read_grids(data)
    proposal = Proposal(with_answers(mapping, answers)) if mapping else propose(grids, answers)
    if not proposal.mapping.tables:
        raise NoTable
    return ReadFile(proposal, apply_mapping(proposal.mapping, grids, answers))
