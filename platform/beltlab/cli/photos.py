"""What `estimate` and `train` share: finding the photos, and how the camera saw each."""

from argparse import Namespace
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import fields, replace
from itertools import chain, pairwise
from pathlib import Path

from estimators.arrays import Image
from estimators.camera import Setup
from estimators.errors import BadInput
from estimators.images import SUFFIXES, read_image
from estimators.labels import LabelsFile, Photo


def find_photos(inputs: Iterable[str]) -> list[Photo]:
    photos = []
    for given in inputs:
        path = Path(given)
        if path.is_dir():
            names = [str(file) for file in sorted(path.iterdir()) if _is_photo(file)]
            if not names:
                raise BadInput(f"{given}: The folder holds no JPEG, PNG, TIFF, BMP or WebP image.")
            photos += [Photo(Path(name), name, name) for name in names]
        elif path.suffix.lower() in (".csv", ".tsv"):
            photos += LabelsFile(path).photos
        else:
            photos.append(Photo(path, given, given))
    return photos


def _is_photo(path: Path) -> bool:
    name = path.name.lower()
    return name.endswith(SUFFIXES) and not name.endswith("_mask.png") and not name.startswith(".")


def setup_for(arguments: Namespace, photo: Photo | None, remembered: Setup) -> Setup:
    """Options come first, then the labels file, then what the model remembers."""
    if photo and photo.mm_per_px is not None and photo.mm_per_px != remembered.mm_per_px:
        remembered = replace(remembered, mm_per_px=photo.mm_per_px)
    given = {field.name: getattr(arguments, field.name) for field in fields(Setup)}
    return replace(remembered, **{name: v for name, v in given.items() if v is not None})


def read_ahead(photos: Iterable[Photo]) -> Iterator[tuple[Photo, Future[Image]]]:
    """Decodes each image while the one before it is being measured."""
    with ThreadPoolExecutor(1) as pool:
        started = ((photo, pool.submit(read_image, photo.path)) for photo in photos)
        for current, _ in pairwise(chain(started, [None])):
            assert current
            yield current
