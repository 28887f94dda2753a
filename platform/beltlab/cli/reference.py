"""`beltlab estimate --reference`: correcting each face by a photo of the reference piece."""

import logging
from argparse import Namespace
from collections.abc import Callable

from estimators.errors import BadInput, Refusal
from estimators.files.images import read_image
from estimators.files.photos import KINDS, setup_for
from estimators.learning.models import Model
from estimators.learning.reference import CabinetState
from estimators.values.features import Features

log = logging.getLogger("estimators")


def corrector(arguments: Namespace, model: Model) -> Callable[[Features], Features]:
    """Give the function that adds the check to a face's features, and say what the check found."""
    content_pct = arguments.reference_pct
    if arguments.reference is None and content_pct is None:
        return lambda features: features
    if arguments.reference is None or content_pct is None:
        raise BadInput("Give --reference IMAGE together with its content, --reference-pct X.")
    quantity = KINDS[arguments.kind]
    method = quantity.estimator.reference
    if method is None:
        raise BadInput(f"--reference is for a content, such as copper, and not {quantity.name}.")

    path = arguments.reference
    setup = setup_for(vars(arguments), None, model.method.setup)
    try:
        piece = quantity.measure(read_image(path, setup.decoding), setup)
    except (BadInput, Refusal) as reason:
        raise BadInput(f"The reference {path} cannot be used: {reason}") from None
    finding = method.judge(model, piece, content_pct)
    if finding.state == CabinetState.UNJUDGED:
        raise BadInput(f"The reference {path} cannot be used: {finding.reason}.")
    log.info("The cabinet is %s.", finding.state.replace("_", " "))
    return lambda features: method.attach(features, piece, content_pct)
