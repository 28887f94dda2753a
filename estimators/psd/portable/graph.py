"""Writing an ONNX graph, node by node."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from estimators.values.arrays import Floats, Integers

OPERATOR_SETS = {"": 17, "com.microsoft": 1}
FILE_FORMAT = 8
"""These are fixed, so that a newer `onnx` writes nothing that an agent cannot read."""


class Graph:
    """Its one input is (1, height, width, 3) pixels. Values go by their names."""

    PIXELS = "pixels"

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        result = f"value{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [result], **attributes))
        return result

    def constant(self, values: Floats | Integers | np.generic) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def arranged_pixels(self, pixels_packed: int) -> str:
        """Give the input with its channels first, and that many neighbouring pixels as one."""
        keep, infer = 0, -1
        shape = self.constant(np.array([keep, keep, infer, 3 * pixels_packed], np.int64))
        return self.add("Transpose", self.add("Reshape", self.PIXELS, shape), perm=[0, 3, 1, 2])

    def enlarged(self, value: str) -> str:
        """Double the resolution, by repeating each place."""
        factors = self.constant(np.array([1, 1, 2, 2], np.float32))
        return self.add(
            "Resize",
            value,
            "",
            factors,
            mode="nearest",
            nearest_mode="floor",
            coordinate_transformation_mode="asymmetric",
        )

    def as_file(self, result: str, result_type: int) -> bytes:
        """Finish the graph. Its one output is `result`, with the channels last."""
        output = self.add("Transpose", result, perm=[0, 2, 3, 1])
        pixels_shape: list[int | str] = [1, "height", "width", 3]
        graph = helper.make_graph(
            self._nodes,
            "outlines",
            [helper.make_tensor_value_info(self.PIXELS, onnx.TensorProto.UINT8, pixels_shape)],
            [helper.make_tensor_value_info(output, result_type, [1, "rows", "columns", None])],
            self._constants,
        )
        operator_sets = [helper.make_opsetid(*entry) for entry in OPERATOR_SETS.items()]
        model = helper.make_model(graph, opset_imports=operator_sets, ir_version=FILE_FORMAT)
        return bytes(model.SerializeToString())


def geometry(stride: Sequence[int], padding: Sequence[int | str]) -> dict[str, Any]:
    """Give the attributes of a convolution's node."""
    return {"strides": stride, "pads": [*padding, *padding]}
