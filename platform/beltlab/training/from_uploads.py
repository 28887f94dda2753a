"""Training on an uploaded zip file, exactly as `beltlab train` would on its contents."""

import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.reports.number_formats import number
from beltlab.training.models import TrainingRun
from beltlab.training.tryout import objection_to
from estimators.errors import BadInput
from estimators.files.exports.conversion import (
    exports_among,
    files_in,
    labels_from_exports,
    refuse_other_formats,
)
from estimators.files.images import SUFFIXES, is_photo
from estimators.files.labels import LabelsFile, write_labels
from estimators.imaging.camera import Setup
from estimators.learning.from_labels import TrainingResult, train_from_labels
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.request import SEGMENTER
from estimators.learning.training import OutOfFoldFigures
from estimators.particles.kind import PARTICLES

MOST_FILES = 100_000
MOST_UNPACKED_BYTES = 4 * 2**30
MASK_FOLDERS = ("masks", "mask", "labels", "annotations")
PHOTO_FOLDERS = ("images", "image", "img", "imgs", "photos")
NAMES_ARE_UTF8 = 0x800
"""A flag of a zip file's member."""
UNPACKING_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    RuntimeError,
    EOFError,
    OSError,
    ValueError,
)


def open_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Open an upload. Raises `BadInput` if it is no zip file, or too large to unpack."""
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise BadInput(
            _("This is no zip file. Pack the labels file together with its images.")
        ) from None
    members = archive.infolist()
    unpacked_bytes = sum(member.file_size for member in members)
    if len(members) > MOST_FILES or unpacked_bytes > MOST_UNPACKED_BYTES:
        raise BadInput(
            _("A zip file may hold {most} files, of 4 GB in all.").format(most=number(MOST_FILES))
        )
    return archive


def learn(run: TrainingRun, progress: TrainingProgress) -> TrainingResult:
    """Do the slow part of a run. Raises `BadInput` for an upload that cannot be learnt from."""
    no_pretrained = not settings.PRETRAINED
    request = replace(run.training_request, start=_camera_for(run), no_pretrained=no_pretrained)
    with TemporaryDirectory() as scratch, run.upload.open("rb") as file:
        folder = Path(scratch).resolve()
        try:
            _unpack(file, folder)
            labels = LabelsFile(_labels_in(folder, run.quantity, progress))
            if any(not path.resolve().is_relative_to(folder) for path in labels.files()):
                raise BadInput(
                    "The labels file names a file outside the zip file. Use relative paths."
                )
            if run.quantity == SEGMENTER:
                _check_no_outlines_are_lost(labels, folder)
            result = train_from_labels(request, labels, progress)
        except BadInput as error:
            # The user knows the files by their paths within the zip file.
            raise BadInput(str(error).replace(f"{folder}/", "")) from None
    return _tried_out(run, result)


def _tried_out(run: TrainingRun, result: TrainingResult) -> TrainingResult:
    """Fail a model that passed on the upload's images, but is of no use on the stream's."""
    figures = result.figures
    if not isinstance(figures, OutOfFoldFigures) or not figures.passes:
        return result
    objection = objection_to(result.model, run.stream, run.quantity, run.material_id)
    return replace(result, figures=replace(figures, passes=not objection, shortfall=objection))


def _camera_for(run: TrainingRun) -> Setup:
    """Give the stream's set-up, but without its region for cut-outs and excerpts."""
    camera = run.stream.setup_at(timezone.now()).camera
    if run.quantity == PARTICLES.name:
        return Setup(camera.mm_per_px, bit_depth=camera.bit_depth)
    if run.quantity == SEGMENTER:
        return Setup(
            camera.mm_per_px, outline_weights=camera.outline_weights, bit_depth=camera.bit_depth
        )
    return camera


def _unpack(file: IO[bytes], folder: Path) -> None:
    archive = open_zip(file)
    try:
        for member in archive.infolist():
            member.filename = _repaired_name(member)
            if not _is_hidden(member.filename):
                archive.extract(member, folder)
    except UNPACKING_ERRORS as error:
        raise BadInput(f"The zip file cannot be unpacked: {error}") from None


def _is_hidden(name: str) -> bool:
    parts = set(name.split("/")) - {".", ".."}
    return any(part.startswith((".", "__MACOSX")) for part in parts)


def _repaired_name(member: zipfile.ZipInfo) -> str:
    """Undo PowerShell's backslashes, and the decomposed UTF-8 that macOS writes unannounced."""
    name = member.filename
    if not member.flag_bits & NAMES_ARE_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _labels_in(folder: Path, kind: str, progress: TrainingProgress = SILENT) -> Path:
    """Find the labels file. For outlines, make one from exports or masks if there is none."""
    files = files_in(folder)
    tables = [path for path in files if path.suffix.lower() in (".csv", ".tsv")]
    named_labels = [path for path in tables if path.stem.lower() == "labels"]
    if named_labels:
        tables = named_labels
    elif kind == SEGMENTER:
        exports = exports_among(files)
        if exports:
            return labels_from_exports(exports, files, folder, progress.log)

    if len(tables) > 1:
        raise BadInput(f"It holds both {tables[0]} and {tables[1]}. Pack only one of them.")
    if tables:
        return tables[0]
    if kind == SEGMENTER:
        rows = _photos_with_masks(files)
        if rows:
            return write_labels(folder / "labels.csv", rows)
    raise BadInput("The zip file holds no labels file. Add one as labels.csv.")


def _check_no_outlines_are_lost(labels: LabelsFile, folder: Path) -> None:
    """Refuse to have SAM outline all the photos, if the upload holds the user's own outlines."""
    if any(labels.paths("mask")):
        return
    files = files_in(folder)
    exports = exports_among(files)
    if exports:
        raise BadInput(f"{labels.path} names no masks, and {exports[0]} has outlines. Remove one.")
    refuse_other_formats(files)


def _photos_with_masks(files: Sequence[Path]) -> list[dict[str, object]]:
    """Give rows that pair each photo with NAME_mask.png beside it, or NAME in a folder of masks."""
    images = [path for path in files if path.suffix.lower() in SUFFIXES]
    if not images:
        return []
    top = os.path.commonpath([path.parent for path in images])

    def folders_of(path: Path) -> list[str]:
        return [part.lower() for part in path.parent.relative_to(top).parts]

    def is_mask(path: Path) -> bool:
        return not is_photo(path) or any(name in MASK_FOLDERS for name in folders_of(path))

    def pairing_key(path: Path) -> tuple[str, ...]:
        """Give the parts of the path that a photo and its mask have in common."""
        folders = [name for name in folders_of(path) if name not in MASK_FOLDERS + PHOTO_FOLDERS]
        return *folders, path.stem.lower().removesuffix("_mask")

    masks = {pairing_key(path): path for path in images if is_mask(path)}
    photos = [path for path in images if not is_mask(path)]
    unpaired = masks.keys() - {pairing_key(photo) for photo in photos}
    if unpaired:
        # Or SAM would outline the photos, and the user's own outlines would be dropped unnoticed.
        raise BadInput(f"No photo goes with {masks[min(unpaired)]}. Pair them in a labels.csv.")
    return [{"image": photo, "mask": masks.get(pairing_key(photo), "")} for photo in photos]
