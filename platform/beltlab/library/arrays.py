"""Images that are in memory, read as the same pixels in a file would be."""

import io
import threading
from typing import Any, TypeGuard

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from beltlab.library.options import Pixels
from estimators.errors import BadInput
from estimators.files import deep_pixels, geometry
from estimators.files.decoding import Decoding
from estimators.files.images import EXIF_ORIENTATION, MAX_PIXELS, MIN_SIDE_PX, decode
from estimators.values.arrays import Image

MOST_CHANNELS = 4
HALF_A_LEVEL = 0.5 / 255
"""Resizing and filters overshoot 0 and 1 by rounding errors, which this much forgives."""

# A PIL image loads itself on first use, which two threads must not set off at once.
_saving = threading.Lock()


def is_pixels(given: object) -> TypeGuard[Pixels]:
    """Tell an image, which may be a tensor too, from a path or a column of paths."""
    if isinstance(given, PIL.Image.Image):
        return True
    return hasattr(given, "__array__") and getattr(given, "ndim", 0) >= 2


def read_pixels(pixels: Pixels, decoding: Decoding) -> Image:
    """Give 8-bit RGB in memory of its own. Raises as `decode` does for a file."""
    if isinstance(pixels, PIL.Image.Image):
        return decode(_as_tiff(pixels), decoding)
    levels = _levels(pixels)
    if levels.dtype == np.uint16:
        deep_pixels.check_depth(levels, decoding.bit_depth)
        return deep_pixels.as_8_bits(levels, decoding.bit_depth)
    if levels.ndim == 2:
        return np.dstack([levels, levels, levels])
    return levels


def as_image_file(pixels: Pixels) -> bytes:
    """Encode the pixels without loss."""
    if isinstance(pixels, PIL.Image.Image):
        return _as_tiff(pixels)
    levels = _levels(pixels)
    if levels.ndim == 3:
        levels = cv2.cvtColor(levels, cv2.COLOR_RGB2BGR)
    _is_encoded, png = cv2.imencode(".png", levels)
    return png.tobytes()


def _levels(pixels: Pixels) -> NDArray[Any]:
    """Copy an array as uint8 or uint16, in RGB or as (height, width), without alpha."""
    if np.ma.is_masked(pixels):
        raise BadInput("The array has masked pixels. Fill them, and give a polygon instead.")
    try:
        array = np.asarray(pixels)
    except (TypeError, RuntimeError) as error:
        raise BadInput(f"The image is no numpy array: {error}") from error
    _check_shape(array.shape)
    if array.ndim == 3:
        is_grey = array.shape[2] < 3
        array = array[..., 0] if is_grey else array[..., :3]

    if array.dtype == np.uint8:
        return array.copy(order="C")
    if array.dtype.kind == "u" and array.dtype.itemsize == 2:
        return array.astype(np.uint16, order="C")
    if array.dtype.kind == "f":
        return _levels_of_floats(array)
    raise BadInput(
        f"An array of {array.dtype} does not say which value is white. "
        "Give uint8, uint16, or floats from 0 to 1."
    )


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) > 3:
        raise BadInput(f"An array of shape {shape} is no single image. Give list(array).")
    if len(shape) == 3 and not 1 <= shape[2] <= MOST_CHANNELS:
        raise BadInput(
            f"An array of shape {shape} is not (height, width, channels). "
            "Put the channels last, or give list(array) for a stack of grey images."
        )
    height, width = shape[:2]
    if min(height, width) < MIN_SIDE_PX:
        raise BadInput(f"The image is under {MIN_SIDE_PX} pixels wide or high.")
    if height * width > MAX_PIXELS:
        raise BadInput(
            f"The image has more than {MAX_PIXELS // 10**6} megapixels. Crop or shrink it."
        )


def _levels_of_floats(array: NDArray[Any]) -> Image:
    low = float(array.min())
    high = float(array.max())
    # NaN fails this too.
    if not -HALF_A_LEVEL < low <= high < 1 + HALF_A_LEVEL:
        raise BadInput(
            f"The array's floats run from {low:g} to {high:g}. "
            "Give 0 for black and 1 for white, or uint8."
        )
    scaled = np.multiply(array, 255, dtype=np.float32)
    return np.rint(scaled, out=scaled).astype(np.uint8, order="C")


def _as_tiff(picture: PIL.Image.Image) -> bytes:
    """Write a PIL image with its orientation, colour profile and densities, which all count."""
    if deep_pixels.has_separate_planes(picture) and deep_pixels.is_deep(picture, b""):
        raise BadInput("PIL garbles a 16-bit TIFF with separate planes. Give its path.")
    file = io.BytesIO()
    try:
        with _saving:
            picture.load()
            orientation = picture.getexif().get(EXIF_ORIENTATION, geometry.UPRIGHT)
            tags = {EXIF_ORIENTATION: orientation}
            # A copy, since a TIFF would pass on its file's other tags.
            picture.copy().save(
                file, "TIFF", compression="raw", tiffinfo=tags, dpi=picture.info.get("dpi")
            )
    except (OSError, ValueError) as error:
        raise BadInput(f"The PIL image cannot be read: {error}. Give its path.") from error
    return file.getvalue()
