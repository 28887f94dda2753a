"""A frame as a small JPEG for people to look at, with its outlines if it has any."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from estimators.imaging.camera import Box
from estimators.values.arrays import Image

if TYPE_CHECKING:
    from estimators.psd.cells import Cells

OUTLINE_RGB = (255, 226, 61)


def picture(
    image: Image, side_px: int, cells: "Cells | None" = None, roi: Box | None = None
) -> bytes:
    height, width = image.shape[:2]
    # Outlines are a pixel wide, so a small image is enlarged for them.
    zoom = min(side_px / max(height, width), 2 if cells else 1)
    size = [max(round(side * zoom), 1) for side in (width, height)]
    step = max(int(0.7 / zoom), 1)
    small = cv2.resize(image[::step, ::step], size, interpolation=cv2.INTER_AREA)
    box = Box(*(round(side * zoom) for side in roi or (0, 0, width, height)))
    if cells and (region := small[box.slices]).size:
        labels = cv2.resize(
            cells.labels, region.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )
        rims = np.zeros(labels.shape, bool)
        rims[1:] = labels[1:] != labels[:-1]
        rims[:, 1:] |= labels[:, 1:] != labels[:, :-1]
        region[rims] = OUTLINE_RGB
    return cv2.imencode(".jpg", small[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 85])[1].tobytes()
