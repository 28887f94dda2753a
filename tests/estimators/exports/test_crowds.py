"""Telling one stone from several, in which nothing is learnt."""

import numpy as np
import pytest

from estimators.errors import BadInput
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning import crops
from estimators.psd.outlining.learning.photos import Window, on_ground
from estimators.psd.outlining.scoring import score
from estimators.psd.outlining.segmenter import Segmenter
from tests.estimators.exports.export_files import (
    areas_px,
    block,
    coco,
    labelme,
    ring,
    runs,
    shape,
    square,
)
from tests.pictures import rubble

CVAT = {"iscrowd": 1, "attributes": {"occluded": False}}


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("flags", [CVAT, {"iscrowd": 1}, {"iscrowd": 0}])
def test_masks_are_stones_though_they_are_flagged_as_crowds(folder, compressed, flags):
    masks = [block(5, 5, 10), block(15, 5, 20) & ~block(22, 12, 4)]
    masks += [block(40, 5, 9) | block(51, 5, 9), block(70, 50, 1)]
    export = coco(*[{"segmentation": runs(mask, compressed)} | flags for mask in masks])
    assert (folder.read(export).labels == np.tensordot([1, 2, 3, 4], masks, 1)).all()


@pytest.mark.parametrize(
    ("crowd", "flags"),
    [
        (block(40, 5, 9) | block(50, 5, 9) | block(40, 15, 9) | block(50, 15, 9), CVAT),
        (block(40, 5, 30) & ~block(44, 9, 22), CVAT),
        (block(40, 5, 30) & (np.indices((60, 80)) % 6 > 0).any(axis=0), CVAT),
        (block(0, 0, 50), {"iscrowd": 1}),
        (block(0, 0, 50), CVAT | {"category_id": "Rock pile"}),
    ],
)
def test_a_true_crowd_is_neither_a_stone_nor_background(folder, crowd, flags):
    photo = folder.read(coco(ring(5, 5, 10), ring(5, 20, 8), {"segmentation": runs(crowd)} | flags))
    assert areas_px(photo) == [64, 100]
    assert ((photo.ground == Ground.CROWD) == (crowd & (photo.labels == 0))).all()
    assert "crowd" in " ".join(folder.log).lower()


def test_nothing_is_learnt_or_scored_in_a_crowd():
    frame = rubble(1)
    segmenter = Segmenter()
    crowd = on_ground(frame.image, np.zeros_like(frame.labels), Ground.CROWD)
    rng = np.random.default_rng(0)
    crop = crops._crop(rng, crowd, Window.random(rng, crowd, 64, zoom=1, repeats=True))
    assert not crop.weights.any()
    assert (crop.ground == Ground.UNKNOWN).all()

    bare = on_ground(frame.image, crowd.labels, Ground.UNKNOWN)
    in_crowd, on_background = score(segmenter, [crowd, bare]).matches
    assert len(in_crowd.invented_px) == 0
    assert len(on_background.invented_px) > 10


def test_a_stone_with_only_a_box_is_not_background(folder):
    photo = folder.read(coco(ring(5, 5, 10), {"segmentation": [], "bbox": [30, 30, 10, 10]}))
    assert ((photo.ground == Ground.CROWD) == block(30, 30, 10)).all()
    assert "without an outline, in whose boxes nothing is learnt: 1 (a.png" in folder.log[1]


@pytest.mark.parametrize("compressed", [None, True])
def test_all_of_a_photos_stones_in_one_outline_are_no_boulder(folder, compressed):
    lefts = range(20, 70, 9)
    segmentation = [square(left, 30, 7) for left in lefts]
    if compressed:
        segmentation = runs(np.any([block(left, 30, 7) for left in lefts], axis=0), compressed)
    in_three_parts = {"segmentation": [square(left, 5, 7) for left in lefts[:3]]}
    photo = folder.read(coco(in_three_parts, {"segmentation": segmentation}))
    assert areas_px(photo) == [3 * 49]
    assert (photo.ground == Ground.CROWD).sum() == 6 * 49
    assert "too many pieces" in folder.log[1]


def test_a_group_id_on_every_stone_makes_no_boulder(folder):
    export = labelme(*[shape(square(left, 5, 7), group_id=1) for left in range(5, 70, 9)])
    with pytest.raises(BadInput, match=r"no single stone.*too many pieces"):
        folder.read(export)
