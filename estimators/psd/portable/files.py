"""The file in which an agent gets a network with its weights. It needs neither torch nor ONNX."""

import hashlib
import zlib
from typing import Self

import msgspec

GRAPHS_VERSION = 1
"""Rises when the same weights are written differently, so that agents fetch them again."""


class Graphs(msgspec.Struct, frozen=True):
    """Its subclasses hold ONNX graphs."""

    def as_file(self) -> bytes:
        return zlib.compress(msgspec.msgpack.encode(self))

    @classmethod
    def from_file(cls, data: bytes) -> Self:
        """Raise `ValueError` for a damaged file, which zlib's checksum shows."""
        try:
            return msgspec.msgpack.decode(zlib.decompress(data), type=cls)
        except zlib.error as error:
            raise ValueError(error) from None


class FirstGraphs(Graphs, frozen=True):
    graph: bytes


class SecondGraphs(Graphs, frozen=True):
    thorough: bytes
    quick: bytes
    strictness: float


def name_of_graphs(network: int, weights: bytes | None) -> str:
    """Name the file without writing it. A network's shipped weights never change."""
    weights_hash = hashlib.sha256(weights).hexdigest()[:32] if weights else "shipped"
    return f"network{network}-{weights_hash}-{GRAPHS_VERSION}"
