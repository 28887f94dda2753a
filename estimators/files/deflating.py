"""Deflate for a few hundred bytes: without a header, and primed with what such data often holds."""

import zlib

NO_HEADER = -zlib.MAX_WBITS
MEMORY_LEVEL = 5
"""zlib's usual 8 would take longer to clear its tables than to compress so little."""


def deflate(data: bytes, primer: bytes = b"", strategy: int = zlib.Z_DEFAULT_STRATEGY) -> bytes:
    """Compress the data. Only the very same primer opens it again."""
    deflater = zlib.compressobj(
        wbits=NO_HEADER, memLevel=MEMORY_LEVEL, strategy=strategy, zdict=primer
    )
    return deflater.compress(data) + deflater.flush()


def inflate(deflated: bytes, most_bytes: int, primer: bytes = b"") -> bytes:
    """Undo `deflate`. Data that is damaged, cut short or too large raises `ValueError`."""
    inflater = zlib.decompressobj(NO_HEADER, primer)
    try:
        data = inflater.decompress(deflated, most_bytes + 1)
    except zlib.error as error:
        raise ValueError(f"The compressed data is damaged: {error}") from None
    if len(data) > most_bytes or not inflater.eof or inflater.unused_data:
        raise ValueError("The compressed data is cut short, or too long.")
    return data
