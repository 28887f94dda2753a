"""Which outline network measures a frame, and the rules that go with each.

A network's number stands for its weights, its tracing and the features that are made of its
outlines. A calibration holds only for the network that it learnt from. So a change to any of those
needs a new number, and the old one must go on giving the same answers.
"""

from collections.abc import Callable
from dataclasses import dataclass

from estimators.files.disk import Blob
from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells, Cover
from estimators.psd.outlining.dehazing import dehazed, is_hazy
from estimators.values.arrays import Image

FIRST_NETWORK = 1
"""The network of Beltlab 0.1. It lives on in `first_network/`."""
SECOND_NETWORK = 2
"""The pair of networks in `outlining/`."""
LEAST_DEHAZED_COVER = 0.1

Segment = Callable[[Image], Cells]
"""A network with its weights, which outlines a region."""


@dataclass(frozen=True, kw_only=True)
class NetworkRules:
    """All that differs between the networks. The code asks these fields, and not the number."""

    segmenter_with: Callable[[Blob | None], Segment]
    """Load it in torch, with fine-tuned weights or else the shipped ones."""
    dehazes: bool
    """Whether a hazy region is stretched, and outlined again."""

    # From outlines to features:
    caps_sizes: bool
    """Whether a partly hidden stone is taken for no larger than the largest that shows."""
    largest_crumb_px: int
    """What counts as a crumb on an empty belt grows with the frame, up to this size."""
    infers_depth: bool
    """Whether hidden stones follow from the load's depth, or only from what covers them."""
    judges_picture: bool
    """Whether features say how a frame was photographed. See `usual_picture.py`."""

    # From features to a curve:
    extends_sieves: bool
    """Whether the curve goes on above the default sieves, or the lab's, as the camera sees it."""
    calibrates_on_cover: bool
    """Whether a calibration also reads the shares of fines and of what is unexplained."""
    limits_extrapolation: bool
    """Whether a calibration holds back, and widens its interval, far from its samples."""
    bypasses_calibration: bool
    """Whether lumps and unusual sand go round a calibration. See `bypass.py`."""

    def outline(self, region: Image, segment: Segment) -> Cells:
        cells = segment(region)
        if not self.dehazes:
            return cells
        # Bare belt and plain sand have no shadows either. Stretched, their stains would be stones.
        if cells.share_of(Cover.OUTLINED) > LEAST_DEHAZED_COVER and is_hazy(region):
            return segment(dehazed(region))
        return cells


def _first_segmenter_with(weights: Blob | None) -> Segment:
    # torch is slow to import, so it waits until there is a frame to outline.
    from estimators.psd.first_network.segmenter import segmenter_with

    return segmenter_with(weights)


def _second_segmenter_with(weights: Blob | None) -> Segment:
    from estimators.psd.outlining.segmenter import segmenter_with

    return segmenter_with(weights)


FIRST_RULES = NetworkRules(
    segmenter_with=_first_segmenter_with,
    dehazes=False,
    caps_sizes=False,
    largest_crumb_px=20,
    infers_depth=False,
    judges_picture=False,
    extends_sieves=False,
    calibrates_on_cover=False,
    limits_extrapolation=False,
    bypasses_calibration=False,
)

SECOND_RULES = NetworkRules(
    segmenter_with=_second_segmenter_with,
    dehazes=True,
    caps_sizes=True,
    largest_crumb_px=48,
    infers_depth=True,
    judges_picture=True,
    extends_sieves=True,
    calibrates_on_cover=True,
    limits_extrapolation=True,
    bypasses_calibration=True,
)


def rules_of(network: int) -> NetworkRules:
    if network == FIRST_NETWORK:
        return FIRST_RULES
    return SECOND_RULES


def outline_with_network(region: Image, setup: Setup, segment: Segment | None = None) -> Cells:
    """Outline a region with the set-up's network: in torch, unless `segment` runs it."""
    rules = rules_of(network_of(setup))
    return rules.outline(region, segment or rules.segmenter_with(setup.outline_weights))


def network_of(setup: Setup) -> int:
    """Give the set-up's network, unless it has weights that were fine-tuned from another."""
    if setup.outline_weights:
        return _network_of_weights(setup.outline_weights)
    return setup.network


def _network_of_weights(weights: Blob) -> int:
    # A safetensors file starts with the length of its header, which names the tensors.
    header_length = int.from_bytes(weights[:8], "little")
    header = weights[8 : 8 + header_length]
    if b'"thorough.' in header:
        return SECOND_NETWORK
    return FIRST_NETWORK
