"""Whether a JPEG holds all of its picture. Its decoder paints what is missing grey, in silence."""

import io
import re

import numpy as np
import PIL.Image

from estimators.errors import BadInput
from estimators.values.arrays import Image

END_MARKER = b"\xff\xd9"
MARKER = re.compile(rb"\xff+[^\x00\xff]")
MARKER_AFTER_PICTURE = re.compile(rb"\xff[^\x00\xff\xc4\xcc\xd0-\xd7\xda\xdb\xdd\xfe]")
"""Any but those of tables, restarts, comments and further scans."""
FILLER = bytes(range(0x11, 0xF0, 0x0B)) * 4
"""Arbitrary picture data, without a marker."""
SPARE_ZEROS = 2
BLOCK_PX = 8
EDGE_PX = 1
MISSING_GREY = 128
DATA_MISSING = "The image is truncated or damaged: part of its data is missing. Copy it again."


def has_end_marker(data: bytes) -> bool:
    return data.endswith(END_MARKER) or data.rfind(END_MARKER, _picture_start(data)) >= 0


def has_grey_block(image: Image) -> bool:
    """Tell quickly whether any block has the even grey of missing data. A whole image may, too."""
    height, width = image.shape[:2]
    # Only the middle of a block counts, since its neighbours' colours run into its edges.
    inner = image[EDGE_PX:, EDGE_PX:]
    block_rows, block_columns = np.nonzero(inner[::BLOCK_PX, ::BLOCK_PX, 1] == MISSING_GREY)
    steps = np.arange(EDGE_PX, BLOCK_PX - EDGE_PX)
    rows = np.minimum(BLOCK_PX * block_rows[:, None, None] + steps[:, None], height - 1)
    columns = np.minimum(BLOCK_PX * block_columns[:, None, None] + steps, width - 1)
    is_grey = image[rows, columns] == MISSING_GREY
    return bool(is_grey.all(axis=(1, 2, 3)).any())


def closed(data: bytes) -> bytes:
    """End the file properly, without whatever follows its picture."""
    after_picture = MARKER_AFTER_PICTURE.search(data, _picture_start(data))
    if after_picture:
        return data[: after_picture.start()] + END_MARKER
    # A file that is still being written may be padded with zeros, which would decode as picture.
    length = len(data.rstrip(b"\0")) + SPARE_ZEROS
    return data[:length] + END_MARKER


def check_whole(data: bytes) -> None:
    """Raise `BadInput` if the picture's data runs out, at its end or before any restart marker.

    A decoder that has all it needs skips further bytes. One that lacks some draws them.
    """
    data = closed(data)
    start = _picture_start(data)
    filled = data[:start] + MARKER.sub(lambda marker: FILLER + marker[0], data[start:])
    if _pixels(filled) != _pixels(data):
        raise BadInput(DATA_MISSING)


def _picture_start(data: bytes) -> int:
    """Find where the headers end. They may hold a thumbnail, with markers of its own."""
    file = io.BytesIO(data)
    with PIL.Image.open(file, formats=["JPEG"]):
        return file.tell()


def _pixels(data: bytes) -> bytes:
    with PIL.Image.open(io.BytesIO(data), formats=["JPEG"]) as picture:
        return picture.tobytes()
