"""What a pretrained vision transformer sees in a frame: it knows a salad from a steak."""

import logging
from functools import cache

import numpy as np

from estimators.compute.pretrained import is_installed, load_pretrained, normalised
from estimators.errors import BadInput
from estimators.values.arrays import Floats, Image

log = logging.getLogger(__name__)

NAME = "facebook/dinov2-small"
PATCH_PX = 14
PATCHES_A_SIDE = 16


@cache
def is_available() -> bool:
    """Downloads the network if need be. Training goes on without it where it cannot be had."""
    if not is_installed():
        return False
    try:
        load_pretrained(NAME, "Dinov2Model")
    except BadInput as error:
        log.warning("Training without pretrained features. %s", error)
        return False
    return True


def appearance(region: Image) -> Floats:
    """DINOv2's summary of the image, and means over its patches, which add up over pieces."""
    import torch

    from estimators.compute.hardware import hardware

    aspect = float(np.clip(np.sqrt(region.shape[1] / region.shape[0]), 1 / 3, 3))
    width, height = (PATCH_PX * round(PATCHES_A_SIDE * side) for side in (aspect, 1 / aspect))
    with torch.inference_mode():
        pixels = normalised(region, (width, height)).to(hardware()[0])
        model = load_pretrained(NAME, "Dinov2Model")
        seen = model(pixels, output_hidden_states=True)
        summary, patches = seen.last_hidden_state[0, 0], seen.last_hidden_state[0, 1:]
        earlier = model.layernorm(seen.hidden_states[9])[0, 1:]
        means = [part.mean(0) for part in (patches.relu(), (-patches).relu(), earlier)]
        return torch.cat([summary, *means]).half().cpu().numpy()
