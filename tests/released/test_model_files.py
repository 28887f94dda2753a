import json

import pytest

from tests.released.comparing import differences, tolerances_for

CASES = [
    "calibration",
    "calibration-by-sample",
    "segmenter",
    "calibrated-segmenter",
    "mass",
    "mass-paper",
    "copper",
    "copper-paper",
    "particles",
    "particles-for-a-curve",
]


@pytest.mark.parametrize("case", CASES)
def test_a_released_model_file_gives_its_answers(beltlab, release, monkeypatch, case):
    monkeypatch.chdir(release / "models")
    then = json.loads((release / "models" / "answers.json").read_text())[case]
    outcome = beltlab("estimate", *then["arguments"], "--json")
    assert outcome.status == 0, outcome.err
    assert differences(outcome.lines, then["lines"], tolerances_for(then["arguments"][0])) == []
