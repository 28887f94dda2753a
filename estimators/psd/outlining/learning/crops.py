"""Training crops: cut at random from outlined photos, each with what the networks should say."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from estimators.psd.outlining.fields import (
    BLOCK_PX,
    BODY,
    CELL_PX,
    USUAL_DIAMETER_PX,
    Ground,
    encode,
)
from estimators.psd.outlining.learning.photos import Outlined, Window
from estimators.psd.outlining.learning.spoiling import spoil
from estimators.simulation.noise import log_uniform

GRIT_CELLS = 4
"""A stone of up to this many cells is fines."""
SURE_CELLS = 10
"""From this many cells on, a stone must be found."""


@dataclass(frozen=True)
class Source:
    """Photos of one kind, how often to draw from them, and how far to shrink or enlarge them."""

    photos: Sequence[Outlined]
    share: float
    zoom: tuple[float, float] = (0.7, 1.8)

    @staticmethod
    def draw(rng: np.random.Generator, sources: Sequence["Source"]) -> tuple[Outlined, float]:
        """A photo, and the zoom to see it at."""
        shares = np.array([source.share for source in sources])
        source = sources[rng.choice(len(shares), p=shares / shares.sum())]
        return source.photos[int(rng.integers(len(source.photos)))], log_uniform(rng, *source.zoom)


class Crop(NamedTuple):
    """A batch of crops has the same fields, with one more axis in front."""

    image: Tensor
    """(side, side, 3) pixels."""
    fields: Tensor
    """(side / 2, side / 2, 4)."""
    weights: Tensor
    """(side / 2, side / 2): how much each cell counts."""
    ground: Tensor
    """(side / 4, side / 4). UNKNOWN on stones."""
    size: Tensor
    """(side / 4, side / 4), in the unit of `SIZE_CHANNEL`."""


@dataclass(frozen=True)
class Crops(Dataset[Crop]):
    """Endless crops. Each follows from its number, so any process can make any of them."""

    sources: Sequence[Source]
    side_px: int
    seed: int

    def __getitem__(self, number: int) -> Crop:
        rng = np.random.default_rng([self.seed, number])
        photo, zoom = Source.draw(rng, self.sources)
        window = Window.random(rng, photo, self.side_px, zoom, repeats=rng.random() < 0.75)
        return _crop(rng, photo, window)


def _crop(rng: np.random.Generator, photo: Outlined, window: Window) -> Crop:
    fields, cells = encode(window.sampled(photo.labels, CELL_PX).astype(np.int32))
    ground = window.sampled(photo.ground, CELL_PX, Ground.UNKNOWN)
    is_grit = (cells > 0) & (cells <= GRIT_CELLS)
    is_stone = cells > GRIT_CELLS
    fields[is_grit, BODY] = 0
    ground[is_grit] = Ground.FINES

    in_load = (ground != Ground.BELT) & (ground != Ground.FOREIGN)
    weights = np.where(in_load, np.float32(window.trust_in(photo)), np.float32(1))
    beside_a_stone = cv2.dilate((cells >= SURE_CELLS).view(np.uint8), np.ones((3, 3))) > 0
    weights[beside_a_stone] = 1.5
    # A small stone counts as much as a large one in the end, so its few cells weigh more. One
    # that is too small to outline reliably is hardly demanded.
    counts = cells[is_stone].astype(np.float32)
    demanded = np.minimum(counts / SURE_CELLS, 1) ** 2
    weights[is_stone] = np.clip(14 / np.sqrt(counts), 0.7, 2.2) * demanded

    ground[is_stone] = Ground.UNKNOWN
    blocks = np.s_[:: BLOCK_PX // CELL_PX, :: BLOCK_PX // CELL_PX]
    diameter_px = CELL_PX * np.sqrt(np.maximum(cells[blocks], 1, dtype=np.float32) * 4 / np.pi)
    return Crop(
        image=torch.from_numpy(spoil(rng, window.picture(photo.image))),
        fields=torch.from_numpy(fields).half(),
        weights=torch.from_numpy(weights).half(),
        ground=torch.from_numpy(ground[blocks].copy()),
        size=torch.from_numpy(np.log2(diameter_px / USUAL_DIAMETER_PX)).half(),
    )
