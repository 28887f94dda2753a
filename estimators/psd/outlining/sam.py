"""SAM 2.1, prompted on a grid over overlapping tiles: the published method's segmenter.

It needs the optional extra `pretrained`. `quick_sam.py` prompts it in a tenth of the time.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch
from torch import Tensor

from estimators.compute.hardware import hardware
from estimators.compute.pretrained import load_pretrained, normalised
from estimators.psd.cells import Cells
from estimators.values.arrays import Image, Labels

log = logging.getLogger(__name__)

NAME = "facebook/sam2.1-hiera-tiny"
TILE_PX = 1024
OVERLAP_PX = 256
"""A stone up to this size lies whole in at least one tile."""
PROMPTS_A_SIDE = 32
LEAST_QUALITY = 0.7
LEAST_STABILITY = 0.85
MOST_OF_A_TILE = 0.25
LEAST_AREA_PX = 20


@dataclass(frozen=True)
class Mask:
    quality: float
    window: tuple[slice, slice]
    inside: Image


@dataclass(frozen=True)
class Tile:
    """A part of an image that SAM sees at once."""

    pixels: Image
    top: int
    left: int
    inner_edges: tuple[bool, bool, bool, bool]
    """Left, top, right and bottom: whether the image goes on there."""

    def mask(self, quality: float, inside: Image, left: int = 0, top: int = 0) -> Mask | None:
        """`inside` starts at that place in the tile. None if the tile's edge cuts the stone."""
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        left, top = left + x, top + y
        tile_height, tile_width = self.pixels.shape[:2]
        touches = (left == 0, top == 0, left + width == tile_width, top + height == tile_height)
        if not width or any(map(all, zip(touches, self.inner_edges, strict=True))):
            return None
        left, top = self.left + left, self.top + top
        window = np.s_[top : top + height, left : left + width]
        return Mask(quality, window, inside[y : y + height, x : x + width].copy())


def outline_with_sam(image: Image, prompts_a_side: int = PROMPTS_A_SIDE) -> Cells:
    masks: list[Mask] = []
    for tile in tiles_of(image):
        masks += _masks_of_tile(tile, prompts_a_side)
    return Cells(painted(masks, image.shape[:2]), (1, 1))


def tiles_of(image: Image) -> Iterator[Tile]:
    height, width = image.shape[:2]
    corners = list(product(_starts(height), _starts(width)))
    for number, (top, left) in enumerate(corners, 1):
        log.info("SAM: tile %d of %d", number, len(corners))
        inner_edges = (left > 0, top > 0, left + TILE_PX < width, top + TILE_PX < height)
        yield Tile(image[top : top + TILE_PX, left : left + TILE_PX], top, left, inner_edges)


def painted(masks: list[Mask], shape: tuple[int, ...]) -> Labels:
    """The best masks first. One that better ones mostly cover is dropped."""
    labels = np.zeros(shape, np.int32)
    count = 0
    for mask in sorted(masks, key=lambda mask: -mask.quality):
        free = mask.inside & (labels[mask.window] == 0)
        if free.sum() >= max(0.7 * mask.inside.sum(), LEAST_AREA_PX):
            count += 1
            labels[mask.window][free] = count
    return labels


def are_good(logits: Tensor, qualities: Tensor) -> Tensor:
    """Which of (count, rows, columns) masks SAM is sure of."""
    stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
    small_enough = (logits > 0).sum((1, 2)) < MOST_OF_A_TILE * (TILE_PX // 4) ** 2
    return (qualities >= LEAST_QUALITY) & (stability >= LEAST_STABILITY) & small_enough


def _starts(side_px: int) -> list[int]:
    count = -(-max(side_px - TILE_PX, 0) // (TILE_PX - OVERLAP_PX)) + 1
    return np.linspace(0, max(side_px - TILE_PX, 0), count, dtype=int).tolist()


@torch.inference_mode()
def _masks_of_tile(tile: Tile, prompts_a_side: int) -> Iterator[Mask]:
    model = load_pretrained(NAME, "Sam2Model")
    device = hardware()[0]
    embeddings = model.get_image_embeddings(normalised(tile.pixels, (TILE_PX, TILE_PX)).to(device))
    steps = (torch.arange(prompts_a_side, device=device) + 0.5) * TILE_PX / prompts_a_side
    for points in torch.cartesian_prod(steps, steps).split(16):
        found = model(image_embeddings=embeddings, input_points=points[None, :, None])
        logits = found.pred_masks.flatten(0, 2)
        qualities = found.iou_scores.flatten()
        good = are_good(logits, qualities)
        for logit, quality in zip(
            logits[good].cpu().numpy(), qualities[good].tolist(), strict=True
        ):
            mask = tile.mask(quality, cv2.resize(logit, tile.pixels.shape[1::-1]) > 0)
            if mask:
                yield mask
