"""A pinhole camera that looks at level ground at a slant. Lengths on the ground are in mm."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.files.geometry import ImageSize
from estimators.imaging.marked import KnownObject, ObjectKind, Point, Rectangle
from estimators.values.arrays import Floats, Image


@dataclass(frozen=True)
class SlantedCamera:
    """It points at the ground's origin. x runs to the right, and y towards the camera."""

    size: ImageSize
    focal_px: float
    distance_mm: float
    tilt_deg: float
    """From straight down."""

    @property
    def matrix(self) -> Floats:
        """The homography from the ground to the image. Its last row gives the depth."""
        tilt = np.radians(self.tilt_deg)
        pose = np.array([[1, 0, 0], [0, np.cos(tilt), 0], [0, -np.sin(tilt), self.distance_mm]])
        width, height = self.size
        lens = np.array([[self.focal_px, 0, width / 2], [0, self.focal_px, height / 2], [0, 0, 1]])
        return lens @ pose

    def pixel_of(self, x_mm: float, y_mm: float) -> Point:
        x, y, depth_mm = self.matrix @ (x_mm, y_mm, 1)
        return float(x / depth_mm), float(y / depth_mm)

    def ground_at(self, x_px: float, y_px: float) -> Point:
        x, y, weight = np.linalg.solve(self.matrix, (x_px, y_px, 1))
        return float(x / weight), float(y / weight)

    def rectangle(self, width_mm: float, length_mm: float) -> Rectangle:
        """Mark one that lies round the origin."""
        first, second, third, fourth = (
            self.pixel_of(right * width_mm / 2, down * length_mm / 2)
            for right, down in ((-1, -1), (1, -1), (1, 1), (-1, 1))
        )
        return Rectangle((first, second, third, fourth), width_mm, length_mm)

    def ball(self, x_px: float, y_px: float, size_mm: float) -> KnownObject:
        """Mark a ball that shows at that pixel. Its image is taken to be a circle."""
        depth_mm = self.matrix[2] @ (*self.ground_at(x_px, y_px), 1)
        radius_px = float(self.focal_px * size_mm / depth_mm / 2)
        ends = ((x_px - radius_px, y_px), (x_px + radius_px, y_px))
        return KnownObject(ObjectKind.BALL, ends, size_mm)

    def photograph(self, from_above: Image, mm_per_px: float) -> Image:
        """Photograph a flat print of a picture, whose middle lies at the origin."""
        height, width = from_above.shape[:2]
        to_ground = np.diag([mm_per_px, mm_per_px, 1])
        to_ground[:2, 2] = -mm_per_px * (np.array([width, height]) - 1) / 2
        # At twice the size, and with OpenCV's whole numbers in the middle of pixels.
        to_samples = np.array([[2, 0, -0.5], [0, 2, -0.5], [0, 0, 1]])
        samples = (2 * self.size.width, 2 * self.size.height)
        matrix = to_samples @ self.matrix @ to_ground
        fine = cv2.warpPerspective(from_above, matrix, samples, flags=cv2.INTER_CUBIC)
        return cv2.resize(fine, self.size, interpolation=cv2.INTER_AREA)
