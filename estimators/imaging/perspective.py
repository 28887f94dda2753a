"""Between an image that was taken at a slant and a rectified picture, which has one scale.

That scale is the image's at its farthest mark. So the rectified picture claims no detail that the
camera did not resolve there, and small stones are found equally well all over it.
"""

from abc import ABC, abstractmethod
from functools import lru_cache

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.imaging.marked import KnownObject, ObjectKind, Rectangle
from estimators.values.arrays import Floats

MOST_SCALE_RATIO = 4
"""Between the nearest mark and the farthest."""
MOST_FORESHORTENING = 3
"""That of a plane which is seen at about 70 degrees from straight above."""
LEAST_SPACING = 2
"""Of two objects, in the larger one's length."""
MOST_RULER_SLANT = 0.45
"""The sine of the angle by which a ruler may point away from the camera."""
LEAST_SLOPE = 1e-9
CLICK_ERROR_PX = 1
CLICK_ERROR_SHARE = 0.01
"""Of an object's length, where that is more."""
HORIZON_ERROR = 0.05
"""In radians: a camera is level to about three degrees."""
LEAST_SIDEWAYS_RATIO = 1.15
"""Between two objects side by side. Less could come from a heap that is uneven."""
STEEPEST_LEVEL_SLOPE = 4
"""Of the scale down the image, over the two objects' spacing across it."""

Coordinates = tuple[Floats, Floats]
"""x and y, in arrays that can be broadcast."""


class Perspective(ABC):
    mm_per_px: float
    """Of the rectified picture."""

    @abstractmethod
    def rectified(self, x: Floats, y: Floats) -> Coordinates:
        """Give the place of the image's points in the rectified picture."""

    @abstractmethod
    def in_image(self, x: Floats, y: Floats) -> Coordinates:
        """Undo `rectified`."""

    @abstractmethod
    def nearness(self, x: Floats, y: Floats) -> Floats:
        """Give the image's pixels for each rectified one, by length. It is 0 beyond the horizon."""

    @abstractmethod
    def doubt(self, x: Floats, y: Floats) -> Floats:
        """Give the share by which slightly misplaced marks change sizes at the image's points."""

    def shear(self, x: Floats, y: Floats) -> Coordinates:
        """Give how far stones lean at rectified places: x for each y, and y for each x."""
        return np.zeros_like(x), np.zeros_like(y)


class PlanePerspective(Perspective):
    """From a rectangle: the homography that shows its plane from straight above."""

    def __init__(self, rectangle: Rectangle) -> None:
        self._corners = corners = np.array(rectangle.corners, float)
        centre = corners.mean(axis=0)
        unit_square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        self._corners_mm = unit_square * (rectangle.width_mm, rectangle.length_mm)
        to_mm = _homography(corners, self._corners_mm)
        to_mm = to_mm / (to_mm[2] @ (*centre, 1))

        mean_scales = np.sqrt(_scales_at(to_mm, corners).prod(axis=1))
        _check_ratio(mean_scales.max() / mean_scales.min())
        left, (coarse, fine), right = np.linalg.svd(_jacobian(to_mm, centre))
        if coarse > MOST_FORESHORTENING * fine:
            raise BadInput(
                f"The rectangle would be foreshortened {coarse / fine:.1f} times, and "
                f"{MOST_FORESHORTENING} is the limit. Check that its width, from the first corner "
                "to the second, and its length are not swapped, or point the camera more steeply."
            )
        self.mm_per_px = float(mean_scales.max())
        # Whichever corner came first, the picture is neither turned nor mirrored.
        turn_back = np.eye(3)
        turn_back[:2, :2] = (left @ right).T / self.mm_per_px
        self._forward = turn_back @ to_mm
        self._backward = np.linalg.inv(self._forward)

    def rectified(self, x: Floats, y: Floats) -> Coordinates:
        return _project(self._forward, x, y)

    def in_image(self, x: Floats, y: Floats) -> Coordinates:
        return _project(self._backward, x, y)

    def nearness(self, x: Floats, y: Floats) -> Floats:
        per_x, per_y, constant = self._forward[2]
        weight = np.maximum(per_x * x + per_y * y + constant, 0)
        return np.sqrt(weight**3 / np.linalg.det(self._forward))

    def doubt(self, x: Floats, y: Floats) -> Floats:
        points = np.column_stack([x, y])
        as_marked = _scales_at(_homography(self._corners, self._corners_mm), points)
        changes = []
        for slip in CLICK_ERROR_PX * np.eye(self._corners.size).reshape(-1, *self._corners.shape):
            slipped = _scales_at(_homography(self._corners + slip, self._corners_mm), points)
            changes.append(slipped / as_marked - 1)
        return np.linalg.norm(changes, axis=0).max(axis=1)


def _homography(corners: Floats, corners_mm: Floats) -> Floats:
    return cv2.getPerspectiveTransform(corners.astype(np.float32), corners_mm.astype(np.float32))


def _scales_at(to_mm: Floats, points: Floats) -> Floats:
    """Give each point's millimetres for a pixel, in the coarsest and in the finest direction."""
    return np.linalg.svd([_jacobian(to_mm, point) for point in points], compute_uv=False)


def _project(matrix: Floats, x: Floats, y: Floats) -> Coordinates:
    across, down, weight = (a * x + (b * y + c) for a, b, c in matrix.tolist())
    weight = np.maximum(weight, LEAST_SLOPE)  # Nothing behind the camera is seen.
    return across / weight, down / weight


