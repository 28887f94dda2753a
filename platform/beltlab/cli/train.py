"""`beltlab train`: from a labels file to a model file."""

import json
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

from beltlab.cli.photos import read_ahead, setup_for
from estimators import modelfile
from estimators.camera import Setup
from estimators.errors import BadInput, Refusal
from estimators.features import Features
from estimators.files import naming, write_file
from estimators.labels import LabelsFile, Photo
from estimators.models import Example, Method
from estimators.quantities import QUANTITIES, Quantity
from estimators.sieving.curve import Curve
from estimators.training import train
from estimators.validation.intervals import MIN_SAMPLES


def run(arguments: Namespace) -> None:
    quantity, labels = QUANTITIES[arguments.kind], LabelsFile(arguments.labels)
    if arguments.out.resolve() in {
        labels.path.resolve(),
        *(p.path.resolve() for p in labels.photos),
    }:
        raise BadInput(f"--out {arguments.out} would overwrite the training data.")
    target = None if arguments.target == quantity.column else arguments.target
    truths = _truths(labels, quantity, target)
    scales = {photo.mm_per_px for photo in labels.photos}
    shared = Setup(mm_per_px=scales.pop() if len(scales) == 1 else None)
    method = Method(arguments.recipe, setup_for(arguments, None, shared), target, arguments.seed)

    examples = _examples(arguments, method, labels.photos, truths)
    trained = train(quantity.estimator, examples, method)
    write_file(arguments.out, modelfile.dumps(quantity, [trained.model]))

    figures = trained.figures
    if arguments.json:
        print(
            json.dumps(
                {"model": str(arguments.out), "chose": trained.model.summary, **asdict(figures)}
            )
        )
        return
    print(f"Wrote {arguments.out}: {trained.model.summary}.\n{figures}")
    if figures.samples < MIN_SAMPLES:
        print(f"Not yet calibrated: {figures.samples} of {MIN_SAMPLES} samples, so no intervals.")


def _truths(
    labels: LabelsFile, quantity: Quantity, target: str | None
) -> Sequence[float | Curve | None]:
    if target and not quantity.column:
        raise BadInput(f"--target does not apply to {quantity.name}.")
    if target:
        return labels.amounts(target)
    return (
        labels.amounts(quantity.column, (0, quantity.at_most))
        if quantity.column
        else labels.curves()
    )


def _examples(
    arguments: Namespace,
    method: Method,
    photos: list[Photo],
    truths: Sequence[float | Curve | None],
) -> list[Example]:
    """An amount describes its one image, and a curve all the images of its sample."""
    estimator = QUANTITIES[arguments.kind].estimator
    curves: dict[str, Curve] = {}
    for photo, truth in zip(photos, truths, strict=True):
        if isinstance(truth, Curve) and curves.setdefault(photo.sample, truth) != truth:
            raise BadInput(f"The rows of the sample '{photo.sample}' give different curves.")
    examples = []
    frames: dict[str, list[Features]] = defaultdict(list)
    for (photo, image), truth in zip(read_ahead(photos), truths, strict=True):
        try:
            if truth is None and photo.sample not in curves:
                raise Refusal("it has no lab value")
            with naming(photo.path):
                frame = estimator.measure(image.result(), setup_for(arguments, photo, method.setup))
            estimator.check_frame(frame, method)
        except Refusal as reason:
            print(f"Left out {photo.name}: {reason}", file=sys.stderr)
            continue
        if isinstance(truth, float):
            examples.append(Example(photo.sample, photo.sample, [frame], truth))
        else:
            frames[photo.sample].append(frame)
    return examples + [Example(name, name, seen, curves[name]) for name, seen in frames.items()]
