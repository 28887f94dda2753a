"""Structs with arrays in them, as bytes: a mark, the format's number, and then MessagePack.

Fields go by name. So a struct may gain a field with a default, and older data still opens.
"""

from functools import cache
from typing import Any, TypeVar

import msgspec
import numpy as np

from estimators.errors import BadInput
from estimators.values.arrays import Floats

MARK = b"BL"
"""Format 1 is safetensors, which starts with a multiple of 8 and so never with this."""
FORMAT = 2
"""Rises when a field changes its name or meaning, but not when one is added."""
UNKNOWN_FORMAT = "This data is in an unknown format. A newer Beltlab may have written it."

_HEADER = MARK + bytes([FORMAT])

Packed = TypeVar("Packed", bound=msgspec.Struct)


def pack(struct: msgspec.Struct) -> bytes:
    return _HEADER + msgspec.msgpack.encode(struct, enc_hook=_encode_array)


def unpack(data: bytes, kind: type[Packed]) -> Packed:
    """Read what `pack` wrote. Its arrays are read-only. Damaged data raises `ValueError`."""
    if not data.startswith(_HEADER):
        raise BadInput(UNKNOWN_FORMAT)
    struct: Packed = _decoder(kind).decode(data[len(_HEADER) :])
    return struct


def is_format_1(data: bytes) -> bool:
    return not data.startswith(MARK)


@cache
def _decoder(kind: type) -> "msgspec.msgpack.Decoder[Any]":
    return msgspec.msgpack.Decoder(kind, dec_hook=_decode_array)


def _encode_array(value: Floats | np.generic) -> object:
    if isinstance(value, np.generic):
        return value.item()
    return value.dtype.str, value.shape, value.tobytes()


def _decode_array(kind: type, encoded: Any) -> Floats:
    dtype, shape, content = encoded
    return np.frombuffer(content, dtype).reshape(shape)
