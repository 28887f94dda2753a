"""SAM 2.1, prompted on a grid over overlapping tiles: the published method's segmenter.

It needs the optional extra `pretrained`. `quick_sam.py` prompts it in a tenth of the time.
"""

import logging
import math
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
PROMPTS_AT_ONCE = 16
LOGITS_A_SIDE = TILE_PX // 4
"""SAM gives a mask at a quarter of the resolution."""

LEAST_QUALITY = 0.7
"""Of the overlap (IoU) that SAM predicts for its own mask."""
LEAST_STABILITY = 0.85
"""Of a mask's area above the logit 1, over its area above -1."""
MOST_OF_A_TILE = 0.25
"""A mask that covers more is no stone."""
LEAST_UNCOVERED = 0.7
LEAST_AREA_PX = 20
"""A mask is kept if better ones leave this share of it, and this area."""


@dataclass(frozen=True)
class SamMask:
    quality: float
    window: tuple[slice, slice]
    """The rows and the columns of the image that hold it."""
    inside: Image
    """Booleans in the shape of the window."""


@dataclass(frozen=True)
class InnerEdges:
    """For each edge of a part of an image, whether the image goes on beyond it."""

    left: bool
    top: bool
    right: bool
    bottom: bool

    def are_touched(self, *, left: bool, top: bool, right: bool, bottom: bool) -> bool:
        """Tell whether a mask that touches the given edges touches an inner one, and so is cut."""
        touches = (
            self.left and left,
            self.top and top,
            self.right and right,
            self.bottom and bottom,
        )
        return any(touches)


@dataclass(frozen=True)
class SamTile:
    """A part of an image that SAM sees at once."""

    pixels: Image
    top: int
    left: int
    inner_edges: InnerEdges

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in pixels."""
        height, width = self.pixels.shape[:2]
        return width, height

    def mask(self, quality: float, inside: Image, left: int = 0, top: int = 0) -> SamMask | None:
        """Crop booleans that start at that place in the tile, and place them in the image.

        Give None if they are empty, or if the tile's edge cuts the stone.
        """
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        if not width:
            return None
        left_in_tile = left + x
        top_in_tile = top + y
        tile_width, tile_height = self.size
        is_cut = self.inner_edges.are_touched(
            left=left_in_tile == 0,
            top=top_in_tile == 0,
            right=left_in_tile + width == tile_width,
            bottom=top_in_tile + height == tile_height,
        )
        if is_cut:
            return None
        left_in_image = self.left + left_in_tile
        top_in_image = self.top + top_in_tile
        rows = slice(top_in_image, top_in_image + height)
        columns = slice(left_in_image, left_in_image + width)
        # A copy, since a view would keep all of `inside` in memory.
        return SamMask(quality, (rows, columns), inside[y : y + height, x : x + width].copy())


def outline_with_sam(image: Image, prompts_a_side: int = PROMPTS_A_SIDE) -> Cells:
    """Outline an image on cells of one pixel, with a square grid of prompts on each tile."""
    masks: list[SamMask] = []
    for tile in tiles_of(image):
        masks.extend(_masks_of_tile(tile, prompts_a_side))
    return Cells(painted(masks, image.shape[:2]), cell_px=(1, 1))


def tiles_of(image: Image) -> Iterator[SamTile]:
    """Cut an image into overlapping tiles, and log the progress through them."""
    height, width = image.shape[:2]
    corners = list(product(_tile_starts(height), _tile_starts(width)))
    for number, (top, left) in enumerate(corners, 1):
        log.info("SAM: tile %d of %d", number, len(corners))
        bottom = top + TILE_PX
        right = left + TILE_PX
        edges = InnerEdges(left=left > 0, top=top > 0, right=right < width, bottom=bottom < height)
        yield SamTile(image[top:bottom, left:right], top, left, edges)


def best_first(masks: list[SamMask]) -> list[SamMask]:
    return sorted(masks, key=lambda mask: mask.quality, reverse=True)


def painted(masks: list[SamMask], shape: tuple[int, ...]) -> Labels:
    """Paint the masks as labels, the best first. One that better ones mostly cover is dropped."""
    labels = np.zeros(shape, np.int32)
    count = 0
    for mask in best_first(masks):
        is_free = mask.inside & (labels[mask.window] == 0)
        if is_free.sum() >= max(LEAST_UNCOVERED * mask.inside.sum(), LEAST_AREA_PX):
            count += 1
            labels[mask.window][is_free] = count
    return labels


def are_good(logits: Tensor, qualities: Tensor) -> Tensor:
    """Tell for each of (count, rows, columns) masks whether it is a stone that SAM is sure of."""
    sure_area = (logits > 1).sum((1, 2))
    area = (logits > 0).sum((1, 2))
    possible_area = (logits > -1).sum((1, 2))
    is_stable = sure_area / possible_area.clamp(min=1) >= LEAST_STABILITY
    is_small_enough = area < MOST_OF_A_TILE * LOGITS_A_SIDE**2
    return (qualities >= LEAST_QUALITY) & is_stable & is_small_enough


def _tile_starts(side_px: int) -> list[int]:
    """Spread as few tiles along a side as overlap enough, and give the pixel where each starts."""
    last_start_px = max(side_px - TILE_PX, 0)
    count = math.ceil(last_start_px / (TILE_PX - OVERLAP_PX)) + 1
    return np.linspace(0, last_start_px, count, dtype=int).tolist()


@torch.inference_mode()
def _masks_of_tile(tile: SamTile, prompts_a_side: int) -> Iterator[SamMask]:
    model = load_pretrained(NAME, "Sam2Model")
    device = hardware().device
    pixels = normalised(tile.pixels, (TILE_PX, TILE_PX)).to(device)
    embeddings = model.get_image_embeddings(pixels)
    steps = (torch.arange(prompts_a_side, device=device) + 0.5) * TILE_PX / prompts_a_side
    for points in torch.cartesian_prod(steps, steps).split(PROMPTS_AT_ONCE):
        output = model(image_embeddings=embeddings, input_points=points[None, :, None])
        logits = output.pred_masks.flatten(0, 2)
        qualities = output.iou_scores.flatten()
        is_good = are_good(logits, qualities)
        good_logits = logits[is_good].cpu().numpy()
        for mask_logits, quality in zip(good_logits, qualities[is_good].tolist(), strict=True):
            inside = cv2.resize(mask_logits, tile.size) > 0
            mask = tile.mask(quality, inside)
            if mask:
                yield mask
