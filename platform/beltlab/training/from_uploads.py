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

from beltlab.training.models import TrainingRun
from estimators.errors import BadInput
from estimators.files.coco import MOST_JSON_BYTES, labels_from_several
from estimators.files.disk import read_file
from estimators.files.images import SUFFIXES, is_photo
from estimators.files.labels import LabelsFile, write_labels
from estimators.imaging.camera import Setup
from estimators.learning.from_labels import TrainingResult, train_from_labels

MOST_FILES, MOST_UNPACKED_BYTES = 100_000, 4 * 2**30
MASK_FOLDERS = ("masks", "mask", "labels", "annotations")
PHOTO_FOLDERS = ("images", "image", "img", "imgs", "photos")
NAMES_ARE_UTF8 = 0x800


def opened(file: IO[bytes]) -> zipfile.ZipFile:
    try:
        archive = zipfile.ZipFile(file)
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise BadInput(
            "This is no zip file. Pack the labels file together with its images."
        ) from None
    members = archive.infolist()
    if len(members) > MOST_FILES or sum(m.file_size for m in members) > MOST_UNPACKED_BYTES:
        raise BadInput(f"A zip file may hold {MOST_FILES:,} files, of 4 GB in all.")
    return archive


def learn(run: TrainingRun) -> TrainingResult:
    camera = run.stream.setup_at(timezone.now()).camera
    if run.quantity in ("particles", "segmenter"):
        # The uploaded images are cut-outs and excerpts, which the stream's region does not fit.
        camera = Setup(
            camera.mm_per_px,
            outline_weights=camera.outline_weights if run.quantity == "segmenter" else None,
        )
    order = replace(run.order, start=camera, no_pretrained=not settings.PRETRAINED)
    with TemporaryDirectory() as scratch, run.upload.open("rb") as file:
        folder = Path(scratch).resolve()
        try:
            _unpack(file, folder)
            labels = LabelsFile(_labels_in(folder, run.quantity))
            if any(not path.resolve().is_relative_to(folder) for path in labels.files()):
                raise BadInput(
                    "The labels file names a file outside the zip file. Use relative paths."
                )
            outcome = train_from_labels(order, labels)
            return replace(outcome, report=list(outcome.report))
        except BadInput as error:
            raise BadInput(str(error).replace(f"{folder}/", "")) from None


def _unpack(file: IO[bytes], folder: Path) -> None:
    archive = opened(file)
    try:
        for member in archive.infolist():
            member.filename = _name_of(member)
            parts = set(member.filename.split("/")) - {".", ".."}
            if not any(part.startswith((".", "__MACOSX")) for part in parts):
                archive.extract(member, folder)
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        RuntimeError,
        EOFError,
        OSError,
        ValueError,
    ) as error:
        raise BadInput(f"The zip file cannot be unpacked: {error}") from None


def _name_of(member: zipfile.ZipInfo) -> str:
    """PowerShell writes backslashes; macOS writes decomposed UTF-8, and does not say so."""
    name = member.filename
    if not member.flag_bits & NAMES_ARE_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def _labels_in(folder: Path, kind: str) -> Path:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    tables = [path for path in files if path.suffix.lower() in (".csv", ".tsv")]
    named = [path for path in tables if path.stem.lower() == "labels"]
    if kind == "segmenter" and not named and (cocos := list(filter(_is_coco, files))):
        return labels_from_several(cocos, folder, folder)
    if len(tables := named or tables) > 1:
        first, second = tables[:2]
        raise BadInput(f"It holds both {first} and {second}. Pack only one of them.")
    if tables:
        return tables[0]
    if kind == "segmenter" and (rows := _with_masks(files)):
        return write_labels(folder / "labels.csv", rows)
    raise BadInput("The zip file holds no labels file. Add one as labels.csv.")


def _is_coco(path: Path) -> bool:
    return path.suffix.lower() == ".json" and b'"annotations"' in read_file(path, MOST_JSON_BYTES)


def _with_masks(files: Sequence[Path]) -> list[dict[str, object]]:
    """Each photo with its label image: NAME_mask.png beside it, or NAME in a folder of masks."""
    images = [path for path in files if path.suffix.lower() in SUFFIXES]
    top = os.path.commonpath([path.parent for path in images] or [Path()])

    def folders(path: Path) -> list[str]:
        return [part.lower() for part in path.parent.relative_to(top).parts]

    def is_mask(path: Path) -> bool:
        return not is_photo(path) or any(name in MASK_FOLDERS for name in folders(path))

    def key(path: Path) -> tuple[str, ...]:
        telling = [name for name in folders(path) if name not in (*MASK_FOLDERS, *PHOTO_FOLDERS)]
        return *telling, path.stem.lower().removesuffix("_mask")

    masks = {key(path): path for path in images if is_mask(path)}
    photos = [path for path in images if not is_mask(path)]
    # Or SAM would outline the photos, and the user's own outlines would be dropped unnoticed.
    if lost := sorted(masks.keys() - set(map(key, photos))):
        raise BadInput(f"No photo goes with {masks[lost[0]]}. Pair them in a labels.csv.")
    return [{"image": photo, "mask": masks.get(key(photo), "")} for photo in photos]
