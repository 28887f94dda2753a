"""`beltlab estimate`: a line for each image or sample."""

import json
import logging
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

from beltlab.cli.answer_wording import answer_in_words
from beltlab.cli.main import showing_progress
from beltlab.cli.reference import corrector
from estimators.compute.threads import in_threads
from estimators.errors import BadInput, Refusal
from estimators.files.disk import write_file
from estimators.files.images import encode_mask, read_image
from estimators.files.labels import Photo
from estimators.files.photos import KINDS, find_photos, read_model, setup_for
from estimators.imaging.camera import Setup
from estimators.imaging.gate import check_image
from estimators.imaging.overlay import Overlay, setup_to_show
from estimators.learning.models import Model
from estimators.learning.samples import Pending, estimate_sample
from estimators.psd.model import UNCALIBRATED, CurveModel
from estimators.psd.networks import FIRST_NETWORK
from estimators.values.answers import Answer, CurveAnswer, Refused
from estimators.values.arrays import Image
from estimators.values.features import Features

log = logging.getLogger("estimators")


@showing_progress()
def run(arguments: Namespace) -> None:
    """Print every answer. An unreadable image is refused, and makes the command fail at its end."""
    model = _choose_model(arguments)
    photos = find_photos(arguments.inputs)
    if arguments.masks:
        _refuse_to_overwrite(photos, arguments.masks, ".png", arguments.inputs)
    if arguments.overlays:
        _refuse_to_overwrite(photos, arguments.overlays, ".jpg", arguments.inputs)
    if arguments.stones:
        _refuse_to_overwrite(photos, arguments.stones, ".csv", arguments.inputs)
    setups = {photo: setup_for(vars(arguments), photo, model.method.setup) for photo in photos}
    corrected = corrector(arguments, model)
    unreadable: dict[Photo, str] = {}

    def measure(photo: Photo) -> Features:
        setup = setups[photo]
        try:
            image = read_image(photo.path, setup.decoding)
            return corrected(_measure(arguments, photo, image, setup))
        except BadInput as error:
            unreadable[photo] = f"{photo.name}: {error}"
            raise Refusal(str(error)) from None

    frames_by_sample: dict[str, list[Pending]] = defaultdict(list)
    for photo, future in zip(photos, in_threads(measure, photos), strict=True):
        if arguments.by_sample:
            future.exception()  # Waits, so that only a few images are in memory at a time.
            frames_by_sample[photo.sample].append(future.result)
        else:
            answer = _answer(model, [future.result])
            _print_answer(answer, "image", photo.name, arguments.json)
    for sample, frames in frames_by_sample.items():
        _print_answer(_answer(model, frames), "sample", sample, arguments.json)

    if unreadable:
        first = next(photo for photo in photos if photo in unreadable)
        message = unreadable[first]
        if len(unreadable) > 1:
            message += f" {len(unreadable) - 1} more could not be used."
        raise BadInput(message)


def _choose_model(arguments: Namespace) -> Model:
    """Read --model or take the shipped one, and refuse the options that do not fit it."""
    quantity = KINDS[arguments.kind]
    model: Model | None
    if arguments.model:
        model = read_model(quantity.name, arguments.model)
    else:
        model = quantity.estimator.untrained
    if model is None:
        raise BadInput(f"Give --model FILE, as 'beltlab train {quantity.name}' writes it.")

    if arguments.overlays and quantity.estimator.overlay is None:
        raise BadInput(f"There is no overlay for {quantity.name}.")

    trained_on = model.method.target or quantity.column
    if arguments.target is not None and arguments.target != trained_on:
        raise BadInput(f"The model was not trained on '{arguments.target}'.")

    if not isinstance(model, CurveModel):
        if arguments.sieves or arguments.masks or arguments.stones or arguments.sam:
            raise BadInput("--sieves, --masks, --stones and --sam are for psd only.")
        return model
    if model.network == FIRST_NETWORK:
        log.warning(
            "%s is of Beltlab 0.1, and its curves erase oversize. Train it again.", arguments.model
        )
    if not arguments.sieves:
        return model
    for sieve_mm in arguments.sieves:
        if not model.knows(sieve_mm):
            raise BadInput(f"The model's sieve results did not reach {sieve_mm:g} mm.")
    return model.on_sieves(arguments.sieves)


def _output_path(folder: Path, photo: Photo, suffix: str) -> Path:
    return folder / f"{photo.path.stem}{suffix}"


def _refuse_to_overwrite(photos: list[Photo], folder: Path, suffix: str, inputs: list[str]) -> None:
    # By the resolved path, since a photo that is given twice writes the same output twice.
    output_by_photo = {
        photo.path.resolve(): _output_path(folder, photo, suffix).resolve() for photo in photos
    }
    input_paths = set(output_by_photo) | {Path(given).resolve() for given in inputs}
    for path, count in Counter(output_by_photo.values()).items():
        if count > 1 or path in input_paths:
            raise BadInput(f"{path} would overwrite an input or another output. Rename or move it.")


def _measure(arguments: Namespace, photo: Photo, image: Image, setup: Setup) -> Features:
    """Measure one image, and write its overlay, mask and table of stones if they are asked for."""
    quantity = KINDS[arguments.kind]
    is_outlined = arguments.masks or arguments.stones or (arguments.overlays and quantity.is_curve)
    if not is_outlined:
        if arguments.overlays and quantity.estimator.overlay:
            _write_overlay(arguments.overlays, photo, image, setup, quantity.estimator.overlay)
        return quantity.measure(image, setup)
    from estimators.psd.estimator import measure, outline, overlay
    from estimators.psd.stone_table import stone_table

    cells = outline(image, setup)
    # Before any refusal: a mask needs no scale, and shows what became of a bad image.
    if arguments.overlays:
        _write_overlay(arguments.overlays, photo, image, setup, partial(overlay, cells=cells))
    if arguments.masks:
        mask = encode_mask(cells.in_pixels(image, setup))
        write_file(_output_path(arguments.masks, photo, ".png"), mask)
    check_image(image, setup, quantity.needs_focus)
    features = measure(image, setup, cells)
    if arguments.stones:
        write_file(_output_path(arguments.stones, photo, ".csv"), stone_table(image, setup, cells))
    return features


def _write_overlay(
    folder: Path, photo: Photo, image: Image, setup: Setup, draw: Callable[[Image, Setup], Overlay]
) -> None:
    from estimators.imaging.drawing import annotated_picture

    image = setup.corrected(image)
    shown = setup_to_show(image, setup)
    overlay = draw(setup.region(image), shown)
    jpeg = annotated_picture(setup.region_to_show(image), overlay, shown.pixel_mm)
    write_file(_output_path(folder, photo, ".jpg"), jpeg)


def _answer(model: Model, frames: list[Pending]) -> Answer:
    try:
        return estimate_sample(model, frames).as_answer()
    except Refusal as reason:
        return Refused(reason=str(reason), largest_mm=_largest_mm(model, frames))


def _largest_mm(model: Model, frames: list[Pending]) -> float | None:
    """Find the largest stone, which a calibration's refusal must not hide."""
    if not isinstance(model, CurveModel):
        return None
    try:
        answer = estimate_sample(UNCALIBRATED, frames).as_answer()
    except Refusal:
        return None
    assert isinstance(answer, CurveAnswer)
    return answer.largest_mm


def _print_answer(answer: Answer, json_key: str, name: str, as_json: bool) -> None:
    if as_json:
        print(json.dumps({json_key: name, **answer.as_json()}), flush=True)
    else:
        print(f"{name}: {answer_in_words(answer)}", flush=True)
