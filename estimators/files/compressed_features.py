"""A frame's features as they are stored: compressed, and without any loss.

After the mark and the number of `packing.FORMAT` comes a MessagePack list of two deflated parts:
the fields by name, and the thumbnail's cells. Each kind of byte compresses best among its own.
"""

import zlib
from functools import cache
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from estimators.errors import BadInput
from estimators.files import packing
from estimators.files.deflating import deflate, inflate
from estimators.files.features_primer import FEATURES_PRIMER
from estimators.values.arrays import Floats
from estimators.values.features import Features, SomeFeatures
from estimators.values.thumbnails import CELLS

MARK = b"BZ"
"""Neither `packing.MARK` nor format 1 starts like this."""
MOST_BYTES = 2**18
"""Of the fields, before compression. The largest features take 10 kB."""

_HEADER = MARK + bytes([packing.FORMAT])
_PARTS = msgspec.msgpack.Decoder(tuple[bytes, bytes])


def is_compressed(data: bytes) -> bool:
    return data.startswith(MARK)


def compress(features: Features) -> bytes:
    cells = b""
    if features.thumbnail:
        cells = _compress_cells(features.thumbnail.grey)
        features = replace(features, thumbnail=replace(features.thumbnail, grey=b""))
    fields = msgspec.msgpack.encode(features, enc_hook=_encode_planes)
    return _HEADER + msgspec.msgpack.encode((deflate(fields, FEATURES_PRIMER), cells))


def decompress(data: bytes, kind: type[SomeFeatures]) -> SomeFeatures:
    """Read what `compress` wrote. Its arrays are read-only. Damaged data raises `ValueError`."""
    if not data.startswith(_HEADER):
        raise BadInput(packing.UNKNOWN_FORMAT)
    fields, cells = _PARTS.decode(data[len(_HEADER) :])
    features: SomeFeatures = _decoder(kind).decode(inflate(fields, MOST_BYTES, FEATURES_PRIMER))
    if features.thumbnail is None:
        return features
    return replace(features, thumbnail=replace(features.thumbnail, grey=_decompress_cells(cells)))


@cache
def _decoder(kind: type) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind, dec_hook=_decode_planes)


def _compress_cells(grey: bytes) -> bytes:
    """Keep the step from each cell to the next, which is mostly small. It wraps around at 256."""
    levels = np.frombuffer(grey, np.uint8)
    steps = levels.copy()
    steps[1:] -= levels[:-1]
    return deflate(steps.tobytes(), strategy=zlib.Z_HUFFMAN_ONLY)


def _decompress_cells(compressed: bytes) -> bytes:
    steps = np.frombuffer(inflate(compressed, CELLS), np.uint8)
    return steps.cumsum(dtype=np.uint8).tobytes()


def _encode_planes(value: Floats | np.generic) -> object:
    """Write all the numbers' first bytes, then their second, and so on. Exponents compress so."""
    if isinstance(value, np.generic):
        return value.item()
    by_number = np.frombuffer(value.tobytes(), np.uint8).reshape(-1, value.itemsize)
    return value.dtype.str, value.shape, by_number.T.tobytes()


def _decode_planes(kind: type, encoded: Any) -> Floats:
    dtype, shape, planes = encoded
    by_plane = np.frombuffer(planes, np.uint8).reshape(np.dtype(dtype).itemsize, -1)
    return np.frombuffer(by_plane.T.tobytes(), dtype).reshape(shape)
