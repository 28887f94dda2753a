"""Variants of fine-tuned weights, among which a teaching takes the one that fits its lessons best.

A short training gains on most stones, but can spoil large ones. Weights halfway between its start
and its end often keep the gain without that (Wortsman et al., CVPR 2022). And how sure of a small
stone the networks must be before they outline it is best set for the material at hand.
"""

from dataclasses import dataclass
from itertools import product

from estimators.files.disk import Blob
from estimators.psd.outlining.weights import networks_from, weights_of


@dataclass(frozen=True)
class Variant:
    tuned_share: float
    """How far its weights lie from the training's start towards its end."""
    strictness: float
    """See `trace`."""

    def weights(self, start: Blob | None, tuned: Blob) -> Blob:
        networks = networks_from(tuned)
        at_start = networks_from(start).state_dict()
        for name, tensor in networks.state_dict().items():
            if tensor.is_floating_point():
                tensor.lerp_(at_start[name], 1 - self.tuned_share)
        networks.strictness.fill_(self.strictness)
        return weights_of(networks)

    def __str__(self) -> str:
        return f"{self.tuned_share:.0%} of the training, strictness {self.strictness}"


VARIANTS = tuple(Variant(share, strict) for share, strict in product((1, 0.5), (0, 0.07, 0.14)))
