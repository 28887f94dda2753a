"""Finding the photo that was outlined, and which way up the tool showed it."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from estimators.errors import BadInput
from estimators.files import geometry
from estimators.files.decoding import Decoding
from estimators.files.disk import read_file
from estimators.files.exports.classes import comparable
from estimators.files.exports.outlines import ExportedPhoto, Form, Outline
from estimators.files.exports.shapes import Polygons
from estimators.files.geometry import ImageSize
from estimators.files.images import MAX_BYTES, is_photo, orientation_of, size_of
from estimators.values.arrays import Labels


class PhotoFinder:
    """Finds photos by the ends of their paths: tools disagree on what those are relative to."""

    def __init__(self, files: Iterable[Path], listed: Iterable[ExportedPhoto]) -> None:
        self.photos = [file for file in files if is_photo(file)]
        self._by_name = defaultdict(list)
        self._by_stem = defaultdict(list)
        for photo in self.photos:
            self._by_name[comparable(photo.name)].append(photo)
            self._by_stem[photo.with_suffix("")].append(photo)
        self._listed = {(photo.export, _parts(photo.file_name)) for photo in listed}

    def find(self, exported: ExportedPhoto) -> Path:
        if exported.embedded:
            return exported.embedded
        parts = _parts(exported.file_name)
        candidates = self._by_name.get(parts[-1], [])
        folder = exported.export.parent
        named = Path(os.path.normpath(folder / exported.file_name.replace("\\", "/")))

        # A photo and its LabelMe file are often renamed together, which leaves the old name inside.
        beside = self._by_stem.get(exported.export.with_suffix(""), [])
        if exported.format_name == "labelme" and beside:
            if named in candidates and comparable(named.stem) != comparable(beside[0].stem):
                raise BadInput(
                    f"The file names this photo, but is itself named after {beside[0].name}. "
                    "Correct its imagePath or its name."
                )
            if named not in candidates:
                candidates = [photo for photo in beside if photo in candidates] or beside
        if named in candidates:
            return named

        photo = _likeliest(candidates, exported)
        self._check_is_no_namesake(photo, exported)
        return photo

    def _check_is_no_namesake(self, photo: Path, exported: ExportedPhoto) -> None:
        """Refuse a photo whose folder fits another entry of the export, and not this one."""
        found = _parts(photo.as_posix())
        endings = [found[start:] for start in range(len(found))]
        if _parts(exported.file_name) in endings:
            return
        for ending in endings[:-1]:
            if (exported.export, ending) in self._listed:
                raise BadInput(f"It is missing: {'/'.join(ending)} is another photo of its name.")


def _parts(path: str) -> tuple[str, ...]:
    return tuple(comparable(path).replace("\\", "/").split("/"))


def _likeliest(candidates: list[Path], exported: ExportedPhoto) -> Path:
    """Choose among photos of one name, by their folders and by how near the export they lie."""
    parts = _parts(exported.file_name)
    # CVAT puts the photos of annotations/instances_NAME.json into images/NAME.
    split = exported.export.stem.partition("_")[2]
    fits = {
        photo: (
            _parts(photo.as_posix())[-len(parts) :] == parts,
            photo.parent == exported.export.parent,
            len(set(photo.parents) & set(exported.export.parents)),
            split in photo.parts,
        )
        for photo in candidates
    }
    best_fit = max(fits.values(), default=None)
    likeliest = [photo for photo, fit in fits.items() if fit == best_fit]
    if len(likeliest) != 1:
        raise BadInput(f"There are {len(likeliest)} images of this name, where one is needed.")
    return likeliest[0]


@dataclass(frozen=True)
class Placement:
    """How the pixels that a tool showed lie on the photo as Beltlab reads it."""

    drawn_size: ImageSize
    photo_size: ImageSize
    orientation: int
    """The photo's, by its EXIF data."""
    is_as_stored: bool
    """Whether the tool ignored that orientation."""

    @classmethod
    def of(cls, photo: Path, stated_size: ImageSize | None) -> "Placement":
        data = read_file(photo, MAX_BYTES)
        photo_size = size_of(data)
        unstretched = size_of(data, Decoding(squares_pixels=False))
        orientation = orientation_of(data)
        drawn_size = stated_size or unstretched
        if drawn_size in (photo_size, unstretched):
            return cls(drawn_size, photo_size, orientation, is_as_stored=False)
        if orientation in geometry.ON_ITS_SIDE and drawn_size == unstretched.turned:
            return cls(drawn_size, photo_size, orientation, is_as_stored=True)
        raise BadInput(
            f"It has {photo_size} pixels, and was outlined at another size: {drawn_size}. "
            "Use the very photo that was outlined."
        )

    @property
    def is_in_doubt(self) -> bool:
        """Whether the photo is turned in a way that its size does not show."""
        if self.orientation in geometry.ON_ITS_SIDE:
            return self.drawn_size == self.drawn_size.turned
        return self.orientation in geometry.MIRRORED + geometry.UPSIDE_DOWN

    def on_photo(self, drawn: Labels) -> Labels:
        if self.is_as_stored:
            drawn = geometry.upright(drawn, self.orientation)
        if ImageSize.of(drawn) == self.photo_size:
            return drawn
        return cv2.resize(drawn, self.photo_size, interpolation=cv2.INTER_NEAREST_EXACT)


def with_sides_swapped(outline: Outline, stated_size: ImageSize) -> Outline:
    """Undo Label Studio's scaling of x by a turned photo's height, and of y by its width."""
    if outline.form == Form.BOX:
        return outline
    stretch = (stated_size.height / stated_size.width, stated_size.width / stated_size.height)
    polygons = [part for part in outline.parts if isinstance(part, Polygons)]
    parts = [Polygons([ring * stretch for ring in part.rings]) for part in polygons]
    return replace(outline, parts=parts or outline.parts)
