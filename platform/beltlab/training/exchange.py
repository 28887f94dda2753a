"""Model files, on their way to and from the command line."""

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from msgspec import structs

from beltlab.accounts.audit import audit
from beltlab.estimates.measuring import Needs
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load_model, outliner_of, register_foreign, store_model
from beltlab.streams.models import Stream
from beltlab.training.gate import challenge
from beltlab.training.tryout import objection_to
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.learning.models import Model
from estimators.quantities import QUANTITIES


def model_file(version: ModelVersion) -> bytes:
    """Write it with all the set-up that it was made under, so that it reads the same anywhere."""
    model = load_model(version)
    needs = Needs([version.quantity], outliner_of(version), model.method.setup.pretrained)
    setup = needs.camera(version.stream.setup_at(version.learnt_until or timezone.now()))
    method = structs.replace(model.method, setup=setup)
    return modelfile.dumps(QUANTITIES[version.quantity], [structs.replace(model, method=method)])


def upload_model(stream: Stream, data: bytes, by: str) -> ModelVersion:
    """Make a model file the challenger. The file holds only numbers, so nothing in it can run."""
    quantity = modelfile.quantity_of(data)
    if quantity not in stream.quantities:
        message = _("This model estimates {quantity}, which the stream does not measure.")
        raise BadInput(message.format(quantity=quantity[:20]))
    models = modelfile.loads(QUANTITIES[quantity], data)
    if len(models) != 1 or models[0].method.target:
        message = _("This is not one model of {quantity}. Upload a file from 'beltlab train'.")
        raise BadInput(message.format(quantity=quantity))
    (model,) = models
    _check_setup(stream, model)
    material_id = stream.material_id_at(timezone.now())
    objection = objection_to(model, stream, quantity, material_id)
    if objection:
        raise BadInput(objection)

    stored = store_model(quantity, model)
    with transaction.atomic():
        stream.lock()
        version = register_foreign(stream, stored, material_id)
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
            _("It outlines or weighs stones otherwise than the stream. Give the file under Set-up.")
        )
    if theirs.pretrained and not settings.PRETRAINED:
        raise BadInput(_("This server uses no pretrained network. Train with --no-pretrained."))
