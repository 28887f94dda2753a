"""Image files in; upright 8-bit sRGB with square pixels out."""

import io
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import PIL.Image
from PIL import TiffImagePlugin as Tiff
from PIL.JpegImagePlugin import JpegImageFile

from estimators.compute.strips import strips_of
from estimators.errors import BadInput
from estimators.files import colour_profiles, deep_pixels, geometry, jpeg
from estimators.files.decoding import AS_THE_FILE_SAYS, Decoding
from estimators.files.disk import is_hidden, read_file
from estimators.files.geometry import ImageSize
from estimators.values.arrays import Image, Labels

FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP"]
SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp", ".heic", ".heif")
FORMATS_IN_WORDS = "JPEG, PNG, TIFF, BMP, WebP or HEIC"
MAX_BYTES = 256 * 2**20
MAX_PIXELS = 80_000_000
MIN_SIDE_PX = 8
MAX_LABEL = 65535
"""The most particles that a 16-bit label image tells apart."""
MOST_TIFF_PAGES = 16
"""Only these are searched for the picture that a thumbnail stands for."""
BIG_TIFF_VERSION = 43
HEIC_MARK = b"ftyp"
EXIF_ORIENTATION = 0x0112
PNG_ORIENTATION_MARKS = (b"eXIf", b"exif\0", b"XML:com.adobe.xmp")
"""The chunk, and the keywords of the texts, that can hold a PNG's orientation."""
DAMAGED = "The image is truncated or damaged. Copy or export it again."
PILLOW_ERRORS = (OSError, SyntaxError, ValueError, EOFError, RuntimeError, TypeError, struct.error)
"""What it raises for a damaged file."""

# Pillow's warnings about size and damage come on top of the errors that this module raises.
warnings.filterwarnings("ignore", module=r"PIL\.")
if find_spec("pillow_heif"):  # An agent has it only as an extra.
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
    FORMATS.append("HEIF")


def is_photo(path: Path) -> bool:
    """Tell by its name whether a file is an image, and neither a label image nor hidden."""
    name = path.name.lower()
    if is_hidden(name) or name.endswith("_mask.png"):
        return False
    return name.endswith(SUFFIXES)


def read_image(path: Path, decoding: Decoding = AS_THE_FILE_SAYS) -> Image:
    return decode(read_file(path, MAX_BYTES), decoding)


def decode(data: bytes, decoding: Decoding = AS_THE_FILE_SAYS, *, strict: bool = True) -> Image:
    """Give the pixels as a viewer shows them, without alpha.

    Raises `BadInput` for a damaged file, and `Refusal` for one that does not fit the bit depth.
    Unless `strict`, it gives what there is to see of a JPEG with holes, and of any depth.
    """
    with _opened(data) as picture:
        orientation = _orientation(picture, data)
        pixel_aspect = _pixel_aspect(picture, orientation, decoding)
        if isinstance(picture, JpegImageFile):
            image = _decode_jpeg(picture, data, strict)
        elif deep_pixels.is_deep(picture, data):
            values = deep_pixels.read_deep(picture, _starting_at_page(picture, data))
            if strict:
                deep_pixels.check_depth(values, decoding.bit_depth)
            image = deep_pixels.as_8_bits(values, decoding.bit_depth)
        else:
            image = _as_rgb(picture)
        if not _is_turned_by_decoder(picture, data):
            image = geometry.upright(image, orientation)
    image = colour_profiles.in_srgb(image, picture)
    return geometry.with_square_pixels(image, pixel_aspect)


def _decode_jpeg(picture: JpegImageFile, data: bytes, strict: bool) -> Image:
    if _is_plain_jpeg(picture, data):
        # Pillow's pixels in 60 % of the time, without holding the interpreter's lock.
        flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
        if image is not None:
            if strict and jpeg.may_lack_data(picture, data, image):
                jpeg.read_whole(data)
            return image
    if strict:
        return _as_rgb(jpeg.read_whole(data))
    return _as_rgb(jpeg.read_leniently(data))


def _is_plain_jpeg(picture: PIL.Image.Image, data: bytes) -> bool:
    """Tell whether any data that it lacks would show as grey blocks."""
    if picture.mode == "CMYK" or picture.info.get("progressive"):
        return False
    return jpeg.has_end_marker(data)


def _as_rgb(picture: PIL.Image.Image) -> Image:
    if picture.mode == "CMYK":
        return colour_profiles.inks_as_rgb(picture)
    picture.load()
    width, height = picture.size
    image = np.empty((height, width, 3), np.uint8)
    # Pillow makes two more copies of what it hands over at once.
    for rows in strips_of(image.shape):
        strip = picture.crop((0, rows.start, width, rows.stop))
        image[rows] = np.asarray(strip if strip.mode == "RGB" else strip.convert("RGB"))
    return image


def _orientation(picture: PIL.Image.Image, data: bytes) -> int:
    # Pillow would decode all of a PNG, to see whether an orientation follows its pixels.
    if picture.format == "PNG" and not any(mark in data for mark in PNG_ORIENTATION_MARKS):
        return geometry.UPRIGHT
    return picture.getexif().get(EXIF_ORIENTATION, geometry.UPRIGHT)


def _is_turned_by_decoder(picture: PIL.Image.Image, data: bytes) -> bool:
    if picture.format != "TIFF":
        return False
    return not (deep_pixels.is_deep(picture, data) and deep_pixels.has_separate_planes(picture))


