"""Single stones on black, and what can be measured of their shape and colour."""

from collections.abc import Iterator

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.psd.cells import Cells
from estimators.psd.runs import boxes_of
from estimators.values.arrays import Floats, Image

SIDE_PX = 225
"""The side of the published network's pictures."""
BLACK_BELOW = 12
LENGTHS = 7
"""The first this many numbers that `describe` gives are logarithms of lengths."""
CALIPER_DIRECTIONS = 60
CORE_DEPTH = 0.4
"""A stone's core lies deeper within its outline than this share of its greatest depth."""


def isolate(image: Image) -> Image:
    """Crop a photo to its largest stone, and make everything else black."""
    is_lit = image.max(axis=2) >= BLACK_BELOW
    border = np.concatenate([is_lit[0], is_lit[-1], is_lit[:, 0], is_lit[:, -1]])
    if border.mean() > 0.5:
        raise Refusal("the particle is not cut out on black")
    lit = is_lit.view(np.uint8)
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        raise Refusal("there is no particle in the image")
    largest = max(contours, key=cv2.contourArea)
    mask = cv2.drawContours(np.zeros(lit.shape, np.uint8), [largest], -1, (1,), cv2.FILLED)
    x, y, width, height = cv2.boundingRect(largest)
    box = np.s_[y : y + height, x : x + width]
    return _on_black(image[box], mask[box])


def cut_out(region: Image, cells: Cells) -> Iterator[Image]:
    """Yield every outlined stone of a frame on black, in the order of its label."""
    cell_width_px, cell_height_px = cells.cell_px
    for label, (rows, columns) in enumerate(boxes_of(cells.labels), 1):
        top = int(rows.start * cell_height_px)
        bottom = int(np.ceil(rows.stop * cell_height_px))
        left = int(columns.start * cell_width_px)
        right = int(np.ceil(columns.stop * cell_width_px))
        crop = region[top:bottom, left:right]
        height, width = crop.shape[:2]
        mask = (cells.labels[rows, columns] == label).view(np.uint8)
        yield _on_black(crop, cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST))


def _on_black(crop: Image, mask: Image) -> Image:
    """Black out all but the stone. None of its own pixels stays black, so it keeps its outline."""
    return np.maximum(crop, 1) * mask[..., None]


def centred(stone: Image, zoom_across: float, zoom_down: float) -> Image:
    """Zoom a stone, and put it in the middle of the paper's (225, 225, 3) black square."""
    width = max(round(stone.shape[1] * zoom_across), 1)
    height = max(round(stone.shape[0] * zoom_down), 1)
    stone = cv2.resize(stone, (width, height), interpolation=cv2.INTER_AREA)
    left = (SIDE_PX - width) // 2
    top = (SIDE_PX - height) // 2
    shift = np.array([[1, 0, left], [0, 1, top]], float)
    return cv2.warpAffine(stone, shift, (SIDE_PX, SIDE_PX), flags=cv2.INTER_NEAREST)


def describe(stone: Image, pixel_mm: tuple[float, float]) -> Floats:
    """Measure a stone on black, as (13,): seven log lengths in mm, its colour and its shading."""
    pixel_width_mm, pixel_height_mm = pixel_mm
    if pixel_width_mm != pixel_height_mm:
        height = max(round(len(stone) * pixel_height_mm / pixel_width_mm), 1)
        stone = cv2.resize(stone, (stone.shape[1], height), interpolation=cv2.INTER_NEAREST)
    stone = cv2.copyMakeBorder(stone, 2, 2, 2, 2, cv2.BORDER_CONSTANT)
    grey = stone.max(axis=2).astype(np.float32)
    mask = _stone_mask(grey)
    depth_px = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    log_lengths = np.log(np.multiply(_lengths_px(mask, depth_px), pixel_width_mm))

    deepest_px = depth_px.max()
    is_core = depth_px > CORE_DEPTH * deepest_px
    red, green, blue = np.log(stone[is_core].mean(axis=0) + 1)
    colour = [red - green, blue - green, green]

    # The shading falls off towards the rim. The bounds leave even a tiny stone a rim.
    is_rim = (depth_px > min(1, 0.3 * deepest_px)) & (depth_px <= max(CORE_DEPTH * deepest_px, 2))
    light = np.log(grey + 1)
    core = light[is_core]
    rim = light[is_rim]
    shading = [core.std(), rim.std(), core.mean() - rim.mean()]
    return np.array([*log_lengths, *colour, *shading])


def _stone_mask(grey: Floats) -> Image:
    """Mark the stone's pixels. One on the rim is part black, and counts only if it is bright."""
    brightest_nearby = cv2.dilate(grey, np.ones((3, 3), np.uint8))
    is_bright = grey > 0.4 * brightest_nearby
    is_far_from_rim = cv2.erode(grey, np.ones((5, 5))) > 0
    return ((grey > 0) & (is_bright | is_far_from_rim)).view(np.uint8)


def _lengths_px(mask: Image, depth_px: Floats) -> list[float]:
    """Measure the root of the area, both axes, three caliper widths and the mean depth."""
    moments = cv2.moments(mask, binaryImage=True)
    area_px = max(moments["m00"], 1)
    second = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    # A twelfth is the variance within one pixel.
    short_axis, long_axis = np.sqrt(np.linalg.eigvalsh(second / area_px) + 1 / 12)
    hull = cv2.convexHull(np.argwhere(mask).astype(np.int32))[:, 0]
    angles = np.linspace(0, np.pi, CALIPER_DIRECTIONS, endpoint=False)
    calipers = np.ptp(hull @ np.array([np.cos(angles), np.sin(angles)]), axis=0) + 1
    return [
        np.sqrt(area_px),
        short_axis,
        long_axis,
        calipers.min(),
        calipers.max(),
        calipers.mean(),
        depth_px.sum() / area_px,
    ]
