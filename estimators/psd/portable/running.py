"""From the file of graphs to a segmenter. This is the agent's side, and needs ONNX Runtime."""

import os
from functools import partial

from estimators.compute.threads import cores, network_lock
from estimators.psd.first_network.segmenting import FirstSegmenting
from estimators.psd.networks import FIRST_NETWORK, Segment
from estimators.psd.outlining.fields import BLOCK_PX
from estimators.psd.outlining.pyramid import padded
from estimators.psd.outlining.segmenting import Segmenting
from estimators.psd.portable.files import FirstGraphs, SecondGraphs
from estimators.values.arrays import Floats, Image

ONLY_ERRORS = 3
"""A level of ONNX Runtime's log."""


class GraphRunner:
    """One graph, for any number of threads."""

    def __init__(self, graph: bytes) -> None:
        # ONNX Runtime reports on its use, unless it is told not to: both before it loads and after.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()

        options = onnxruntime.SessionOptions()
        options.log_severity_level = ONLY_ERRORS
        options.intra_op_num_threads = cores()
        # Threads that spin while they wait take the cores from the other frames.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def __call__(self, image: Image) -> Floats:
        """Turn padded (height, width, 3) pixels into (height / 4, width / 4, channels)."""
        with network_lock:
            (blocks,) = self._session.run(None, {self._input: image[None]})
        return blocks[0]


def segmenter_from(network: int, file: bytes) -> Segment:
    """Open what `write_graphs` wrote. Raise `ValueError` if it is damaged."""
    if network == FIRST_NETWORK:
        return FirstSegmenting(GraphRunner(FirstGraphs.from_file(file).graph))
    graphs = SecondGraphs.from_file(file)
    return Segmenting(
        thorough=partial(_run_on_any_size, GraphRunner(graphs.thorough)),
        quick=partial(_run_on_any_size, GraphRunner(graphs.quick)),
        strictness=graphs.strictness,
    )


def _run_on_any_size(run: GraphRunner, image: Image) -> Image:
    height, width = image.shape[:2]
    return run(padded(image))[: height // BLOCK_PX, : width // BLOCK_PX]
