"""Label images that other tools made, laid onto their photos."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import naming
from estimators.files.exports.crowds import MOST_DRAWN_PIECES
from estimators.files.exports.placing import Placement
from estimators.files.geometry import ImageSize
from estimators.files.images import MAX_LABEL, read_mask
from estimators.values.arrays import Labels


def read_mask_of(photo: Path, path: Path, size: ImageSize) -> Labels:
    """Read a mask at the `size` of its decoded photo, whichever way up it was drawn."""
    if path.suffix.lower() in (".jpg", ".jpeg"):
        raise BadInput("A JPEG blurs the numbers of a mask. Save it as a PNG.")
    mask = read_mask(path)
    if ImageSize.of(mask) == size:
        return mask
    with naming("The mask has another size than its image"):
        placement = Placement.of(photo, ImageSize.of(mask))
    return replace(placement, photo_size=size).on_photo(mask)


def stones_apart(mask: Labels) -> Labels:
    """Give each piece of a black and white mask its own number. Leave any other mask as it is."""
    is_stone = mask > 0
    if (mask[is_stone] != mask.max()).any():
        return mask
    count, labels = cv2.connectedComponents(is_stone.view(np.uint8), connectivity=4)
    if count > MAX_LABEL:
        raise BadInput(f"It has more than {MAX_LABEL} pieces.")
    if mask.max() == 1 and count - 1 <= MOST_DRAWN_PIECES:
        return mask  # These are the parts of stone number 1.
    return labels.astype(np.uint16)
