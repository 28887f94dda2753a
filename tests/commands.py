"""The `beltlab` command, run in the test's own process."""

import json
import sys
from dataclasses import dataclass

import pytest

from beltlab.cli.main import main


@dataclass
class CommandResult:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        """The objects that --json has printed."""
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def beltlab(monkeypatch, capsys, tmp_path):
    """A function that runs a command, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["beltlab", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        return CommandResult(ended.value.code or 0, printed.out, printed.err)

    return run
