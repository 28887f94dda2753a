"""From polygons and run lengths to the pixels that they cover.

Coordinates count from the top left corner of the first pixel, as in COCO and on the tools' screens.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.files.geometry import ImageSize
from estimators.values.arrays import Floats, Image

LEAST_TRACED_CORNERS = 12
"""A ring of fewer corners can look traced by chance."""
DAMAGED_RUNS = "Its run lengths are damaged. Export it again."


@dataclass(frozen=True)
class Patch:
    """Some pixels of an image, within a box around them."""

    left: int
    top: int
    is_inside: Image
    """(height, width) of the box, in booleans."""

    @property
    def area_px(self) -> int:
        return int(np.count_nonzero(self.is_inside))

    @property
    def right(self) -> int:
        return self.left + self.is_inside.shape[1]

    @property
    def bottom(self) -> int:
        return self.top + self.is_inside.shape[0]

    def window(self, image: Image, left: int = 0, top: int = 0) -> Image:
        """Give a view of the box, in an image that starts at `left` and `top`."""
        return image[self.top - top : self.bottom - top, self.left - left : self.right - left]


NO_PIXELS = Patch(0, 0, np.zeros((0, 0), bool))


class RunLengths(msgspec.Struct):
    """A mask, as the lengths of its runs of equal pixels, column by column."""

    size: tuple[int, int]
    """The height and the width."""
    counts: list[int] | str
    """Plain, or compressed into text."""

    def patch(self, size: ImageSize) -> Patch:
        # pycocotools would fill a whole image for each stone, and not notice runs that end early.
        if self.size != (size.height, size.width):
            raise BadInput(f"Its mask is not of the image's {size} pixels.")
        counts = _expanded(self.counts) if isinstance(self.counts, str) else self.counts
        if sum(counts) != size.width * size.height or min(counts) < 0:
            raise BadInput(DAMAGED_RUNS)
        ends = np.cumsum(counts)
        if len(ends) < 2:
            return NO_PIXELS
        left = int(ends[0]) // size.height
        right = -(-int(ends[1::2][-1]) // size.height)
        ends = ends.clip(left * size.height, right * size.height)
        is_inside = np.arange(len(ends)) % 2 == 1
        pixels = np.repeat(is_inside, np.diff(ends, prepend=left * size.height))
        columns = pixels.reshape(right - left, size.height).T
        rows = np.flatnonzero(columns.any(axis=1))
        if not len(rows):
            return NO_PIXELS
        return Patch(left, int(rows[0]), columns[rows[0] : rows[-1] + 1].copy())


def _expanded(text: str) -> list[int]:
    """Read compressed counts: signed, in digits of five bits, each less the last but one."""
    counts: list[int] = []
    count = 0
    bits = 0
    for character in text:
        digit = ord(character) - ord("0")
        if not 0 <= digit < 64 or bits > 32:
            raise BadInput(DAMAGED_RUNS)
        count |= (digit & 31) << bits
        bits += 5
        if digit & 32:
            continue
        if digit & 16:
            count -= 1 << bits
        if len(counts) > 2:
            count += counts[-2]
        counts.append(count)
        count = 0
        bits = 0
    return counts


@dataclass(frozen=True)
class Polygons:
    """The rings of one outline. One that lies within the others is a hole."""

    rings: Sequence[Floats]
    """Each is (corners, 2), with x before y."""
    among_traced: bool = False
    """Whether an outline of the same photo `is_traced`, so that its small ones will be too."""

    @property
    def is_traced(self) -> bool:
        """Whether a program walked along a mask's outermost pixels, and listed their indices.

        Label Studio exports its brush so, and so does every script that uses OpenCV's contours.
        """
        for ring in self.rings:
            if len(ring) >= LEAST_TRACED_CORNERS and _moves_as_a_king(ring):
                across, down = _steps(ring)
                if ((across == 1) & (down == 1)).any():
                    return True
        return False

    def patch(self, size: ImageSize) -> Patch:
        rings = [ring for ring in self.rings if len(ring) >= 3]
        if not rings:
            return NO_PIXELS
        _check_near_image(np.concatenate(rings), size)
        parts = [(self._filled(ring, size), ring) for ring in rings]
        whole = joined([part for part, _ in parts])
        if len(parts) == 1:
            return whole

        whole.is_inside[:] = False
        largest_px = max(part.area_px for part, _ in parts)
        for part, ring in sorted(parts, key=lambda pair: -pair[0].area_px):
            if not part.area_px:
                continue
            window = part.window(whole.is_inside, whole.left, whole.top)
            is_hole = part.area_px < largest_px and window[part.is_inside].all()
            window[part.is_inside] = not is_hole
            if is_hole and self._lists_pixels(ring, size):
                # A traced ring runs through the pixels around the hole, which are the stone's.
                corners = ring.astype(np.int32) - np.array([whole.left, whole.top], np.int32)
                cv2.polylines(whole.is_inside.view(np.uint8), [corners], True, (1,))
        return whole

    def _lists_pixels(self, ring: Floats, size: ImageSize) -> bool:
        is_in_image = (ring >= 0).all() and (ring < size).all()
        return bool(self.among_traced and is_in_image and _moves_as_a_king(ring))

    def _filled(self, ring: Floats, size: ImageSize) -> Patch:
        """Give the pixels whose centres lie in the ring. OpenCV adds all that its edge touches."""
        from pycocotools import mask as coco_mask

        if self._lists_pixels(ring, size):
            corners = ring.astype(np.int32)
            left, top, width, height = cv2.boundingRect(corners)
            pixels = np.zeros((height, width), np.uint8)
            cv2.fillPoly(pixels, [corners], (1,), offset=(-left, -top))
            return Patch(left, top, pixels > 0)
        (runs,) = coco_mask.frPyObjects([ring.ravel().tolist()], size.height, size.width)
        return RunLengths((size.height, size.width), runs["counts"].decode()).patch(size)


def _check_near_image(corners: Floats, size: ImageSize) -> None:
    if corners.min() >= 0 and corners.max() < 1:
        raise BadInput("Its coordinates are all between 0 and 1. Give them in pixels.")
    sides = np.array(size)
    is_near = (corners >= -sides).all() and (corners <= 2 * sides).all()
    overlaps = (corners.max(axis=0) >= 0).all() and (corners.min(axis=0) <= sides).all()
    if not (is_near and overlaps):
        raise BadInput(f"It lies outside the image's {size} pixels. Was it drawn on another one?")


def _moves_as_a_king(ring: Floats) -> bool:
    """Tell whether the corners are whole numbers, and the edges straight or exactly diagonal."""
    across, down = _steps(ring)
    return not (ring % 1).any() and bool(((across == 0) | (down == 0) | (across == down)).all())


def _steps(ring: Floats) -> Floats:
    """Give each edge's length across and down, as (2, edges)."""
    return np.abs(ring - np.roll(ring, 1, axis=0)).T


def joined(patches: Sequence[Patch]) -> Patch:
    """Give the pixels that are in any of the patches."""
    patches = [patch for patch in patches if patch.area_px]
    if not patches:
        return NO_PIXELS
    left = min(patch.left for patch in patches)
    top = min(patch.top for patch in patches)
    right = max(patch.right for patch in patches)
    bottom = max(patch.bottom for patch in patches)
    is_inside = np.zeros((bottom - top, right - left), bool)
    for patch in patches:
        patch.window(is_inside, left, top)[patch.is_inside] = True
    return Patch(left, top, is_inside)


def rectangle(x: float, y: float, width: float, height: float, turn_deg: float = 0) -> Polygons:
    """Make a rectangle that is turned clockwise about its centre."""
    centre = (x + width / 2, y + height / 2)
    return Polygons([cv2.boxPoints((centre, (abs(width), abs(height)), turn_deg)).astype(float)])
