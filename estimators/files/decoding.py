"""What decoding an image needs to know of its camera."""

from typing import NamedTuple


class Decoding(NamedTuple):
    bit_depth: int | None = None
    """How many of a 16-bit file's bits the camera uses. Files with 8 bits do not need it."""
    squares_pixels: bool = True
    """Whether to follow the file's word on its pixels' shape."""


AS_THE_FILE_SAYS = Decoding()
