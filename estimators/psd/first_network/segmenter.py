"""Running the first outline network over a frame of any size."""

from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch
from safetensors import SafetensorError

from estimators.compute.hardware import hardware
from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.psd.cells import Cells
from estimators.psd.first_network.boulders import SHRINK, join_boulders, may_have_boulders
from estimators.psd.first_network.network import SIDE_STEP_PX, OutlineNet, as_input
from estimators.psd.first_network.tracing import trace
from estimators.psd.outlining.fields import CELL_PX
from estimators.psd.outlining.running import turn
from estimators.values.arrays import Floats, Image

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
ENLARGED_PIXELS = 2_400_000
"""Smaller images are enlarged towards this size: it finds smaller stones, and there is time."""
MAX_ZOOM = 1.5
SECOND_LOOK_PIXELS = 2_500_000
"""Up to this size an image is also looked at upside down, and the two views are averaged."""
STRIP_PIXELS = 20_000_000
"""Larger images go through in strips, to bound the memory."""
CONTEXT_PX = 512
"""A strip is given this much of its neighbours: about all that the network can see."""


def network_from(weights: Blob | None) -> OutlineNet:
    """The shipped network, or one with the given weights."""
    network = OutlineNet()
    try:
        data = bytes(weights) if weights else SHIPPED_WEIGHTS.read_bytes()
        network.load_state_dict(safetensors.torch.load(data))
    except (SafetensorError, RuntimeError):
        raise BadInput("The outline weights do not fit this Beltlab's network.") from None
    return network


class FirstSegmenter:
    def __init__(self, weights: Blob | None = None) -> None:
        self._network = network_from(weights)
        self._network.fold_normalisation()
        self._network.to(*hardware(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, image: Image) -> Cells:
        height, width = image.shape[:2]
        zoom = float(np.clip(np.sqrt(ENLARGED_PIXELS / (height * width)), 1, MAX_ZOOM))
        if zoom > 1:
            size = [CELL_PX * round(side * zoom / CELL_PX) for side in (width, height)]
            image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
        fields = self.fields(image)
        if image.shape[0] * image.shape[1] <= SECOND_LOOK_PIXELS:
            upside_down = self.fields(cv2.flip(image, -1))
            fields = (fields + upside_down[::-1, ::-1] * np.array([1, 1, -1, -1], np.float32)) / 2
        labels = trace(fields)
        if may_have_boulders(labels):
            small = [CELL_PX * -(-cells // SHRINK) for cells in labels.shape[::-1]]
            shrunken = cv2.resize(image, small, interpolation=cv2.INTER_AREA)
            labels = join_boulders(labels, trace(self.fields(shrunken)))
        return Cells(labels, (width / labels.shape[1], height / labels.shape[0]))

    def fields(self, image: Image) -> Floats:
        """Particles are traced only on the joined fields, so strips leave no seams."""
        height, width = image.shape[:2]
        step = (
            max(STRIP_PIXELS // width - 2 * CONTEXT_PX, CONTEXT_PX) // SIDE_STEP_PX * SIDE_STEP_PX
        )
        if height <= step + 2 * CONTEXT_PX:
            return self._forward(image)
        fields = np.empty((height // CELL_PX, width // CELL_PX, 4), np.float32)
        for top in range(0, height, step):
            above = min(top, CONTEXT_PX)
            strip = self._forward(image[top - above : top + step + CONTEXT_PX])
            fields[top // CELL_PX :][: step // CELL_PX] = strip[above // CELL_PX :][
                : step // CELL_PX
            ]
        return fields

    @torch.inference_mode()
    def _forward(self, image: Image) -> Floats:
        rows, columns = (side // CELL_PX for side in image.shape[:2])
        below, beside = (-side % SIDE_STEP_PX for side in image.shape[:2])
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        with turn:
            output = self._network(as_input(image[None], *hardware()))
        return output[0, :rows, :columns].cpu().float().contiguous().numpy()


@lru_cache(maxsize=8)
def segmenter_with(weights: Blob | None) -> FirstSegmenter:
    return FirstSegmenter(weights)
