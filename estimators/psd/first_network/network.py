"""A small U-Net that says, for each 2 x 2 pixel cell, what `fields.py` defines."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from estimators.psd.outlining.fields import FIELDS
from estimators.psd.outlining.network import DownAndUp
from estimators.values.arrays import Image

WIDTHS = (32, 64, 96, 128, 128)
"""Channels at strides 4, 8, 16, 32 and 64."""
DEPTHS = (1, 2, 1, 1)
"""Residual blocks in each stage after the first."""


class FirstLayer(nn.Sequential):
    """A convolution and its batch norm."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__(conv, nn.BatchNorm2d(conv.out_channels))


def _conv(inputs: int, outputs: int, stride: int = 1) -> FirstLayer:
    return FirstLayer(nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False))


class FirstResidual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _conv(width, width)
        self.second = _conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.first(x).relu_()
        return torch.relu_(self.second(hidden).add_(x))


class FirstUpsampling(nn.Module):
    """Doubles the resolution, and adds the detail that the way down had at that resolution."""

    def __init__(self, coarse: int, fine: int) -> None:
        super().__init__()
        self.narrow = FirstLayer(nn.Conv2d(coarse, fine, 1, bias=False))
        self.mix = _conv(fine, fine)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        joined = functional.interpolate(self.narrow(coarse), scale_factor=2).add_(fine)
        return torch.relu_(self.mix(joined))


class OutlineNet(DownAndUp):
    """The U-Net. For speed on a CPU, it works at a quarter of the resolution or less."""

    def __init__(self) -> None:
        super().__init__()
        # Four neighbouring pixels count as one with twelve channels: the same bytes in memory,
        # and a shape that CPU convolutions run twice as fast as three channels.
        stem = nn.Conv2d(12, WIDTHS[0], (8, 3), stride=(4, 1), padding=(2, 1), bias=False)
        first_stage = nn.Sequential(
            FirstLayer(stem),
            nn.ReLU(inplace=True),
            _conv(WIDTHS[0], WIDTHS[0]),
            nn.ReLU(inplace=True),
        )
        self.down = nn.ModuleList([first_stage])
        for (inputs, width), depth in zip(pairwise(WIDTHS), DEPTHS, strict=True):
            blocks = [FirstResidual(width) for _ in range(depth)]
            halving = _conv(inputs, width, stride=2)
            self.down.append(nn.Sequential(halving, nn.ReLU(inplace=True), *blocks))
        self.up = nn.ModuleList()
        for coarse, fine in pairwise(reversed(WIDTHS)):
            self.up.append(FirstUpsampling(coarse, fine))
        # Each place of the head gives the fields of 2 x 2 cells.
        self.head = nn.Conv2d(WIDTHS[0], 4 * FIELDS, 3, padding=1)

    def fold_normalisation(self) -> None:
        """Merge each batch norm into its convolution. The network cannot be trained afterwards."""
        for layer in self.eval().modules():
            if isinstance(layer, FirstLayer):
                layer[0] = nn.utils.fuse_conv_bn_eval(layer[0], layer[1])  # type: ignore[arg-type,type-var]
                del layer[1]


def as_input(images: Image, device: torch.device, dtype: torch.dtype) -> Tensor:
    """Turn (batch, height, width, 3) pixels into (batch, 12, height, width / 4) about mid-grey."""
    batch, height, width, _ = images.shape
    # Flipping the top bit and reading the byte as signed subtracts 128.
    signed = torch.from_numpy((images ^ 128).view(np.int8)).to(device)
    return signed.reshape(batch, height, width // 4, 12).permute(0, 3, 1, 2).to(dtype)
