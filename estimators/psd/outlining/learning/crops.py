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
)
from estimators.psd.outlining.learning.encoding import encode
from estimators.psd.outlining.learning.photos import Outlined, Window
from estimators.psd.outlining.learning.spoiling import spoil
from estimators.simulation.noise import log_uniform
from estimators.values.arrays import Floats, Image, Integers

GRIT_CELLS = 4
"""A stone of up to this many cells is fines."""
SURE_CELLS = 10
"""From this many cells on, a stone must be found."""
CORRECTED_WEIGHT = 4
"""A cell that a person has corrected counts this many times, and its background is trusted."""


@dataclass(frozen=True)
class Source:
    """Photos of one kind, how often to draw from them, and how far to shrink or enlarge them."""

    photos: Sequence[Outlined]
    share: float
    zoom: tuple[float, float] = (0.7, 1.8)

    @staticmethod
    def draw(rng: np.random.Generator, sources: Sequence["Source"]) -> tuple[Outlined, float]:
        """Draw a photo, and the zoom to see it at."""
        shares = np.array([source.share for source in sources])
        source = sources[rng.choice(len(shares), p=shares / shares.sum())]
        photo = source.photos[int(rng.integers(len(source.photos)))]
        least_zoom, most_zoom = source.zoom
        return photo, log_uniform(rng, least_zoom, most_zoom)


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
    # For each cell, `stone_cells` is how many cells its stone has, or 0 outside the stones.
    fields, stone_cells = encode(window.sampled(photo.labels, CELL_PX).astype(np.int32))
    ground = window.sampled(photo.ground, CELL_PX, Ground.UNKNOWN)
    is_grit = (stone_cells > 0) & (stone_cells <= GRIT_CELLS)
    fields[is_grit, BODY] = 0
    ground[is_grit] = Ground.FINES
    weights = _cell_weights(stone_cells, ground, window.trust_in(photo))
    if photo.corrected is not None:
        is_corrected = window.sampled(photo.corrected, CELL_PX) > 0
        weights[is_corrected] = (
            CORRECTED_WEIGHT * _cell_weights(stone_cells, ground, 1)[is_corrected]
        )
    ground[stone_cells > GRIT_CELLS] = Ground.UNKNOWN
    weights[ground == Ground.CROWD] = 0
    ground[ground == Ground.CROWD] = Ground.UNKNOWN

    cells_a_block = BLOCK_PX // CELL_PX
    blocks = np.s_[::cells_a_block, ::cells_a_block]
    area_cells = np.maximum(stone_cells[blocks], 1, dtype=np.float32)
    diameter_px = CELL_PX * np.sqrt(area_cells * 4 / np.pi)
    return Crop(
        image=torch.from_numpy(spoil(rng, window.picture(photo.image))),
        fields=torch.from_numpy(fields).half(),
        weights=torch.from_numpy(weights).half(),
        ground=torch.from_numpy(ground[blocks].copy()),
        size=torch.from_numpy(np.log2(diameter_px / USUAL_DIAMETER_PX)).half(),
    )


def _cell_weights(stone_cells: Integers, ground: Image, background_trust: float) -> Floats:
    """Give how much each cell counts in the loss. All arrays are (side / 2, side / 2)."""
    in_load = (ground != Ground.BELT) & (ground != Ground.FOREIGN)
    weights = np.where(in_load, np.float32(background_trust), np.float32(1))
    is_sure = stone_cells >= SURE_CELLS
    beside_a_stone = cv2.dilate(is_sure.view(np.uint8), np.ones((3, 3))) > 0
    weights[beside_a_stone] = 1.5
    # A small stone counts as much as a large one in the end, so its few cells weigh more. One
    # that is too small to outline reliably is hardly demanded.
    is_stone = stone_cells > GRIT_CELLS
    counts = stone_cells[is_stone].astype(np.float32)
    demanded = np.minimum(counts / SURE_CELLS, 1) ** 2
    weights[is_stone] = np.clip(14 / np.sqrt(counts), 0.7, 2.2) * demanded
    return weights
