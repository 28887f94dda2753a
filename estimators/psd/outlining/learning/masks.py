"""A photo's masks, as the stones and the ground to learn from."""

from pathlib import Path

import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import naming
from estimators.files.exports.classes import Meaning
from estimators.files.exports.label_images import read_mask_of, stones_apart
from estimators.files.geometry import ImageSize
from estimators.psd.outlining.fields import Ground
from estimators.values.arrays import Image, Labels

GROUNDS = {Meaning.FINES: Ground.FINES, Meaning.BELT: Ground.BELT, Meaning.CROWD: Ground.CROWD}


def read_masks(
    photo: Path, image: Image, mask_path: Path, ground_path: Path | None
) -> tuple[Labels, Image]:
    """Give each pixel's stone and its `Ground`. `image` is the photo, decoded."""
    size = ImageSize.of(image)
    with naming(mask_path):
        labels = stones_apart(read_mask_of(photo, mask_path, size))
    ground = np.full(labels.shape, Ground.UNKNOWN, np.uint8)
    if ground_path is None:
        return labels, ground
    with naming(ground_path):
        meanings = read_mask_of(photo, ground_path, size)
        if meanings.max() > Meaning.CROWD:
            raise BadInput("Its values must be 0, 1 for fines, 2 for belt, or 3 for a crowd.")
    for meaning, kind in GROUNDS.items():
        ground[meanings == meaning] = kind
    return labels, ground
