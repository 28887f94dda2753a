import numpy as np
import pytest

from estimators.simulation.faces import CARD, FACE, cut_face
from tests.pictures import face, save


@pytest.fixture
def estimate(beltlab, tmp_path):
    """A function that estimates a face of 73 % beside an aged card."""
    rows = [f"{save(f'{pct}.png', face(pct))},{pct}" for pct in range(71, 100, 2)]
    (tmp_path / "labels.csv").write_text("\n".join(["image,copper_pct", *rows]))
    beltlab("train", "copper", "labels.csv", "--out", "m", "--roi", FACE, "--card", CARD)
    rng = np.random.default_rng(0)
    save("melt.png", cut_face(rng, 73, card_blue_loss=0.03))
    save("piece.png", cut_face(rng, 80, card_blue_loss=0.03))
    save("broken.png", cut_face(rng, 80, card_blue_loss=0.12))
    return lambda *more: beltlab("estimate", "copper", "melt.png", "--model", "m", "--json", *more)


def test_a_reference_corrects_or_refuses(estimate):
    outcome = estimate("--reference", "piece.png", "--reference-pct", 80)
    assert outcome.lines[0]["value"] == pytest.approx(73, abs=1)
    outcome = estimate("--reference", "broken.png", "--reference-pct", 80)
    assert outcome.status == 0
    assert "too far to correct" in outcome.lines[0]["reason"]


def test_a_reference_that_cannot_be_used_is_bad_input(estimate):
    cases = {
        "together with its content": ["--reference", "piece.png"],
        "does not know the colour": ["--reference", "piece.png", "--reference-pct", 58],
        "missing.png": ["--reference", "missing.png", "--reference-pct", 80],
    }
    for message, options in cases.items():
        outcome = estimate(*options)
        assert outcome.status == 2
        assert message in outcome.err
