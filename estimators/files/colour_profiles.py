"""From the colours of a file's ICC profile to sRGB, in which all models learn."""

import io
from functools import lru_cache

import numpy as np
import PIL.Image
from PIL import ImageCms

from estimators.values.arrays import Image

PROBE_LEVELS = np.arange(0, 256, 15, dtype=np.uint8)
ROUNDING_LEVELS = 1
"""The many files that describe sRGB differ from each other by this."""


def in_srgb(pixels: Image, profile: bytes) -> Image:
    """Convert RGB pixels. A grey image has three equal channels, and may have a grey profile."""
    transform = _transform(profile)
    if transform is None or transform.input_mode == "CMYK":
        return pixels
    if transform.input_mode == "L":
        pixels = pixels[..., 0]
    return np.asarray(transform.apply(PIL.Image.fromarray(pixels)))


def inks_as_rgb(picture: PIL.Image.Image, profile: bytes | None) -> Image:
    """Convert a CMYK picture, by its profile if it has one."""
    transform = _transform(profile) if profile else None
    if transform is None or transform.input_mode != "CMYK":
        return np.asarray(picture.convert("RGB"))
    return np.asarray(transform.apply(picture))


@lru_cache(maxsize=8)
def _transform(profile: bytes) -> ImageCms.ImageCmsTransform | None:
    """Prepare the conversion. There is none for sRGB, nor, as in a viewer, for a broken profile."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        mode = {"GRAY": "L", "CMYK": "CMYK"}.get(source.profile.xcolor_space.strip(), "RGB")
        transform = ImageCms.buildTransform(
            source,
            ImageCms.createProfile("sRGB"),
            mode,
            "RGB",
            ImageCms.Intent.RELATIVE_COLORIMETRIC,
            ImageCms.Flags.NOCACHE,  # Threads share the transform.
        )
    except (OSError, ValueError, ImageCms.PyCMSError):
        return None
    if mode == "RGB" and _changes_nothing(transform):
        return None
    return transform


def _changes_nothing(transform: ImageCms.ImageCmsTransform) -> bool:
    channels = np.meshgrid(PROBE_LEVELS, PROBE_LEVELS, PROBE_LEVELS)
    probe = np.stack(channels, axis=-1).reshape(1, -1, 3)
    converted = np.asarray(transform.apply(PIL.Image.fromarray(probe)), int)
    return bool(np.abs(converted - probe).max() <= ROUNDING_LEVELS)
