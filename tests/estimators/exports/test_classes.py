"""What an export's classes mean."""

import pytest

from estimators.errors import BadInput
from estimators.psd.outlining.fields import Ground
from tests.estimators.exports.export_files import (
    areas_px,
    block,
    coco,
    ring,
)


def test_classes_that_are_no_stones_become_ground(folder):
    others = [ring(0, 0, 60, "Conveyor_Belt"), ring(10, 5, 20, "fines"), ring(40, 40, 5, "wood")]
    photo = folder.read(coco(ring(5, 5, 10, "Stones"), *others, ring(65, 5, 10, "helmet")))
    assert (photo.labels == block(5, 5, 10)).all()
    grounds = [photo.ground[y, x] for x, y in [(1, 1), (25, 10), (42, 42), (70, 10)]]
    assert grounds == [Ground.BELT, Ground.FINES, Ground.UNKNOWN, Ground.CROWD]
    assert "1 'wood' as other, 1 'helmet' as crowd" in folder.log[0]


def test_a_user_tells_what_a_class_means(folder):
    folder.write("outline-classes.csv", b"class;meaning\r\nWood;Stone\r\nrock;fines\r\n")
    assert areas_px(folder.read(coco(ring(5, 5, 10), ring(20, 5, 12, "wood")))) == [144]


def test_classes_that_the_file_mixes_up_are_refused(folder):
    categories = [{"id": 1, "name": "rock"}, {"id": 2, "name": "belt"}]
    counted_from_zero = coco(ring(5, 5, 10, 0), ring(0, 0, 50, 1), categories=categories)
    with pytest.raises(BadInput, match="annotation 1 is of category 0, which it does not list"):
        folder.read(counted_from_zero)
    merged = coco(ring(5, 5, 10, 1), categories=[*categories, {"id": 2, "name": "rock"}])
    with pytest.raises(BadInput, match="categories have the id 2"):
        folder.read(merged)


def test_a_files_only_class_holds_for_outlines_that_name_none(folder):
    categories = [{"id": 1, "name": "kimberlite"}]
    photo = folder.read(coco(ring(5, 5, 10, 0), ring(20, 5, 12, 1), categories=categories))
    assert areas_px(photo) == [100, 144]


@pytest.mark.parametrize("name", ["rock_bolt", "Metal fragment", "wood particles"])
def test_a_name_of_both_stone_and_tramp_is_not_learnt(folder, name):
    photo = folder.read(coco(ring(5, 5, 10), ring(20, 5, 12, name)))
    assert areas_px(photo) == [100]
    assert ((photo.ground == Ground.CROWD) == block(20, 5, 12)).all()
