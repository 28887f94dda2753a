"""Which sample each line of a table is of."""

import re

from beltlab.frames.codes import CODE_LENGTH, tidy_code
from beltlab.lab_reader.answers import Answers, question
from beltlab.lab_reader.applying.amounts import CellProblem
from beltlab.lab_reader.applying.lines import Line
from beltlab.lab_reader.applying.locating import Placed
from beltlab.lab_reader.grids import UNCOMPUTED
from beltlab.lab_reader.mapping import Role
from beltlab.lab_reader.results import Sheet

UNNAMED = "Unnamed"
COMPARED_CODES = 2000


class Codes:
    def __init__(self, placed: Placed, lines: list[Line], answers: Answers, sheet: Sheet) -> None:
        self._placed = placed
        self._answers = answers
        self._sheet = sheet
        self._has_one_line = len(lines) == 1
        self._spellings = self._chosen_spellings(lines)

    def of(self, line: Line) -> str:
        """Give the line's code. It may be unfit for one: see `check`."""
        code = tidy_code(line.code.text)
        if code or line.code.row:
            return self._spellings.get(code, code)
        table = self._placed.table
        if table.sheet_is_code and self._placed.view.grid.name:
            return tidy_code(self._placed.view.grid.name)
        if "sample" in self._answers:
            return tidy_code(self._answers["sample"])
        self._sheet.lacks_codes = True
        is_one_test = table.columns_with(Role.SIZE, Role.ELEMENT, Role.BURN) or self._has_one_line
        return UNNAMED if is_one_test else f"{UNNAMED} {line.values[0].cell.address}"

    @staticmethod
    def check(code: str, line: Line) -> None:
        blamed = line.code if line.code.row else line.values[0].cell
        if line.overflows:
            message = "The row has more cells than the header. Is a comma in a number unquoted?"
            raise CellProblem(blamed, message)
        if not code or code == UNCOMPUTED:
            raise CellProblem(blamed, "The row names no sample.")
        if code == line.code.heading:
            raise CellProblem(
                blamed, "This is another header. Send its table as a file of its own."
            )
        if len(code) > CODE_LENGTH or "\0" in code:
            raise CellProblem(blamed, f"A code may have {CODE_LENGTH} printable characters.")

    def _chosen_spellings(self, lines: list[Line]) -> dict[str, str]:
        """Names that differ by one missing letter are one sample only if the sender says so."""
        codes = {tidy_code(line.code.text)[:CODE_LENGTH] for line in lines[:COMPARED_CODES]}
        alike = {}
        for code in sorted(codes):
            for word in re.finditer(r"[^\W\d_]{9,30}", code):
                for index in range(word.start() + 1, word.end() - 1):
                    shorter = code[:index] + code[index + 1 :]
                    if shorter in codes:
                        alike[shorter] = code
        if not alike:
            return {}
        shorter, longer = next(iter(alike.items()))
        answer = self._answers.get("alike", "different")
        asked = question("alike", f"'{shorter}' and '{longer}' differ by one letter.")
        self._sheet.assumed["alike"] = (asked, answer)
        return alike if answer == "same" else {}
