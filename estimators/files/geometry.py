"""An image's size, and how its stored pixels are stretched and turned to show the true scene."""

from typing import NamedTuple

import cv2
import numpy as np

from estimators.values.arrays import Image

UPRIGHT = 1
ON_ITS_SIDE = (5, 6, 7, 8)
"""The EXIF orientations that swap width and height."""
MIRRORED = (2, 3, 6, 7)
UPSIDE_DOWN = (3, 4, 7, 8)
"""Those in which left and right, or top and bottom, change places after that swap."""
WIDEST_PIXEL = 4
SQUARE_WITHIN = 0.005


class ImageSize(NamedTuple):
    """In pixels of the upright image."""

    width: int
    height: int

    @classmethod
    def of(cls, image: Image) -> "ImageSize":
        return cls(width=image.shape[1], height=image.shape[0])

    def __str__(self) -> str:
        return f"{self.width} x {self.height}"

    @property
    def turned(self) -> "ImageSize":
        return ImageSize(width=self.height, height=self.width)


def square_width_px(width_px: int, pixel_aspect: float) -> int:
    """Give the width in square pixels. `pixel_aspect` is a stored pixel's width over its height."""
    is_credible = 1 / WIDEST_PIXEL <= pixel_aspect <= WIDEST_PIXEL
    if not is_credible or abs(pixel_aspect - 1) < SQUARE_WITHIN:
        return width_px
    return round(width_px * pixel_aspect)


def with_square_pixels(image: Image, pixel_aspect: float) -> Image:
    """Stretch or squeeze the rows, as a player does. The height stays."""
    size = ImageSize.of(image)
    width_px = square_width_px(size.width, pixel_aspect)
    if width_px == size.width:
        return image
    interpolation = cv2.INTER_CUBIC if width_px > size.width else cv2.INTER_AREA
    return cv2.resize(image, (width_px, size.height), interpolation=interpolation)


def upright(image: Image, orientation: int) -> Image:
    """Turn and mirror the image as an EXIF orientation says."""
    if orientation in ON_ITS_SIDE:
        image = cv2.transpose(image)
    if orientation in MIRRORED:
        image = cv2.flip(image, 1)
    if orientation in UPSIDE_DOWN:
        image = cv2.flip(image, 0)
    return np.asarray(image)
