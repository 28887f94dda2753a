"""Stones too large for the network to take in come out in pieces. A shrunken view rejoins them."""

import cv2
import numpy as np
from scipy.ndimage import find_objects

from estimators.values.arrays import Labels

SHRINK = 4
LEAST_CELLS = 12_000
"""The area of a boulder: a stone about 250 pixels across."""
PIECE = 0.02
"""A piece of a boulder is at least this share of it. Smaller particles are stones lying on it."""


def may_have_boulders(labels: Labels) -> bool:
    sample = labels[::8, ::8]
    return bool(np.bincount(sample[sample > 0], minlength=1).max() * 64 > LEAST_CELLS / 2)


def join_boulders(labels: Labels, coarse: Labels) -> Labels:
    """Only large pieces are joined, so a bed of gravel never becomes a boulder."""
    if np.bincount(coarse.ravel())[1:].max(initial=0) * SHRINK**2 < LEAST_CELLS:
        return labels
    areas = np.bincount(labels.ravel())
    for number, box in enumerate(find_objects(coarse), 1):
        mask = (coarse[box] == number).view(np.uint8)
        if (cells := int(mask.sum()) * SHRINK**2) < LEAST_CELLS:
            continue
        window = labels[tuple(slice(side.start * SHRINK, side.stop * SHRINK) for side in box)]
        inside = cv2.resize(mask, window.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0
        within = np.bincount(window[inside], minlength=len(areas))
        own = within > 0.7 * areas
        own[0] = False
        pieces = own & (areas >= PIECE * cells)
        if within[pieces].sum() < 0.4 * cells or within[own & ~pieces].sum() > 0.25 * cells:
            continue
        core = cv2.erode(inside.view(np.uint8), np.ones((9, 9), np.uint8), borderValue=(0,)) > 0
        window[pieces[window] | (core & (window == 0))] = pieces.argmax()
    present = np.bincount(labels.ravel()) > 0
    present[0] = False
    return np.cumsum(present, dtype=np.int32)[labels]
