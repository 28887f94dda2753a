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
MIDDLE_LAYER = 9


@cache
def is_available() -> bool:
    """Tell whether the network can be had, and download it if need be."""
    if not is_installed():
        return False
    try:
        load_pretrained(NAME, "Dinov2Model")
    except BadInput as error:
        log.warning("Training without pretrained features. %s", error)
        return False
    return True


def appearance(region: Image) -> Floats:
    """Give DINOv2's summary of an RGB region, and three means over its patches, as (1536,).

    Unlike the summary, the means add up over pieces.
    """
    import torch

    from estimators.compute.hardware import hardware

    # The patches keep their number, and the region its shape as far as 9 to 1.
    stretch = float(np.clip(np.sqrt(region.shape[1] / region.shape[0]), 1 / 3, 3))
    width = PATCH_PX * round(PATCHES_A_SIDE * stretch)
    height = PATCH_PX * round(PATCHES_A_SIDE * (1 / stretch))
    with torch.inference_mode():
        pixels = normalised(region, (width, height)).to(hardware().device)
        model = load_pretrained(NAME, "Dinov2Model")
        output = model(pixels, output_hidden_states=True)
        # The first token is the summary, and the others are the patches.
        summary = output.last_hidden_state[0, 0]
        patches = output.last_hidden_state[0, 1:]
        earlier_patches = model.layernorm(output.hidden_states[MIDDLE_LAYER])[0, 1:]
        parts = [
            summary,
            patches.relu().mean(0),
            (-patches).relu().mean(0),
            earlier_patches.mean(0),
        ]
        return torch.cat(parts).half().cpu().numpy()
