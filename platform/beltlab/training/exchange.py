"""Model files, on their way to and from the command line."""

import json

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from msgspec import structs

from beltlab.accounts.audit import audit
from beltlab.estimates.measuring import Needs
from beltlab.estimates.models import FrameFeatures
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model, outliner_of, register_foreign
from beltlab.streams.models import Stream
from beltlab.training.gate import challenge
from estimators.errors import BadInput, Refusal
from estimators.files import modelfile
from estimators.learning.models import Model
from estimators.psd.features import SurfaceFeatures
from estimators.psd.model import CurveModel
from estimators.quantities import QUANTITIES

TRIED_FRAMES = 20
"""An uploaded model is tried on this many of the stream's latest frames."""


def model_file(version: ModelVersion) -> bytes:
    """Write it with all the set-up that it was made under, so that it reads the same anywhere."""
    model = load_model(version)
    needs = Needs([version.quantity], outliner_of(version), model.method.setup.pretrained)
    setup = needs.camera(version.stream.setup_at(version.learnt_until or timezone.now()))
    method = structs.replace(model.method, setup=setup)
    return modelfile.dumps(QUANTITIES[version.quantity], [structs.replace(model, method=method)])


@transaction.atomic
def upload_model(stream: Stream, data: bytes, by: str) -> ModelVersion:
    """Make a model file the challenger. The file holds only numbers, so nothing in it can run."""
    quantity = modelfile.quantity_of(data)
    if quantity not in stream.quantities:
        raise BadInput(f"This model estimates {quantity[:20]}, which the stream does not measure.")
    models = modelfile.loads(QUANTITIES[quantity], data)
    if len(models) != 1 or models[0].method.target:
        raise BadInput(f"This is not one model of {quantity}. Upload a file from 'beltlab train'.")
    (model,) = models
    _check_setup(stream, model)
    _try_out(stream, quantity, model)

    stream.lock()
    version = register_foreign(stream, quantity, model, stream.material_id_at(timezone.now()))
    challenge(version, by)
    audit(by, f"Uploaded {version} for {quantity} on {stream}.", stream.plant_id)
    return version


def _check_setup(stream: Stream, model: Model) -> None:
    """Raise `BadInput` unless the stream measures the features that the model reads."""
    theirs = model.method.setup
    ours = stream.current_setup.camera
    if (
        theirs.outline_weights != ours.outline_weights
        or theirs.particle_model != ours.particle_model
        or theirs.sam != ours.sam
    ):
        raise BadInput(
            "It outlines or weighs stones otherwise than the stream. Give the file under Set-up."
        )
    if theirs.pretrained and not settings.PRETRAINED:
        raise BadInput("This server uses no pretrained network. Train with --no-pretrained.")


def _try_out(stream: Stream, quantity: str, model: Model) -> None:
    """Raise `BadInput` for a damaged model. Arrays that do not fit each other show only in use."""
    newest_first = stream.frames.order_by("-captured_at").values_list("pk", flat=True)
    frame_ids = list(newest_first[:TRIED_FRAMES])
    for row in FrameFeatures.objects.filter(frame__in=frame_ids, quantity=quantity):
        try:
            features = row.load()
            if isinstance(features, SurfaceFeatures) and isinstance(model, CurveModel):
                # Any network's features will do to try the arrays. The answer is not used.
                features = structs.replace(features, network=model.network or features.network)
            answer = model.estimate([features]).as_answer()
            json.dumps(answer.as_json(), allow_nan=False)
        except Refusal:
            continue
        except (ArithmeticError, AssertionError, LookupError, TypeError, ValueError):
            raise BadInput("This model is damaged: it fails on the stream's frames.") from None
