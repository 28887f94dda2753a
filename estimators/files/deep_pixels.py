"""Images with more than 8 bits a channel, of which a camera may use only the lowest."""

from importlib.util import find_spec

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import TiffImagePlugin as Tiff

from estimators.compute.strips import strips_of
from estimators.errors import BadInput, Refusal
from estimators.values.arrays import Image

DeepImage = NDArray[np.uint16]

FULL_DEPTH = 16
USUAL_DEPTH = 12
"""Read as 16 bits, the brightest value of these would be too dark to judge."""
BLANK_BELOW_DEVIATION = 64
"""Values that vary less are a sensor's noise in the dark, at any depth."""
PNG_DEPTH_OFFSET = 24
WHITE_IS_ZERO = 0
SEPARATE_PLANES = 2


def is_deep(picture: PIL.Image.Image, data: bytes) -> bool:
    if picture.format == "PNG":
        return data[PNG_DEPTH_OFFSET] == FULL_DEPTH
    if isinstance(picture, Tiff.TiffImageFile) and picture.mode != "CMYK":
        return _tiff_depth(picture) > 8
    return False


def read_deep(picture: PIL.Image.Image, data: bytes) -> DeepImage:
    """Read all 16 bits, as (height, width) or as RGB. Pillow would cut colours to 8.

    A TIFF's separate planes come as they are stored, and other TIFFs come upright.
    """
    if picture.mode.startswith("I;16"):
        return _read_grey(picture)
    if has_separate_planes(picture):
        return _read_planes(data)
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    picture.load()  # It names damage, which OpenCV would print.
    values = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if values is None:
        raise OSError("OpenCV cannot read it.")
    return np.asarray(values, np.uint16)


def has_separate_planes(picture: PIL.Image.Image) -> bool:
    if not isinstance(picture, Tiff.TiffImageFile) or len(picture.getbands()) == 1:
        return False
    return bool(picture.tag_v2.get(Tiff.PLANAR_CONFIGURATION) == SEPARATE_PLANES)


def check_depth(values: DeepImage, bit_depth: int | None) -> None:
    """Raise `Refusal` if the values do not fit the bit depth, or ask for one."""
    used_bits = int(values.max()).bit_length()
    if bit_depth and used_bits > bit_depth:
        raise Refusal(
            f"the image uses {used_bits} bits, but its bit depth is set to {bit_depth}: "
            "correct that in the set-up, or with --bit-depth"
        )
    if (
        bit_depth is None
        and used_bits <= USUAL_DEPTH
        and _deviation(values) >= BLANK_BELOW_DEVIATION
    ):
        raise Refusal(
            f"the image uses only {used_bits} of its 16 bits: give the camera's bit depth, "
            f"such as {USUAL_DEPTH}, in the set-up or with --bit-depth"
        )


def _deviation(values: DeepImage) -> float:
    """Give the standard deviation. numpy would make a copy of four times the size for it."""
    _mean, deviation = cv2.meanStdDev(values.reshape(len(values), -1))
    return float(deviation.item())


def as_8_bits(values: DeepImage, bit_depth: int | None) -> Image:
    """Keep the top 8 of the bits that the camera uses, as RGB."""
    pixels = np.empty(values.shape, np.uint8)
    for rows in strips_of(values.shape):
        levels = values[rows] >> ((bit_depth or FULL_DEPTH) - 8)
        pixels[rows] = np.minimum(levels, 255)
    if pixels.ndim == 2:
        return np.dstack([pixels, pixels, pixels])
    return pixels


def _read_grey(picture: PIL.Image.Image) -> DeepImage:
    values = np.asarray(picture).astype(np.uint16)
    if not isinstance(picture, Tiff.TiffImageFile):
        return values
    values <<= FULL_DEPTH - _tiff_depth(picture)  # A TIFF can pack 12 bits, and then says so.
    if picture.tag_v2.get(Tiff.PHOTOMETRIC_INTERPRETATION) == WHITE_IS_ZERO:
        return ~values
    return values


def _read_planes(data: bytes) -> DeepImage:
    """Read a TIFF that stores one colour after the other. Pillow and OpenCV both garble it."""
    if not find_spec("av"):
        raise BadInput("A TIFF in colour planes needs the agent's extra 'video'. Install it.")
    import av

    decoder = av.VideoCodecContext.create("tiff", "r")
    try:
        (frame,) = decoder.decode(av.Packet(data))
    except av.FFmpegError:
        raise BadInput(
            "The TIFF's colour planes are truncated, or in tiles. Save it with interleaved colours."
        ) from None
    return np.asarray(frame.to_ndarray(format="rgb48le"), np.uint16)


def _tiff_depth(picture: Tiff.TiffImageFile) -> int:
    return int(max(picture.tag_v2.get(Tiff.BITSPERSAMPLE, (1,))))
