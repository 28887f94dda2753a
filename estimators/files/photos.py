"""What `estimate` and `train` share: finding the photos, and how the camera saw each."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.disk import naming, read_file
from estimators.files.images import is_photo
from estimators.files.labels import LabelsFile, Photo
from estimators.imaging.camera import Setup
from estimators.learning.models import Model
from estimators.particles.kind import PARTICLES
from estimators.quantities import QUANTITIES

KINDS = {**QUANTITIES, "particles": PARTICLES}


def find_photos(inputs: Iterable[str]) -> list[Photo]:
    photos = []
    for given in inputs:
        path = Path(given)
        if path.is_dir():
            names = [str(file) for file in sorted(path.iterdir()) if is_photo(file)]
            if not names:
                raise BadInput(f"{given}: The folder holds no JPEG, PNG, TIFF, BMP or WebP image.")
            photos += [Photo(Path(name), name, name) for name in names]
        elif path.suffix.lower() in (".csv", ".tsv", ".txt"):
            photos += LabelsFile(path).photos
        else:
            photos.append(Photo(path, given, given))
    return photos


def read_model(kind: str, path: Path) -> Model:
    with naming(path):
        data = read_file(path, modelfile.MAX_BYTES)
        if KINDS[kind].is_curve:
            from estimators.psd.estimator import load_curve_model

            return load_curve_model(data)
        return modelfile.loads(KINDS[kind], data)[0]


def setup_for(options: Mapping[str, Any], photo: Photo | None, remembered: Setup) -> Setup:
    """Options come first, then the labels file, then what the model remembers."""
    if photo and photo.mm_per_px is not None:
        remembered = replace(remembered, mm_per_px=photo.mm_per_px)
    given = {field.name: options.get(field.name) for field in fields(Setup)}
    return replace(remembered, **{name: v for name, v in given.items() if v is not None})
