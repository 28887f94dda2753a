"""Writing the first network as a graph. It has no reaches for whole numbers, so it keeps floats."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
import torch
from torch.nn import functional

from estimators.psd.first_network.network import OutlineNet
from estimators.psd.outlining.pyramid import MID_GREY
from estimators.psd.portable.graph import Graph, geometry


@dataclass(frozen=True)
class _Value:
    """Goes through the network in place of a tensor, and writes down what is done to it.

    torch's own tracers would change every module of the process while they work.
    """

    graph: Graph
    name: str

    def relu_(self) -> "_Value":
        return _Value(self.graph, self.graph.add("Relu", self.name))

    def add_(self, other: "_Value") -> "_Value":
        return _Value(self.graph, self.graph.add("Add", self.name, other.name))

    @classmethod
    def __torch_function__(
        cls, function: Callable[..., Any], types: Any, args: tuple[Any, ...], kwargs: Any = None
    ) -> "_Value":
        x: _Value = args[0]
        graph = x.graph
        if function in (functional.relu, torch.relu_):
            return x.relu_()
        if function is functional.interpolate:
            return cls(graph, graph.enlarged(x.name))
        assert function is functional.conv2d
        weights, bias, stride, padding = args[1:5]
        constants = [graph.constant(tensor.detach().numpy()) for tensor in (weights, bias)]
        return cls(graph, graph.add("Conv", x.name, *constants, **geometry(stride, padding)))


def float_graph(network: OutlineNet) -> bytes:
    """Write a network that is ready to run. The graph gives (1, rows, columns, 4 * FIELDS)."""
    graph = Graph()
    pixels = graph.add("Cast", graph.arranged_pixels(4), to=onnx.TensorProto.FLOAT)
    about_mid_grey = graph.add("Sub", pixels, graph.constant(np.float32(MID_GREY)))
    return graph.as_file(network(_Value(graph, about_mid_grey)).name, onnx.TensorProto.FLOAT)
