"""An export that cannot be read right names its file and the cause."""

import pytest

from estimators.errors import BadInput
from tests.estimators.exports.export_files import (
    BLANK,
    SIZE,
    block,
    coco,
    in_base64,
    labelme,
    ring,
    runs,
    shape,
    square,
)


@pytest.mark.parametrize(
    ("export", "cause"),
    [
        (coco(ring(5, 5, 10), size=(160, 120)), "a.png: .* another size: 160 x 120"),
        (coco(ring(5, 5, 10), size=SIZE.turned), "a.png: .* another size: 60 x 80"),
        (coco(ring(5, 5, 10), file_name="b.png"), "b.png: There are 0 images"),
        (coco(ring(5, 5, 10) | {"image_id": 7}), "annotation 1 is on image 7"),
        (coco(ring(5, 5, 10), ring(90, 5, 10)), "annotation 2: It lies outside"),
        (coco({"segmentation": [[1, 2, 3, 4, 5]]}), "annotation 1 is damaged"),
        (coco({"segmentation": {"size": [60, 80], "counts": [5, 5]}}), "run lengths are damaged"),
        (coco({"segmentation": {"size": [60, 80], "counts": "55"}}), "run lengths are damaged"),
        (coco({"segmentation": runs(block(5, 5, 9).T)}), "mask is not of the image's 80 x 60"),
        (coco({"segmentation": [square(5.1, 5.1, 0.2)]}), "no single stone.* cover no pixel"),
        (coco({"bbox": [5, 5, 10, 10]}), "not boxes"),
        (coco(ring(5, 5, 10, "belt")), "None of the classes .*outline-classes.csv"),
        (labelme(shape([5, 5, 9, 9], "rectangle")), "All the stones are boxes"),
        (labelme(shape([5, 5], "point")), "shape 1: A line or a point outlines no stone"),
        (labelme(shape(square(5, 5, 9), "cuboid")), "shape 1: This 'cuboid' cannot be read"),
        (labelme(shape([0, 0, 9, 9], "mask", mask=in_base64(BLANK))), "another size than its box"),
        (labelme(shape(square(5, 5, 9)), imageData="AAAA"), "imageData: The file is not a whole"),
        (b'{"shapes": [{"label', "LabelMe file is damaged"),
        (b'[{"annotations": []}]', "no COCO or LabelMe file"),
    ],
)
def test_what_cannot_be_read_right_is_refused_with_its_file_and_cause(folder, export, cause):
    with pytest.raises(BadInput, match=f"a.json: .*{cause}"):
        folder.read(export)


def test_coordinates_in_shares_of_the_photo_are_refused(folder):
    with pytest.raises(BadInput, match="between 0 and 1"):
        folder.read(coco({"segmentation": [square(0.3, 0.3, 0.4)]}))
