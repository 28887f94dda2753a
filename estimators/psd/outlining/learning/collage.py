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
"""A stone is cut out with this much of its surroundings."""
MOST_STONES = 400


@dataclass(frozen=True)
class Cutout:
    image: Image
    """(height, width, 3): the stone with a margin of its surroundings."""
    mask: Image
    """(height, width): 1 on the stone."""
    area_px: int


def cut_out(photos: Sequence[Outlined]) -> list[Cutout]:
    """Cut out every stone that is not tiny, and that the frame's edge does not cut."""
    stones = []
    for photo in photos:
        height, width = photo.labels.shape
        for label, box in enumerate(find_objects(photo.labels), 1):
            if box is None:
                continue
            rows, columns = box
            top = rows.start - MARGIN_PX
            bottom = rows.stop + MARGIN_PX
            left = columns.start - MARGIN_PX
            right = columns.stop + MARGIN_PX
            if top < 0 or left < 0 or bottom > height or right > width:
                continue
            mask = (photo.labels[top:bottom, left:right] == label).view(np.uint8)
            area_px = int(np.count_nonzero(mask))
            if area_px >= LEAST_AREA_PX:
                stones.append(Cutout(photo.image[top:bottom, left:right], mask, area_px))
    return stones


def collage(
    rng: np.random.Generator,
    ground: Outlined,
    stones: Sequence[Cutout],
    typical_px: float,
    cover: float,
) -> Outlined:
    """Strew stones of about `typical_px` across over about that share of the ground.

    The ground keeps its own stones, which the new ones partly cover.
    """
    canvas = _CollageCanvas(rng, ground)
    first_label = int(ground.labels.max()) + 1
    own_sizes_px = np.sqrt([stone.area_px for stone in stones])
    count = int(np.clip(cover * ground.labels.size / (1.8 * typical_px**2), 1, MOST_STONES))
    largest_first_px = np.sort(rng.lognormal(np.log(typical_px), 0.55, count))[::-1]
    # With many tries for a free place, stones lie side by side; with few, on top of each other.
    tries = int(log_uniform(rng, 2, 30))
    for label, size_px in enumerate(largest_first_px, first_label):
        # Enlarging would blur a stone, and a network would learn to look for the blur.
        fitting = np.flatnonzero((own_sizes_px > size_px / 1.3) & (own_sizes_px < size_px * 2.2))
        if not len(fitting):
            continue
        chosen = rng.choice(fitting)
        picture, mask = _turned(rng, stones[chosen], zoom=size_px / own_sizes_px[chosen])
        if len(mask) < min(ground.labels.shape):
            canvas.paste(picture, mask, size_px, label, tries)
    image = np.clip(canvas.scene, 0, 255).astype(np.uint8)
    return Outlined(image, canvas.labels.astype(np.uint16), ground.ground, ground.background_trust)


class _CollageCanvas:
    """A collage in the making. All its stones lie under the same light."""

    def __init__(self, rng: np.random.Generator, ground: Outlined) -> None:
        self.scene = ground.image.astype(np.float32)
        self.labels = ground.labels.astype(np.int32)
        self._rng = rng
        self._bare_ground = self.scene.copy()
        self._ground_colour = self.scene.mean(axis=(0, 1))
        # Half of the time the stones take on the ground's colour, as the same rock would.
        self._likeness = rng.uniform(0.7, 1) if rng.random() < 0.5 else 0
        self._shadow_darkness = rng.uniform(0, 0.6)
        self._shadow_offset = rng.normal(0, 0.08, 2)  # As a share of a stone's size.

    def paste(self, picture: Floats, mask: Floats, size_px: float, label: int, tries: int) -> None:
        """Put a (side, side, 3) stone, with its shadow, in the freest of some random places."""
        is_stone = mask > 0.5
        window = self._freest_window(is_stone, tries)
        picture = self._coloured(picture, mask, size_px, self._bare_ground[window])
        shadow = self._shadow(mask, size_px)
        soft_mask = cv2.GaussianBlur(mask, (0, 0), self._rng.uniform(0.5, 1.2))
        self.scene[window] = blend(self.scene[window] * (1 - shadow[..., None]), picture, soft_mask)
        self.labels[window][is_stone] = label

    def _freest_window(self, is_stone: np.ndarray, tries: int) -> tuple[slice, slice]:
        side = len(is_stone)
        corners = self._rng.integers(np.subtract(self.labels.shape, side), size=(tries, 2))
        windows = [(slice(top, top + side), slice(left, left + side)) for top, left in corners]
        return min(windows, key=lambda window: np.count_nonzero(self.labels[window][is_stone]))

    def _coloured(self, picture: Floats, mask: Floats, size_px: float, beneath: Floats) -> Floats:
        """Shift a stone's colour towards the ground's, vary it, and put some dust on it."""
        rng = self._rng
        own_colour = np.average(picture, (0, 1), mask) + 1
        picture *= ((self._ground_colour + 1) / own_colour) ** self._likeness
        picture *= np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.025, 3)).astype(np.float32)
        dust = ramp(blobs(rng, mask.shape, size_px / 2), -1, 3) * rng.uniform(0, 0.8) ** 2
        return blend(picture, 0.5 * (beneath + self._ground_colour), dust)

    def _shadow(self, mask: Floats, size_px: float) -> Floats:
        """Give the share of the light that the stone takes away, as (side, side)."""
        shift = np.column_stack([np.eye(2), self._shadow_offset * size_px])
        shifted = cv2.warpAffine(mask, shift, mask.shape)
        blurred = cv2.GaussianBlur(shifted, (0, 0), 0.5 + 0.06 * size_px)
        return blurred * self._shadow_darkness * self._rng.uniform(0.3, 1)


def _turned(rng: np.random.Generator, stone: Cutout, zoom: float) -> tuple[Floats, Floats]:
    """Zoom a stone and turn it at random. Give its picture and its mask, on a square."""
    height, width = stone.mask.shape
    side = int(1.1 * zoom * np.hypot(height, width)) + 4
    move = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), zoom)
    move[:, 2] += (side - width) / 2, (side - height) / 2
    picture = cv2.warpAffine(stone.image, move, (side, side), borderMode=cv2.BORDER_REPLICATE)
    mask = cv2.warpAffine(stone.mask.astype(np.float32), move, (side, side))
    return picture.astype(np.float32), mask
