"""Where a region lies in its image if it is no plain box, and how it is cut out and put back.

The picture of such a region is a box round it. What is outside the region there shows a mirror
image of the inside: so it depends on nothing outside, and has no edge or plain area that a network
could take for a boulder. Whoever measures the picture leaves that part out, by `is_outside`.
"""

from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.files.geometry import ImageSize
from estimators.imaging.perspective import Perspective
from estimators.values.arrays import Floats, Image, Integers, Labels

LEAST_NEARNESS = 0.5
MOST_NEARNESS = 8
"""Of any part of the region, against the farthest mark."""
MOST_DOUBT = 0.15
"""At any corner of the region. See `Perspective.doubt`."""
LONGEST_SIDE_PX = 16_000
MOST_PIXELS = 50_000_000
MOST_SUPERSAMPLED_PIXELS = 8_000_000
SUPERSAMPLED_FROM = 1.3
"""Where the image is shrunk by more, single samples would turn its grain into noise."""
LEAST_INSIDE = 0.05
"""Of the box round the region."""
POINTS_A_SIDE = 32
SUBPIXEL_BITS = 4
REFLECTIONS = 4
INNER_GRID = 48

Slices = tuple[slice, slice]


class Placement:
    """`border` and each of `holes` are (corners, 2) polygons, in pixels of the image."""

    def __init__(
        self, border: Floats, holes: Sequence[Floats], perspective: Perspective | None
    ) -> None:
        self.perspective = perspective
        self._border = border
        self._holes = holes
        self._corner = np.floor(border.min(axis=0)).astype(int)
        left, top = self._corner.tolist()
        right, bottom = np.ceil(border.max(axis=0)).astype(int).tolist()
        self.box: Slices = np.s_[top:bottom, left:right]
        """Round the region, in the image."""
        self._box_size = ImageSize(right - left, bottom - top)
        self._origin: Floats = self._corner
        self.size = self._box_size
        """Of the region's picture."""
        if perspective:
            _check_reach(perspective, border)
            self._lay_out(perspective)
        if cv2.contourArea(border.astype(np.float32)) < LEAST_INSIDE * np.prod(self._box_size):
            raise BadInput("The polygon is too thin. Draw it round the load's whole width.")

    def _lay_out(self, perspective: Perspective) -> None:
        # The sides may be bent.
        along_sides = np.linspace(self._border, np.roll(self._border, 1, axis=0), POINTS_A_SIDE)
        points = np.column_stack(perspective.rectified(*along_sides.reshape(-1, 2).T))
        self._origin = points.min(axis=0)
        self.size = ImageSize(*np.maximum(np.ptp(points, axis=0).round(), 1).astype(int).tolist())
        if max(*self.size, *self._box_size) > LONGEST_SIDE_PX or np.prod(self.size) > MOST_PIXELS:
            raise BadInput(f"Rectified, the region has {self.size} pixels. Draw a smaller one.")

    # Points

    def to_image(self, points: Floats) -> Floats:
        """Give the place in the image of (..., 2) points of the region's picture."""
        x, y = np.moveaxis(points + self._origin, -1, 0)
        if self.perspective:
            x, y = self.perspective.in_image(x, y)
        return np.stack([x, y], axis=-1)

    def to_region(self, points: Floats) -> Floats:
        """Undo `to_image`."""
        x, y = np.moveaxis(np.asarray(points, float), -1, 0)
        if self.perspective:
            x, y = self.perspective.rectified(x, y)
        return np.stack([x, y], axis=-1) - self._origin

    def shear_at(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Give `Perspective.shear` at places of the region's picture."""
        if self.perspective is None:
            return np.zeros_like(x), np.zeros_like(y)
        return self.perspective.shear(x + self._origin[0], y + self._origin[1])

    # Pictures

    def cut(self, image: Image) -> Image:
        """Make the region's picture from an RGB image, or from (rows, columns) labels."""
        picture = image[self.box].copy()
        pixels = picture.reshape(np.prod(self._box_size), -1)
        outside, mirrored = self._mirror
        pixels[outside] = pixels[mirrored]
        return self._rectified(picture, cv2.BORDER_REFLECT)

    def cut_to_show(self, image: Image) -> Image:
        """Make it for people: with what really lies outside, and black where the box ends."""
        return self._rectified(image[self.box], cv2.BORDER_CONSTANT)

    def _rectified(self, picture: Image, border_mode: int) -> Image:
        if self.perspective is None:
            return picture
        if picture.ndim == 2:
            return self._rectified_labels(picture, border_mode)
        fine = cv2.remap(picture, *self._maps, cv2.INTER_LINEAR, borderMode=border_mode)
        return cv2.resize(fine, self.size, interpolation=cv2.INTER_AREA)

    def put_back(self, labels: Labels, size: ImageSize) -> Labels:
        """Lay the labels of the region, on a grid of any size, on an image. Outside they are 0."""
        rows, columns = labels.shape
        x, y = _centres(self._box_size, self._corner, step_px=1)
        if self.perspective:
            x, y = self.perspective.rectified(x, y)
        column = ((x - self._origin[0]) * (columns / self.size.width)).clip(0, columns - 1)
        row = ((y - self._origin[1]) * (rows / self.size.height)).clip(0, rows - 1)
        whole = np.zeros((size.height, size.width), labels.dtype)
        whole[self.box] = labels[row.astype(np.int32), column.astype(np.int32)] * self.inside_box
        return whole

    @cached_property
    def _maps(self) -> tuple[Floats, Floats]:
        """For each sample of the rectified picture, its place in the box, as `remap` takes it."""
        assert self.perspective
        is_shrunk = self.perspective.nearness(*self._border.T).max() > SUPERSAMPLED_FROM
        samples = 2 if is_shrunk and np.prod(self.size) <= MOST_SUPERSAMPLED_PIXELS else 1
        grid = ImageSize(samples * self.size.width, samples * self.size.height)
        places = self.perspective.in_image(*_centres(grid, self._origin, step_px=1 / samples))
        x, y = (
            (place - (start + 0.5)).clip(-side, 2 * side)
            for place, start, side in zip(
                places, self._corner.tolist(), self._box_size, strict=True
            )
        )
        x, y = (np.ascontiguousarray(each, np.float32) for each in np.broadcast_arrays(x, y))
        return cv2.convertMaps(x, y, cv2.CV_16SC2)

    def _rectified_labels(self, labels: Labels, border_mode: int) -> Labels:
        whole_pixels, _fractions = self._maps
        nearest = cv2.resize(whole_pixels, self.size, interpolation=cv2.INTER_NEAREST_EXACT)
        # Rounded down, the first row and column would lie before the image.
        nearest[nearest == -1] = 0
        moved = cv2.remap(labels, nearest, np.empty(0), cv2.INTER_NEAREST, borderMode=border_mode)
        return moved.astype(labels.dtype)

    @cached_property
    def _mirror(self) -> tuple[Integers, Integers]:
        """The flat indices of the box's pixels that are outside, and of those that they show."""
        width, height = self._box_size
        is_inside = self.inside_box.ravel().view(bool)
        distances = cv2.distanceTransform(1 - self.inside_box, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        # Smoothed, the way to the border does not jump with each of the border's pixel steps.
        smooth = cv2.blur(distances, (15, 15))
        outside = np.flatnonzero(~is_inside).astype(np.int32)
        mirrored = outside.copy()
        for _ in range(REFLECTIONS):
            pending = ~is_inside[mirrored]
            y, x = np.divmod(mirrored[pending], width)
            right = smooth[y, np.minimum(x + 1, width - 1)] - smooth[y, np.maximum(x - 1, 0)]
            down = smooth[np.minimum(y + 1, height - 1), x] - smooth[np.maximum(y - 1, 0), x]
            step = 2 * distances[y, x] / (np.hypot(right, down) + 1e-6)
            x = _folded(x - step * right, width)
            y = _folded(y - step * down, height)
            mirrored[pending] = y * width + x
        inside = np.flatnonzero(is_inside)
        mirrored[~is_inside[mirrored]] = inside[len(inside) // 2]
        return outside, mirrored

    # What is inside

    @cached_property
    def inside_box(self) -> Image:
        """1 for each pixel of the image's `box` that counts, and else 0."""
        inside = self._painted(self._holes)
        if inside.mean() < LEAST_INSIDE:
            raise BadInput("The marked objects cover nearly all of the region. Check the marks.")
        return inside

    @cached_property
    def is_outside(self) -> Image:
        """Booleans in the shape of the region's picture."""
        if self.perspective is None:
            return self.inside_box == 0
        return self._rectified_labels(self.inside_box, cv2.BORDER_CONSTANT) == 0

    def outside_on(self, shape: tuple[int, ...]) -> Image:
        """Give `is_outside` on a grid of (rows, columns)."""
        outside = self.is_outside.view(np.uint8)
        size = (shape[1], shape[0])
        return cv2.resize(outside, size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)

    @cached_property
    def inside_px(self) -> int:
        """The region's area, in pixels of its picture."""
        return int(np.count_nonzero(~self.is_outside))

    @cached_property
    def usual_size(self) -> ImageSize:
        """How far the load travels through the region: along its middle rows, and columns."""
        is_inside = ~self.is_outside
        spans = (is_inside.sum(axis=1), is_inside.sum(axis=0))
        middles = (each[len(each) // 4 : len(each) - len(each) // 4] for each in spans)
        return ImageSize(*(max(round(each.mean()), 1) for each in middles))

    @cached_property
    def inner_box(self) -> Slices:
        """The largest box of the region's picture in which nothing is outside."""
        return _largest_box(~self.is_outside)

    def as_taken(self, image: Image) -> Image:
        """Cut the largest box out of the image that lies within the border, with any objects.

        Noise and compression are judged on it, since rectifying and mirroring change them.
        """
        return image[self.box][self._within_border]

    @cached_property
    def _within_border(self) -> Slices:
        return _largest_box(self._painted(holes=()).view(bool))

    def _painted(self, holes: Sequence[Floats]) -> Image:
        inside = np.zeros(self._box_size[::-1], np.uint8)
        for polygon, level in ((self._border, 1), *((hole, 0) for hole in holes)):
            corners = ((polygon - self._corner - 0.5) * 2**SUBPIXEL_BITS).round().astype(np.int32)
            cv2.fillPoly(inside, [corners], color=(level,), shift=SUBPIXEL_BITS)
        return inside


def _check_reach(perspective: Perspective, border: Floats) -> None:
    """Raise `BadInput` unless the marks give a sound scale at each corner of the region."""
    nearness = perspective.nearness(*border.T)
    if nearness.min() < LEAST_NEARNESS:
        raise BadInput(
            "By these marks the region reaches the horizon, or over twice as far as the "
            "farthest mark. Check the marks, or draw a polygon that leaves the far part out."
        )
    if nearness.max() > MOST_NEARNESS:
        raise BadInput(
            f"By these marks a part of the region is over {MOST_NEARNESS} times as near as the "
            "farthest mark. Check the marks, or draw a polygon that leaves the near part out."
        )
    doubt = perspective.doubt(*border.T).max()
    if not doubt <= MOST_DOUBT:
        raise BadInput(
            f"The marks span too little of the region: a slight slip would change sizes at its "
            f"edge by {100 * doubt:.0f} %, and {100 * MOST_DOUBT:.0f} % is the limit. Spread them "
            "from near to far, or draw a polygon closer round them."
        )


def _centres(grid: ImageSize, origin: Floats, step_px: float) -> tuple[Floats, Floats]:
    """Give the x of a grid's columns as a row, and the y of its rows as a column."""
    x = origin[0] + (np.arange(grid.width) + 0.5) * step_px
    y = origin[1] + (np.arange(grid.height) + 0.5) * step_px
    return x.astype(np.float32)[None, :], y.astype(np.float32)[:, None]


def _folded(places: Floats, side_px: int) -> Integers:
    """Round places to pixels, and mirror those beyond either end back in."""
    last = side_px - 1
    return np.abs(last - np.abs(last - places.round())).clip(0, last).astype(np.int32)


def _largest_box(is_inside: Image) -> Slices:
    """Find about the largest box in which all the booleans are true."""
    tops, lefts = (
        np.linspace(0, side, min(side, INNER_GRID) + 1).astype(int) for side in is_inside.shape
    )
    is_full = np.logical_and.reduceat(is_inside, tops[:-1], axis=0)
    is_full = np.logical_and.reduceat(is_full, lefts[:-1], axis=1)
    most_cells = 0
    best = np.s_[0 : tops[-1], 0 : lefts[-1]]
    columns = np.arange(1, len(lefts))
    for top in range(len(is_full)):
        # For each bottom row and right column, how many columns are full all the way up to `top`.
        is_full_down_to = np.logical_and.accumulate(is_full[top:], axis=0)
        widths = columns - np.maximum.accumulate(np.where(is_full_down_to, 0, columns), axis=1)
        cells = widths * np.arange(1, len(widths) + 1)[:, None]
        row, column = divmod(int(cells.argmax()), len(columns))
        if cells[row, column] > most_cells:
            most_cells = cells[row, column]
            left = lefts[column + 1 - widths[row, column]]
            best = np.s_[tops[top] : tops[top + row + 1], left : lefts[column + 1]]
    return best
