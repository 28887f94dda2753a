"""Dark-frame and flat-field correction: each pixel's offset and gain, and the lamp's fall-off."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from estimators.compute.strips import strips_of
from estimators.errors import BadInput
from estimators.files.decoding import Decoding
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


class _StripTables(NamedTuple):
    """For some rows of an image: arrays of their shape, each None without its reference."""

    rows: slice
    offset: Image | None
    gain: Integers | None
    """uint16, in `GAIN_STEPS`."""


def correct(image: Image, dark: Blob | None, flat: Blob | None, decoding: Decoding) -> Image:
    """Subtract the dark frame, and even out the light by the flat field. Both are image files."""
    height, width = image.shape[:2]
    tables: Iterable[_StripTables]
    if height * width <= TABLES_KEPT_UP_TO_PIXELS:
        tables = _kept_tables(dark, flat, image.shape, decoding)
    else:
        _kept_tables.cache_clear()
        tables = _tables(dark, flat, image.shape, decoding)

    corrected = np.empty(image.shape, np.uint8)
    for rows, offset, gain in tables:
        strip = image[rows]
        if offset is not None:
            strip = cv2.subtract(strip, offset, dst=corrected[rows])
        if gain is not None:
            cv2.multiply(strip, gain, dst=corrected[rows], scale=1 / GAIN_STEPS, dtype=cv2.CV_8U)
    return corrected


@lru_cache(maxsize=2)
def _kept_tables(
    dark: Blob | None, flat: Blob | None, shape: tuple[int, ...], decoding: Decoding
) -> list[_StripTables]:
    return list(_tables(dark, flat, shape, decoding))


def _tables(
    dark: Blob | None, flat: Blob | None, shape: tuple[int, ...], decoding: Decoding
) -> Iterator[_StripTables]:
    """Work out the tables of one strip after the other."""
    offset: Reference = np.zeros((1, *shape[1:]), np.float32)
    if dark:
        offset = _read_reference(dark, shape, decoding, "dark frame")
    gain = None
    if flat:
        gain = _Gain(_read_reference(flat, shape, decoding, "flat field"), offset)
    whole_offset = offset if offset.dtype == np.uint8 else np.rint(offset).astype(np.uint8)

    def as_table(values: Reference, rows: slice) -> Integers:
        """Repeat a line camera's single row down the strip."""
        height = rows.stop - rows.start
        return np.ascontiguousarray(np.broadcast_to(values, (height, *shape[1:])))

    for rows in strips_of(shape):
        yield _StripTables(
            rows,
            offset=as_table(_part_of(whole_offset, rows), rows) if dark else None,
            gain=as_table(gain.in_rows(rows), rows) if gain else None,
        )


def _part_of(reference: Reference, rows: slice) -> Reference:
    """A line camera's single row stands for any rows."""
    return reference if len(reference) == 1 else reference[rows]


class _Gain:
    """What evens out a flat field. Raises `BadInput` for one that is badly exposed."""

    def __init__(self, flat: Reference, offset: Reference) -> None:
        flat, self._offset = np.broadcast_arrays(flat, offset)
        self._flat = flat
        strips = strips_of(flat.shape)
        sums_rgb = np.sum([cv2.sumElems(self._response(rows))[:3] for rows in strips], axis=0)
        # Each channel keeps its own mean, so that the correction evens the light and no more.
        mean_rgb = (sums_rgb / flat[..., 0].size).astype(np.float32)
        clipped = sum(np.count_nonzero(flat[rows] >= CLIPPED_FROM_LEVEL) for rows in strips)
        if mean_rgb.min() < LEAST_FLAT_LEVEL or clipped / flat.size > MOST_CLIPPED_SHARE:
            raise BadInput("The flat field is too dark or overexposed. Expose it to mid-grey.")
        # As a whole row, since numpy is slow along an axis of three.
        self._means = np.tile(mean_rgb, (flat.shape[1], 1))

    def in_rows(self, rows: slice) -> Integers:
        """Give the gain of each pixel and channel, in whole `GAIN_STEPS`."""
        response = np.maximum(self._response(rows), self._means / MAX_GAIN)
        return np.rint(GAIN_STEPS * self._means / response).astype(np.uint16)

    def _response(self, rows: slice) -> Floats:
        flat = _part_of(self._flat, rows)
        return np.subtract(flat, _part_of(self._offset, rows), dtype=np.float32, order="C")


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