def _pixel_aspect(picture: PIL.Image.Image, orientation: int, decoding: Decoding) -> float:
    """Work out a pixel's width over its height in the upright image, from the file's densities."""
    # Each format has its own name for densities without a unit.
    names = ("dpi", "resolution", "aspect", "jfif_density")
    stated = [picture.info[name] for name in names if name in picture.info]
    for density in stated:
        across, down = map(float, density)
        if decoding.squares_pixels and across > 0 and down > 0 and across != down:
            is_on_its_side = orientation in geometry.ON_ITS_SIDE
            return across / down if is_on_its_side else down / across
    return 1


def verify(data: bytes) -> str:
    """Check as cheaply as possible that the file is complete, and give its suffix."""
    with _opened(data) as picture:
        if isinstance(picture, JpegImageFile):
            _verify_jpeg(picture, data)
            return ".jpg"
        if deep_pixels.is_deep(picture, data):
            deep_pixels.read_deep(picture, _starting_at_page(picture, data))
        else:
            picture.load()
        return f".{picture.format}".lower()


def _verify_jpeg(picture: PIL.Image.Image, data: bytes) -> None:
    if jpeg.has_end_marker(data):
        picture.draft(None, (1, 1))  # It is then decoded at its smallest size.
        with suppress(OSError):
            picture.load()
            return
    jpeg.read_whole(data)


def verify_reference(data: bytes) -> None:
    """Check a dark frame or a flat field throughout, since every frame is corrected by it."""
    decode(data, Decoding(bit_depth=deep_pixels.FULL_DEPTH))


def size_of(data: bytes, decoding: Decoding = AS_THE_FILE_SAYS) -> ImageSize:
    """Give the size that `decode` would give, without decoding."""
    with _opened(data) as picture:
        size = ImageSize(*picture.size)
        orientation = _orientation(picture, data)
        # Pillow gives a TIFF's size upright already.
        if orientation in geometry.ON_ITS_SIDE and picture.format != "TIFF":
            size = size.turned
        pixel_aspect = _pixel_aspect(picture, orientation, decoding)
        return ImageSize(geometry.square_width_px(size.width, pixel_aspect), size.height)


def orientation_of(data: bytes) -> int:
    """Give the EXIF orientation by which `decode` turns the stored pixels."""
    with _opened(data) as picture:
        return _orientation(picture, data)


def decode_stencil(data: bytes) -> Image:
    """Give where a picture of any smallness is not black, as (height, width) booleans."""
    with _opened(data, min_side_px=1) as picture:
        return np.asarray(picture.convert("L")) > 0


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
def _opened(data: bytes, min_side_px: int = MIN_SIDE_PX) -> Iterator[PIL.Image.Image]:
    """Open an image within the limits. Pillow's errors inside the block become `BadInput`."""
    too_large = f"The image has more than {MAX_PIXELS // 10**6} megapixels. Crop or shrink it."
    try:
        with PIL.Image.open(io.BytesIO(data), formats=FORMATS) as picture:
            if isinstance(picture, Tiff.TiffImageFile):
                _turn_to_largest_page(picture)
            if picture.width * picture.height > MAX_PIXELS:
                raise BadInput(too_large)
            if min(picture.size) < min_side_px:
                raise BadInput(f"The image is under {min_side_px} pixels wide or high.")
            if picture.mode in ("I", "F"):
                raise BadInput("The image has 32-bit or signed pixels. Save it with 8 or 16 bits.")
            yield picture
    except BadInput:
        raise
    except PIL.Image.DecompressionBombError:
        raise BadInput(too_large) from None
    except PIL.UnidentifiedImageError:
        if "HEIF" not in FORMATS and data[4:8] == HEIC_MARK:
            raise BadInput("A HEIC image needs the agent's extra 'heic'. Install it.") from None
        raise BadInput(f"The file is not a whole {FORMATS_IN_WORDS} image.") from None
    except PILLOW_ERRORS as error:
        raise BadInput(DAMAGED) from error


def _turn_to_largest_page(picture: Tiff.TiffImageFile) -> None:
    """Pass over thumbnails. Of pages of one size, the first is taken."""
    if not picture.is_animated:
        return
    pixels_by_page = {}
    # The pages end with an `EOFError`. One that Pillow cannot describe ends them too.
    with suppress(EOFError, SyntaxError, TypeError, KeyError):
        for page in range(MOST_TIFF_PAGES):
            picture.seek(page)
            pixels_by_page[page] = picture.width * picture.height
    picture.seek(max(pixels_by_page, key=pixels_by_page.__getitem__))


def _starting_at_page(picture: PIL.Image.Image, data: bytes) -> bytes:
    """Point a TIFF's header at the page that is open, for decoders that read only the first."""
    if not isinstance(picture, Tiff.TiffImageFile) or picture.tell() == 0:
        return data
    byte_order: Literal["little", "big"] = "little" if data.startswith(b"II") else "big"
    is_big_tiff = int.from_bytes(data[2:4], byte_order) == BIG_TIFF_VERSION
    # The pointer is as long as the part of the header before it.
    length = 8 if is_big_tiff else 4
    pointer = picture.tag_v2.offset.to_bytes(length, byte_order)
    return data[:length] + pointer + data[2 * length :]
