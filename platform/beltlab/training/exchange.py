"""Data sets and models, on their way to and from the command line."""

import json
import tempfile
import zipfile
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from msgspec import structs

from beltlab.accounts.audit import audit
from beltlab.estimates.measuring import Needs
from beltlab.estimates.models import FrameFeatures
from beltlab.lab.pairs import Pair
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model, outliner_of, register
from beltlab.streams.models import Stream
from beltlab.training.datasets import training_pairs
from beltlab.training.gate import challenge
from estimators.errors import BadInput, Refusal
from estimators.files import modelfile
from estimators.files.labels import write_labels
from estimators.learning.models import Model
from estimators.psd.features import SurfaceFeatures
from estimators.psd.model import CurveModel
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve


def data_set(stream: Stream, quantity: str, material_id: int | None) -> IO[bytes]:
    """A zip file of the samples' images with a labels file, as `beltlab train` takes it."""
    rows, notes, out = [], [], tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    with zipfile.ZipFile(out, "w") as archive, tempfile.TemporaryDirectory() as scratch:
        for pair in training_pairs(stream, quantity, material_id):
            if why := _cannot_be_labelled(pair):
                notes.append(f"Left out {pair.sample}: {why}.")
                continue
            for frame in (frame for frame in pair.frames if frame.image):
                name = f"images/{pair.sample.pk}-{frame.pk}{Path(frame.image.name).suffix}"
                archive.writestr(name, frame.read())
                scale = stream.setup_at(frame.captured_at).mm_per_px
                # Codes restart, and one that starts with = would be a formula in a spreadsheet.
                sample = f"{pair.sample.pk} {pair.sample.code}"
                rows.append({"image": name, "sample": sample, "mm_per_px": scale, **_truth(pair)})
        if not rows:
            raise BadInput(" ".join(["No sample has both an image and a lab result.", *notes[:1]]))
        archive.write(write_labels(Path(scratch, "labels.csv"), rows), "labels.csv")
        camera = stream.current_setup.camera
        given = {"roi": camera.roi, "card": camera.card, "mm-per-px-along": camera.mm_per_px_along}
        options = "".join(f" --{name} {value}" for name, value in given.items() if value)
        command = f"beltlab train {quantity} labels.csv --out model{options}"
        archive.writestr("README.txt", "\n".join([command, *notes, ""]))
    out.seek(0)
    return out


def _cannot_be_labelled(pair: Pair) -> str:
    is_total = pair.stream.adds_up and (len(pair.frames) > 1 or pair.sample.ends_at)
    if QUANTITIES[pair.quantity].is_mass and is_total:
        return "its mass is a total over the belt, and a labels file gives one for each image"
    return "" if any(frame.image for frame in pair.frames) else "its images are not stored"


def _truth(pair: Pair) -> dict[str, float]:
    if isinstance(truth := pair.truth, Curve):
        return {
            f"passing_{s:g}": p for s, p in zip(truth.sieves_mm, truth.passing_pct, strict=True)
        }
    return {QUANTITIES[pair.quantity].column: truth}


def model_file(version: ModelVersion) -> bytes:
    """With all of the set-up that it was made under, so that it reads the same anywhere."""
    model, stream = load_model(version), version.stream
    needs = Needs([version.quantity], outliner_of(version), model.method.setup.pretrained)
    setup = needs.camera(stream.setup_at(version.learnt_until or timezone.now()))
    whole = structs.replace(model, method=structs.replace(model.method, setup=setup))
    return modelfile.dumps(QUANTITIES[version.quantity], [whole])


@transaction.atomic
def upload_model(stream: Stream, data: bytes, by: str) -> ModelVersion:
    """It stands by as the challenger. The file holds only numbers, so nothing in it can run."""
    if (quantity := modelfile.quantity_of(data)) not in stream.quantities:
        raise BadInput(f"This model estimates {quantity[:20]}, which the stream does not measure.")
    models = modelfile.loads(QUANTITIES[quantity], data)
    if len(models) != 1 or models[0].method.target:
        raise BadInput(f"This is not one model of {quantity}. Upload a file from 'beltlab train'.")
    model, own = models[0], stream.current_setup.camera
    parts = ("outline_weights", "particle_model", "sam")
    if any(getattr(model.method.setup, part) != getattr(own, part) for part in parts):
        raise BadInput(
            "It outlines or weighs stones otherwise than the stream. Give the file under Set-up."
        )
    if model.method.setup.pretrained and not settings.PRETRAINED:
        raise BadInput("This server uses no pretrained network. Train with --no-pretrained.")
    _try_out(stream, quantity, model)
    stream.lock()
    version = register_foreign(stream, quantity, model, stream.material_id_at(timezone.now()))
    challenge(version, by)
    audit(by, f"Uploaded {version} for {quantity} on {stream}.", stream.plant_id)
    return version


def register_foreign(
    stream: Stream, quantity: str, model: Model, material_id: int | None, **facts: Any
) -> ModelVersion:
    """It may have learnt from any sample so far, so only later ones can score it."""
    facts |= {"learnt_until": timezone.now(), "view": stream.current_setup.view}
    return register(stream, quantity, model, material_id=material_id, is_foreign=True, **facts)


def _try_out(stream: Stream, quantity: str, model: Model) -> None:
    """Arrays that do not fit each other show only in use."""
    latest = list(stream.frames.order_by("-captured_at").values_list("pk", flat=True)[:20])
    for row in FrameFeatures.objects.filter(frame__in=latest, quantity=quantity):
        try:
            features = row.load()
            if isinstance(features, SurfaceFeatures) and isinstance(model, CurveModel):
                # Any network's features will do to try the arrays. The answer is not used.
                features = structs.replace(features, network=model.network or features.network)
            json.dumps(model.estimate([features]).as_answer().as_json(), allow_nan=False)
        except Refusal:
            continue
        except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError):
            raise BadInput("This model is damaged: it fails on the stream's frames.") from None
