"""`beltlab estimate`: a line for each image or sample."""

import json
import logging
from argparse import Namespace
from collections import Counter, defaultdict
from pathlib import Path

from beltlab.cli.main import showing_progress
from estimators.compute.threads import in_threads
from estimators.errors import BadInput, Refusal
from estimators.files.disk import write_file
from estimators.files.images import encode_mask, read_image
from estimators.files.labels import Photo
from estimators.files.photos import KINDS, find_photos, read_model, setup_for
from estimators.imaging.camera import Setup
from estimators.learning.models import Model
from estimators.learning.samples import Pending, estimate_sample
from estimators.psd.model import UNCALIBRATED, CurveModel
from estimators.psd.networks import FIRST_NETWORK
from estimators.values.answers import AmountAnswer, Answer, CurveAnswer, Refused
from estimators.values.arrays import Image
from estimators.values.features import Features

log = logging.getLogger("estimators")


@showing_progress()
def run(arguments: Namespace) -> None:
    model, photos = _model(arguments), find_photos(arguments.inputs)
    if arguments.masks:
        _check_names(photos, arguments.masks, ".png", arguments.inputs)
    if arguments.stones:
        _check_names(photos, arguments.stones, ".csv", arguments.inputs)
    setups = {photo: setup_for(vars(arguments), photo, model.method.setup) for photo in photos}

    def measure(photo: Photo) -> Features:
        try:
            return _measure(arguments, photo, read_image(photo.path), setups[photo])
        except BadInput as error:
            unreadable[photo] = f"{photo.name}: {error}"
            raise Refusal(str(error)) from None

    samples: dict[str, list[Pending]] = defaultdict(list)
    unreadable: dict[Photo, str] = {}
    for photo, measured in zip(photos, in_threads(measure, photos), strict=True):
        if arguments.by_sample:
            measured.exception()  # Waits, so that only a few images are in memory at a time.
            samples[photo.sample].append(measured.result)
        else:
            _report(arguments, "image", photo.name, model, [measured.result])
    for sample, frames in samples.items():
        _report(arguments, "sample", sample, model, frames)
    if unreadable:
        first = next(unreadable[photo] for photo in photos if photo in unreadable)
        others = f" {len(unreadable) - 1} more could not be used." if len(unreadable) > 1 else ""
        raise BadInput(first + others)


def _model(arguments: Namespace) -> Model:
    quantity, path = KINDS[arguments.kind], arguments.model
    model = read_model(quantity.name, path) if path else quantity.estimator.untrained
    if model is None:
        raise BadInput(f"Give --model FILE, as 'beltlab train {quantity.name}' writes it.")
    if arguments.target not in (None, model.method.target or quantity.column):
        raise BadInput(f"The model was not trained on '{arguments.target}'.")
    if not isinstance(model, CurveModel):
        if arguments.sieves or arguments.masks or arguments.stones or arguments.sam:
            raise BadInput("--sieves, --masks, --stones and --sam are for psd only.")
        return model
    if model.network == FIRST_NETWORK:
        log.warning("%s is of Beltlab 0.1, and its curves erase oversize. Train it again.", path)
    if unknown := [sieve for sieve in arguments.sieves or () if not model.knows(sieve)]:
        raise BadInput(f"The model's sieve results did not reach {unknown[0]:g} mm.")
    return model.on_sieves(arguments.sieves) if arguments.sieves else model


def _output_path(folder: Path, photo: Photo, suffix: str) -> Path:
    return folder / f"{photo.path.stem}{suffix}"


def _check_names(photos: list[Photo], folder: Path, suffix: str, inputs: list[str]) -> None:
    outputs = {photo.path.resolve(): _output_path(folder, photo, suffix) for photo in photos}
    sources = {*outputs, *(Path(given).resolve() for given in inputs)}
    for path, count in Counter(output.resolve() for output in outputs.values()).items():
        if count > 1 or path in sources:
            raise BadInput(f"{path} would overwrite an input or another output. Rename or move it.")


def _measure(arguments: Namespace, photo: Photo, image: Image, setup: Setup) -> Features:
    if not (arguments.masks or arguments.stones):
        return KINDS[arguments.kind].estimator.measure(image, setup)
    from estimators.psd.estimator import measure, outline
    from estimators.psd.stone_table import stone_table

    cells = outline(image, setup)
    if arguments.masks:
        mask = encode_mask(cells.in_pixels(image, setup))
        write_file(_output_path(arguments.masks, photo, ".png"), mask)
    features = measure(image, setup, cells)
    if arguments.stones:
        write_file(_output_path(arguments.stones, photo, ".csv"), stone_table(image, setup, cells))
    return features


def _report(arguments: Namespace, key: str, name: str, model: Model, frames: list[Pending]) -> None:
    answer: Answer
    try:
        answer = estimate_sample(model, frames).as_answer()
    except Refusal as reason:
        answer = Refused(reason=str(reason), largest_mm=_largest_mm(model, frames))
    if arguments.json:
        print(json.dumps({key: name, **answer.as_json()}), flush=True)
    else:
        print(f"{name}: {_in_words(answer)}", flush=True)


def _largest_mm(model: Model, frames: list[Pending]) -> float | None:
    """The largest stone, which a calibration's refusal must not hide."""
    if not isinstance(model, CurveModel):
        return None
    try:
        answer = estimate_sample(UNCALIBRATED, frames).as_answer()
    except Refusal:
        return None
    assert isinstance(answer, CurveAnswer)
    return answer.largest_mm


def _in_words(answer: Answer) -> str:
    if isinstance(answer, Refused):
        largest = f" (largest stone {answer.largest_mm:g} mm)" if answer.largest_mm else ""
        return f"refused: {answer.reason}{largest}"
    if isinstance(answer, AmountAnswer):
        return _amount_in_words(answer)
    return _curve_in_words(answer)


def _amount_in_words(answer: AmountAnswer) -> str:
    interval = "no interval yet"
    if answer.interval:
        low, high = answer.interval
        interval = f"90 % interval {low:.4g} to {high:.4g}"
    words = f"{answer.value:.5g} {answer.unit} ({interval})"
    if answer.retained_on_mm is not None:
        words += f", retained on {answer.retained_on_mm:g} mm"
    return words


def _curve_in_words(answer: CurveAnswer) -> str:
    if answer.value is None:
        return "empty belt"
    heading = f"{answer.particles} particles"
    if answer.d50_mm:
        heading += f", D50 {answer.d50_mm:g} mm"
    if answer.largest_mm:
        heading += f", largest {answer.largest_mm:g} mm"
    rows = [heading]
    if answer.outlined_pct is not None:
        rows.append(
            f"  Of the load, {answer.outlined_pct:.0f} % is outlined, {answer.fines_pct:.0f} % "
            f"fines and {answer.unexplained_pct:.0f} % unexplained."
        )
    for index, sieve_mm in enumerate(answer.sieves_mm):
        row = f"  {sieve_mm:7g} mm {answer.value[index]:6.1f} % passing"
        if answer.interval:
            low, high = answer.interval[index]
            row += f" ({low:.1f} to {high:.1f})"
        if answer.inferred[index]:
            row += ", inferred"
        rows.append(row)
    return "\n".join(rows)
