"""SAM 2.1 at its quickest: the outline networks' teacher, and the benchmarks' baseline.

Nearly all of SAM's time goes into decoding a whole tile for each prompt. Here the large stones are
found first. The many prompts for small ones then go only where nothing is outlined yet, and the
decoder is given only their surroundings.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from estimators.compute.hardware import hardware
from estimators.compute.pretrained import load_pretrained, normalised
from estimators.psd.cells import Cells
from estimators.psd.outlining.sam import (
    NAME,
    TILE_PX,
    InnerEdges,
    SamMask,
    SamTile,
    are_good,
    best_first,
    painted,
    tiles_of,
)
from estimators.values.arrays import Floats, Image, Integers, Labels

TOKEN_PX = 16
TOKENS = TILE_PX // TOKEN_PX
"""SAM's encoder divides each side of a tile into this many."""
LEAST_SOLIDITY = 0.8
"""A mask that fills less of its convex hull is a cluster of stones."""
MOST_TAKEN = 0.3
"""A mask that lies on known stones by this share is no stone, and must not hide its neighbours."""
RIM_OFFSETS_PX = ((0, 0), (2, 0), (-2, 0), (0, 2), (0, -2))
"""A prompt is dropped if a known stone lies at any of these x and y from it."""


@dataclass(frozen=True)
class Prompts:
    points: Floats
    """(count, 2) x and y, in SAM's square of 1024 pixels."""
    window_tokens: int
    """The side of the surroundings that the decoder is given for each prompt."""
    at_once: int


@dataclass(frozen=True)
class PromptGrid:
    prompts_a_side: int
    window_tokens: int
    prompts_at_once: int

    @property
    def prompts(self) -> Prompts:
        steps = (np.arange(self.prompts_a_side) + 0.5) * TILE_PX / self.prompts_a_side
        # Shuffled, so that the prompts of one batch seldom fall on the same stone.
        points = np.random.default_rng(0).permutation(list(product(steps, steps)))
        return Prompts(points, self.window_tokens, self.prompts_at_once)


ROUNDS = (
    PromptGrid(prompts_a_side=6, window_tokens=TOKENS, prompts_at_once=4),
    PromptGrid(prompts_a_side=18, window_tokens=32, prompts_at_once=16),
    PromptGrid(prompts_a_side=44, window_tokens=16, prompts_at_once=64),
    PromptGrid(prompts_a_side=84, window_tokens=8, prompts_at_once=128),
)
"""Each tile is prompted on these grids in turn, from the largest stones to the smallest."""


@torch.inference_mode()
def outline_quickly(image: Image) -> Cells:
    """Outline an image with the small SAM, on cells of one pixel."""
    model = load_pretrained(NAME, "Sam2Model")
    masks: list[SamMask] = []
    for tile in tiles_of(image):
        _add_masks(masks, model, tile, image.shape[:2], [grid.prompts for grid in ROUNDS])
    return Cells(painted(masks, image.shape[:2]), cell_px=(1, 1))


@torch.inference_mode()
def outline_as_one_tile(model: Any, image: Image, rounds: Iterable[Prompts]) -> Labels:
    """Outline an image of any size, which SAM sees stretched to its square."""
    tile = SamTile(image, 0, 0, InnerEdges(left=False, top=False, right=False, bottom=False))
    masks: list[SamMask] = []
    _add_masks(masks, model, tile, image.shape[:2], rounds)
    return painted(masks, image.shape[:2])


def _add_masks(
    masks: list[SamMask],
    model: Any,
    tile: SamTile,
    image_shape: tuple[int, ...],
    rounds: Iterable[Prompts],
) -> None:
    """Add this tile's masks to those of the tiles before it."""
    device, dtype = hardware()
    with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
        prompter = _Prompter(model, tile, image_shape)
        for prompts in rounds:
            prompter.prompt(prompts, masks)


