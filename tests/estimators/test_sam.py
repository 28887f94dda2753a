import cv2
import numpy as np
import pytest

from estimators.psd.outlining import quick_sam
from estimators.psd.outlining.sam import outline_with_sam
from estimators.psd.outlining.scoring import Score, match

pytestmark = pytest.mark.usefixtures("pretrained")


def discs(shape, centres, radius):
    true = np.zeros(shape, np.int32)
    for number, centre in enumerate(centres, 1):
        cv2.circle(true, centre, radius, number, -1)
    return np.dstack([np.where(true, 190, 30).astype(np.uint8)] * 3), true


def test_sam_joins_its_tiles_without_doubling_a_stone(monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.sam.OVERLAP_PX", 600)
    image, true = discs((200, 1300), [(x, 100) for x in (170, 470, 830, 1120)], 70)
    assert Score([match(outline_with_sam(image, prompts_a_side=3).labels, true)]).f1 == 1


def test_what_sam_finds_in_a_window_lands_where_the_stone_is(monkeypatch):
    monkeypatch.setattr(quick_sam, "ROUNDS", [quick_sam.Round(4, 16, 16)])
    image, true = discs((400, 600), [(75, 50), (375, 150), (525, 350)], 22)
    assert Score([match(quick_sam.outline_quickly(image).labels, true)]).f1 == 1
