"""How light and how rough a frame is, between the stones and overall. A calibration reads it."""

import cv2
import numpy as np

from estimators.psd.cells import Cells
from estimators.values.arrays import Floats, Image, Labels

SCALES_PX = (1, 2, 4, 8)
PATCH_PX = 512
MEASURES = 3 + 2 * len(SCALES_PX)


def texture_of(region: Image, cells: Cells, resolved: Floats) -> Floats:
    """Fines are too small to outline, but they lighten and roughen the gaps between stones."""
    grey, labels = _patches(region, cells)
    stones = np.append(False, resolved)[labels].view(np.uint8)
    gaps = 1 - cv2.dilate(stones, np.ones((3, 3), np.uint8))
    level = cv2.mean(grey, stones if stones.any() else None)[0] + 1
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(grey, mask=gaps))
    measures = [mean / level, deviation / level, float(gaps.mean())]
    sharper = grey
    for sigma in SCALES_PX:
        softer = cv2.GaussianBlur(grey, (0, 0), sigma)
        detail, sharper = cv2.absdiff(sharper, softer), softer
        measures += [cv2.mean(detail, gaps)[0] / level, cv2.mean(detail)[0] / level]
    return np.array(measures, np.float32)


def _patches(region: Image, cells: Cells) -> tuple[Floats, Labels]:
    """The grey image and its outlines; of a large frame, a lattice of sixteen patches."""

    def picked(side: int) -> Floats:
        if side <= 2 * PATCH_PX:
            return np.arange(side)
        starts = (np.arange(4) + 0.5) * side / 4 - PATCH_PX / 4
        return (starts.astype(int)[:, None] + np.arange(PATCH_PX // 2)).ravel()

    rows, columns = picked(region.shape[0]), picked(region.shape[1])
    grey = cv2.cvtColor(region.take(rows, 0).take(columns, 1), cv2.COLOR_RGB2GRAY)
    labels = cells.labels.take((rows / cells.cell_px[1]).astype(int), 0)
    return grey.astype(np.float32), labels.take((columns / cells.cell_px[0]).astype(int), 1)
