"""Writing a `UNet` as a graph, with the whole numbers that `int8.py` runs it in."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import onnx
from torch import nn

from estimators.psd.outlining.int8 import step_and_zero, whole_weights
from estimators.psd.outlining.network import GREY_STEP, Layer, UNet
from estimators.psd.outlining.pyramid import MID_GREY
from estimators.psd.portable.graph import Graph, geometry

LARGEST_BIAS = 2**30
"""It shares 32 bits with the sum of the products."""


@dataclass(frozen=True)
class _Bytes:
    """A value of the graph: unsigned bytes that stand for (byte - zero) * step."""

    name: str
    step: float
    zero: int
    row_px: int
    """How many of the image's rows one of its own stands for."""


class _GraphLayer(nn.Module):
    """The twin of a `Layer`, which writes its work down in place of doing it."""

    def __init__(self, layer: Layer, graph: Graph) -> None:
        super().__init__()
        self._layer = layer
        self._graph = graph

    def forward(self, x: _Bytes, added: _Bytes | None = None) -> _Bytes:
        # A ReLU needs no node, since bytes with a zero of 0 end there.
        step, zero = step_and_zero(self._layer)
        if added is None:
            result = self._convolved(x, step, zero)
        else:
            result = self._convolved_and_added(x, added, step, zero)
        if not self._layer.pool:
            return result
        pooled = self._graph.add(
            "MaxPool", result.name, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]
        )
        return replace(result, name=pooled, row_px=2 * result.row_px)

    def _convolved(self, x: _Bytes, step: float, zero: int) -> _Bytes:
        graph = self._graph
        conv = self._layer.conv
        assert conv.bias is not None
        weights, finest_steps = whole_weights(conv)
        # The bias counts in the steps of the products. A dead channel's are too fine to hold it.
        bias = conv.bias.detach() / x.step
        weight_steps = finest_steps.maximum(bias.abs() / LARGEST_BIAS)
        weights = (weights * (finest_steps / weight_steps)[:, None, None, None]).round()
        bias = (bias / weight_steps).round()
        name = graph.add(
            "QLinearConv",
            x.name,
            *self._counting(x.step, x.zero),
            graph.constant(weights.numpy().astype(np.int8)),
            graph.constant(weight_steps.numpy()),
            graph.constant(np.zeros(conv.out_channels, np.int8)),
            *self._counting(step, zero),
            graph.constant(bias.numpy().astype(np.int32)),
            **geometry(conv.stride, conv.padding),
        )
        return _Bytes(name, step, zero, x.row_px * conv.stride[0])

    def _convolved_and_added(self, x: _Bytes, added: _Bytes, step: float, zero: int) -> _Bytes:
        # oneDNN adds before it rounds, but here the convolution is rounded to bytes first. They
        # span all from which the sum can still come out between its own ends.
        own_step = step + added.step
        own_zero = round((zero * step + (255 - added.zero) * added.step) / own_step)
        own = self._convolved(x, own_step, own_zero)
        added_name = added.name
        if added.row_px != own.row_px:
            added_name = self._graph.enlarged(added_name)
        name = self._graph.add(
            "QLinearAdd",
            own.name,
            *self._counting(own.step, own.zero),
            added_name,
            *self._counting(added.step, added.zero),
            *self._counting(step, zero),
            domain="com.microsoft",
        )
        return _Bytes(name, step, zero, own.row_px)

    def _counting(self, step: float, zero: int) -> tuple[str, str]:
        return self._graph.constant(np.float32(step)), self._graph.constant(np.uint8(zero))


def int8_graph(network: UNet) -> bytes:
    """Write a network that is ready to run. The graph gives (1, rows, columns, CHANNELS) bytes."""
    graph = Graph()
    twin = copy.deepcopy(network)
    for name, layer in network.layers().items():
        twin.set_submodule(name, _GraphLayer(layer, graph))
    pixels = _Bytes(graph.arranged_pixels(network.pixels_packed), GREY_STEP, MID_GREY, row_px=1)
    return graph.as_file(twin(pixels).name, onnx.TensorProto.UINT8)
