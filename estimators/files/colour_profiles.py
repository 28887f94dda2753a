"""From the colours of a file's profile to sRGB, in which all models learn."""

import io
from collections.abc import Callable
from functools import lru_cache, partial
from typing import TYPE_CHECKING

import cv2
import numpy as np
import PIL.Image
from PIL import ImageCms

from estimators.compute.strips import strips_of
from estimators.values.arrays import Floats, Image

if TYPE_CHECKING:
    from PIL._imagingcms import CmsProfile

Conversion = Callable[[Image], Image]

LEVELS = np.arange(256, dtype=np.uint8)
PROBE_STEP = 15
ROUNDING_LEVELS = 1
"""The many files that describe sRGB differ from each other by this."""
WHITE = 2**14
"""Linear light is counted in whole steps up to this, which are quicker than fractions."""
DISPLAY_P3_PRIMARIES = 12
"""In ITU-T H.273, by whose numbers a HEIC may name its colours in place of a profile."""
DISPLAY_P3_TO_SRGB = np.array(
    [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0982]]
)


def in_srgb(pixels: Image, source: PIL.Image.Image) -> Image:
    """Convert the RGB pixels that were read from a picture, by the profile that it has."""
    profile = source.info.get("icc_profile")
    if profile:
        conversion = _conversion(profile)
        return _in_strips(conversion, pixels) if conversion else pixels
    if source.info.get("nclx_profile", {}).get("color_primaries") == DISPLAY_P3_PRIMARIES:
        return _in_strips(partial(_mix, linear=_linear(LEVELS), matrix=DISPLAY_P3_TO_SRGB), pixels)
    return pixels


def _in_strips(conversion: Conversion, pixels: Image) -> Image:
    """A conversion takes several times the memory of what it is given."""
    converted = np.empty(pixels.shape, np.uint8)
    for rows in strips_of(pixels.shape):
        converted[rows] = conversion(pixels[rows])
    return converted


def inks_as_rgb(picture: PIL.Image.Image) -> Image:
    """Convert a CMYK picture, by its profile if it has one."""
    transform = _transform(picture.info.get("icc_profile") or b"")
    if transform is None or transform.input_mode != "CMYK":
        return np.asarray(picture.convert("RGB"))
    return np.asarray(transform.apply(picture))


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """Prepare LittleCMS. A broken profile gives None, and counts as sRGB, as in any viewer."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return ImageCms.buildTransform(
            source,
            ImageCms.createProfile("sRGB"),
            {"GRAY": "L", "CMYK": "CMYK"}.get(source.profile.xcolor_space.strip(), "RGB"),
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None


@lru_cache(maxsize=8)
def _conversion(profile: bytes) -> Conversion | None:
    """Choose the quickest way that gives LittleCMS's colours. sRGB needs none."""
    transform = _transform(profile)
    if transform is None or transform.input_mode == "CMYK":
        return None
    exact = partial(_apply, transform)
    greys = exact(np.dstack([LEVELS, LEVELS, LEVELS]))[0, :, 1]
    if transform.input_mode == "L":
        return lambda pixels: np.asarray(cv2.LUT(pixels, greys))

    steps = LEVELS[::PROBE_STEP]
    probe = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(1, -1, 3)
    truth = exact(probe)
    if cv2.absdiff(probe, truth).max() <= ROUNDING_LEVELS:
        return None
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile)).profile
    if not source.is_matrix_shaper:
        return exact
    matrix = np.linalg.solve(_primaries(ImageCms.createProfile("sRGB")), _primaries(source))
    quick = partial(_mix, linear=_linear(greys), matrix=matrix)
    if cv2.absdiff(quick(probe), truth).max() <= ROUNDING_LEVELS:
        return quick
    return exact


def _apply(transform: ImageCms.ImageCmsTransform, pixels: Image) -> Image:
    picture = PIL.Image.fromarray(pixels).convert(transform.input_mode)
    return np.asarray(transform.apply(picture))


def _primaries(profile: "CmsProfile") -> Floats:
    """Give the XYZ of red, green and blue, as columns."""
    colorants = (profile.red_colorant, profile.green_colorant, profile.blue_colorant)
    return np.array([colorant[0] for colorant in colorants if colorant]).T


def _mix(pixels: Image, linear: Floats, matrix: Floats) -> Image:
    """Mix the channels as light. `linear` has the light of each level, from 0 to 1."""
    light = cv2.LUT(pixels, np.rint(WHITE * linear).astype(np.uint16))
    mixed = cv2.transform(light, matrix)
    return np.asarray(cv2.LUT(mixed, _srgb_levels()), np.uint8)


def _linear(levels: Image) -> Floats:
    """Give the light of sRGB levels, by IEC 61966-2-1."""
    share = levels / 255
    return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4)


@lru_cache(maxsize=1)
def _srgb_levels() -> Image:
    """Give the nearest sRGB level to every 16-bit amount of light."""
    levels = np.interp(np.arange(2**16), WHITE * _linear(LEVELS), LEVELS)
    return np.rint(levels).astype(np.uint8)
