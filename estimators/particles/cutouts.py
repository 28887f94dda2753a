"""Single stones on black, and what can be measured of their shape and colour."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.ndimage import find_objects

from estimators.errors import Refusal
from estimators.psd.cells import Cells
from estimators.values.arrays import Floats, Image

SIDE_PX = 225
BLACK_BELOW = 12


def isolate(image: Image) -> Image:
    """The largest stone of a photo, cropped, with everything else black."""
    lit = image.max(axis=2) >= BLACK_BELOW
    if np.concatenate([lit[0], lit[-1], lit[:, 0], lit[:, -1]]).mean() > 0.5:
        raise Refusal("the particle is not cut out on black")
    contours, _ = cv2.findContours(lit.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        raise Refusal("there is no particle in the image")
    largest = max(contours, key=cv2.contourArea)
    x, y, width, height = cv2.boundingRect(largest)
    mask = cv2.drawContours(np.zeros(lit.shape, np.uint8), [largest], -1, (1,), -1)
    return _on_black(image[y : y + height, x : x + width], mask[y : y + height, x : x + width])


def cut_out(region: Image, cells: Cells) -> Iterator[Image]:
    """Every outlined stone of a frame, in the order of its label."""
    wide, high = cells.cell_px
    for label, (rows, columns) in enumerate(find_objects(cells.labels), 1):
        crop = region[
            int(rows.start * high) : int(np.ceil(rows.stop * high)),
            int(columns.start * wide) : int(np.ceil(columns.stop * wide)),
        ]
        mask = (cells.labels[rows, columns] == label).view(np.uint8)
        yield _on_black(crop, cv2.resize(mask, crop.shape[1::-1], interpolation=cv2.INTER_NEAREST))


def _on_black(crop: Image, mask: Image) -> Image:
    """No pixel of the stone is left wholly black, so the picture still holds its outline."""
    return np.maximum(crop, 1) * mask[..., None]


def centred(stone: Image, zoom: tuple[float, float]) -> Image:
    """On the paper's 225 x 225 black square."""
    size = [
        max(round(side * factor), 1) for side, factor in zip(stone.shape[1::-1], zoom, strict=True)
    ]
    stone = cv2.resize(stone, size, interpolation=cv2.INTER_AREA)
    shift = np.column_stack([np.eye(2), (SIDE_PX - np.array(size)) // 2])
    return cv2.warpAffine(stone, shift, (SIDE_PX, SIDE_PX), flags=cv2.INTER_NEAREST)


def describe(stone: Image, pixel_mm: tuple[float, float]) -> Floats:
    """The logs of seven lengths, the colour, and how the shading falls off towards the rim."""
    wide, high = pixel_mm
    if wide != high:
        size = stone.shape[1], max(round(len(stone) * high / wide), 1)
        stone = cv2.resize(stone, size, interpolation=cv2.INTER_NEAREST)
    stone = cv2.copyMakeBorder(stone, 2, 2, 2, 2, cv2.BORDER_CONSTANT)
    grey = stone.max(axis=2).astype(np.float32)
    # A pixel on the rim is part black, and its brightness says how much of it is stone.
    peak = cv2.dilate(grey, np.ones((3, 3), np.uint8))
    mask = ((grey > 0) & ((grey > 0.4 * peak) | (cv2.erode(grey, np.ones((5, 5))) > 0))).view(
        np.uint8
    )
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    moments = cv2.moments(mask, binaryImage=True)
    area = max(moments["m00"], 1)
    second = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    hull = cv2.convexHull(np.argwhere(mask).astype(np.int32))[:, 0]
    turns = np.linspace(0, np.pi, 60, endpoint=False)
    calipers = np.ptp(hull @ np.array([np.cos(turns), np.sin(turns)]), axis=0) + 1
    lengths = [
        np.sqrt(area),
        *np.sqrt(np.linalg.eigvalsh(second / area) + 1 / 12),
        calipers.min(),
        calipers.max(),
        calipers.mean(),
        depth.sum() / area,
    ]
    inner = depth > 0.4 * depth.max()
    red, green, blue = np.log(stone[inner].mean(axis=0) + 1)
    light = np.log(grey + 1)
    outer = (depth > min(1, 0.3 * depth.max())) & (depth <= max(0.4 * depth.max(), 2))
    shading = [light[inner].std(), light[outer].std(), light[inner].mean() - light[outer].mean()]
    return np.array(
        [*np.log(np.multiply(lengths, wide)), red - green, blue - green, green, *shading]
    )
