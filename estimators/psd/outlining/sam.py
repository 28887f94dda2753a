"""SAM 2.1, prompted on a grid over overlapping tiles: the published method's segmenter.

It is the optional extra `pretrained`, and a thousand times slower than the shipped network.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
import torch

from estimators.arrays import Image
from estimators.hardware import hardware
from estimators.pretrained import load_pretrained, normalised
from estimators.psd.cells import Cells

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


def outline_with_sam(image: Image, prompts_a_side: int = PROMPTS_A_SIDE) -> Cells:
    corners = list(product(*(_starts(side) for side in image.shape[:2])))
    masks: list[Mask] = []
    for number, (top, left) in enumerate(corners, 1):
        log.info("SAM: tile %d of %d", number, len(corners))
        masks += _masks_of_tile(image, top, left, prompts_a_side)
    labels, count = np.zeros(image.shape[:2], np.int32), 0
    for mask in sorted(masks, key=lambda mask: -mask.quality):
        free = mask.inside & (labels[mask.window] == 0)
        if free.sum() >= max(0.7 * mask.inside.sum(), LEAST_AREA_PX):
            count += 1
            labels[mask.window][free] = count
    return Cells(labels, (1, 1))


def _starts(side_px: int) -> list[int]:
    count = -(-max(side_px - TILE_PX, 0) // (TILE_PX - OVERLAP_PX)) + 1
    return np.linspace(0, max(side_px - TILE_PX, 0), count, dtype=int).tolist()


@torch.inference_mode()
def _masks_of_tile(image: Image, top: int, left: int, prompts_a_side: int) -> Iterator[Mask]:
    tile = image[top : top + TILE_PX, left : left + TILE_PX]
    height, width = tile.shape[:2]
    inner_edges = (left > 0, top > 0, left + width < image.shape[1], top + height < image.shape[0])
    model, device = load_pretrained(NAME, "Sam2Model"), hardware()[0]
    embeddings = model.get_image_embeddings(normalised(tile, (TILE_PX, TILE_PX)).to(device))
    steps = (torch.arange(prompts_a_side, device=device) + 0.5) * TILE_PX / prompts_a_side
    for points in torch.cartesian_prod(steps, steps).split(16):
        found = model(image_embeddings=embeddings, input_points=points[None, :, None])
        logits, qualities = found.pred_masks.flatten(0, 2), found.iou_scores.flatten()
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(min=1)
        good = (qualities >= LEAST_QUALITY) & (stability >= LEAST_STABILITY)
        good &= (logits > 0).float().mean((1, 2)) < MOST_OF_A_TILE
        for logit, quality in zip(
            logits[good].cpu().numpy(), qualities[good].tolist(), strict=True
        ):
            inside = cv2.resize(logit, (width, height)) > 0
            x, y, w, h = cv2.boundingRect(inside.view(np.uint8))
            touches = (x == 0, y == 0, x + w == width, y + h == height)
            if w and not any(map(all, zip(touches, inner_edges, strict=True))):
                window = np.s_[top + y : top + y + h, left + x : left + x + w]
                yield Mask(quality, window, inside[y : y + h, x : x + w].copy())
