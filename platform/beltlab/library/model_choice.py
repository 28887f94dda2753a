"""The model that `estimate` uses, and whether the other options fit it."""

import logging

from beltlab.library.camera import sieves_in
from beltlab.library.options import EstimateOptions, as_path, optional_text
from beltlab.library.trained_models import TrainedModel
from estimators.errors import BadInput
from estimators.files.photos import load_model, read_model
from estimators.learning.models import Model
from estimators.psd.model import CurveModel
from estimators.psd.networks import FIRST_NETWORK
from estimators.quantity import Quantity

log = logging.getLogger("estimators")


def open_model(kind: str, given: object) -> Model:
    """Open a model file, or what `train` returned."""
    if isinstance(given, TrainedModel):
        return load_model(kind, given.data)
    return read_model(kind, as_path("model", given))


def choose_model(quantity: Quantity, given: object, options: EstimateOptions) -> Model:
    """Open the given model or take the shipped one, and refuse the options that do not fit it."""
    model = quantity.estimator.untrained
    if given is not None:
        model = open_model(quantity.name, given)
    if model is None:
        raise BadInput(f"Give --model FILE, as 'beltlab train {quantity.name}' writes it.")

    if options.get("overlays") and quantity.estimator.overlay is None:
        raise BadInput(f"There is no overlay for {quantity.name}.")

    target = optional_text("target", options.get("target"))
    trained_on = model.method.target or quantity.column
    if target is not None and target != trained_on:
        raise BadInput(f"The model was not trained on '{target}'.")

    sieves_mm = sieves_in(options)
    if not isinstance(model, CurveModel):
        if sieves_mm or options.get("masks") or options.get("stones") or options.get("sam"):
            raise BadInput("--sieves, --masks, --stones and --sam are for psd only.")
        return model
    if model.network == FIRST_NETWORK:
        log.warning("%s is of Beltlab 0.1, and its curves erase oversize. Train it again.", given)
    if not sieves_mm:
        return model
    for sieve_mm in sieves_mm:
        if not model.knows(sieve_mm):
            raise BadInput(f"The model's sieve results did not reach {sieve_mm:g} mm.")
    return model.on_sieves(sieves_mm)
