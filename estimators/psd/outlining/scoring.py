"""How well outlines agree with a reference. A stone is found at an overlap (IoU) over a half."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells
from estimators.psd.outlining.learning.photos import Outlined
from estimators.values.arrays import Image, Integers, Labels

LEAST_AREA_PX = 80
"""Smaller stones count neither for nor against."""


@dataclass(frozen=True)
class OutlineMatch:
    """The areas in pixels of one photo's stones, by what became of them."""

    found: Integers
    missed: Integers
    invented: Integers
    drawn: Integers

    @property
    def d50_error(self) -> float | None:
        """By how much of itself the reference's median diameter, by area, is missed."""
        true_px = median_diameter_px(np.concatenate([self.found, self.missed]))
        if not true_px:
            return None
        return abs(median_diameter_px(self.drawn) / true_px - 1)


@dataclass(frozen=True)
class Score:
    matches: Sequence[OutlineMatch]

    @property
    def f1(self) -> float:
        return self._f1(len)

    @property
    def area_f1(self) -> float:
        """Each stone counts by its area, since the large ones make the curve."""
        return self._f1(np.sum)

    @property
    def d50_error(self) -> float:
        """That of the median photo."""
        errors = [match.d50_error for match in self.matches]
        return float(np.median([error for error in errors if error is not None]))

    def _f1(self, weigh: Callable[[Integers], float]) -> float:
        found = sum(weigh(match.found) for match in self.matches)
        wrong = sum(weigh(match.missed) + weigh(match.invented) for match in self.matches)
        return float(2 * found / max(2 * found + wrong, 1))

    def __str__(self) -> str:
        return f"area F1 {self.area_f1:.3f}, F1 {self.f1:.3f}, D50 off by {self.d50_error:.1%}"


def median_diameter_px(areas_px: Integers) -> float:
    """Half of the stones' area is in smaller ones. 0 without stones."""
    areas_px = np.sort(_large_enough(areas_px))
    if not len(areas_px):
        return 0.0
    shares = (np.cumsum(areas_px) - areas_px / 2) / areas_px.sum()
    return float(np.interp(0.5, shares, np.sqrt(areas_px * 4 / np.pi)))


def match(drawn: Labels, true: Labels) -> OutlineMatch:
    """Above an IoU of one half, an outline can match only one other."""
    drawn_areas = np.bincount(drawn.ravel())
    true_areas = np.bincount(true.ravel())
    both = (drawn > 0) & (true > 0)
    pairs = drawn[both].astype(np.int64) * len(true_areas) + true[both]
    codes, shared = np.unique(pairs, return_counts=True)
    ours, theirs = np.divmod(codes, len(true_areas))
    matched = 3 * shared > drawn_areas[ours] + true_areas[theirs]
    return OutlineMatch(
        found=_large_enough(true_areas[theirs[matched]]),
        missed=_large_enough(np.delete(true_areas, [0, *theirs[matched]])),
        invented=_large_enough(np.delete(drawn_areas, [0, *ours[matched]])),
        drawn=drawn_areas[1:],
    )


def _large_enough(areas_px: Integers) -> Integers:
    return areas_px[areas_px >= LEAST_AREA_PX]


def score(segmenter: Callable[[Image], Cells], photos: Iterable[Outlined]) -> Score:
    matches = []
    for photo in photos:
        drawn = segmenter(photo.image).in_pixels(photo.image, Setup())
        matches.append(match(drawn, photo.labels))
    return Score(matches)
