"""The public photos that the shipped weights learn from, and the part that is kept for scoring."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from estimators.errors import BadInput
from estimators.files.disk import naming, read_file
from estimators.files.exports.label_images import read_mask_of, stones_apart
from estimators.files.images import MAX_BYTES, read_image, size_of
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.photos import Outlined, foreign, heap, on_ground
from estimators.values.arrays import Image, Labels

SCORED_HEAPS = ("5", "13", "21", "29", "37", "45")
"""The groups of blasted_rock that are kept for scoring: every eighth."""
TUNING_HEAPS = ("1", "9", "17", "25", "33", "41", "49")
"""Nor are these learnt from: the thresholds of pyramid and tracing were chosen on them."""
OTHER_PHOTOS = ("astronaut", "camera", "chelsea", "coffee", "page", "rocket")
"""Sample photos of scikit-image, to learn what is foreign."""
LIKENESS_CLUSTERS = 25


@dataclass(frozen=True)
class PublicSets:
    blasted_rock: list[Outlined]
    cdw_belt: list[Outlined]
    ore_belt: list[Outlined]
    pebbles: list[Outlined]
    foreign: list[Outlined]

    @classmethod
    def read(cls, folder: Path) -> "PublicSets":
        """Read the sets, without the photos that are kept for scoring."""
        return cls(
            blasted_rock=_read_for_learning(folder / "blasted_rock", partial(heap, trust=0.4)),
            cdw_belt=_read_for_learning(
                folder / "cdw_belt", partial(on_ground, ground=Ground.BELT)
            ),
            ore_belt=_read_for_learning(folder / "ore_belt", _ore_on_green_belt),
            pebbles=_read_for_learning(folder / "pebbles", heap),
            foreign=[foreign(image) for image in _other_photos(folder / "food")],
        )


def outlined_photos(folder: Path) -> list[Path]:
    """List the photos that have a mask beside them."""
    masks = sorted(folder.glob("*_mask.png"))
    if not masks:
        raise BadInput(f"{folder} holds no NAME.jpg with a NAME_mask.png beside it.")
    return [mask.with_name(mask.name.replace("_mask.png", ".jpg")) for mask in masks]


def mask_of(photo: Path) -> Labels:
    size = size_of(read_file(photo, MAX_BYTES))
    return stones_apart(read_mask_of(photo, photo.with_name(f"{photo.stem}_mask.png"), size))


def kept_for_scoring(folder: Path) -> list[Path]:
    """List the photos of a set that the shipped weights never saw. Look-alikes stay together."""
    photos = outlined_photos(folder)
    if folder.name == "pebbles":
        return []
    if folder.name == "blasted_rock":
        return _photos_of_heaps(folder, SCORED_HEAPS)
    if folder.name in ("cdw_belt", "ore_belt"):
        return _fifth_by_likeness(photos)
    return photos


def _photos_of_heaps(folder: Path, heaps: Sequence[str]) -> list[Path]:
    with (folder / "labels.csv").open() as file:
        return [folder / row["image"] for row in csv.DictReader(file) if row["sample"] in heaps]


def _fifth_by_likeness(photos: Sequence[Path]) -> list[Path]:
    """Cluster the photos by their thumbnails, and list those of every fifth cluster."""
    thumbnails = [
        cv2.resize(read_image(photo), (16, 16), interpolation=cv2.INTER_AREA) for photo in photos
    ]
    tree = linkage(np.reshape(thumbnails, (len(photos), -1)).astype(float), "ward")
    clusters = fcluster(tree, LIKENESS_CLUSTERS, "maxclust")
    return [photo for photo, cluster in zip(photos, clusters, strict=True) if cluster % 5 == 0]


def _read_for_learning(
    folder: Path, describe: Callable[[Image, Labels], Outlined]
) -> list[Outlined]:
    held_back = kept_for_scoring(folder)
    if folder.name == "blasted_rock":
        held_back += _photos_of_heaps(folder, TUNING_HEAPS)
    photos = []
    for path in outlined_photos(folder):
        if path not in held_back:
            with naming(path):
                photos.append(describe(read_image(path), mask_of(path)))
    return photos


def _ore_on_green_belt(image: Image, labels: Labels) -> Outlined:
    """Tell the ground by colour: the ore is orange, and the belt green or black.

    The outlines miss many stones, so the background is hardly trusted.
    """
    red, green, _ = cv2.split(cv2.blur(image, (3, 3)).astype(np.float32))
    if not labels.any():
        is_orange = red > 1.15 * green + 5
        is_crumb = cv2.dilate(is_orange.view(np.uint8), np.ones((7, 7))) > 0
        ground = np.where(is_crumb, Ground.SHADOW, Ground.BELT).astype(np.uint8)
        return Outlined(image, labels, ground, background_trust=0.1)
    photo = heap(image, labels, trust=0.1)
    is_belt = cv2.medianBlur((red < green + 4).view(np.uint8), 9) > 0
    is_belt &= red < 200  # Overexposed ore is as green as it is red.
    return replace(photo, ground=np.where(is_belt, Ground.BELT, photo.ground).astype(np.uint8))


def _other_photos(plates: Path) -> list[Image]:
    """Read photos that show no material: plates of food, and `OTHER_PHOTOS`."""
    try:
        import skimage.data
    except ImportError:
        raise BadInput(
            "pretrain needs the extra 'pretrained': pip install '.[pretrained]'."
        ) from None
    meals = [read_image(path) for path in sorted(plates.glob("*.jpg"))]
    if not meals:
        raise BadInput(f"{plates} holds no photos.")
    others = []
    for name in OTHER_PHOTOS:
        image = getattr(skimage.data, name)()
        others.append(image if image.ndim == 3 else cv2.merge([image] * 3))
    # The meals are many and alike, so the others are drawn as often as all of them together.
    return meals + others * (len(meals) // len(others))
