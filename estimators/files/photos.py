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

KINDS = {**QUANTITIES, PARTICLES.name: PARTICLES}
"""What the command line can train and estimate, by name."""
LABELS_SUFFIXES = (".csv", ".tsv", ".txt")


def find_photos(inputs: Iterable[str]) -> list[Photo]:
    """List the photos in the given folders and labels files, and those given themselves."""
    photos = []
    for given in inputs:
        path = Path(given)
        if path.is_dir():
            names = [str(file) for file in sorted(path.iterdir()) if is_photo(file)]
            if not names:
                raise BadInput(f"{given}: The folder holds no JPEG, PNG, TIFF, BMP or WebP image.")
            photos += [Photo(Path(name), name, name) for name in names]
        elif path.suffix.lower() in LABELS_SUFFIXES:
            photos += LabelsFile(path).photos
        else:
            photos.append(Photo(path, given, given))
    return photos


def read_model(kind: str, path: Path) -> Model:
    """Read a model file of one of `KINDS`."""
    quantity = KINDS[kind]
    with naming(path):
        data = read_file(path, modelfile.MAX_BYTES)
        if quantity.is_curve:
            from estimators.psd.estimator import load_curve_model

            return load_curve_model(data)
        return modelfile.loads(quantity, data)[0]


def setup_for(options: Mapping[str, Any], photo: Photo | None, remembered: Setup) -> Setup:
    """Make a photo's set-up from the options, else the labels file, else the model's own."""
    setup = remembered
    if photo and photo.mm_per_px is not None:
        setup = replace(setup, mm_per_px=photo.mm_per_px)
    given = {}
    for field in fields(Setup):
        if options.get(field.name) is not None:
            given[field.name] = options[field.name]
    return replace(setup, **given)
