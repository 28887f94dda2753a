"""Outlines in the COCO format, as labelling tools export them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import naming, read_file
from estimators.files.images import MAX_BYTES, is_photo, size_of
from estimators.files.labels import write_labels
from estimators.values.arrays import Labels

MOST_JSON_BYTES = 256 * 2**20
MOST_OUTLINES = 65535


class Runs(msgspec.Struct):
    size: tuple[int, int]
    counts: list[int] | str


class Annotation(msgspec.Struct):
    image_id: int | str
    segmentation: list[list[float]] | Runs | None = None
    iscrowd: int | bool = 0


class Picture(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class Coco(msgspec.Struct):
    images: list[Picture]
    annotations: list[Annotation]


def labels_from_coco(path: Path, scratch: Path) -> Path:
    """Writes label images, and a labels file for them, into `scratch`."""
    # The usual layout has annotations/ beside the folders of images.
    root = path.resolve().parents[1] if path.parent.name == "annotations" else path.parent
    return labels_from_several([path], scratch, root)


def labels_from_several(paths: Sequence[Path], scratch: Path, root: Path) -> Path:
    """From an export that has a file for each split."""
    photos, rows = defaultdict(list), dict[Path, dict[str, object]]()
    for photo in filter(is_photo, root.resolve().rglob("*")):
        photos[photo.name].append(photo)
    for path in paths:
        for photo, mask in _outlined(path, photos):
            # An image that is listed twice could be both learnt from and tested on.
            if photo not in rows:
                cv2.imwrite(str(scratch / (name := f"coco-{len(rows)}_mask.png")), mask)
                rows[photo] = {"image": photo, "mask": name}
    if not rows:
        raise BadInput(
            f"{paths[0].name}: It holds no outline. Export polygons or masks, not boxes."
        )
    return write_labels(scratch / "coco-labels.csv", list(rows.values()))


def _outlined(path: Path, photos: Mapping[str, list[Path]]) -> Iterator[tuple[Path, Labels]]:
    with naming(path.name):
        try:
            coco = msgspec.json.decode(
                read_file(path, MOST_JSON_BYTES).removeprefix(b"\xef\xbb\xbf"), type=Coco
            )
        except msgspec.DecodeError as error:
            raise BadInput(f"This is no COCO file: {error}.") from None
        outlines = defaultdict(list)
        for annotation in coco.annotations:
            if annotation.segmentation and not annotation.iscrowd:
                outlines[str(annotation.image_id)].append(annotation.segmentation)
        for picture in (p for p in coco.images if str(p.id) in outlines):
            with naming(picture.file_name):
                parts = tuple(picture.file_name.replace("\\", "/").split("/"))
                photo = _find(parts, photos.get(parts[-1], []), path.resolve().parent)
                width, height = size_of(read_file(photo, MAX_BYTES))
                if (picture.width or width, picture.height or height) != (width, height):
                    raise BadInput(
                        f"It has {width} x {height} pixels, and was outlined at another size."
                    )
                mask = _painted(outlines[str(picture.id)], width, height)
            yield photo, mask


def _find(parts: tuple[str, ...], namesakes: list[Path], folder: Path) -> Path:
    """Tools disagree on what `file_name` is relative to, so the end of a path finds an image."""
    found = [photo for photo in namesakes if photo.parts[-len(parts) :] == parts] or namesakes
    found = [photo for photo in found if photo.is_relative_to(folder)] or found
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
