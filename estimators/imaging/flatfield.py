"""Dark-frame and flat-field correction: each pixel's offset and gain, and the lamp's fall-off."""

from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from estimators.compute.strips import strips_of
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
TABLES_KEPT_UP_TO_PIXELS = 40_000_000
"""They take 9 bytes a pixel, which measuring a larger image cannot spare."""

Reference = NDArray[Any]
"""Bytes of the image's shape, or a line camera's mean row in floats."""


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
    height, width = image.shape[:2]
    if height * width > TABLES_KEPT_UP_TO_PIXELS:
        _tables.cache_clear()
    corrected = np.empty(image.shape, np.uint8)
    if tables.offset is not None:
        image = cv2.subtract(image, tables.offset, dst=corrected)
    if tables.gain is not None:
        image = cv2.multiply(
            image, tables.gain, dst=corrected, scale=1 / GAIN_STEPS, dtype=cv2.CV_8U
        )
    return image


@lru_cache(maxsize=2)
def _tables(
    dark: Blob | None, flat: Blob | None, shape: tuple[int, ...], decoding: Decoding
) -> CorrectionTables:
    offset: Reference = np.zeros((1, 1, 3), np.float32)
    offset_table = None
    if dark:
        offset = _read_reference(dark, shape, decoding, "dark frame")
        whole = offset if offset.dtype == np.uint8 else np.rint(offset).astype(np.uint8)
        offset_table = _as_table(whole, shape)
    gain_table = None
    if flat:
        gain = _gain(_read_reference(flat, shape, decoding, "flat field"), offset)
        gain_table = _as_table(gain, shape)
    return CorrectionTables(offset_table, gain_table)


def _gain(flat: Reference, offset: Reference) -> Integers:
    """Work out the gain of each pixel and channel, in whole `GAIN_STEPS`."""
    flat, offset = np.broadcast_arrays(flat, offset)
    strips = strips_of(flat.shape)

    def response_in(rows: slice) -> Floats:
        return np.subtract(flat[rows], offset[rows], dtype=np.float32, order="C")

    sums_rgb = np.sum([cv2.sumElems(response_in(rows))[:3] for rows in strips], axis=0)
    # Each channel keeps its own mean, so that the correction evens the light and no more.
    mean_rgb = (sums_rgb / flat[..., 0].size).astype(np.float32)
    clipped = sum(np.count_nonzero(flat[rows] >= CLIPPED_FROM_LEVEL) for rows in strips)
    if mean_rgb.min() < LEAST_FLAT_LEVEL or clipped / flat.size > MOST_CLIPPED_SHARE:
        raise BadInput("The flat field is too dark or overexposed. Expose it to mid-grey.")

    gain = np.empty(flat.shape, np.uint16)
    for rows in strips:
        response = np.maximum(response_in(rows), mean_rgb / MAX_GAIN)
        gain[rows] = np.rint(GAIN_STEPS * mean_rgb / response)
    return gain


def _as_table(values: Reference, shape: tuple[int, ...]) -> Integers:
    """Repeat a line camera's single row down the image."""
    return np.ascontiguousarray(np.broadcast_to(values, shape))


def _read_reference(file: Blob, shape: tuple[int, ...], decoding: Decoding, name: str) -> Reference:
    """Decode a reference to the image's shape, or to (1, width, 3).

    A reference of another height is a line camera's, so its rows are averaged.
    """
    with naming(f"The {name}"):
        # A dark frame uses few of its bits, whatever the camera's depth.
        reference = decode(file, decoding, strict=False)
    if reference.shape[1] != shape[1]:
        raise BadInput(f"The {name} is {reference.shape[1]} pixels wide, and the image {shape[1]}.")
    if reference.shape == shape:
        return reference
    return reference.mean(axis=0, keepdims=True, dtype=np.float32)
