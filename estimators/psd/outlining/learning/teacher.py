"""The teacher: SAM outlines a picture, and is shown where to look by the networks that it teaches.

SAM's time goes into its prompts. One on each stone that the networks see finds most stones, so
the grids that look for the rest can be thin.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from scipy.ndimage import find_objects

from estimators.compute.pretrained import load_pretrained
from estimators.errors import BadInput
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.psd.cells import Cells, Cover
from estimators.psd.numbering import renumbered
from estimators.psd.outlining import sam
from estimators.psd.outlining.quick_sam import TOKEN_PX, PromptGrid, Prompts, outline_as_one_tile
from estimators.psd.outlining.sam import TILE_PX
from estimators.values.arrays import Floats, Image, Labels

NAME = "facebook/sam2.1-hiera-base-plus"
AT_ONCE_BY_WINDOW = {64: 4, 32: 8, 16: 32, 8: 128}
"""How many prompts are decoded together, by the side of their window in tokens."""
WINDOW_SIDES = 2
"""A stone's window is at least this many times its length."""
LEAST_PROMPTED_PX = 50
GRIDS = (
    PromptGrid(prompts_a_side=7, window_tokens=32, prompts_at_once=8),
    PromptGrid(prompts_a_side=24, window_tokens=16, prompts_at_once=32),
    PromptGrid(prompts_a_side=40, window_tokens=8, prompts_at_once=128),
)
MOST_GROUND = 0.6
"""SAM also outlines patches of belt and of sand. The networks know those better."""
LEAST_SAND_PATCH = 0.01
"""Of the image. What is smaller, and lies in the fines, is a stone that the networks missed."""
LEAST_KEPT = 0.004
MOST_CONTRADICTED = 0.2
"""SAM misses some large stones. Teaching that would hide lumps, so the networks' own outline stays
if it has the first share of the image, and SAM's outlines cover less of it than the second."""


def load_teacher(progress: TrainingProgress = SILENT) -> Any:
    """Load SAM. A plant without internet may have only the small one. Raises `BadInput`."""
    try:
        return load_pretrained(NAME, "Sam2Model")
    except BadInput as lack:
        try:
            smaller = load_pretrained(sam.NAME, "Sam2Model")
        except BadInput:
            raise lack from None
        progress.log(f"{lack} The teacher is {sam.NAME}, which outlines less well.")
        return smaller


def outline_as_teacher(
    teacher: Any, image: Image, seen: Cells, progress: TrainingProgress = SILENT
) -> Labels:
    """Outline an image. `seen` is what the networks make of it, on cells of one pixel."""
    cover = seen.cover_of_cells()

    def rounds() -> Iterator[Prompts]:
        for prompts in (*_on_stones(seen.labels), *_off_belt(cover)):
            progress.check_cancelled()
            yield prompts

    labels = outline_as_one_tile(teacher, image, rounds())
    return _with_missed_large_stones(_without_ground(labels, cover), seen.labels)


def _without_ground(labels: Labels, cover: Image) -> Labels:
    is_belt = shares_within(labels, cover == Cover.BELT) > MOST_GROUND
    is_ground = shares_within(labels, np.isin(cover, (Cover.BELT, Cover.FINES))) > MOST_GROUND
    is_patch = np.bincount(labels.ravel()) >= LEAST_SAND_PATCH * labels.size
    is_dropped = is_belt | (is_ground & is_patch)
    return np.where(is_dropped[labels], 0, labels)


def _with_missed_large_stones(labels: Labels, seen: Labels) -> Labels:
    is_large = np.bincount(seen.ravel()) >= LEAST_KEPT * seen.size
    is_kept = is_large & (shares_within(seen, labels > 0) < MOST_CONTRADICTED)
    return overlaid(labels, np.where(is_kept[seen], seen, 0))


def overlaid(below: Labels, above: Labels) -> Labels:
    """Put stones over others, and number them all from 1. Any that they mostly hide is dropped."""
    is_above = above > 0
    is_hidden = shares_within(below, is_above) > 0.5
    labels = np.where(is_above, above + below.max(), np.where(is_hidden[below], 0, below))
    return renumbered(labels)


def shares_within(labels: Labels, area: Image) -> Floats:
    """Give, by label, the share of each stone that lies in the area. The background's is 0."""
    pixels = np.bincount(labels.ravel())
    shares = np.bincount(labels[area], minlength=len(pixels)) / np.maximum(pixels, 1)
    shares[0] = 0
    return shares


def _on_stones(labels: Labels) -> Iterator[Prompts]:
    """Prompt in the middle of each stone, the largest first, in the least window that holds it."""
    height, width = labels.shape
    to_square = TILE_PX / np.array([width, height])
    points: dict[int, list[Floats]] = {tokens: [] for tokens in AT_ONCE_BY_WINDOW}
    for label, box in enumerate(find_objects(labels), 1):
        if box is None:
            continue
        stone = labels[box] == label
        if np.count_nonzero(stone) < LEAST_PROMPTED_PX:
            continue
        depth = cv2.distanceTransform(np.pad(stone.view(np.uint8), 1), cv2.DIST_L2, 3)
        _, _, _, (x, y) = cv2.minMaxLoc(depth[1:-1, 1:-1])
        rows, columns = box
        needed_tokens = WINDOW_SIDES * max(stone.shape[::-1] * to_square) / TOKEN_PX
        tokens = min((side for side in points if side >= needed_tokens), default=max(points))
        points[tokens].append(to_square * (columns.start + x + 0.5, rows.start + y + 0.5))
    for tokens, at_once in AT_ONCE_BY_WINDOW.items():
        yield Prompts(np.reshape(points[tokens], (-1, 2)), tokens, at_once)


def _off_belt(cover: Image) -> Iterator[Prompts]:
    """Prompt on each grid, wherever the networks do not see bare belt."""
    in_square = cv2.resize(cover, (TILE_PX, TILE_PX), interpolation=cv2.INTER_NEAREST_EXACT)
    for grid in GRIDS:
        prompts = grid.prompts
        x, y = prompts.points.astype(int).T
        yield replace(prompts, points=prompts.points[in_square[y, x] != Cover.BELT])
