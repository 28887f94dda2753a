"""Outlines from COCO and LabelMe files: each stone arrives where, and as large as, it was drawn."""

import base64
import json

import cv2
import numpy as np
import PIL.Image
import pytest
from pycocotools import mask as coco_mask
from scipy.spatial import ConvexHull
from skimage.measure import points_in_poly

from estimators.errors import BadInput
from estimators.files.exports.conversion import labels_from_path
from estimators.files.exports.shapes import Polygons, RunLengths
from estimators.files.geometry import ImageSize, upright
from estimators.files.images import encode_mask, read_image
from estimators.files.labels import LabelsFile
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning import crops
from estimators.psd.outlining.learning.masks import read_masks
from estimators.psd.outlining.learning.photos import Outlined, Window, on_ground
from estimators.psd.outlining.scoring import score
from estimators.psd.outlining.segmenter import Segmenter
from tests.pictures import encoded, rubble

SIZE = ImageSize(80, 60)
BLANK = np.zeros((60, 80, 3), np.uint8)
CVAT = {"iscrowd": 1, "attributes": {"occluded": False}}


def square(x, y, side):
    return [x, y, x + side, y, x + side, y + side, x, y + side]


def block(x, y, side):
    mask = np.zeros((60, 80), bool)
    mask[y : y + side, x : x + side] = True
    return mask


def runs(mask, compressed=False):
    if compressed:
        text = coco_mask.encode(np.asfortranarray(mask, np.uint8))["counts"].decode()
        return {"size": mask.shape, "counts": text}
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False))
    return {"size": mask.shape, "counts": np.diff([0, *changes, mask.size]).tolist()}


def coco(*annotations, size=SIZE, file_name="a.png", **more):
    """Make a COCO file. Each annotation names its class, in place of that class's id."""
    annotations = [{"image_id": 1, "category_id": "rock"} | one for one in annotations]
    names = {one["category_id"] for one in annotations}
    return {
        "images": [{"id": 1, "file_name": file_name, "width": size[0], "height": size[1]}],
        "annotations": annotations,
        "categories": [{"id": name, "name": name} for name in names],
    } | more


def ring(x, y, side, name="rock"):
    return {"segmentation": [square(x, y, side)], "category_id": name}


def shape(points, shape_type="polygon", label="rock", **more):
    points = np.reshape(points, (-1, 2)).tolist()
    return {"label": label, "points": points, "shape_type": shape_type, "group_id": None} | more


def labelme(*shapes, **more):
    photo = {"imagePath": "a.png", "imageData": None, "imageWidth": 80, "imageHeight": 60}
    return {"version": "5.5.0", "shapes": shapes} | photo | more


def in_base64(image):
    return base64.b64encode(encoded(image)).decode()


def outlined(labels):
    photos = []
    columns = (labels.paths(name) for name in ("image", "mask", "ground_mask"))
    for photo, mask, ground in zip(*columns, strict=True):
        image = read_image(photo)
        photos.append(Outlined(image, *read_masks(photo, image, mask, ground)))
    return photos


class Folder:
    """A user's folder with the photo a.png, and what reading it has logged."""

    def __init__(self, path):
        self.path = path / "export"
        self.scratch = path / "scratch"
        self.log = []
        self.write("a.png", encoded(BLANK))

    def write(self, name, content):
        if isinstance(content, dict):
            content = json.dumps(content).encode()
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)

    def write_turned(self, name, orientation):
        exif = PIL.Image.Exif()
        exif[0x0112] = orientation
        PIL.Image.fromarray(BLANK).save(self.path / name, exif=exif)

    def labels(self, name=""):
        return LabelsFile(labels_from_path(self.path / name, self.scratch, self.log.append))

    def read(self, export, name="a.json"):
        self.write(name, export)
        (photo,) = outlined(self.labels(name))
        return photo


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def areas_px(photo):
    return sorted(np.unique(photo.labels[photo.labels > 0], return_counts=True)[1].tolist())


def pixels_of(part):
    patch = part.patch(SIZE)
    mask = np.zeros((60, 80), bool)
    patch.window(mask)[:] = patch.is_inside
    return mask


@pytest.mark.parametrize("diameter_px", [5, 10, 20, 50])
@pytest.mark.parametrize("decimals", [0, 2])
def test_polygons_keep_their_area_and_their_place(diameter_px, decimals):
    rng = np.random.default_rng(diameter_px)
    painted_px, true_px, shifts_px = [], [], []
    for _ in range(300):
        angles = np.linspace(0, 2 * np.pi, rng.integers(5, 9), endpoint=False) + rng.uniform(0, 7)
        radii = diameter_px / 2 * rng.uniform(0.85, 1.1, (len(angles), 1))
        corners = rng.uniform(29, 31, 2) + radii * np.column_stack([np.cos(angles), np.sin(angles)])
        hull = ConvexHull(corners.round(decimals))
        corners = hull.points[hull.vertices]
        mask = pixels_of(Polygons([corners]))
        moments = cv2.moments(corners.astype(np.float32))
        centre = np.array([moments["m01"], moments["m10"]]) / moments["m00"]
        assert abs(mask.sum() - hull.volume) <= 0.25 * hull.area + 1
        painted_px.append(mask.sum())
        true_px.append(hull.volume)
        shifts_px.append(np.argwhere(mask).mean(axis=0) + 0.5 - centre)
    assert sum(painted_px) / sum(true_px) == pytest.approx(1, abs=0.02)
    assert np.abs(np.mean(shifts_px, axis=0)).max() < 0.15


