"""`beltlab estimate`: a line for each image or sample."""

import json
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from beltlab.cli.photos import find_photos, read_ahead, setup_for
from estimators.arrays import Image
from estimators.camera import Setup
from estimators.errors import BadInput, Refusal
from estimators.features import Features
from estimators.files import write_file
from estimators.images import encode_mask
from estimators.labels import Photo
from estimators.modelfile import read_model
from estimators.models import Model
from estimators.psd.model import CurveModel
from estimators.quantities import QUANTITIES
from estimators.results import refused
from estimators.samples import estimate_sample


def run(arguments: Namespace) -> None:
    model, photos = _model(arguments), find_photos(arguments.inputs)
    if arguments.masks:
        _check_mask_names(photos, arguments.masks)
    setups = {photo: setup_for(arguments, photo, model.method.setup) for photo in photos}
    samples: dict[str, list[Callable[[], Features]]] = defaultdict(list)
    unreadable = []
    for photo, image in read_ahead(photos):
        measured: Future[Features] = Future()
        try:
            measured.set_result(_measure(arguments, photo, image.result(), setups[photo]))
        except (BadInput, Refusal) as error:
            measured.set_exception(Refusal(str(error)))
            if isinstance(error, BadInput):
                unreadable.append(f"{photo.name}: {error}")
        if arguments.by_sample:
            samples[photo.sample].append(measured.result)
        else:
            _report(arguments, "image", photo.name, model, [measured.result])
    for sample, frames in samples.items():
        _report(arguments, "sample", sample, model, frames)
    if unreadable:
        others = f" {len(unreadable) - 1} more could not be used." if unreadable[1:] else ""
        raise BadInput(unreadable[0] + others)


def _model(arguments: Namespace) -> Model:
    quantity = QUANTITIES[arguments.kind]
    model = (
        read_model(quantity, arguments.model) if arguments.model else quantity.estimator.untrained
    )
    if model is None:
        raise BadInput(f"Give --model FILE, as 'beltlab train {quantity.name}' writes it.")
    if arguments.target not in (None, model.method.target or quantity.column):
        raise BadInput(f"The model was not trained on '{arguments.target}'.")
    if not isinstance(model, CurveModel):
        if arguments.sieves or arguments.masks:
            raise BadInput("--sieves and --masks are for psd only.")
        return model
    if unknown := [sieve for sieve in arguments.sieves or () if not model.knows(sieve)]:
        raise BadInput(f"The model's sieve results did not reach {unknown[0]:g} mm.")
    return model.on_sieves(arguments.sieves) if arguments.sieves else model


def _mask_path(folder: Path, photo: Photo) -> Path:
    return folder / f"{photo.path.stem}.png"


def _check_mask_names(photos: list[Photo], folder: Path) -> None:
    sources = {photo.path.resolve(): _mask_path(folder, photo).resolve() for photo in photos}
    for mask, count in Counter(sources.values()).items():
        if count > 1 or mask in sources:
            raise BadInput(f"{mask} would overwrite an image or another mask. Rename or move them.")


def _measure(arguments: Namespace, photo: Photo, image: Image, setup: Setup) -> Features:
    if not arguments.masks:
        return QUANTITIES[arguments.kind].estimator.measure(image, setup)
    from estimators.psd.estimator import measure, outline

    cells = outline(image, setup)
    write_file(_mask_path(arguments.masks, photo), encode_mask(cells.in_pixels(image, setup)))
    return measure(image, setup, cells)


def _report(
    arguments: Namespace, key: str, name: str, model: Model, frames: list[Callable[[], Features]]
) -> None:
    try:
        answer = estimate_sample(model, frames).as_json()
    except Refusal as reason:
        answer = refused(reason)
    line = json.dumps({key: name, **answer}) if arguments.json else f"{name}: {_in_words(answer)}"
    print(line, flush=True)


def _in_words(answer: dict[str, Any]) -> str:
    if answer["status"] == "refused":
        return f"refused: {answer['reason']}"
    if "sieves_mm" not in answer:
        ends = answer["interval"]
        interval = f"90 % interval {ends[0]:.4g} to {ends[1]:.4g}" if ends else "no interval yet"
        return f"{answer['value']:.5g} {answer['unit']} ({interval})"
    if answer["value"] is None:
        return "empty belt"
    d50 = f", D50 {answer['d50_mm']:g} mm" if answer["d50_mm"] else ""
    rows = [f"{answer['particles']} particles{d50}"]
    for i, sieve in enumerate(answer["sieves_mm"]):
        ends = " ({:.1f} to {:.1f})".format(*answer["interval"][i]) if answer["interval"] else ""
        mark = ", inferred" if answer["inferred"][i] else ""
        rows.append(f"  {sieve:7g} mm {answer['value'][i]:6.1f} % passing{ends}{mark}")
    return "\n".join(rows)
