"""Whether a JPEG holds all of its picture. Its decoder paints what is missing grey, in silence."""

import io
import math
import re

import numpy as np
import PIL.Image
from PIL.JpegImagePlugin import JpegImageFile

from estimators.errors import BadInput
from estimators.values.arrays import Image

END_MARKER = b"\xff\xd9"
RESTART_INTERVAL_HEADER = b"\xff\xdd\x00\x04"
MARKER = re.compile(rb"\xff+[^\x00\xff]")
MARKER_AFTER_PICTURE = re.compile(rb"\xff[^\x00\xff\xc4\xcc\xd0-\xd7\xda\xdb\xdd\xfe]")
"""Any but those of tables, restarts, comments and further scans."""
FILLER = bytes(range(0x11, 0xF0, 0x0B)) * 4
"""Arbitrary picture data, without a marker."""
SPARE_ZEROS = 2
BLOCK_PX = 8
INSIDE_PX = np.arange(1, 7)
"""A diagonal of a block, without the edges, into which its neighbours' colours run."""
MISSING_GREY = 128
DATA_MISSING = "The image is truncated or damaged: part of its data is missing. Copy it again."


def has_end_marker(data: bytes) -> bool:
    return data.endswith(END_MARKER) or data.rfind(END_MARKER, _picture_start(data)) >= 0


def may_lack_data(unread: JpegImageFile, data: bytes, image: Image) -> bool:
    """Tell quickly whether the decoded image is even grey where its data may have run out.

    That is at its end, or before a restart marker. A whole image may be grey there too.
    """
    height, width = image.shape[:2]
    unit_width_px = BLOCK_PX * max(across for _, across, _, _ in unread.layer)
    unit_height_px = BLOCK_PX * max(down for _, _, down, _ in unread.layer)
    units_a_row = math.ceil(width / unit_width_px)
    last_unit = units_a_row * math.ceil(height / unit_height_px) - 1
    interval = _restart_interval(unread, data)
    units = [last_unit]
    if interval:
        units.extend(range(interval - 1, last_unit, interval))
    unit_rows, unit_columns = np.divmod(np.array(units)[:, None], units_a_row)
    rows = np.minimum(unit_height_px * unit_rows + INSIDE_PX, height - 1)
    columns = np.minimum(unit_width_px * unit_columns + INSIDE_PX, width - 1)
    return bool((image[rows, columns] == MISSING_GREY).all(axis=(1, 2)).any())


def _restart_interval(unread: JpegImageFile, data: bytes) -> int:
    """Read how many coding units lie between two restart markers. It is 0 without any."""
    assert unread.fp
    headers = data[: unread.fp.tell()]
    _, found, after = headers.rpartition(RESTART_INTERVAL_HEADER)
    return int.from_bytes(after[:2], "big") if found else 0


def _closed(data: bytes) -> bytes:
    """End the file properly, without whatever follows its picture."""
    after_picture = MARKER_AFTER_PICTURE.search(data, _picture_start(data))
    if after_picture:
        return data[: after_picture.start()] + END_MARKER
    # A file that is still being written may be padded with zeros, which would decode as picture.
    length = len(data.rstrip(b"\0")) + SPARE_ZEROS
    return data[:length] + END_MARKER


def read_whole(data: bytes) -> PIL.Image.Image:
    """Decode it, and raise `BadInput` if its data runs out, at the end or before any marker.

    A decoder that has all it needs skips further bytes. One that lacks some draws them.
    """
    data = _closed(data)
    start = _picture_start(data)
    filled = data[:start] + MARKER.sub(lambda marker: FILLER + marker[0], data[start:])
    picture = _open(data)
    if picture.tobytes() != _open(filled).tobytes():
        raise BadInput(DATA_MISSING)
    return picture


def read_leniently(data: bytes) -> PIL.Image.Image:
    """Decode as much as there is."""
    return _open(_closed(data))


def _picture_start(data: bytes) -> int:
    """Find where the headers end. They may hold a thumbnail, with markers of its own."""
    file = io.BytesIO(data)
    PIL.Image.open(file, formats=["JPEG"])
    return file.tell()


def _open(data: bytes) -> PIL.Image.Image:
    return PIL.Image.open(io.BytesIO(data), formats=["JPEG"])
