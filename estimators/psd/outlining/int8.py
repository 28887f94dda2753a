"""Running a network in 8-bit integers, which an x86 processor does two to four times as fast."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from estimators.psd.outlining.network import GREY_STEP, Layer, UNet, enlarged_to
from estimators.psd.outlining.pyramid import MID_GREY

LARGEST_WEIGHT = 63
"""Seven bits: AVX2 adds two products in 16 bits, which eight-bit weights would overflow."""
CLIPPED_SHARE = 2e-5
"""The share of a layer's results that may lie beyond its reach."""
LEAST_REACH = 1e-3
IMAGES_AT_ONCE = 16


@torch.inference_mode()
def calibrate(network: UNet, images: Tensor) -> None:
    """Set each layer's reach from its results on (count, side, side, 3) typical images."""
    reaches: dict[nn.Module, list[Tensor]] = {layer: [] for layer in network.layers().values()}

    def record_reach(layer: nn.Module, inputs: object, result: Tensor) -> None:
        magnitudes = result.abs().flatten()
        clipped = max(int(CLIPPED_SHARE * len(magnitudes)), 1)
        reaches[layer].append(magnitudes.topk(clipped).values[-1])

    hooks = [layer.register_forward_hook(record_reach) for layer in reaches]
    for batch in images.split(IMAGES_AT_ONCE):
        network(network.as_input(batch, torch.float32))
    for hook in hooks:
        hook.remove()
    for layer in network.layers().values():
        mean_reach = torch.stack(reaches[layer]).mean()
        layer.reach.copy_(mean_reach.clamp(min=LEAST_REACH))


@dataclass(frozen=True)
class Quantised:
    """Unsigned bytes that stand for (values - zero) * step."""

    values: Tensor
    step: float
    zero: int


class Int8Layer(nn.Module):
    """The twin of a `Layer`, which does all its work in one call of oneDNN."""

    def __init__(self, layer: Layer) -> None:
        super().__init__()
        conv = layer.conv
        assert conv.bias is not None
        dilation = [1, 1]
        groups = 1
        self._geometry = (list(conv.stride), list(conv.padding), dilation, groups)
        self._bias = conv.bias.detach()

        whole, self._weight_steps = whole_weights(conv)
        self._weight_zeros = torch.zeros(conv.out_channels, dtype=torch.long)
        self._weights = torch.ops.onednn.qconv_prepack(
            whole, self._weight_steps, 1.0, 0, *self._geometry
        )

        self._activation = "relu" if layer.relu else "none"
        self._pool = layer.pool
        self._step, self._zero = step_and_zero(layer)

    def forward(self, x: Quantised, added: Quantised | None = None) -> Quantised:
        # oneDNN takes some twenty arguments by position. These are the runs that both calls share.
        operands = (x.values, x.step, x.zero, self._weights, self._weight_steps, self._weight_zeros)
        result = (self._bias, *self._geometry, self._step, self._zero, None)
        activation = (self._activation, (), "")
        if added is None:
            values = torch.ops.onednn.qconv_pointwise(*operands, *result, *activation)
        else:
            # The sum is written over what is added, which no later layer reads.
            target = enlarged_to(added.values, x.values.shape[2])
            values = torch.ops.onednn.qconv2d_pointwise.binary(
                *operands, target, *result, added.step, added.zero, "sum", 1.0, *activation
            )
        if self._pool:
            values = _pooled(values)
        return Quantised(values, self._step, self._zero)


def whole_weights(conv: nn.Conv2d) -> tuple[Tensor, Tensor]:
    """Give the weights as whole numbers, and for each output channel the step that they count."""
    weights = conv.weight.detach()
    steps = weights.abs().amax((1, 2, 3)) / LARGEST_WEIGHT + 1e-12
    whole = _rounded_keeping_sums(weights / steps[:, None, None, None])
    return whole.to(torch.int8).contiguous(), steps


def step_and_zero(layer: Layer) -> tuple[float, int]:
    """Say how the bytes of a layer's results count. See `Quantised`."""
    # After a ReLU no result is negative, so the bytes need no room below zero.
    zero = 0 if layer.relu else 128
    return float(layer.reach) / (255 - zero), zero


def _rounded_keeping_sums(kernels: Tensor) -> Tensor:
    """Round (outputs, inputs, rows, columns) weights so that their sums change least.

    Neighbouring inputs are alike and none is negative, so the errors of the sums are those that
    show: first that of all an output's weights, then that of each small kernel.
    """
    exact = kernels.flatten(2)
    output_sums = exact.sum((1, 2)).round()
    kernel_sums = _rounded_to_sums(exact.sum(2), output_sums)
    whole = _rounded_to_sums(exact, kernel_sums)
    return whole.clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT).reshape(kernels.shape)


def _rounded_to_sums(exact: Tensor, sums: Tensor) -> Tensor:
    """Round along the last axis. The values nearest to going the other way make up the sum."""
    whole = exact.round()
    lacking = sums[..., None] - whole.sum(-1, keepdim=True)
    direction = lacking.sign()
    ranks = ((whole - exact) * direction).argsort(-1).argsort(-1)
    return torch.where(ranks < lacking.abs(), whole + direction, whole)


def _pooled(values: Tensor) -> Tensor:
    """Do `max_pool2d(values, 3, 2, 1)` for even sides. That function does not take bytes."""
    # First along the rows and then along the columns: the larger of each pair, then the one before.
    rows = torch.maximum(values[:, :, 0::2], values[:, :, 1::2])
    rows[:, :, 1:].clamp_(min=values[:, :, 1:-1:2])
    pooled = torch.maximum(rows[..., 0::2], rows[..., 1::2])
    pooled[..., 1:].clamp_(min=rows[..., 1:-1:2])
    return pooled


class Int8Network:
    """A copy in 8 bits of a network whose normalisation has been folded."""

    def __init__(self, network: UNet) -> None:
        self._network = copy.deepcopy(network)
        for name, layer in network.layers().items():
            self._network.set_submodule(name, Int8Layer(layer))

    def __call__(self, images: Tensor) -> Tensor:
        """Turn (batch, height, width, 3) pixels into (batch, CHANNELS, rows, columns) bytes."""
        pixels = Quantised(self._network.arranged(images), GREY_STEP, MID_GREY)
        return self._network(pixels).values
