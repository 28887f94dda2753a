import cv2
import numpy as np
import pytest

from estimators.psd.outlining import quick_sam
from estimators.psd.outlining.sam import outline_with_sam
from estimators.psd.outlining.scoring import Score, match
from tests.drawn_stones import picture_of

pytestmark = pytest.mark.usefixtures("pretrained")


def discs(shape, centres, radius):
    true = np.zeros(shape, np.int32)
    for number, centre in enumerate(centres, 1):
        cv2.circle(true, centre, radius, number, -1)
    return picture_of(true, stone_grey=190, ground_grey=30), true


def test_sam_joins_its_tiles_without_doubling_a_stone(monkeypatch):
    monkeypatch.setattr("estimators.psd.outlining.sam.OVERLAP_PX", 600)
    image, true = discs((200, 1300), [(x, 100) for x in (170, 470, 830, 1120)], 70)
    cells = outline_with_sam(image, prompts_a_side=3)
    assert Score([match(cells.labels, true)]).f1 == 1


def test_what_sam_finds_in_a_window_lands_where_the_stone_is(monkeypatch):
    grid = quick_sam.PromptGrid(prompts_a_side=4, window_tokens=16, prompts_at_once=16)
    monkeypatch.setattr(quick_sam, "ROUNDS", [grid])
    image, true = discs((400, 600), [(75, 50), (375, 150), (525, 350)], 22)
    cells = quick_sam.outline_quickly(image)
    assert Score([match(cells.labels, true)]).f1 == 1
