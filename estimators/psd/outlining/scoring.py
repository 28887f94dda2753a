"""How many true outlines are found: F1 at an overlap (IoU) of one half."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from estimators.arrays import Image, Labels
from estimators.camera import Setup
from estimators.psd.outlining.augmentation import Outlined
from estimators.psd.particles import Cells

LEAST_AREA_PX = 80
"""Smaller stones count neither for nor against."""


@dataclass(frozen=True)
class Score:
    found: int = 0
    invented: int = 0
    missed: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(
            self.found + other.found, self.invented + other.invented, self.missed + other.missed
        )

    @property
    def precision(self) -> float:
        return self.found / max(self.found + self.invented, 1)

    @property
    def recall(self) -> float:
        return self.found / max(self.found + self.missed, 1)

    @property
    def f1(self) -> float:
        return 2 * self.found / max(2 * self.found + self.invented + self.missed, 1)


def match(drawn: Labels, true: Labels) -> Score:
    """Above an IoU of one half, an outline can match only one other."""
    drawn_areas, true_areas = np.bincount(drawn.ravel()), np.bincount(true.ravel())
    both = (drawn > 0) & (true > 0)
    pairs = drawn[both].astype(np.int64) * len(true_areas) + true[both]
    codes, shared = np.unique(pairs, return_counts=True)
    ours, theirs = np.divmod(codes, len(true_areas))
    matched = 3 * shared > drawn_areas[ours] + true_areas[theirs]
    found = int((true_areas[theirs[matched]] >= LEAST_AREA_PX).sum())
    drawn_areas[ours[matched]] = 0
    return Score(
        found,
        invented=int((drawn_areas[1:] >= LEAST_AREA_PX).sum()),
        missed=int((true_areas[1:] >= LEAST_AREA_PX).sum()) - found,
    )


def score(segmenter: Callable[[Image], Cells], photos: Iterable[Outlined]) -> Score:
    scores = (match(segmenter(p.image).in_pixels(p.image, Setup()), p.labels) for p in photos)
    return sum(scores, Score())
