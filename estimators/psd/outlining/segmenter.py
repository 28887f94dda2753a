"""Outlining with the networks in torch."""

from functools import lru_cache

from estimators.files.disk import Blob
from estimators.psd.outlining.running import NetworkRunner
from estimators.psd.outlining.segmenting import Segmenting
from estimators.psd.outlining.weights import networks_from


class Segmenter(Segmenting):
    """Outlines regions with the shipped weights, or with the given ones."""

    def __init__(self, weights: Blob | None = None) -> None:
        networks = networks_from(weights)
        thorough = NetworkRunner(networks.thorough)
        quick = NetworkRunner(networks.quick)
        super().__init__(thorough, quick, float(networks.strictness))


@lru_cache(maxsize=8)
def segmenter_with(weights: Blob | None) -> Segmenter:
    return Segmenter(weights)
