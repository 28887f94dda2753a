"""What `estimate` and `train` share: finding the photos, and how the camera saw each."""

import glob
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import lru_cache
from pathlib import Path
from statistics import mode
from typing import Any

from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.files.disk import is_hidden, naming, read_file
from estimators.files.images import FORMATS_IN_WORDS, MAX_BYTES, is_photo, size_of
from estimators.files.labels import LabelsFile, Photo
from estimators.imaging.camera import IN_PIXELS, Setup, displacing
from estimators.learning.models import Model
from estimators.particles.kind import PARTICLES
from estimators.quantities import QUANTITIES

KINDS = {**QUANTITIES, PARTICLES.name: PARTICLES}
"""What the command line can train and estimate, by name."""
LABELS_SUFFIXES = (".csv", ".tsv", ".txt")


def find_photos(inputs: Iterable[str]) -> list[Photo]:
    """List the photos in the given folders and labels files, and those given themselves."""
    photos = []
    for given in _with_wildcards_expanded(inputs):
        path = Path(given)
        if path.is_dir():
            names = [str(file) for file in sorted(path.iterdir()) if is_photo(file)]
            if not names:
                raise BadInput(f"{given}: The folder holds no {FORMATS_IN_WORDS} image.")
            photos += [Photo(Path(name), name, name) for name in names]
        elif path.suffix.lower() in LABELS_SUFFIXES:
            photos += LabelsFile(path).photos
        else:
            photos.append(Photo(path, given, given))
    return photos


def _with_wildcards_expanded(inputs: Iterable[str]) -> list[str]:
    """Expand `*` and `?`, which Windows' shells leave to the program. `[` is only a letter."""
    expanded = []
    for given in map(str, inputs):
        matches = []
        if "*" in given or "?" in given:
            matches = glob.glob(given.replace("[", "[[]"))  # noqa: PTH207 (It may be absolute.)
        visible = [match for match in matches if not is_hidden(Path(match).name)]
        is_a_name = given in matches
        expanded += sorted(visible) if visible and not is_a_name else [given]
    return expanded


def read_model(kind: str, path: Path) -> Model:
    """Read a model file of one of `KINDS`."""
    with naming(path):
        return load_model(kind, read_file(path, modelfile.MAX_BYTES))


@lru_cache(maxsize=4)  # By the content, so that a file that is trained anew is never stale.
def load_model(kind: str, data: bytes) -> Model:
    quantity = KINDS[kind]
    if quantity.is_curve:
        from estimators.psd.estimator import load_curve_model

        return load_curve_model(data)
    return modelfile.loads(quantity, data)[0]


def setup_for(options: Mapping[str, Any], photo: Photo | None, remembered: Setup) -> Setup:
    """Make a photo's set-up from the options, else the labels file, else the model's own."""
    given: dict[str, Any] = {}
    for field in fields(Setup):
        if options.get(field.name) is not None:
            given[field.name] = options[field.name]
    given = displacing(photo.own_setup if photo else {}) | displacing(given)
    if given.get("known_objects"):
        given["known_objects"] = tuple(given["known_objects"])
        given.setdefault("objects_in_view", True)
    # What is given for this very photo holds for its size, whatever that is.
    if all(name in given for name in IN_PIXELS if getattr(remembered, name)):
        given["image_size"] = None
    return replace(remembered, **given)


def with_shared_size(setup: Setup, photos: Sequence[Photo], least_share: float) -> Setup:
    """Tie the scale, the region and the card to the size that this share of the photos has."""
    if setup.image_size or not setup.counts_pixels:
        return setup
    sizes = []
    for photo in photos:
        with suppress(BadInput):  # Measuring the photo names what is wrong with it.
            sizes.append(size_of(read_file(photo.path, MAX_BYTES), setup.decoding))
    if not sizes:
        return setup
    tied = replace(setup, image_size=mode(sizes))
    if sum(tied.fits(size) for size in sizes) >= least_share * len(sizes):
        return tied
    return setup