class _Prompter:
    """The prompting of one tile.

    Points are (count, 2) x and y in SAM's square of 1024 pixels. A window's corner is its top left
    x and y in tokens.
    """

    def __init__(self, model: Any, tile: SamTile, image_shape: tuple[int, ...]) -> None:
        self._model = model
        self._tile = tile
        self._image_shape = image_shape
        self._device = hardware().device
        self._to_tile = np.array(tile.size) / TILE_PX
        pixels = normalised(tile.pixels, (TILE_PX, TILE_PX)).to(self._device)
        *self._details, self._embeddings = model.get_image_embeddings(pixels)
        self._positions = model.get_image_wide_positional_embeddings()

    def prompt(self, prompts: Prompts, masks: list[SamMask]) -> None:
        """Add the masks of those prompts that lie on none of the masks so far."""
        is_taken = painted(masks, self._image_shape) > 0
        points = self._still_free(prompts.points, is_taken)
        while len(points):
            for mask in self._masks_at(points[: prompts.at_once], prompts.window_tokens):
                masks.append(mask)
                if is_taken[mask.window][mask.inside].mean() < MOST_TAKEN:
                    is_taken[mask.window] |= mask.inside
            points = self._still_free(points[prompts.at_once :], is_taken)

    def _still_free(self, points: Floats, is_taken: Image) -> Floats:
        """Keep the points that are neither on an outlined stone nor on its rim."""
        height, width = is_taken.shape
        in_image = points * self._to_tile + (self._tile.left, self._tile.top)
        x, y = in_image.astype(int).T
        is_free = np.ones(len(points), bool)
        for right, down in RIM_OFFSETS_PX:
            rows = np.clip(y + down, 0, height - 1)
            columns = np.clip(x + right, 0, width - 1)
            is_free &= ~is_taken[rows, columns]
        return points[is_free]

    def _masks_at(self, points: Floats, tokens: int) -> list[SamMask]:
        """Prompt at the points, each in a window of `tokens`. Give the good masks, best first."""
        corners = np.clip(points // TOKEN_PX - tokens // 2, 0, TOKENS - tokens).astype(int)
        logits, qualities = self._decode(points, corners, tokens)
        masks_a_point = len(logits) // len(points)
        masks = []
        for index in are_good(logits, qualities).nonzero().flatten().tolist():
            corner = corners[index // masks_a_point]
            mask = self._mask(logits[index].numpy(), float(qualities[index]), corner, tokens)
            if mask and _is_one_stone(mask):
                masks.append(mask)
        return best_first(masks)

    def _decode(self, points: Floats, corners: Integers, tokens: int) -> tuple[Tensor, Tensor]:
        """Give three masks a point as (masks, rows, columns) logits, and SAM's score for each."""
        details = [_windows_of(detail, corners, tokens) for detail in self._details]
        embeddings = _windows_of(self._embeddings, corners, tokens)
        positions = _windows_of(self._positions, corners, tokens)
        places = torch.tensor(points, dtype=torch.float32, device=self._device)[:, None, None]
        are_stone = torch.ones(len(points), 1, 1, dtype=torch.long, device=self._device)
        prompts, no_mask = self._model.prompt_encoder(places, are_stone, None, None)
        gives_three_masks = True
        logits, qualities, _, _ = self._model.mask_decoder(
            embeddings,
            positions,
            prompts,
            no_mask[..., :tokens, :tokens],
            gives_three_masks,
            details,
        )
        return logits.flatten(0, 2).float().cpu(), qualities.flatten().float().cpu()

    def _mask(
        self, logits: Floats, quality: float, corner: Integers, tokens: int
    ) -> SamMask | None:
        """Place a window's (rows, columns) logits in the image. None if the stone is cut."""
        if _is_cut_by_window(logits, corner, tokens):
            return None
        start_px = np.round(corner * TOKEN_PX * self._to_tile).astype(int)
        end_px = np.round((corner + tokens) * TOKEN_PX * self._to_tile).astype(int)
        size = np.maximum(end_px - start_px, 1).tolist()
        inside = cv2.resize(logits, size) > 0
        left, top = start_px.tolist()
        return self._tile.mask(quality, inside, left, top)


def _windows_of(whole: Tensor, corners: Integers, tokens: int) -> Tensor:
    """Cut a window for each corner out of a (1, channels, side, side) map, as one batch."""
    places_a_token = whole.shape[-1] // TOKENS
    side = tokens * places_a_token
    windows = [whole[..., y : y + side, x : x + side] for x, y in corners * places_a_token]
    return torch.cat(windows)


def _is_cut_by_window(logits: Floats, corner: Integers, tokens: int) -> bool:
    left, top = corner.tolist()
    inner_edges = InnerEdges(
        left=left > 0,
        top=top > 0,
        right=left + tokens < TOKENS,
        bottom=top + tokens < TOKENS,
    )
    return inner_edges.are_touched(
        left=logits[:, 0].max() > 0,
        top=logits[0].max() > 0,
        right=logits[:, -1].max() > 0,
        bottom=logits[-1].max() > 0,
    )


def _is_one_stone(mask: SamMask) -> bool:
    hull = cv2.convexHull(cv2.findNonZero(mask.inside.view(np.uint8)))
    return bool(mask.inside.sum() >= LEAST_SOLIDITY * cv2.contourArea(hull))
