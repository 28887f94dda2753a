"""What `estimate` is given, as one list of photos: on disk or in memory."""

from collections.abc import Iterable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from os import PathLike, fsdecode
from pathlib import Path

from beltlab.library.arrays import is_pixels, read_pixels
from beltlab.library.options import Pixels, as_path
from estimators.errors import BadInput
from estimators.files.decoding import Decoding
from estimators.files.images import read_image
from estimators.files.labels import Photo
from estimators.files.photos import LABELS_SUFFIXES, find_photos
from estimators.values.arrays import Image


@dataclass(frozen=True, eq=False)
class InputPhoto:
    photo: Photo
    pixels: Pixels | None = None
    """Of an image in memory, whose `photo` only lends it a name."""

    def read(self, decoding: Decoding) -> Image:
        if self.pixels is None:
            return read_image(self.photo.path, decoding)
        return read_pixels(self.pixels, decoding)


def is_one_image(given: object) -> bool:
    """Tell an image from a folder, a labels file, or whatever else may stand for several."""
    if isinstance(given, str | PathLike):
        path = as_path("The image", given)
        if path.is_dir() or path.suffix.lower() in LABELS_SUFFIXES:
            return False
        return [photo.path for photo in find_photos([str(path)])] == [path]
    return is_pixels(given)


def listed(given: object) -> list[object]:
    """Give the paths and images in memory, whether there is one or many."""
    if isinstance(given, str | PathLike) or is_pixels(given):
        return [given]
    if isinstance(given, bytes | bytearray | Mapping) or not isinstance(given, Iterable):
        raise _no_image(given)
    if isinstance(given, Iterator):
        # A video reader may fill the same array again for each frame.
        return [deepcopy(item) for item in given]
    return list(given)


def photos_in(items: Iterable[object]) -> list[InputPhoto]:
    """Open folders and labels files. An image in memory is named by its place in `items`."""
    photos = []
    for index, item in enumerate(items):
        if is_pixels(item):
            name = f"array_{index}"
            photos.append(InputPhoto(Photo(Path(name), name, name), item))
        elif isinstance(item, str | PathLike):
            as_path("The image", item)
            photos += [InputPhoto(photo) for photo in find_photos([fsdecode(item)])]
        else:
            raise _no_image(item)
    return photos


def _no_image(given: object) -> BadInput:
    return BadInput(
        f"A value of type {type(given).__name__} is no image. "
        "Give a path, an array of (height, width, channels), a PIL image, or a list of those."
    )
