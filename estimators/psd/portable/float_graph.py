"""Writing the first network as a graph. It has no reaches for whole numbers, so it keeps floats."""

import numpy as np
import onnx
from torch import fx, nn

from estimators.psd.first_network.network import OutlineNet
from estimators.psd.outlining.pyramid import MID_GREY
from estimators.psd.portable.graph import Graph, geometry_of


def float_graph(network: OutlineNet) -> bytes:
    """Write a network that is ready to run. The graph gives (1, rows, columns, 4 * FIELDS)."""
    graph = Graph()
    first, *steps, last = fx.symbolic_trace(network).graph.nodes
    pixels = graph.add("Cast", graph.arranged_pixels(4), to=onnx.TensorProto.FLOAT)
    values = {first: graph.add("Sub", pixels, graph.constant(np.float32(MID_GREY)))}
    for step in steps:
        inputs = [values[earlier] for earlier in step.all_input_nodes]
        if step.op == "call_module":
            values[step] = _write_module(graph, network.get_submodule(step.target), *inputs)
        else:
            values[step] = _write_call(graph, getattr(step.target, "__name__", step.target), inputs)
    (result,) = last.all_input_nodes
    return graph.as_file(values[result], onnx.TensorProto.FLOAT)


def _write_module(graph: Graph, module: nn.Module, x: str) -> str:
    if isinstance(module, nn.ReLU):
        return graph.add("Relu", x)
    assert isinstance(module, nn.Conv2d) and module.bias is not None
    weights = graph.constant(module.weight.detach().numpy())
    bias = graph.constant(module.bias.detach().numpy())
    return graph.add("Conv", x, weights, bias, **geometry_of(module))


def _write_call(graph: Graph, name: str, inputs: list[str]) -> str:
    if name == "interpolate":
        return graph.enlarged(*inputs)
    return graph.add({"relu_": "Relu", "add_": "Add"}[name], *inputs)
