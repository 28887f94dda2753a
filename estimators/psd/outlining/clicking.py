"""Outlining the one stone under a click, with SAM.

SAM's encoder takes seconds and its decoder a moment, so the last few embeddings are kept.
"""

import math
import threading
from collections import OrderedDict
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch

from estimators.compute.hardware import hardware
from estimators.compute.pretrained import load_pretrained, normalised
from estimators.errors import BadInput
from estimators.imaging.camera import Box
from estimators.psd.editing import MAX_POINTS
from estimators.psd.outlining.sam import NAME, TILE_PX
from estimators.values.arrays import Image

KEPT_EMBEDDINGS = 4
CLOSE_UP_PX = 1536
"""In a larger region, a small stone is outlined again in a window of this size."""
SMALL_STONE_SHARE = 1 / 16
"""Of the region's longer side."""
MOST_OF_THE_VIEW = 0.6
LEAST_SURENESS = 0.3
"""Of SAM's own score. Below it, its order of the masks says little."""
TOLERANCE_PX = 0.7

Point = tuple[float, float]


class _View(NamedTuple):
    region_key: str
    box: Box


_embeddings: OrderedDict[_View, Any] = OrderedDict()
_one_at_a_time = threading.Lock()


def prepare(region: Image, region_key: str) -> None:
    """Do the slow part before the first click. `region_key` names the region's pixels."""
    with _one_at_a_time:
        _embedding(region, _View(region_key, _whole(region)))


def stone_at(region: Image, region_key: str, point: Point) -> list[Point]:
    """Give the polygon of the stone under the point. Both are in pixels of the region."""
    whole = _whole(region)
    if not (0 <= point[0] < whole.width and 0 <= point[1] < whole.height):
        raise BadInput("That is outside the picture.")
    with _one_at_a_time:
        polygon = _polygon(region, _View(region_key, whole), point)
        longer_px = max(whole.width, whole.height)
        is_small = np.ptp(polygon, axis=0).max() < SMALL_STONE_SHARE * longer_px
        if is_small and longer_px > 1.5 * CLOSE_UP_PX:
            polygon = _polygon(region, _View(region_key, _close_up(whole, point)), point)
    return polygon


def _whole(region: Image) -> Box:
    return Box(0, 0, region.shape[1], region.shape[0])


def _close_up(whole: Box, point: Point) -> Box:
    """Choose a window round the point, on a grid, so that nearby clicks share it."""
    step_px = CLOSE_UP_PX // 2
    starts = []
    for position, side_px in zip(point, (whole.width, whole.height), strict=True):
        start = (round(position / step_px) - 1) * step_px
        starts.append(max(min(start, side_px - CLOSE_UP_PX), 0))
    x, y = starts
    return Box(x, y, min(CLOSE_UP_PX, whole.width), min(CLOSE_UP_PX, whole.height))


@torch.inference_mode()
def _embedding(region: Image, view: _View) -> Any:
    if view not in _embeddings:
        pixels = normalised(region[view.box.slices], (TILE_PX, TILE_PX)).to(hardware().device)
        _embeddings[view] = load_pretrained(NAME, "Sam2Model").get_image_embeddings(pixels)
    _embeddings.move_to_end(view)
    if len(_embeddings) > KEPT_EMBEDDINGS:
        _embeddings.popitem(last=False)
    return _embeddings[view]


def best_first(scores: list[float], areas: list[int]) -> list[int]:
    """Order SAM's part, whole and group: the surest first or, if none is sure, the smallest."""
    indices = range(len(scores))
    if max(scores) < LEAST_SURENESS:
        return sorted(indices, key=lambda index: areas[index])
    return sorted(indices, key=lambda index: -scores[index])


@torch.inference_mode()
def _polygon(region: Image, view: _View, point: Point) -> list[Point]:
    box = view.box
    px_per_tile_px = np.array([box.width, box.height]) / TILE_PX
    in_tile = (np.array(point) - (box.x, box.y)) / px_per_tile_px
    prompt = torch.tensor(in_tile, dtype=torch.float32, device=hardware().device)
    model = load_pretrained(NAME, "Sam2Model")
    output = model(image_embeddings=_embedding(region, view), input_points=prompt[None, None, None])
    logits = output.pred_masks.flatten(0, 2).float().cpu().numpy()
    scores = output.iou_scores.flatten().tolist()
    for index in best_first(scores, areas=(logits > 0).sum(axis=(1, 2)).tolist()):
        inside = cv2.resize(logits[index], (TILE_PX, TILE_PX)) > 0
        contours, _ = cv2.findContours(
            inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        around = [
            each for each in contours if cv2.pointPolygonTest(each, in_tile.tolist(), False) >= 0
        ]
        if around and inside.mean() < MOST_OF_THE_VIEW:
            corners = cv2.approxPolyDP(around[0], TOLERANCE_PX, closed=True)[:, 0]
            corners = corners[:: math.ceil(len(corners) / MAX_POINTS)]
            in_region = (corners + 0.5) * px_per_tile_px + (box.x, box.y)
            return [(x, y) for x, y in in_region.round(1).tolist()]
    raise BadInput("No stone was found there. Draw its outline.")
