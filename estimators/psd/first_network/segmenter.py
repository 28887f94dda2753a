"""Outlining with the first network in torch."""

from functools import lru_cache
from pathlib import Path

import torch

from estimators.compute.hardware import hardware
from estimators.compute.threads import network_lock
from estimators.files.disk import Blob
from estimators.psd.first_network.network import OutlineNet, as_input
from estimators.psd.first_network.segmenting import FirstSegmenting
from estimators.psd.outlining.weights import load_weights
from estimators.values.arrays import Floats, Image

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")


def ready_network(weights: Blob | None) -> OutlineNet:
    """Build the network to run, with the given weights or else the shipped ones."""
    network = OutlineNet()
    load_weights(network, weights, SHIPPED_WEIGHTS)
    network.fold_normalisation()
    return network


class FirstSegmenter(FirstSegmenting):
    """Outlines regions with the shipped weights, or with the given ones."""

    def __init__(self, weights: Blob | None = None) -> None:
        self._network = ready_network(weights)
        device, dtype = hardware()
        self._network.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        super().__init__(self._blocks)

    @torch.inference_mode()
    def _blocks(self, image: Image) -> Floats:
        device, dtype = hardware()
        with network_lock:
            blocks = self._network(as_input(image[None], device, dtype))
        return blocks[0].permute(1, 2, 0).cpu().float().numpy()


@lru_cache(maxsize=8)
def segmenter_with(weights: Blob | None) -> FirstSegmenter:
    return FirstSegmenter(weights)
