"""Training on an uploaded zip file, exactly as `beltlab train` would on its contents."""

import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from django.conf import settings
from django.utils import timezone

from beltlab.training.models import TrainingRun
from estimators.camera import Setup
from estimators.coco import labels_from_coco
from estimators.errors import BadInput
from estimators.images import is_photo
from estimators.labels import LabelsFile, write_labels
from estimators.orders import Outcome, fill

MOST_FILES, MOST_UNPACKED_BYTES = 100_000, 4 * 2**30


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


def learn(run: TrainingRun) -> Outcome:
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
            outcome = fill(order, labels)
            return replace(outcome, report=list(outcome.report))
        except BadInput as error:
            raise BadInput(str(error).replace(f"{folder}/", "")) from None


def _unpack(file: IO[bytes], folder: Path) -> None:
    archive = opened(file)
    try:
        archive.extractall(folder, [n for n in archive.namelist() if not n.startswith("__MACOSX")])
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, OSError) as error:
        raise BadInput(f"The zip file cannot be unpacked: {error}") from None


def _labels_in(folder: Path, kind: str) -> Path:
    files = sorted(path for path in folder.rglob("*") if path.is_file() and path.name[0] != ".")
    lists = [path for path in files if path.suffix.lower() in (".csv", ".tsv")]
    lists = [path for path in lists if path.stem.lower() == "labels"] or lists
    if kind == "segmenter" and not lists:
        lists = [path for path in files if path.suffix.lower() == ".json"]
    if len(lists) > 1:
        raise BadInput(f"It holds both {lists[0].name} and {lists[1].name}. Pack only one of them.")
    if lists:
        return (
            labels_from_coco(lists[0], folder, folder)
            if lists[0].suffix.lower() == ".json"
            else lists[0]
        )
    if kind != "segmenter" or not (photos := list(filter(is_photo, files))):
        raise BadInput("The zip file holds no labels file.")
    masks = (photo.with_name(f"{photo.stem}_mask.png") for photo in photos)
    rows = [
        {"image": p, "mask": m if m.exists() else ""} for p, m in zip(photos, masks, strict=True)
    ]
    return write_labels(folder / "labels.csv", rows)
