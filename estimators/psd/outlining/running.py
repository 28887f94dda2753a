"""Running the networks on whatever this machine has: a GPU, int8 on x86, or plain floats."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from estimators.compute.hardware import computes_in_int8, hardware
from estimators.compute.threads import network_lock
from estimators.psd.outlining.fields import BLOCK_PX, CHANNEL_STEPS, ZERO
from estimators.psd.outlining.int8 import Int8Network
from estimators.psd.outlining.network import UNet
from estimators.psd.outlining.pyramid import padded
from estimators.values.arrays import Image

GPU_BATCH_PIXELS = 40_000_000
"""A batch holds at most this many, unless a single image has more."""


@dataclass(frozen=True, eq=False)
class _WaitingImage:
    pixels: Tensor
    blocks: Future[Tensor] = field(default_factory=Future)
    """What the network says of it, once any thread has run its batch."""


class NetworkRunner:
    """One network, for any number of threads. On a GPU, those that wait are served in one batch."""

    def __init__(self, network: UNet) -> None:
        """Take the network over. It cannot be trained afterwards."""
        self._device, dtype = hardware()
        self._waiting: list[_WaitingImage] = []
        make_ready(network)
        self._forward: Callable[[Tensor], Tensor]
        if computes_in_int8():
            self._forward = Int8Network(network)
        else:
            network.to(self._device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._forward = partial(_in_floats, network, dtype)

    def __call__(self, image: Image) -> Image:
        """Turn (height, width, 3) pixels into (height / 4, width / 4, CHANNELS) bytes."""
        height, width = image.shape[:2]
        own = _WaitingImage(torch.from_numpy(padded(image)).to(self._device))
        self._waiting.append(own)
        with network_lock:
            # The thread before may have taken this image into its own batch.
            if not own.blocks.done():
                self._run(self._take_batch_with(own))
        blocks = own.blocks.result()[: height // BLOCK_PX, : width // BLOCK_PX]
        return blocks.cpu().numpy()

    @property
    def _takes_batches(self) -> bool:
        """Whether batches pay. A processor gains nothing from them."""
        return self._device.type == "cuda"

    def _take_batch_with(self, own: _WaitingImage) -> list[_WaitingImage]:
        """Take an image off the waiting list, with others of its shape if batches pay."""
        batch = [own]
        if self._takes_batches:
            shape = own.pixels.shape
            # Other threads add to the list meanwhile, so a copy is read.
            alike = [other for other in self._waiting.copy() if other.pixels.shape == shape]
            alike.remove(own)
            height, width, _ = shape
            fitting = max(GPU_BATCH_PIXELS // (height * width), 1)
            most = min(1 + len(alike), fitting)
            # cuDNN plans anew for each size of batch, so the sizes are only the powers of two.
            batch_size = 2 ** int(np.log2(most))
            batch += alike[: batch_size - 1]
        for image in batch:
            self._waiting.remove(image)
        return batch

    @torch.inference_mode()
    def _run(self, batch: list[_WaitingImage]) -> None:
        """Give each image its blocks, or the error, which its own thread then raises."""
        try:
            if len(batch) == 1:
                pixels = batch[0].pixels[None]  # Stacking would copy it.
            else:
                pixels = torch.stack([image.pixels for image in batch])
            results = self._forward(pixels).permute(0, 2, 3, 1)
        except Exception as error:
            for image in batch:
                image.blocks.set_exception(error)
            return
        for image, blocks in zip(batch, results, strict=True):
            image.blocks.set_result(blocks)


@torch.no_grad()
def make_ready(network: UNet) -> None:
    """Turn a network that can be trained into one that runs, in place."""
    for layer in network.layers().values():
        layer.fold_normalisation()
    # The head is scaled so that each channel comes out in its own steps, and fits a byte.
    head = network.head
    steps = torch.tensor(CHANNEL_STEPS)
    assert head.conv.bias is not None
    head.conv.weight /= steps[:, None, None, None]
    head.conv.bias /= steps
    head.reach.fill_(255 - ZERO)


def _in_floats(network: UNet, dtype: torch.dtype, images: Tensor) -> Tensor:
    """Run a network in floats, and give the bytes that an `Int8Network` would give."""
    steps = network(network.as_input(images, dtype))
    return steps.round_().add_(ZERO).clamp_(0, 255).to(torch.uint8)
