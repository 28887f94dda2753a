"""COCO and LabelMe files as the tools write them, and a user's folder to read them from."""

import base64
import json

import numpy as np
import PIL.Image
from pycocotools import mask as coco_mask

from estimators.files.exports.conversion import labels_from_path
from estimators.files.geometry import ImageSize
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile
from estimators.psd.outlining.learning.masks import read_masks
from estimators.psd.outlining.learning.photos import Outlined
from tests.pictures import encoded

SIZE = ImageSize(80, 60)
BLANK = np.zeros((60, 80, 3), np.uint8)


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


def areas_px(photo):
    return sorted(np.unique(photo.labels[photo.labels > 0], return_counts=True)[1].tolist())
