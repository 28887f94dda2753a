"""From the rows of a labels file to what a model learns from."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from estimators.compute.threads import in_threads
from estimators.errors import BadInput, Refusal
from estimators.files.disk import naming
from estimators.files.images import read_image, read_mask
from estimators.files.labels import LabelsFile, Photo
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.quantity import Quantity
from estimators.sieving.curve import Curve
from estimators.values.features import Features

if TYPE_CHECKING:
    from estimators.psd.outlining.learning.photos import Outlined

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class MeasuredPhoto:
    index: int
    photo: Photo
    example: Example


def measure_rows(
    quantity: Quantity,
    setup_of: Callable[[Photo], Setup],
    labels: LabelsFile,
    truths: Sequence[float | Curve | None],
) -> list[MeasuredPhoto]:
    """An image that cannot be read stops the training. One that is refused is left out."""

    def measure(index: int) -> Features:
        if truths[index] is None:
            raise Refusal("it has no lab value")
        photo = labels.photos[index]
        with naming(photo.path):
            return quantity.estimator.measure(read_image(photo.path), setup_of(photo))

    rows = []
    for index, measured in enumerate(in_threads(measure, range(len(truths)))):
        photo, truth = labels.photos[index], truths[index]
        if index % 50 == 0:
            log.debug("Measuring image %d of %d", index + 1, len(truths))
        try:
            frame = measured.result()
        except Refusal as reason:
            _leave_out(photo, reason)
            continue
        assert truth is not None
        rows.append(
            MeasuredPhoto(index, photo, Example(photo.sample, photo.sample, [frame], truth))
        )
    return rows


def learnable(quantity: Quantity, method: Method, rows: list[MeasuredPhoto]) -> list[MeasuredPhoto]:
    kept = []
    for row in rows:
        try:
            quantity.estimator.check_frame(row.example.frames[0], method)
            kept.append(row)
        except Refusal as reason:
            _leave_out(row.photo, reason)
    return kept


def sample_curves(labels: LabelsFile) -> list[Curve | None]:
    """A curve describes its whole sample, so it may stand in any or all of the sample's rows."""
    curves: dict[str, Curve] = {}
    for photo, curve in zip(labels.photos, labels.curves(), strict=True):
        if curve and curves.setdefault(photo.sample, curve) != curve:
            raise BadInput(f"The rows of the sample '{photo.sample}' give different curves.")
    return [curves.get(photo.sample) for photo in labels.photos]


def by_sample(rows: list[MeasuredPhoto]) -> list[Example]:
    samples = defaultdict(list)
    for row in rows:
        samples[row.example.sample].append(row.example)
    return [replace(same[0], frames=[e.frames[0] for e in same]) for same in samples.values()]


def outlined(labels: LabelsFile, setup: Setup) -> list["Outlined"]:
    """Each photo's region with its mask or, where the file names none, with SAM's outlines."""
    from estimators.psd.outlining.fields import Ground
    from estimators.psd.outlining.learning.photos import on_ground
    from estimators.psd.outlining.quick_sam import outline_quickly

    found = []
    for photo, path in zip(labels.photos, labels.paths("mask"), strict=True):
        with naming(photo.path):
            image = setup.corrected(read_image(photo.path))
            region = setup.region(image)
        if path is None:
            # SAM misses stones, so finding one where it saw none must not be punished in full.
            found.append(on_ground(region, outline_quickly(region).labels, Ground.UNKNOWN, 0.5))
            continue
        with naming(path):
            if (mask := read_mask(path)).shape != image.shape[:2]:
                raise BadInput("The mask has another size than its image.")
        found.append(on_ground(region, setup.region(mask), Ground.UNKNOWN))
    return found


def _leave_out(photo: Photo, reason: Refusal) -> None:
    log.warning("Left out %s: %s", photo.name, reason)
