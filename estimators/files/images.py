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
ORIENTATION = 0x0112
DAMAGED = "The image is truncated or damaged. Copy or export it again."

# Pillow's warnings about size and damage come on top of the errors that this module raises.
warnings.filterwarnings("ignore", module=r"PIL\.")


def is_photo(path: Path) -> bool:
    """By its name."""
    name = path.name.lower()
    return name.endswith(SUFFIXES) and not name.endswith("_mask.png") and not name.startswith(".")


def read_image(path: Path) -> Image:
    return decode(read_file(path, MAX_BYTES))


def decode(data: bytes) -> Image:
    """The pixels as a viewer shows them. Alpha is dropped, and 16 bits are cut to their top 8."""
    with _opened(data) as picture:
        if _is_plain_jpeg(picture):
            return _decode_plain_jpeg(data)
        PIL.ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode.startswith("I;16"):
            return np.dstack([(np.asarray(picture) >> 8).astype(np.uint8)] * 3)
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def _is_plain_jpeg(picture: PIL.Image.Image) -> bool:
    is_upright = picture.format == "JPEG" and picture.getexif().get(ORIENTATION, 1) == 1
    return is_upright and picture.mode in ("RGB", "L")


def _decode_plain_jpeg(data: bytes) -> Image:
    """Gives Pillow's pixels in 60 % of the time, and never holds the interpreter's lock."""
    how = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    image = cv2.imdecode(np.frombuffer(data, np.uint8), how)
    if image is None:
        raise BadInput(DAMAGED)
    return image


def verify(data: bytes) -> str:
    """Check that the whole image is there, as cheaply as its format allows. Returns a suffix."""
    with _opened(data) as picture:
        picture.draft(None, (1, 1))
        picture.load()
        return {"JPEG": ".jpg", "MPO": ".jpg"}.get(
            str(picture.format), f".{picture.format}".lower()
        )


def size_of(data: bytes) -> tuple[int, int]:
    """The upright image's width and height, without decoding it."""
    with _opened(data) as picture:
        lies_on_its_side = picture.getexif().get(ORIENTATION) in (5, 6, 7, 8)
        return picture.size[::-1] if lies_on_its_side else picture.size


def read_mask(path: Path) -> Labels:
    """A label image: 0 for background, and one grey value for each particle."""
    with _opened(read_file(path, MAX_BYTES)) as picture:
        if len(picture.getbands()) > 1:
            raise BadInput("It is in colour. Save labels as a grey 8-bit or 16-bit PNG.")
        return np.asarray(picture).astype(np.uint16)


def encode_mask(labels: Labels) -> bytes:
    """A 16-bit PNG. Past 65,535 particles the numbers start again from 1."""
    if labels.max() > 65535:
        labels = np.where(labels, (labels - 1) % 65535 + 1, 0)
    return cv2.imencode(".png", labels.astype(np.uint16))[1].tobytes()


@contextmanager
def _opened(data: bytes) -> Iterator[PIL.Image.Image]:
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
