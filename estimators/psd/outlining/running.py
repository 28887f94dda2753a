"""Running the networks on whatever this machine has: a GPU, int8 on x86, or plain floats."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial

import cv2
import numpy as np
import torch
from torch import Tensor

from estimators.compute.hardware import computes_in_int8, hardware
from estimators.psd.outlining.fields import BLOCK_PX, CHANNEL_STEPS, ZERO
from estimators.psd.outlining.int8 import Int8Network
from estimators.psd.outlining.network import MID_GREY, SIDE_STEP_PX, UNet
from estimators.values.arrays import Image

GPU_BATCH_PIXELS = 40_000_000

# A network uses the whole processor or card. Threads take turns at it, and do their other work
# meanwhile.
turn = threading.Lock()


@dataclass(frozen=True, eq=False)
class _Request:
    pixels: Tensor
    answer: Future[Tensor] = field(default_factory=Future)


class Runner:
    """One network, for any number of threads. On a GPU, those that wait are served in one batch."""

    def __init__(self, network: UNet) -> None:
        """Takes the network over. It cannot be trained afterwards."""
        self._device, dtype = hardware()
        self._waiting: list[_Request] = []
        for layer in network.layers().values():
            layer.fold_normalisation()
        _count_in_steps(network)
        self._forward: Callable[[Tensor], Tensor]
        if computes_in_int8():
            self._forward = Int8Network(network)
        else:
            network.to(self._device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
            self._forward = partial(_in_floats, network, dtype)

    def __call__(self, image: Image) -> Image:
        """From (height, width, 3) pixels to (height / 4, width / 4, CHANNELS) bytes."""
        height, width = image.shape[:2]
        request = _Request(torch.from_numpy(_padded(image)).to(self._device))
        self._waiting.append(request)
        with turn:
            if not request.answer.done():
                self._serve(self._batch_with(request))
        blocks = request.answer.result()[: height // BLOCK_PX, : width // BLOCK_PX]
        return blocks.cpu().numpy()

    @property
    def _takes_batches(self) -> bool:
        """A processor gains nothing from them."""
        return self._device.type == "cuda"

    def _batch_with(self, request: _Request) -> list[_Request]:
        batch = [request]
        if self._takes_batches:
            height, width, _ = shape = request.pixels.shape
            alike = [other for other in self._waiting[:] if other.pixels.shape == shape]
            alike.remove(request)
            most = min(1 + len(alike), max(GPU_BATCH_PIXELS // (height * width), 1))
            # cuDNN plans anew for each size of batch, so there are only a few.
            batch += alike[: 2 ** int(np.log2(most)) - 1]
        for served in batch:
            self._waiting.remove(served)
        return batch

    @torch.inference_mode()
    def _serve(self, batch: list[_Request]) -> None:
        try:
            if len(batch) == 1:
                images = batch[0].pixels[None]
            else:
                images = torch.stack([request.pixels for request in batch])
            results = self._forward(images).permute(0, 2, 3, 1)
        except Exception as error:
            for request in batch:
                request.answer.set_exception(error)
            return
        for request, result in zip(batch, results, strict=True):
            request.answer.set_result(result)


@torch.no_grad()
def _count_in_steps(network: UNet) -> None:
    """Scale the head so that each channel comes out in its own steps, and fits a byte."""
    head, steps = network.head, torch.tensor(CHANNEL_STEPS)
    assert head.conv.bias is not None
    head.conv.weight /= steps[:, None, None, None]
    head.conv.bias /= steps
    head.reach.fill_(255 - ZERO)


def _in_floats(network: UNet, dtype: torch.dtype, images: Tensor) -> Tensor:
    steps = network(network.as_input(images, dtype))
    return steps.round_().add_(ZERO).clamp_(0, 255).to(torch.uint8)


def _padded(image: Image) -> Image:
    below = -image.shape[0] % SIDE_STEP_PX
    beside = -image.shape[1] % SIDE_STEP_PX
    if below or beside:
        grey = (MID_GREY,) * 3
        return cv2.copyMakeBorder(image, 0, below, 0, beside, cv2.BORDER_CONSTANT, value=grey)
    return np.require(image, requirements=["C", "W"])
