"""A small U-Net that says, for each 2 x 2 pixel cell, what `fields.py` defines."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from estimators.values.arrays import Image

WIDTHS = (32, 64, 96, 128, 128)
"""Channels at strides 4, 8, 16, 32 and 64."""
DEPTHS = (0, 1, 2, 1, 1)
SIDE_STEP_PX = 64
"""An input's sides are multiples of this."""


class FirstLayer(nn.Sequential):
    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__(conv, nn.BatchNorm2d(conv.out_channels))


def _conv(inputs: int, outputs: int, stride: int = 1) -> FirstLayer:
    return FirstLayer(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False))


class FirstResidual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first, self.second = _conv(width, width), _conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.second(self.first(x).relu_()).add_(x))


class FirstUpsampling(nn.Module):
    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = FirstLayer(nn.Conv2d(coarse, fine, 1, bias=False))
        self.mix = _conv(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        joined = functional.interpolate(self.narrow(coarse), scale_factor=2).add_(fine)
        return torch.relu_(self.mix(joined))


class OutlineNet(nn.Module):
    """Nearly all the work is done at a quarter of the resolution or less, for speed on a CPU."""

    def __init__(self) -> None:
        super().__init__()
        # Four neighbouring pixels count as one with twelve channels: the same bytes in memory,
        # and a shape that CPU convolutions run twice as fast as three channels.
        stem = FirstLayer(nn.Conv2d(12, WIDTHS[0], (8, 3), (4, 1), (2, 1), bias=False))
        stages = [nn.Sequential(stem, nn.ReLU(True), _conv(WIDTHS[0], WIDTHS[0]), nn.ReLU(True))]
        for inputs, width, depth in zip(WIDTHS, WIDTHS[1:], DEPTHS[1:], strict=False):
            blocks = [FirstResidual(width) for _ in range(depth)]
            stages.append(nn.Sequential(_conv(inputs, width, 2), nn.ReLU(True), *blocks))
        self.down = nn.ModuleList(stages)
        self.up = nn.ModuleList(map(FirstUpsampling, WIDTHS[:0:-1], WIDTHS[-2::-1]))
        self.head = nn.Conv2d(WIDTHS[0], 16, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        """From `as_input` to fields of shape (batch, height / 2, width / 2, 4)."""
        skips = []
        for stage in self.down:
            x = stage(x)
            skips.append(x)
        skips.pop()
        for rise in self.up:
            x = rise(x, skips.pop())
        cells = self.head(x).permute(0, 2, 3, 1)
        batch, rows, columns, _ = cells.shape
        cells = cells.reshape(batch, rows, columns, 2, 8).transpose(2, 3)
        return cells.reshape(batch, 2 * rows, 2 * columns, 4)

    def fold_normalisation(self) -> None:
        """Merge each batch norm into its convolution. The network cannot be trained afterwards."""
        for layer in self.eval().modules():
            if isinstance(layer, FirstLayer):
                layer[0] = nn.utils.fuse_conv_bn_eval(layer[0], layer[1])  # type: ignore[arg-type,type-var]
                del layer[1]


def as_input(images: Image, device: torch.device, dtype: torch.dtype) -> Tensor:
    """A (batch, height, width, 3) uint8 array as the network takes it, centred on mid-grey."""
    batch, height, width, _ = images.shape
    signed = torch.from_numpy((images ^ 128).view(np.int8)).to(device)
    return signed.reshape(batch, height, width // 4, 12).permute(0, 3, 1, 2).to(dtype)
