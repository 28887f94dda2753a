"""A stream's samples as a zip file that `beltlab train` can learn from."""

import tempfile
import zipfile
from pathlib import Path
from typing import IO

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.frames.models import Frame
from beltlab.lab.pairs import Pair
from beltlab.streams.models import Stream
from beltlab.training.datasets import training_pairs
from beltlab.training.steadiness import why_unsteady
from estimators.errors import BadInput
from estimators.files.labels import write_labels
from estimators.imaging.marked import objects_text, polygon_text
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve

LabelsRow = dict[str, object]
"""By column of the labels file."""


def data_set(stream: Stream, quantity: str, material_id: int | None) -> IO[bytes]:
    """Pack the samples' images with a labels file, and a README with the command to train."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(file, "w") as archive, tempfile.TemporaryDirectory() as scratch:
        rows = []
        notes = []
        pairs = training_pairs(stream, quantity, material_id)
        unsteady = why_unsteady([pair for pair in pairs if not _why_not_labelled(pair)])
        for pair in pairs:
            obstacle = unsteady.get(pair.sample) or _why_not_labelled(pair)
            if obstacle:
                notes.append(f"Left out {pair.sample}: {obstacle}.")
            else:
                rows += _add_images(archive, pair)
        if not rows:
            message = _("No sample has both an image and a lab result.")
            if notes:
                message += f" {notes[0]}"
            raise BadInput(message)
        archive.write(write_labels(Path(scratch, "labels.csv"), rows), "labels.csv")
        readme_lines = [_train_command(stream, quantity), *notes]
        archive.writestr("README.txt", "\n".join(readme_lines) + "\n")
    file.seek(0)
    return file


def _why_not_labelled(pair: Pair) -> str:
    """Say why a labels file cannot hold the sample, or else give ""."""
    is_total = pair.stream.is_belt and (len(pair.frames) > 1 or pair.sample.ends_at)
    if QUANTITIES[pair.quantity].is_mass and is_total:
        return "its mass is a total over the belt, and a labels file gives one for each image"
    if not any(frame.image for frame in pair.frames):
        return "its images are not stored"
    if not all(_fits_the_command(frame) for frame in pair.frames):
        return "it was measured under another polygon or perspective than today's"
    return ""


def _fits_the_command(frame: Frame) -> bool:
    """Tell whether the command's marks, which overrule any row, are right for the frame."""
    in_command = frame.stream.setup_at(timezone.now()).optics.marks
    if frame.own_setup_id:
        return not in_command
    return frame.setup.optics.marks == in_command


def _add_images(archive: zipfile.ZipFile, pair: Pair) -> list[LabelsRow]:
    """Write the sample's stored images into the archive, and give a row for each."""
    # Codes restart, and one that starts with = would be a formula in a spreadsheet.
    sample = f"{pair.sample.pk} {pair.sample.code}"
    rows = []
    for frame in pair.frames:
        if not frame.image:
            continue
        name = f"images/{pair.sample.pk}-{frame.pk}{Path(frame.image.name).suffix}"
        archive.writestr(name, frame.read())
        camera = frame.setup.camera_without_files
        row: LabelsRow = {"image": name, "sample": sample, "mm_per_px": camera.mm_per_px}
        if frame.own_setup_id:
            row["known_objects"] = objects_text(camera.known_objects or ())
            row["polygon"] = polygon_text(camera.polygon or ())
        rows.append(row | _truth_columns(pair))
    return rows


def _truth_columns(pair: Pair) -> LabelsRow:
    truth = pair.truth
    if not isinstance(truth, Curve):
        return {QUANTITIES[pair.quantity].column: truth}
    passing = zip(truth.sieves_mm, truth.passing_pct, strict=True)
    return {f"passing_{sieve_mm:g}": passing_pct for sieve_mm, passing_pct in passing}


def _train_command(stream: Stream, quantity: str) -> str:
    camera = stream.current_setup.camera
    command = f"beltlab train {quantity} labels.csv --out model"
    if camera.roi:
        command += f" --roi {camera.roi}"
    if camera.polygon:
        command += f" --polygon '{polygon_text(camera.polygon)}'"
    if camera.rectangle:
        command += f" --rectangle '{camera.rectangle}'"
    for known in camera.known_objects or ():
        command += f" --{known.kind} '{polygon_text(known.ends)} {known.size_mm:g}'"
    if camera.known_objects:
        command += " --objects-removed"
    if camera.card:
        command += f" --card {camera.card}"
    if camera.mm_per_px_along:
        command += f" --mm-per-px-along {camera.mm_per_px_along}"
    return command
