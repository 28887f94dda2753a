"""Dark-frame and flat-field correction: each pixel's offset and gain, and the lamp's fall-off."""

from functools import lru_cache

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.files.disk import Blob, naming
from estimators.files.images import decode
from estimators.values.arrays import Floats, Image

GAIN_STEPS = 4096
MAX_GAIN = 8.0


def correct(image: Image, dark: Blob | None, flat: Blob | None) -> Image:
    offset, gain = _tables(dark, flat, image.shape)
    if offset is not None:
        image = cv2.subtract(image, offset)
    if gain is not None:
        image = cv2.multiply(image, gain, scale=1 / GAIN_STEPS, dtype=cv2.CV_8U)
    return image


@lru_cache(maxsize=2)
def _tables(
    dark: Blob | None, flat: Blob | None, shape: tuple[int, ...]
) -> tuple[Image | None, Image | None]:
    offset, gain = (
        _fitted(dark, shape, "dark frame") if dark else np.zeros((1, 1, 3), np.float32),
        None,
    )
    if flat:
        response = _fitted(flat, shape, "flat field") - offset
        # Each channel keeps its own mean, so that the correction evens the light and no more.
        level = np.array(cv2.mean(response)[:3], np.float32)
        if level.min() < 16 or np.mean(response + offset >= 254.5) > 0.05:
            raise BadInput("The flat field is too dark or overexposed. Expose it to mid-grey.")
        gain = GAIN_STEPS * level / np.maximum(response, level / MAX_GAIN)

    def whole(table: Floats, dtype: type) -> Image:
        return np.ascontiguousarray(np.broadcast_to(np.rint(table).astype(dtype), shape))

    return whole(offset, np.uint8) if dark else None, None if gain is None else whole(
        gain, np.uint16
    )


def _fitted(file: Blob, shape: tuple[int, ...], name: str) -> Floats:
    """A reference of another height is a line camera's: its rows are averaged."""
    with naming(f"The {name}"):
        reference = decode(file)
    if reference.shape[1] != shape[1]:
        raise BadInput(f"The {name} is {reference.shape[1]} pixels wide, and the image {shape[1]}.")
    if reference.shape == shape:
        return reference.astype(np.float32)
    return reference.mean(axis=0, keepdims=True, dtype=np.float32)
