"""A frame as a small JPEG for people to look at, with its outlines if it has any."""

from typing import TYPE_CHECKING

import cv2
import numpy as np

from estimators.imaging.camera import Box
from estimators.values.arrays import Image, Labels

if TYPE_CHECKING:
    from estimators.psd.cells import Cells

OUTLINE_RGB = (255, 226, 61)
JPEG_QUALITY = 85


def picture(
    image: Image, side_px: int, cells: "Cells | None" = None, roi: Box | None = None
) -> bytes:
    """Encode the image as a JPEG of at most `side_px` a side, with the outlines in its `roi`."""
    height, width = image.shape[:2]
    # Outlines are a pixel wide, so a small image is enlarged for them.
    most_zoom = 2 if cells else 1
    zoom = min(side_px / max(height, width), most_zoom)
    size = [max(round(side * zoom), 1) for side in (width, height)]
    # Skipping pixels first is quicker, and leaves enough of them to average.
    step = max(int(0.7 / zoom), 1)
    small = cv2.resize(image[::step, ::step], size, interpolation=cv2.INTER_AREA)
    if cells:
        region = roi or Box(0, 0, width, height)
        zoomed_region = Box._make(round(side * zoom) for side in region)
        _draw_outlines(small[zoomed_region.slices], cells.labels)
    bgr = small[..., ::-1]
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return jpeg.tobytes()


def _draw_outlines(region: Image, labels: Labels) -> None:
    """Colour the region, in place, wherever the labels change once they are scaled to it."""
    if region.size == 0:
        return
    height, width = region.shape[:2]
    labels = cv2.resize(labels, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
    is_outline = np.zeros(labels.shape, bool)
    is_outline[1:] = labels[1:] != labels[:-1]
    is_outline[:, 1:] |= labels[:, 1:] != labels[:, :-1]
    region[is_outline] = OUTLINE_RGB
