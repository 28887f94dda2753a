"""Running the outline network over a frame of any size."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import torch

from estimators.arrays import Floats, Image
from estimators.psd.outlining.fields import CELL_PX, decode
from estimators.psd.outlining.network import SIDE_STEP_PX, OutlineNet, as_input, hardware
from estimators.psd.particles import Cells

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")
ENLARGED_PIXELS = 1_500_000
"""Smaller images are enlarged towards this size: it finds smaller stones, and there is time."""
MAX_ZOOM = 1.5


def weights_of(network: OutlineNet) -> dict[str, Floats]:
    """Kernels in half precision, which halves the file and changes no outline."""
    return {
        name: (tensor.half() if tensor.ndim == 4 else tensor).cpu().contiguous().numpy()
        for name, tensor in network.state_dict().items()
    }


def network_from(weights: Mapping[str, Floats]) -> OutlineNet:
    network = OutlineNet()
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network


class Segmenter:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._network = network_from(weights)
        self._network.fold_normalisation()
        self._network.to(*hardware(), memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, image: Image) -> Cells:
        height, width = image.shape[:2]
        zoom = float(np.clip(np.sqrt(ENLARGED_PIXELS / (height * width)), 1, MAX_ZOOM))
        if zoom > 1:
            size = [CELL_PX * round(side * zoom / CELL_PX) for side in (width, height)]
            image = cv2.resize(image, size, interpolation=cv2.INTER_CUBIC)
        labels = decode(self.fields(image))
        return Cells(labels, (width / labels.shape[1], height / labels.shape[0]))

    @torch.inference_mode()
    def fields(self, image: Image) -> Floats:
        """The whole image goes through at once, so there are no tiles and no seams."""
        rows, columns = (side // CELL_PX for side in image.shape[:2])
        below, beside = (-side % SIDE_STEP_PX for side in image.shape[:2])
        if below or beside:
            image = cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT)
        output = self._network(as_input(image[None], *hardware()))
        return output[0, :rows, :columns].float().contiguous().cpu().numpy()


@cache
def shipped_segmenter() -> Segmenter:
    return Segmenter(safetensors.numpy.load_file(SHIPPED_WEIGHTS))
