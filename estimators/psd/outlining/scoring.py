"""How well outlines agree with a reference. A stone is found at an overlap (IoU) over a half."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from estimators.imaging.camera import Setup
from estimators.psd.cells import Cells
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.photos import Outlined
from estimators.values.arrays import Image, Integers, Labels

LEAST_AREA_PX = 80
"""Smaller stones count neither for nor against."""


@dataclass(frozen=True)
class OutlineMatch:
    """The areas in pixels of one photo's stones, by what became of them."""

    matched_px: Integers
    """The reference's stones that were outlined."""
    missed_px: Integers
    """The reference's other stones."""
    invented_px: Integers
    """The outlines that match none of the reference's."""
    drawn_px: Integers
    """All the outlines."""

    @property
    def d50_error(self) -> float | None:
        """The share by which the reference's median diameter, by area, is missed."""
        true_px = median_diameter_px(np.concatenate([self.matched_px, self.missed_px]))
        if not true_px:
            return None
        return abs(median_diameter_px(self.drawn_px) / true_px - 1)


@dataclass(frozen=True)
class Score:
    """The agreement over several photos."""

    matches: Sequence[OutlineMatch]

    @property
    def f1(self) -> float:
        """The F1 score in which each stone counts once."""
        return self._f1(len)

    @property
    def area_f1(self) -> float:
        """The F1 score in which each stone counts by its area: the large ones make the curve."""
        return self._f1(np.sum)

    @property
    def area_error(self) -> float:
        return 1 - self.area_f1

    @property
    def found_share(self) -> float:
        """Of the area of the reference's stones, the share of those that were outlined."""
        matched_px = sum(photo.matched_px.sum() for photo in self.matches)
        missed_px = sum(photo.missed_px.sum() for photo in self.matches)
        return float(matched_px / max(matched_px + missed_px, 1))

    @property
    def d50_error(self) -> float:
        """The median of the photos' `d50_error`."""
        errors = [photo.d50_error for photo in self.matches]
        return float(np.median([error for error in errors if error is not None]))

    def _f1(self, weigh: Callable[[Integers], float]) -> float:
        """Work out F1. `weigh` says how much the stones of the given areas count together."""
        right = sum(weigh(photo.matched_px) for photo in self.matches)
        wrong = sum(weigh(photo.missed_px) + weigh(photo.invented_px) for photo in self.matches)
        return float(2 * right / max(2 * right + wrong, 1))

    def __str__(self) -> str:
        return f"area F1 {self.area_f1:.3f}, F1 {self.f1:.3f}, D50 off by {self.d50_error:.1%}"


def median_diameter_px(areas_px: Integers) -> float:
    """Find the diameter below which lies half of the stones' area, or 0 without stones."""
    areas_px = np.sort(_large_enough(areas_px))
    if not len(areas_px):
        return 0.0
    shares = (np.cumsum(areas_px) - areas_px / 2) / areas_px.sum()
    diameters_px = np.sqrt(areas_px * 4 / np.pi)
    return float(np.interp(0.5, shares, diameters_px))


def match(drawn: Labels, true: Labels) -> OutlineMatch:
    """Pair the drawn outlines with the true ones. Above an IoU of one half, no pair has a rival."""
    drawn_areas = np.bincount(drawn.ravel())
    true_areas = np.bincount(true.ravel())

    # Each pair of labels that overlap becomes one integer, so that its pixels can be counted.
    in_both = (drawn > 0) & (true > 0)
    pair_at_pixel = drawn[in_both].astype(np.int64) * len(true_areas) + true[in_both]
    pairs, shared_areas = np.unique(pair_at_pixel, return_counts=True)
    drawn_labels, true_labels = np.divmod(pairs, len(true_areas))

    union_areas = drawn_areas[drawn_labels] + true_areas[true_labels] - shared_areas
    is_match = 2 * shared_areas > union_areas
    matched_true = true_labels[is_match]
    matched_drawn = drawn_labels[is_match]
    # Label 0 is the background.
    return OutlineMatch(
        matched_px=_large_enough(true_areas[matched_true]),
        missed_px=_large_enough(np.delete(true_areas, np.append(0, matched_true))),
        invented_px=_large_enough(np.delete(drawn_areas, np.append(0, matched_drawn))),
        drawn_px=drawn_areas[1:],
    )


def _large_enough(areas_px: Integers) -> Integers:
    return areas_px[areas_px >= LEAST_AREA_PX]


def score(segmenter: Callable[[Image], Cells], photos: Iterable[Outlined]) -> Score:
    """Outline each photo, and compare that with its reference."""
    matches = []
    for photo in photos:
        drawn = segmenter(photo.image).in_pixels(photo.image, Setup())
        matches.append(match(outside_crowds(drawn, photo), photo.labels))
    return Score(matches)


def outside_crowds(drawn: Labels, photo: Outlined) -> Labels:
    """Drop the outlines that lie mostly among stones which the reference does not tell apart."""
    in_crowd = (photo.ground == Ground.CROWD) & (photo.labels == 0)
    areas_px = np.bincount(drawn.ravel())
    is_dropped = 2 * np.bincount(drawn[in_crowd], minlength=len(areas_px)) > areas_px
    return np.where(is_dropped[drawn], 0, drawn)
