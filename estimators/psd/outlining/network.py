"""The two U-Nets that outline stones. Both say what `fields.py` defines.

The thorough one judges views of up to about a megapixel. The quick one costs a fifteenth as much
for each pixel, and finds the small stones in larger views.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from estimators.psd.outlining.fields import CHANNELS
from estimators.psd.outlining.pyramid import MID_GREY

GREY_STEP = 1 / 58
"""A network takes (pixel - MID_GREY) * GREY_STEP, which is about what ImageNet's networks take."""


class Layer(nn.Module):
    """A convolution, and all that is done to its result.

    `int8.py` has its twin in 8 bits, and `portable/int8_graph.py` one that writes it as ONNX.
    """

    reach: Tensor
    """How far from zero the results go. `int8.calibrate` measures it."""

    def __init__(self, conv: nn.Conv2d, relu: bool = True, pool: bool = False) -> None:
        super().__init__()
        self.conv = conv
        self.norm: nn.Module = nn.Identity()
        if conv.bias is None:
            self.norm = nn.BatchNorm2d(conv.out_channels)
        self.relu = relu
        self.pool = pool
        self.register_buffer("reach", torch.ones(()))

    def forward(self, x: Tensor, added: Tensor | None = None) -> Tensor:
        """Convolve `x`. `added` joins before the ReLU, and has the result's size or half of it."""
        x = self.norm(self.conv(x))
        if added is not None:
            x = x + enlarged_to(added, x.shape[2])
        if self.relu:
            x = torch.relu_(x)
        if self.pool:
            x = functional.max_pool2d(x, 3, stride=2, padding=1)
        return x

    def fold_normalisation(self) -> None:
        """Merge the batch norm into the convolution. The layer cannot be trained afterwards."""
        if isinstance(self.norm, nn.BatchNorm2d):
            self.conv = nn.utils.fuse_conv_bn_eval(self.conv.eval(), self.norm.eval())
            self.norm = nn.Identity()


def enlarged_to(x: Tensor, rows: int) -> Tensor:
    """Double the resolution of (batch, channels, rows, columns), unless it has that many rows."""
    if x.shape[2] == rows:
        return x
    return functional.interpolate(x, scale_factor=2)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True) -> Layer:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return Layer(conv, relu)


class Residual(nn.Module):
    """ResNet's basic block. Where the width changes, it halves the resolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.first = _layer(inputs, outputs, stride=stride)
        self.second = _layer(outputs, outputs)
        self.shortcut: nn.Module = nn.Identity()
        if inputs != outputs:
            self.shortcut = _layer(inputs, outputs, kernel=1, stride=2, relu=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.second(self.first(x), self.shortcut(x))


def _halving(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_layer(inputs, outputs, stride=2), Residual(outputs, outputs))


class Upsampling(nn.Module):
    """Doubles the resolution, with the detail that the way down had at that resolution."""

    def __init__(self, coarse: int, detail: int, outputs: int) -> None:
        super().__init__()
        self.narrow = _layer(coarse, outputs, kernel=1, relu=False)
        self.join = _layer(detail, outputs, kernel=1)
        self.mix = _layer(outputs, outputs)

    def forward(self, coarse: Tensor, detail: Tensor) -> Tensor:
        return self.mix(self.join(detail, self.narrow(coarse)))


class DownAndUp(nn.Module):
    """The path through any U-Net. The first network takes it too, so it must not change."""

    down: nn.ModuleList
    up: nn.ModuleList
    head: nn.Module

    def forward(self, x: Tensor) -> Tensor:
        """Turn what `as_input` gives into (batch, channels, height / 4, width / 4)."""
        details = []
        for stage in self.down:
            x = stage(x)
            details.append(x)
        details.pop()
        for upsampling in self.up:
            x = upsampling(x, details.pop())
        return self.head(x)


class UNet(DownAndUp):
    """A U-Net whose first stage ends at a quarter of the resolution, as does its head.

    The widths are the numbers of channels after each stage down, and after each step up. Its
    first layer takes `pixels_packed` neighbouring pixels as one.
    """

    head: Layer

    def __init__(
        self,
        stages: list[nn.Sequential],
        widths_down: list[int],
        widths_up: list[int],
        head_kernel: int,
        pixels_packed: int,
    ) -> None:
        super().__init__()
        self.pixels_packed = pixels_packed
        self.down = nn.ModuleList(stages)
        self.up = nn.ModuleList()
        *details, bottom = widths_down
        for coarse, outputs in pairwise([bottom, *widths_up]):
            self.up.append(Upsampling(coarse, details.pop(), outputs))
        head = nn.Conv2d(widths_up[-1], CHANNELS, head_kernel, padding=head_kernel // 2)
        self.head = Layer(head, relu=False)

    def arranged(self, images: Tensor) -> Tensor:
        """View (batch, height, width, 3) pixels in the shape that the first layer takes."""
        batch, height, width, _ = images.shape
        packed = images.reshape(batch, height, width // self.pixels_packed, 3 * self.pixels_packed)
        return packed.permute(0, 3, 1, 2)

    def as_input(self, images: Tensor, dtype: torch.dtype) -> Tensor:
        """Turn (batch, height, width, 3) pixels into what `forward` takes."""
        return self.arranged(images).to(dtype).sub_(MID_GREY).mul_(GREY_STEP)

    def layers(self) -> dict[str, Layer]:
        return {name: part for name, part in self.named_modules() if isinstance(part, Layer)}


def _thorough() -> UNet:
    """Build the thorough network. Its first three stages can start from ImageNet's ResNet-18."""
    stem = Layer(nn.Conv2d(3, 64, 7, stride=2, padding=3, bias=False), pool=True)
    stages = [
        nn.Sequential(stem, Residual(64, 64), Residual(64, 64)),
        nn.Sequential(Residual(64, 128), Residual(128, 128)),
        nn.Sequential(Residual(128, 256), Residual(256, 256)),
        _halving(256, 160),
        _halving(160, 160),
    ]
    return UNet(
        stages,
        widths_down=[64, 128, 256, 160, 160],
        widths_up=[160, 128, 96, 64],
        head_kernel=3,
        pixels_packed=1,
    )


def _quick() -> UNet:
    # Four neighbouring pixels count as one with twelve channels: the same bytes in memory, and a
    # shape that CPU convolutions run twice as fast as three channels.
    stem = Layer(nn.Conv2d(12, 24, (8, 3), stride=(4, 1), padding=(2, 1), bias=False))
    stages = [nn.Sequential(stem), _halving(24, 32), _halving(32, 64), _halving(64, 96)]
    return UNet(
        stages,
        widths_down=[24, 32, 64, 96],
        widths_up=[64, 32, 24],
        head_kernel=1,
        pixels_packed=4,
    )


class Networks(nn.Module):
    """What one file of outline weights holds."""

    strictness: Tensor
    """See `trace`. It is not trained, but chosen when a stream is taught."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("strictness", torch.zeros(()))
        self.thorough = _thorough()
        self.quick = _quick()

    @property
    def both(self) -> tuple[UNet, UNet]:
        return self.thorough, self.quick
