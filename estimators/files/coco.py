"""Outlines in the COCO format, as labelling tools export them."""

import codecs
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import naming, read_file
from estimators.files.images import MAX_BYTES, MAX_LABEL, is_photo, size_of
from estimators.files.labels import write_labels
from estimators.values.arrays import Image, Labels

MOST_JSON_BYTES = 256 * 2**20
FURTHEST_CORNER_PX = 2**15
"""Beyond this, OpenCV's drawing overflows."""


class RunLengths(msgspec.Struct):
    """A mask, as the lengths of its runs of equal pixels."""

    size: tuple[int, int]
    """The height and the width."""
    counts: list[int] | str
    """Plain, or compressed into text."""


Polygons = list[list[float]]
"""The parts of one outline, each as x, y, x, y and so on."""


class CocoAnnotation(msgspec.Struct):
    image_id: int | str
    segmentation: Polygons | RunLengths | None = None
    iscrowd: int | bool = 0


class CocoImage(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class CocoFile(msgspec.Struct):
    images: list[CocoImage]
    annotations: list[CocoAnnotation]


def labels_from_coco(path: Path, scratch: Path) -> Path:
    """Write label images and a labels file for them into `scratch`, and give that file's path."""
    root = path.parent
    # The usual layout has annotations/ beside the folders of images.
    if root.name == "annotations":
        root = path.resolve().parents[1]
    return labels_from_several([path], scratch, root)


def labels_from_several(paths: Sequence[Path], scratch: Path, root: Path) -> Path:
    """Do as `labels_from_coco` for an export with a file for each split, and photos in `root`."""
    photos_by_name = defaultdict(list)
    for file in root.resolve().rglob("*"):
        if is_photo(file):
            photos_by_name[file.name].append(file)

    rows: dict[Path, dict[str, object]] = {}
    for path in paths:
        for photo, labels in _outlined_photos(path, photos_by_name):
            # An image that is listed twice could be both learnt from and tested on.
            if photo in rows:
                continue
            mask_name = f"coco-{len(rows)}_mask.png"
            cv2.imwrite(str(scratch / mask_name), labels)
            rows[photo] = {"image": photo, "mask": mask_name}
    if not rows:
        raise BadInput(
            f"{paths[0].name}: It holds no outline. Export polygons or masks, not boxes."
        )
    return write_labels(scratch / "coco-labels.csv", list(rows.values()))


def _outlined_photos(
    path: Path, photos_by_name: Mapping[str, list[Path]]
) -> Iterator[tuple[Path, Labels]]:
    """Give each photo that the COCO file has outlines for, with its label image."""
    with naming(path.name):
        coco = _read_coco(path)
        outlines_by_image = defaultdict(list)
        for annotation in coco.annotations:
            if annotation.segmentation and not annotation.iscrowd:
                outlines_by_image[str(annotation.image_id)].append(annotation.segmentation)

        for image in coco.images:
            outlines = outlines_by_image.get(str(image.id))
            if not outlines:
                continue
            with naming(image.file_name):
                photo = _find_photo(image.file_name, photos_by_name, path.resolve().parent)
                width, height = size_of(read_file(photo, MAX_BYTES))
                _check_size(image, width, height)
                labels = _draw_labels(outlines, width, height)
            yield photo, labels


def _read_coco(path: Path) -> CocoFile:
    data = read_file(path, MOST_JSON_BYTES).removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(data, type=CocoFile)
    except msgspec.DecodeError as error:
        raise BadInput(f"This is no COCO file: {error}.") from None


def _find_photo(file_name: str, photos_by_name: Mapping[str, list[Path]], folder: Path) -> Path:
    """Find a photo by the end of its path: tools disagree on what `file_name` is relative to.

    Among several, one inside the COCO file's own `folder` wins.
    """
    parts = tuple(file_name.replace("\\", "/").split("/"))
    candidates = photos_by_name.get(parts[-1], [])
    same_ending = [photo for photo in candidates if photo.parts[-len(parts) :] == parts]
    if same_ending:
        candidates = same_ending
    in_folder = [photo for photo in candidates if photo.is_relative_to(folder)]
    if in_folder:
        candidates = in_folder
    if len(candidates) != 1:
        raise BadInput(f"There are {len(candidates)} images of this name, where one is needed.")
    return candidates[0]


def _check_size(image: CocoImage, width: int, height: int) -> None:
    for stated, actual in ((image.width, width), (image.height, height)):
        if stated and stated != actual:
            raise BadInput(f"It has {width} x {height} pixels, and was outlined at another size.")


def _draw_labels(outlines: Sequence[Polygons | RunLengths], width: int, height: int) -> Labels:
    """Draw a (height, width) label image, in which a later outline covers an earlier one."""
    if len(outlines) > MAX_LABEL:
        raise BadInput(f"It has more than {MAX_LABEL} outlines.")
    labels = np.zeros((height, width), np.uint16)
    for label, outline in enumerate(outlines, 1):
        try:
            if isinstance(outline, RunLengths):
                labels[_decode_mask(outline, width, height) > 0] = label
            else:
                _fill_polygons(labels, outline, label)
        except BadInput:
            raise
        except (ValueError, OverflowError):
            raise BadInput(f"Its outline {label} is damaged.") from None
    return labels


def _fill_polygons(labels: Labels, polygons: Polygons, label: int) -> None:
    rings = []
    for coordinates in polygons:
        if not coordinates:
            continue
        corners = np.reshape(coordinates, (-1, 2)).clip(-1, FURTHEST_CORNER_PX)
        # COCO counts from a pixel's corner, and OpenCV from its centre.
        rings.append((corners - 0.5).round().astype(np.int32))
    cv2.fillPoly(labels, rings, (label,))


def _decode_mask(outline: RunLengths, width: int, height: int) -> Image:
    """Give a (height, width) mask that is 1 inside the outline."""
    from pycocotools import mask as coco_mask

    if outline.size != (height, width):
        raise BadInput("A mask has another size than its image.")
    runs = msgspec.to_builtins(outline)
    if not isinstance(outline.counts, str):
        runs = coco_mask.frPyObjects(runs, height, width)
    return coco_mask.decode(runs)
