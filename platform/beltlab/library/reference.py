"""Correcting each face by a photo of the reference piece."""

import logging
import math
from collections.abc import Callable, Mapping

from beltlab.library.inputs import is_one_image, photos_in
from beltlab.library.options import EstimateOptions, optional_number
from estimators.errors import BadInput, Refusal
from estimators.files.photos import setup_for
from estimators.learning.models import Model
from estimators.learning.reference import CabinetState
from estimators.quantity import Quantity
from estimators.values.features import Features

log = logging.getLogger("estimators")


def corrector(
    quantity: Quantity, model: Model, camera: Mapping[str, object], options: EstimateOptions
) -> Callable[[Features], Features]:
    """Give the function that adds the check to a face's features, and log what the check found."""
    reference = options.get("reference")
    content_pct = optional_number("reference_pct", options.get("reference_pct"))
    if reference is None and content_pct is None:
        return lambda features: features
    if reference is None or content_pct is None or not math.isfinite(content_pct):
        raise BadInput("Give --reference IMAGE together with its content, --reference-pct X.")
    method = quantity.estimator.reference
    if method is None:
        raise BadInput(f"--reference is for a content, such as copper, and not {quantity.name}.")
    if not is_one_image(reference):
        raise BadInput("The reference cannot be used: it must be one image.")

    (given,) = photos_in([reference])
    name = given.photo.name
    setup = setup_for(camera, None, model.method.setup)
    try:
        piece = quantity.measure(given.read(setup.decoding), setup)
    except (BadInput, Refusal) as reason:
        raise BadInput(f"The reference {name} cannot be used: {reason}") from None
    finding = method.judge(model, piece, content_pct)
    if finding.state == CabinetState.UNJUDGED:
        raise BadInput(f"The reference {name} cannot be used: {finding.reason}.")
    log.info("The cabinet is %s.", finding.state.replace("_", " "))
    return lambda features: method.attach(features, piece, content_pct)
