"""Dark-frame and flat-field correction: each pixel's offset and gain, and the lamp's fall-off."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.files.decoding import AS_THE_FILE_SAYS, Decoding
from estimators.files.disk import Blob, naming
from estimators.files.images import decode
from estimators.values.arrays import Floats, Image, Integers

GAIN_STEPS = 4096
"""A gain of 1. Gains are kept as whole numbers, which are quicker to multiply by."""
MAX_GAIN = 8.0
LEAST_FLAT_LEVEL = 16
CLIPPED_FROM_LEVEL = 254.5
MOST_CLIPPED_SHARE = 0.05


class CorrectionTables(NamedTuple):
    """Arrays of the image's shape, each None without its reference."""

    offset: Image | None
    gain: Integers | None
    """uint16, in `GAIN_STEPS`."""


def correct(
    image: Image, dark: Blob | None, flat: Blob | None, decoding: Decoding = AS_THE_FILE_SAYS
) -> Image:
    """Subtract the dark frame, and even out the light by the flat field. Both are image files."""
    tables = _tables(dark, flat, image.shape, decoding)
    if tables.offset is not None:
        image = cv2.subtract(image, tables.offset)
    if tables.gain is not None:
        image = cv2.multiply(image, tables.gain, scale=1 / GAIN_STEPS, dtype=cv2.CV_8U)
    return image


@lru_cache(maxsize=2)
def _tables(
    dark: Blob | None, flat: Blob | None, shape: tuple[int, ...], decoding: Decoding
) -> CorrectionTables:
    offset: Floats = np.zeros((1, 1, 3), np.float32)
    offset_table = None
    if dark:
        offset = _read_reference(dark, shape, decoding, "dark frame")
        offset_table = _as_table(offset, shape, np.uint8)
    gain_table = None
    if flat:
        gain = _gain(_read_reference(flat, shape, decoding, "flat field"), offset)
        gain_table = _as_table(gain, shape, np.uint16)
    return CorrectionTables(offset_table, gain_table)


def _gain(flat: Floats, offset: Floats) -> Floats:
    """Work out the gain of each pixel and channel, in `GAIN_STEPS`."""
    response = flat - offset
    # Each channel keeps its own mean, so that the correction evens the light and no more.
    mean_rgb = np.array(cv2.mean(response)[:3], np.float32)
    clipped_share = np.mean(response + offset >= CLIPPED_FROM_LEVEL)
    if mean_rgb.min() < LEAST_FLAT_LEVEL or clipped_share > MOST_CLIPPED_SHARE:
        raise BadInput("The flat field is too dark or overexposed. Expose it to mid-grey.")
    return GAIN_STEPS * mean_rgb / np.maximum(response, mean_rgb / MAX_GAIN)


def _as_table(values: Floats, shape: tuple[int, ...], dtype: type) -> Integers:
    """Round the values, and repeat a line camera's single row down the image."""
    rounded: Integers = np.rint(values).astype(dtype)
    return np.ascontiguousarray(np.broadcast_to(rounded, shape))


def _read_reference(file: Blob, shape: tuple[int, ...], decoding: Decoding, name: str) -> Floats:
    """Decode a reference to the image's shape, or to (1, width, 3).

    A reference of another height is a line camera's, so its rows are averaged.
    """
    with naming(f"The {name}"):
        # A dark frame uses few of its bits, whatever the camera's depth.
        reference = decode(file, decoding, strict=False)
    if reference.shape[1] != shape[1]:
        raise BadInput(f"The {name} is {reference.shape[1]} pixels wide, and the image {shape[1]}.")
    if reference.shape == shape:
        return reference.astype(np.float32)
    return reference.mean(axis=0, keepdims=True, dtype=np.float32)