def test_a_polygon_over_the_edge_keeps_its_slopes():
    corners = np.array([[-40.3, 10.1], [50.2, -20.4], [100.6, 90.3]])
    centres = np.argwhere(np.ones((60, 80)))[:, ::-1] + 0.5
    expected = points_in_poly(centres, corners).reshape(60, 80)
    assert (pixels_of(Polygons([corners])) ^ expected).sum() < 0.01 * expected.sum()


@pytest.mark.parametrize("compressed", [False, True])
def test_run_lengths_arrive_pixel_for_pixel(compressed):
    rng = np.random.default_rng(0)
    for _ in range(100):
        mask = rng.random((60, 80)) < rng.choice([0, 0.002, 0.5, 1])
        mask &= block(*rng.choice([0, 17], 2), rng.choice([9, 80]))
        assert (pixels_of(RunLengths(**runs(mask, compressed))) == mask).all()


def test_contours_traced_from_a_brush_give_back_the_brushs_pixels(folder):
    mask = cv2.circle(np.zeros((60, 80), np.uint8), (30, 30), 14, 1, -1)
    cv2.circle(mask, (32, 29), 5, 0, -1)
    contours, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = [contour.ravel().tolist() for contour in contours]
    photo = folder.read(coco({"segmentation": rings}, ring(60, 5, 3)))
    assert (photo.labels == mask + 2 * block(60, 5, 4)).all()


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


@pytest.mark.parametrize(
    ("annotations", "expected_px"),
    [
        ([{"segmentation": [square(5, 5, 10), square(17, 5, 10)]}], [200]),
        ([{"segmentation": [square(5, 5, 10), square(10, 5, 10)]}], [150]),
        ([{"segmentation": [square(10, 10, 5), square(5, 5, 20)]}], [375]),
        ([{"segmentation": square(5, 5, 10)}], [100]),
        ([ring(5, 5, 10), ring(10, 5, 12)], [50, 144]),
        ([ring(10, 10, 5), ring(5, 5, 20)], [25, 375]),
        ([ring(5, 5, 20), ring(6, 5, 20)], [400]),
        ([ring(5, 5, 10), ring(10, 5, 12, "wood")], [50]),
        ([ring(5, 5, 10, "Gero\u0308ll"), ring(20, 5, 12, "Fo\u0308rderband")], [100]),
        ([ring(5, 5, 10, "kimberlite"), ring(20, 5, 12, "xenolith")], [100, 144]),
    ],
)
def test_parts_holes_and_overlaps(folder, annotations, expected_px):
    assert areas_px(folder.read(coco(*annotations))) == expected_px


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


def test_a_stone_with_only_a_box_is_not_background(folder):
    photo = folder.read(coco(ring(5, 5, 10), {"segmentation": [], "bbox": [30, 30, 10, 10]}))
    assert ((photo.ground == Ground.CROWD) == block(30, 30, 10)).all()
    assert "without an outline, in whose boxes nothing is learnt: 1 (a.png" in folder.log[1]


def test_every_shape_of_labelme_arrives(folder):
    stencil = np.tril(np.ones((4, 4), np.uint8))
    export = labelme(
        shape(square(2, 2, 10), group_id=0),
        shape(square(14, 2, 10), group_id=0),
        shape(square(4, 4, 3), label="_background_"),
        shape([40, 12, 30, 2], "rectangle"),
        shape([20.3, 40.4, 20.3, 50.4], "circle"),
        shape([60, 30, 63, 33], "mask", mask=in_base64(stencil)),
        shape([0, 0, 50, 0], "line", label="ruler"),
        shape(square(60, 40, 10), label="__ignore__"),
    )
    photo = folder.read(export)
    assert areas_px(photo) == [10, 100, 191, pytest.approx(np.pi * 100, rel=0.02)]
    assert ((photo.labels[30:34, 60:64] > 0) == stencil).all()
    assert ((photo.ground == Ground.CROWD) == block(60, 40, 10)).all()
    assert "Lines and points, left out: 1 (a.png, shape 7)." in folder.log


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


@pytest.mark.parametrize("group_id", [None, 3])
@pytest.mark.parametrize("order", [1, -1])
def test_the_box_around_an_outlined_stone_is_no_second_stone(folder, group_id, order):
    box = shape([9, 9, 41, 41], "rectangle", group_id=group_id)
    stone = shape([25, 25, 25, 40], "circle", group_id=group_id)
    photo = folder.read(labelme(*[box, stone][::order], shape([50, 5, 60, 15], "rectangle")))
    assert areas_px(photo) == [100, pytest.approx(np.pi * 15**2, rel=0.02)]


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


def test_coordinates_in_shares_of_the_photo_are_refused(folder):
    with pytest.raises(BadInput, match="between 0 and 1"):
        folder.read(coco({"segmentation": [square(0.3, 0.3, 0.4)]}))
