"""Image files in, upright 8-bit RGB out."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps

from estimators.errors import BadInput
from estimators.files.disk import read_file
from estimators.values.arrays import Image, Labels

FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP")
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp")
MAX_BYTES = 256 * 2**20
MAX_PIXELS = 80_000_000
MIN_SIDE_PX = 8
MAX_LABEL = 65535
"""The most particles that a 16-bit label image tells apart."""
EXIF_ORIENTATION = 0x0112
UPRIGHT = 1
ON_ITS_SIDE = (5, 6, 7, 8)
"""The values of `EXIF_ORIENTATION` that swap width and height."""
DAMAGED = "The image is truncated or damaged. Copy or export it again."

# Pillow's warnings about size and damage come on top of the errors that this module raises.
warnings.filterwarnings("ignore", module=r"PIL\.")


def is_photo(path: Path) -> bool:
    """Tell by its name whether a file is an image, and neither a label image nor hidden."""
    name = path.name.lower()
    if name.startswith(".") or name.endswith("_mask.png"):
        return False
    return name.endswith(SUFFIXES)


def read_image(path: Path) -> Image:
    return decode(read_file(path, MAX_BYTES))


def decode(data: bytes) -> Image:
    """Give the pixels as a viewer shows them, without alpha, and with 16 bits cut to 8."""
    with _opened(data) as picture:
        if _is_plain_jpeg(picture):
            return _decode_plain_jpeg(data)
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I;16"):
            grey = (np.asarray(picture) >> 8).astype(np.uint8)
            return np.dstack([grey, grey, grey])
        if picture.mode == "RGB":
            return np.asarray(picture)
        return np.asarray(picture.convert("RGB"))


def _is_plain_jpeg(picture: PIL.Image.Image) -> bool:
    if picture.format != "JPEG":
        return False
    is_upright = picture.getexif().get(EXIF_ORIENTATION, UPRIGHT) == UPRIGHT
    return is_upright and picture.mode in ("RGB", "L")


def _decode_plain_jpeg(data: bytes) -> Image:
    """Give Pillow's pixels in 60 % of the time, without holding the interpreter's lock."""
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if image is None:
        raise BadInput(DAMAGED)
    return image


def verify(data: bytes) -> str:
    """Check as cheaply as possible that the whole image is there, and give its file suffix."""
    with _opened(data) as picture:
        # A JPEG is then decoded at its smallest size.
        picture.draft(None, (1, 1))
        picture.load()
        # An MPO is a JPEG with further pictures after it, as phones write them.
        if picture.format in ("JPEG", "MPO"):
            return ".jpg"
        return f".{picture.format}".lower()


def size_of(data: bytes) -> tuple[int, int]:
    """Give the upright image's width and height, without decoding it."""
    with _opened(data) as picture:
        if picture.getexif().get(EXIF_ORIENTATION) in ON_ITS_SIDE:
            return picture.height, picture.width
        return picture.width, picture.height


def read_mask(path: Path) -> Labels:
    """Read a label image: 0 for background, and one grey value for each particle."""
    with _opened(read_file(path, MAX_BYTES)) as picture:
        if len(picture.getbands()) > 1:
            raise BadInput("It is in colour. Save labels as a grey 8-bit or 16-bit PNG.")
        return np.asarray(picture).astype(np.uint16)


def encode_mask(labels: Labels) -> bytes:
    """Encode labels as a 16-bit PNG. Past `MAX_LABEL` the numbers start again from 1."""
    if labels.max() > MAX_LABEL:
        labels = np.where(labels, (labels - 1) % MAX_LABEL + 1, 0)
    _, png = cv2.imencode(".png", labels.astype(np.uint16))
    return png.tobytes()


@contextmanager
def _opened(data: bytes) -> Iterator[PIL.Image.Image]:
    """Open an image within the limits. Pillow's errors inside the block become `BadInput`."""
    too_large = f"The image has more than {MAX_PIXELS // 10**6} megapixels. Crop or shrink it."
    try:
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise BadInput(too_large)
            if min(picture.size) < MIN_SIDE_PX:
                raise BadInput(f"The image is under {MIN_SIDE_PX} pixels wide or high.")
            if picture.mode in ("I", "F"):
                raise BadInput("The image has 32-bit or signed pixels. Save it with 8 or 16 bits.")
            yield picture
    except BadInput:
        raise
    except PIL.Image.DecompressionBombError:
        raise BadInput(too_large) from None
    except PIL.UnidentifiedImageError:
        raise BadInput("The file is not a whole JPEG, PNG, TIFF, BMP or WebP image.") from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise BadInput(DAMAGED) from error
