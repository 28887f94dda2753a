"""From weights to the file of graphs. This is the server's side, and needs torch."""

from functools import lru_cache

from estimators.files.disk import Blob
from estimators.psd.first_network.segmenter import ready_network
from estimators.psd.networks import FIRST_NETWORK
from estimators.psd.outlining.running import make_ready
from estimators.psd.outlining.weights import networks_from
from estimators.psd.portable.files import FirstGraphs, SecondGraphs
from estimators.psd.portable.float_graph import float_graph
from estimators.psd.portable.int8_graph import int8_graph


@lru_cache(maxsize=4)
def write_graphs(network: int, weights: Blob | None) -> bytes:
    """Write a network with the given weights, or else with the shipped ones."""
    if network == FIRST_NETWORK:
        return FirstGraphs(float_graph(ready_network(weights))).as_file()
    networks = networks_from(weights)
    for one in networks.both:
        make_ready(one)
    graphs = SecondGraphs(
        thorough=int8_graph(networks.thorough),
        quick=int8_graph(networks.quick),
        strictness=float(networks.strictness),
    )
    return graphs.as_file()
