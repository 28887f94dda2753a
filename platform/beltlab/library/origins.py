"""How an estimate finds its image again to draw it, without holding on to the pixels."""

import zlib
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID, uuid4

from estimators.errors import BadInput
from estimators.files.images import read_image
from estimators.imaging.camera import Setup
from estimators.values.arrays import Image

ARRAYS_KEPT = 4
"""Only the newest can be drawn, so that a loop over a video does not fill the memory."""

_newest_arrays: deque[tuple[UUID, Image]] = deque(maxlen=ARRAYS_KEPT)


@dataclass(frozen=True)
class FileOrigin:
    setup: Setup
    path: Path
    fingerprint: int

    @classmethod
    def of(cls, path: Path, image: Image, setup: Setup) -> "FileOrigin":
        return cls(setup, path.absolute(), _fingerprint(image))

    def image(self) -> Image:
        image = read_image(self.path, self.setup.decoding)
        if _fingerprint(image) != self.fingerprint:
            raise BadInput("The file has changed since it was estimated.")
        return image


@dataclass(frozen=True)
class ArrayOrigin:
    setup: Setup
    key: UUID

    @classmethod
    def of(cls, image: Image, setup: Setup) -> "ArrayOrigin":
        origin = cls(setup, uuid4())
        _newest_arrays.append((origin.key, image))
        return origin

    def image(self) -> Image:
        for key, image in _newest_arrays.copy():
            if key == self.key:
                return image
        raise BadInput(f"Only the newest {ARRAYS_KEPT} arrays are kept. Estimate this one again.")


Origin = FileOrigin | ArrayOrigin


def _fingerprint(image: Image) -> int:
    """Sum up about 32 rows, which tell a camera's next picture from this one."""
    step = max(len(image) // 32, 1)
    return zlib.crc32(image[::step].tobytes())