def _jacobian(matrix: Floats, point: Floats) -> Floats:
    *projected, weight = matrix @ (*point, 1)
    return (matrix[:2, :2] - np.outer(projected, matrix[2, :2]) / weight) / weight


class SlopePerspective(Perspective):
    """From two objects: each part of the image is shrunk by how near it is.

    Over a plane, the image of a ball grows in a straight line with its distance from the horizon.
    Stones stand out of a heap as balls do, and are not foreshortened, so nothing is stretched.
    The horizon is taken to be level. It is upright only where no level one explains the objects.
    """

    def __init__(self, objects: tuple[KnownObject, ...]) -> None:
        near, far = sorted(objects, key=lambda known: known.mm_per_px)
        self._ratio = far.mm_per_px / near.mm_per_px
        _check_ratio(self._ratio)
        step = near.centre - far.centre
        self._is_sideways = _is_sideways(step, self._ratio)
        self._errors = (_length_error(far), _length_error(near))
        self._middle, _ = self._ordered(*((near.centre + far.centre) / 2).tolist())
        _, self._far = self._ordered(*far.centre.tolist())
        self._offset_px, self._spacing_px = self._ordered(*step.tolist())
        for known in objects:
            self._check_placing(known, float(abs(self._spacing_px)))
        self.mm_per_px = far.mm_per_px
        self._slope = (self._ratio - 1) / self._spacing_px or LEAST_SLOPE

    def _check_placing(self, known: KnownObject, spacing_px: float) -> None:
        length_px = known.length_px
        is_ruler = known.kind == ObjectKind.RULER
        # A ruler's length lies across the spacing, and is measured more exactly than a ball.
        if spacing_px < (length_px / LEAST_SPACING if is_ruler else length_px * LEAST_SPACING):
            raise BadInput(
                "The two objects are too close together, or too nearly side by side, to show the "
                "perspective. Lay one near and one far, or mark one and draw a polygon that "
                "leaves the other out."
            )
        _, away_px = self._ordered(*np.subtract(*known.ends))
        if is_ruler and abs(away_px) > MOST_RULER_SLANT * length_px:
            raise BadInput(
                "A ruler points towards the other object, and so may be foreshortened. "
                "Lay it across the view, or mark only one object."
            )

    def _ordered(self, x: Floats, y: Floats) -> Coordinates:
        """Turn x and y into the coordinates along the horizon and away from it, or back."""
        return (y, x) if self._is_sideways else (x, y)

    def rectified(self, x: Floats, y: Floats) -> Coordinates:
        along, away = self._ordered(x, y)
        growth = np.maximum(self._slope * (away - self._far), LEAST_SLOPE - 1)
        return self._ordered((along - self._middle) / (1 + growth), np.log1p(growth) / self._slope)

    def in_image(self, x: Floats, y: Floats) -> Coordinates:
        along, away = self._ordered(x, y)
        growth = np.expm1(self._slope * away)
        return self._ordered(self._middle + along * (1 + growth), self._far + growth / self._slope)

    def nearness(self, x: Floats, y: Floats) -> Floats:
        _, away = self._ordered(x, y)
        return np.maximum(1 + self._slope * (away - self._far), 0)

    def doubt(self, x: Floats, y: Floats) -> Floats:
        along, away = self._ordered(x, y)
        way = (away - self._far) / self._spacing_px  # 0 at the far object, and 1 at the near one.
        off_their_line_px = along - self._middle - (way - 0.5) * self._offset_px
        far_error, near_error = self._errors
        by_far = (1 - way) * far_error
        by_near = way * self._ratio * near_error
        by_horizon = self._slope * HORIZON_ERROR * off_their_line_px
        return np.linalg.norm([by_far, by_near, by_horizon], axis=0) / self.nearness(x, y)

    def shear(self, x: Floats, y: Floats) -> Coordinates:
        along, _ = self._ordered(x, y)
        return self._ordered(-self._slope * along, np.zeros_like(along))


def _is_sideways(step: Floats, ratio: float) -> bool:
    """Tell whether two objects, that step apart and of that ratio of scales, lie left and right."""
    across_px, down_px = np.abs(step).tolist()
    is_too_steep_for_level = (ratio - 1) * across_px > STEEPEST_LEVEL_SLOPE * down_px
    return bool(ratio >= LEAST_SIDEWAYS_RATIO and is_too_steep_for_level)


def _length_error(known: KnownObject) -> float:
    return max(CLICK_ERROR_PX / known.length_px, CLICK_ERROR_SHARE)


def _check_ratio(ratio: float) -> None:
    if not ratio <= MOST_SCALE_RATIO:
        raise BadInput(
            f"The scale would differ {ratio:.1f} times between the marks, and {MOST_SCALE_RATIO} "
            "is the limit. Check the points and the sizes, or look at the material more squarely."
        )


@lru_cache(maxsize=256)
def perspective_of(
    rectangle: Rectangle | None, objects: tuple[KnownObject, ...]
) -> Perspective | None:
    """Work out the perspective, if the marks give one. Raises `BadInput` for one that is absurd."""
    if rectangle:
        return PlanePerspective(rectangle)
    if len(objects) > 2:
        raise BadInput("Mark one object for the scale, or two for the perspective, and no more.")
    if len(objects) == 2:
        return SlopePerspective(objects)
    return None
