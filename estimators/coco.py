"""Outlines in the COCO format, as labelling tools export them."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from estimators.arrays import Labels
from estimators.errors import BadInput
from estimators.files import naming, read_file
from estimators.images import MAX_BYTES, is_photo, size_of
from estimators.labels import write_labels

MOST_JSON_BYTES = 256 * 2**20
MOST_OUTLINES = 65535


class Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: list[int] | str


class Annotation(msgspec.Struct):
    image_id: int | str
    segmentation: list[list[float]] | Runs = []
    iscrowd: int | bool = 0


class Picture(msgspec.Struct):
    id: int | str
    file_name: str


class Coco(msgspec.Struct):
    images: list[Picture]
    annotations: list[Annotation]


def labels_from_coco(path: Path, scratch: Path, within: Path | None = None) -> Path:
    """Writes label images, and a labels file for them, into `scratch`.

    Tools disagree on what `file_name` is relative to, so an image is found by the end of its path.
    """
    with naming(path.name):
        try:
            coco = msgspec.json.decode(
                read_file(path, MOST_JSON_BYTES).removeprefix(b"\xef\xbb\xbf"), type=Coco
            )
        except msgspec.DecodeError as error:
            raise BadInput(f"This is no COCO file: {error}.") from None
        outlines, photos = defaultdict(list), defaultdict(list)
        for annotation in coco.annotations:
            if annotation.segmentation and not annotation.iscrowd:
                outlines[annotation.image_id].append(annotation.segmentation)
        if not any(picture.id in outlines for picture in coco.images):
            raise BadInput("It holds no outline. Export polygons or masks, not boxes.")
        # The usual layout has annotations/ beside the folders of images.
        root = within or (
            path.resolve().parents[1] if path.parent.name == "annotations" else path.parent
        )
        for photo in filter(is_photo, root.resolve().rglob("*")):
            photos[photo.name].append(photo)
        rows = []
        for number, picture in enumerate(p for p in coco.images if p.id in outlines):
            with naming(picture.file_name):
                parts = tuple(picture.file_name.replace("\\", "/").split("/"))
                photo = _find(parts, photos[parts[-1]])
                mask = _painted(outlines[picture.id], *size_of(read_file(photo, MAX_BYTES)))
            cv2.imwrite(str(scratch / f"{number}_mask.png"), mask)
            rows.append({"image": photo, "mask": f"{number}_mask.png"})
    return write_labels(scratch / "coco-labels.csv", rows)


def _find(parts: tuple[str, ...], namesakes: list[Path]) -> Path:
    found = [photo for photo in namesakes if photo.parts[-len(parts) :] == parts] or namesakes
    if len(found) != 1:
        raise BadInput(f"There are {len(found)} images of this name, where one is needed.")
    return found[0]


def _painted(outlines: list[Any], width: int, height: int) -> Labels:
    from pycocotools import mask as coco

    if len(outlines) > MOST_OUTLINES:
        raise BadInput(f"It has more than {MOST_OUTLINES} outlines.")
    labels = np.zeros((height, width), np.uint16)
    for number, outline in enumerate(outlines, 1):
        try:
            if not isinstance(outline, Runs):
                corners = [
                    np.reshape(ring, (-1, 2)).clip(-1, 2**15) - 0.5 for ring in outline if ring
                ]
                cv2.fillPoly(labels, [c.round().astype(np.int32) for c in corners], (number,))
                continue
            if outline.size != (height, width):
                raise BadInput("A mask has another size than its image.")
            runs = msgspec.to_builtins(outline)
            runs = (
                runs if isinstance(outline.counts, str) else coco.frPyObjects(runs, height, width)
            )
            labels[coco.decode(runs) > 0] = number
        except BadInput:
            raise
        except (ValueError, OverflowError):
            raise BadInput(f"Its outline {number} is damaged.") from None
    return labels
