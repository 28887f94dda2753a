"""Which outline network measures a frame. A calibration holds only for the one it learnt from.

A network's number stands for its weights, its tracing and the features that are made of its
outlines. A change to any of those needs a new number, and the old one must go on working.
"""

from estimators.files.disk import Blob
from estimators.imaging.camera import Setup

FIRST_NETWORK = 1
"""Of Beltlab 0.1. It lives on in `first_network/`."""


def network_of(setup: Setup) -> int:
    """The set-up's network, unless it has weights that were fine-tuned from another."""
    if setup.outline_weights:
        return _network_of_weights(setup.outline_weights)
    return setup.network


def _network_of_weights(weights: Blob) -> int:
    # A safetensors file starts with the length of its header, which names the tensors.
    header = weights[8 : 8 + int.from_bytes(weights[:8], "little")]
    if b'"thorough.' in header:
        return 2
    return FIRST_NETWORK
