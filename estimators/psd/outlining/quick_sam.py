"""SAM 2.1 at its quickest: the teacher of `train segmenter`, and the benchmarks' baseline.

Nearly all of SAM's time goes into decoding a whole tile for each prompt. Here the large stones are
found first. The many prompts for small ones then go only where nothing is outlined yet, and the
decoder is given only their surroundings.
"""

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
from estimators.psd.outlining.sam import NAME, TILE_PX, Mask, Tile, are_good, painted, tiles_of
from estimators.values.arrays import Floats, Image

TOKEN_PX = 16
TOKENS = TILE_PX // TOKEN_PX
LEAST_SOLIDITY = 0.8
"""A mask that fills less of its convex hull is a cluster of stones."""


@dataclass(frozen=True)
class Round:
    prompts_a_side: int
    window_tokens: int
    prompts_at_once: int


ROUNDS = (Round(6, TOKENS, 4), Round(18, 32, 16), Round(44, 16, 64), Round(84, 8, 128))


@torch.inference_mode()
def outline_quickly(image: Image, name: str = NAME) -> Cells:
    model = load_pretrained(name, "Sam2Model")
    device, dtype = hardware()
    masks: list[Mask] = []
    for tile in tiles_of(image):
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            _Prompter(model, tile, image.shape[:2]).add_masks(masks)
    return Cells(painted(masks, image.shape[:2]), (1, 1))


class _Prompter:
    """Prompts on one tile. Points and windows count in SAM's square of 1024 pixels."""

    def __init__(self, model: Any, tile: Tile, image_shape: tuple[int, ...]) -> None:
        self._model = model
        self._tile = tile
        self._image_shape = image_shape
        self._device = hardware()[0]
        self._to_tile = np.array(tile.pixels.shape[1::-1]) / TILE_PX
        pixels = normalised(tile.pixels, (TILE_PX, TILE_PX)).to(self._device)
        self._maps = [
            *model.get_image_embeddings(pixels),
            model.get_image_wide_positional_embeddings(),
        ]

    def add_masks(self, masks: list[Mask]) -> None:
        for turn in ROUNDS:
            steps = (np.arange(turn.prompts_a_side) + 0.5) * TILE_PX / turn.prompts_a_side
            points = np.random.default_rng(0).permutation(list(product(steps, steps)))
            taken = painted(masks, self._image_shape) > 0
            while len(points := self._still_free(points, taken)):
                for mask in self._masks_at(points[: turn.prompts_at_once], turn.window_tokens):
                    masks.append(mask)
                    # One that swallows known stones is no stone, and must not hide its neighbours.
                    if taken[mask.window][mask.inside].mean() < 0.3:
                        taken[mask.window] |= mask.inside
                points = points[turn.prompts_at_once :]

    def _still_free(self, points: Floats, taken: Image) -> Floats:
        """Those that are neither on an outlined stone nor on its rim."""
        x, y = (points * self._to_tile + (self._tile.left, self._tile.top)).astype(int).T
        free = np.ones(len(points), bool)
        for right, down in ((0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)):
            free &= ~taken[
                np.clip(y + down, 0, len(taken) - 1), np.clip(x + right, 0, taken.shape[1] - 1)
            ]
        return points[free]

    def _masks_at(self, points: Floats, tokens: int) -> list[Mask]:
        """The best first."""
        corners = np.clip(points // TOKEN_PX - tokens // 2, 0, TOKENS - tokens).astype(int)
        logits, qualities = self._decode(points, corners, tokens)
        corners = np.repeat(corners, len(logits) // len(points), axis=0)
        masks = []
        for index in are_good(logits, qualities).nonzero().flatten().tolist():
            mask = self._mask(
                logits[index].numpy(), float(qualities[index]), corners[index], tokens
            )
            if mask and _is_one_stone(mask):
                masks.append(mask)
        return sorted(masks, key=lambda mask: -mask.quality)

    def _decode(self, points: Floats, corners: Floats, tokens: int) -> tuple[Tensor, Tensor]:
        """Three masks for each point, and how good SAM thinks they are."""
        windows = []
        for whole in self._maps:
            zoom = whole.shape[-1] // TOKENS
            side = tokens * zoom
            parts = [whole[..., y : y + side, x : x + side] for x, y in corners * zoom]
            windows.append(torch.cat(parts))
        *details, embeddings, positions = windows
        places = torch.tensor(points, dtype=torch.float32, device=self._device)[:, None, None]
        are_stone = torch.ones(len(points), 1, 1, dtype=torch.long, device=self._device)
        prompts, no_mask = self._model.prompt_encoder(places, are_stone, None, None)
        logits, qualities, _, _ = self._model.mask_decoder(
            embeddings, positions, prompts, no_mask[..., :tokens, :tokens], True, details
        )
        return logits.flatten(0, 2).float().cpu(), qualities.flatten().float().cpu()

    def _mask(self, logit: Floats, quality: float, corner: Floats, tokens: int) -> Mask | None:
        """None if the window cuts the stone."""
        borders = (logit[:, 0], logit[0], logit[:, -1], logit[-1])
        is_inner = (*(corner > 0), *(corner + tokens < TOKENS))
        if any(inner and border.max() > 0 for inner, border in zip(is_inner, borders, strict=True)):
            return None
        start = np.round(corner * TOKEN_PX * self._to_tile).astype(int)
        end = np.round((corner + tokens) * TOKEN_PX * self._to_tile).astype(int)
        inside = cv2.resize(logit, np.maximum(end - start, 1).tolist()) > 0
        return self._tile.mask(quality, inside, *start.tolist())


def _is_one_stone(mask: Mask) -> bool:
    hull = cv2.convexHull(cv2.findNonZero(mask.inside.view(np.uint8)))
    return bool(mask.inside.sum() >= LEAST_SOLIDITY * cv2.contourArea(hull))
