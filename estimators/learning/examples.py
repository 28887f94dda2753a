"""From the rows of a labels file to what a model learns from."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from estimators.compute.threads import in_threads
from estimators.errors import BadInput, Refusal
from estimators.files.disk import naming
from estimators.files.images import read_image
from estimators.files.labels import LabelsFile, Photo
from estimators.imaging.camera import Setup
from estimators.learning.models import Example, Method
from estimators.learning.progress import TrainingProgress
from estimators.quantity import Quantity
from estimators.sieving.curve import Curve
from estimators.values.features import Features

IMAGES_A_LOG_LINE = 50


@dataclass(frozen=True)
class MeasuredPhoto:
    index: int
    """Its row in the labels file, from 0."""
    photo: Photo
    example: Example


def measure_rows(
    quantity: Quantity,
    setup_of: Callable[[Photo], Setup],
    labels: LabelsFile,
    truths: Sequence[float | Curve | None],
    progress: TrainingProgress,
) -> list[MeasuredPhoto]:
    """Measure each row's image. One that is refused is left out; an unreadable one raises."""

    def measure(index: int) -> Features:
        if truths[index] is None:
            raise Refusal("it has no lab value")
        photo = labels.photos[index]
        with naming(photo.path):
            return quantity.measure(read_image(photo.path), setup_of(photo))

    rows = []
    for index, measured in enumerate(in_threads(measure, range(len(truths)))):
        if index % IMAGES_A_LOG_LINE == 0:
            progress.log_detail(f"Measuring image {index + 1} of {len(truths)}")
        progress.advance(index, len(truths))
        photo = labels.photos[index]
        try:
            frame = measured.result()
        except Refusal as reason:
            _log_left_out(photo, reason, progress)
            continue
        truth = truths[index]
        assert truth is not None
        example = Example(sample=photo.sample, group=photo.sample, frames=[frame], truth=truth)
        rows.append(MeasuredPhoto(index, photo, example))
    return rows


def learnable_examples(
    quantity: Quantity, method: Method, rows: list[MeasuredPhoto], progress: TrainingProgress
) -> list[Example]:
    """Give the examples of those rows that the method can learn from."""
    examples = []
    for row in rows:
        try:
            quantity.estimator.check_frame(row.example.frames[0], method)
        except Refusal as reason:
            _log_left_out(row.photo, reason, progress)
            continue
        examples.append(row.example)
    return examples


def sample_curves(labels: LabelsFile) -> list[Curve | None]:
    """Give each row its sample's curve, which may stand in any or all of the sample's rows."""
    curves: dict[str, Curve] = {}
    for photo, curve in zip(labels.photos, labels.curves(), strict=True):
        if not curve:
            continue
        first_curve = curves.setdefault(photo.sample, curve)
        if curve != first_curve:
            raise BadInput(f"The rows of the sample '{photo.sample}' give different curves.")
    return [curves.get(photo.sample) for photo in labels.photos]


def merge_by_sample(examples: list[Example]) -> list[Example]:
    """Join examples of one frame each into one example for each sample."""
    by_sample = defaultdict(list)
    for example in examples:
        by_sample[example.sample].append(example)
    merged = []
    for of_sample in by_sample.values():
        frames = [example.frames[0] for example in of_sample]
        merged.append(replace(of_sample[0], frames=frames))
    return merged


def _log_left_out(photo: Photo, reason: Refusal, progress: TrainingProgress) -> None:
    progress.log(f"Left out {photo.name}: {reason}")
