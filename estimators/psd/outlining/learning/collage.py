"""New heaps from few photos: real stones, cut out and strewn over other backgrounds."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import find_objects

from estimators.psd.outlining.learning.photos import Outlined
from estimators.simulation.noise import blend, blobs, log_uniform, ramp
from estimators.values.arrays import Floats, Image

LEAST_AREA_PX = 100
MARGIN_PX = 3


@dataclass(frozen=True)
class Cutout:
    image: Image
    mask: Image
    area_px: int


def cut_out(photos: Sequence[Outlined]) -> list[Cutout]:
    """Every stone that the frame's edge does not cut."""
    stones = []
    for photo in photos:
        for label, box in enumerate(find_objects(photo.labels), 1):
            if box and all(
                side.start >= MARGIN_PX and side.stop <= whole - MARGIN_PX
                for side, whole in zip(box, photo.labels.shape, strict=True)
            ):
                wider = tuple(slice(side.start - MARGIN_PX, side.stop + MARGIN_PX) for side in box)
                mask = (photo.labels[wider] == label).view(np.uint8)
                area_px = int(np.count_nonzero(mask))
                if area_px >= LEAST_AREA_PX:
                    stones.append(Cutout(photo.image[wider], mask, area_px))
    return stones


def collage(
    rng: np.random.Generator,
    ground: Outlined,
    stones: Sequence[Cutout],
    typical_px: float,
    cover: float,
) -> Outlined:
    """The ground keeps its own stones, which the new ones partly cover."""
    scene, labels = ground.image.astype(np.float32), ground.labels.astype(np.int32)
    before, first_label = scene.copy(), int(labels.max()) + 1
    soil = scene.mean(axis=(0, 1))
    # Half of the time the stones take on the ground's colour, as the same rock would.
    likeness = rng.uniform(0.7, 1) if rng.random() < 0.5 else 0
    shadow, cast = rng.uniform(0, 0.6), rng.normal(0, 0.08, 2)
    sources_px = np.sqrt([stone.area_px for stone in stones])
    count = int(np.clip(cover * labels.size / (1.8 * typical_px**2), 1, 400))
    sizes_px = np.sort(rng.lognormal(np.log(typical_px), 0.55, count))[::-1]
    # With many tries for a free place, stones lie side by side; with few, on top of each other.
    tries = int(log_uniform(rng, 2, 30))
    for label, size_px in enumerate(sizes_px, first_label):
        # Enlarging would blur a stone, and a network would learn to look for the blur.
        fitting = np.flatnonzero((sources_px > size_px / 1.3) & (sources_px < size_px * 2.2))
        if not len(fitting):
            continue
        chosen = rng.choice(fitting)
        picture, mask = _turned(rng, stones[chosen], size_px / sources_px[chosen])
        if len(mask) >= min(labels.shape):
            continue
        corners = rng.integers(np.subtract(labels.shape, len(mask)), size=(tries, 2))
        windows = [np.s_[y : y + len(mask), x : x + len(mask)] for y, x in corners]
        window = min(windows, key=lambda place: np.count_nonzero(labels[place][mask > 0.5]))
        own_colour = np.average(picture, (0, 1), mask) + 1
        picture *= ((soil + 1) / own_colour) ** likeness
        picture *= np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.025, 3)).astype(np.float32)
        dust = ramp(blobs(rng, mask.shape, size_px / 2), -1, 3) * rng.uniform(0, 0.8) ** 2
        picture = blend(picture, 0.5 * (before[window] + soil), dust)
        shade = cv2.warpAffine(mask, np.column_stack([np.eye(2), cast * size_px]), mask.shape)
        shade = cv2.GaussianBlur(shade, (0, 0), 0.5 + 0.06 * size_px) * shadow * rng.uniform(0.3, 1)
        soft = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.5, 1.2))
        scene[window] = blend(scene[window] * (1 - shade[..., None]), picture, soft)
        labels[window][mask > 0.5] = label
    image = np.clip(scene, 0, 255).astype(np.uint8)
    return Outlined(image, labels.astype(np.uint16), ground.ground, ground.background_trust)


def _turned(rng: np.random.Generator, stone: Cutout, zoom: float) -> tuple[Floats, Floats]:
    height, width = stone.mask.shape
    side = int(1.1 * zoom * np.hypot(height, width)) + 4
    move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), zoom)
    move[:, 2] += (side - width) / 2, (side - height) / 2
    picture = cv2.warpAffine(stone.image, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(stone.mask.astype(np.float32), move, (side, side))
    return picture.astype(np.float32), mask
