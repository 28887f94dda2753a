"""Finding the photo that was outlined, and which way up it was."""

import numpy as np
import pytest

from estimators.errors import BadInput
from estimators.files.geometry import upright
from estimators.files.images import encode_mask
from estimators.files.labels import LabelsFile
from tests.estimators.exports.export_files import (
    BLANK,
    SIZE,
    areas_px,
    block,
    coco,
    in_base64,
    labelme,
    outlined,
    ring,
    shape,
    square,
)
from tests.pictures import encoded


@pytest.mark.parametrize(
    ("name", "more", "grey"),
    [
        ("json/a.json", {"imagePath": "..\\a.png"}, 0),
        ("a.json", {"imagePath": "C:\\Users\\Ann\\A.PNG"}, 0),
        ("a.json", {"imagePath": "its old name.png"}, 0),
        ("b.json", {"imagePath": "gone.png", "imageData": in_base64(BLANK + 9)}, 9),
    ],
)
def test_labelmes_photo_is_found(folder, name, more, grey):
    photo = folder.read(labelme(shape(square(5, 5, 10)), **more), name)
    assert areas_px(photo) == [100]
    assert (photo.image == grey).all()


def test_copies_of_a_photo_stay_together_and_photos_without_outlines_are_named(folder):
    for split, name in [("train", "b_png.rf.1f"), ("train", "b_png.rf.2e"), ("valid", "c")]:
        folder.write(f"{split}/{name}.png", encoded(BLANK))
        folder.write(f"{split}/{name}.json", coco(ring(5, 5, 10), file_name=f"{name}.png"))
    first, second, third = (photo.sample for photo in folder.labels().photos)
    assert first == second != third
    assert "Photos without outlines, left out: 1 (a.png)." in folder.log


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_outlines_follow_a_photo_that_exif_turns(folder, orientation):
    folder.write_turned("a.png", orientation)
    as_stored = folder.read(coco(ring(5, 5, 10)))
    assert (as_stored.labels == upright(block(5, 5, 10).view(np.uint8), orientation)).all()

    as_shown = folder.read(coco(ring(6, 24, 12), size=SIZE.turned))
    assert (as_shown.labels == block(24, 6, 12).T).all()

    stretched = np.reshape(square(6, 24, 12), (-1, 2)) * (80 / 60, 60 / 80)
    info = {"contributor": "Label Studio"}
    by_label_studio = folder.read(coco({"segmentation": [stretched.ravel().tolist()]}, info=info))
    assert (by_label_studio.labels == as_shown.labels).all()


def test_a_photo_upside_down_is_read_as_the_others_of_its_export(folder):
    folder.write_turned("a.png", 3)
    export = coco(ring(5, 5, 10))
    assert (folder.read(export).labels == block(5, 5, 10)).all()
    assert "turned by EXIF" in folder.log[-1]

    folder.write_turned("b.png", 6)
    export["images"].append(export["images"][0] | {"id": 2, "file_name": "b.png"})
    export["annotations"].append(export["annotations"][0] | {"image_id": 2})
    folder.write("a.json", export)
    upside_down, _ = outlined(folder.labels())
    assert (upside_down.labels == block(65, 45, 10)).all()


def test_a_black_and_white_mask_of_a_turned_photo_gives_single_stones(folder):
    folder.write_turned("a.png", 6)
    folder.write("a_mask.png", encode_mask(255 * (block(5, 5, 10) | block(30, 5, 8))))
    folder.write("labels.csv", b"image,mask\na.png,a_mask.png")
    (photo,) = outlined(LabelsFile(folder.path / "labels.csv"))
    assert photo.labels.shape == (80, 60)
    assert areas_px(photo) == [64, 100]


def test_tasks_with_photos_of_one_name_keep_their_own(folder):
    for grey, task in enumerate(["first", "second"], 1):
        folder.write(f"{task}/images/a.png", encoded(BLANK + grey))
        folder.write(f"{task}/annotations/instances_default.json", coco(ring(5, 5, 5 * grey)))
    photos = outlined(folder.labels())
    assert [(photo.image.max(), *areas_px(photo)) for photo in photos] == [(1, 25), (2, 100)]


def test_a_missing_photo_is_not_replaced_by_its_namesake(folder):
    folder.write("monday/b.png", encoded(BLANK))
    export = coco(ring(5, 5, 10), file_name="tuesday/b.png")
    export["images"].append({"id": 2, "file_name": "monday/b.png"})
    with pytest.raises(BadInput, match=r"tuesday/b.png: It is missing.*monday/b.png"):
        folder.read(export)


def test_a_renamed_photo_goes_before_a_namesake_elsewhere(folder):
    folder.write("tuesday/b.png", encoded(BLANK + 9))
    folder.write("tuesday/b.json", labelme(shape(square(5, 5, 10))))
    (photo,) = outlined(folder.labels())
    assert (photo.image == 9).all()


def test_a_labelme_file_between_two_photos_is_refused(folder):
    folder.write("b.png", encoded(BLANK))
    with pytest.raises(BadInput, match=r"a.png: .*b.png"):
        folder.read(labelme(shape(square(5, 5, 10))), "b.json")


def test_old_copies_in_hidden_folders_are_not_read(folder):
    folder.write(".ipynb_checkpoints/a-checkpoint.json", coco(ring(5, 5, 5)))
    folder.write("a.json", coco(ring(5, 5, 10)))
    (photo,) = outlined(folder.labels())
    assert areas_px(photo) == [100]


def test_photos_are_found_in_a_linked_folder(folder, tmp_path):
    folder.write("../store/b.png", encoded(BLANK))
    (folder.path / "train").symlink_to(tmp_path / "store")
    (tmp_path / "store/back").symlink_to(folder.path)
    export = coco(ring(5, 5, 10), file_name="b.png")
    assert areas_px(folder.read(export, "annotations/train.json")) == [100]
