"""Choosing the few frames that are worth a teacher's time: varied, and poorly explained."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import cv2
import numpy as np

from estimators.errors import Refusal
from estimators.psd.cells import UNEXPLAINED, Cells, Cover
from estimators.psd.outlining.scoring import median_diameter_px
from estimators.values.arrays import Floats, Image

Item = TypeVar("Item")
Group = TypeVar("Group", bound=Hashable)

LEARNT_FRAMES = 20
CHECKED_FRAMES = 6
THUMBNAIL_PX = 32
PATTERN_PX = 96
SAME_SCENE_FROM = 0.95
"""Two patterns that correlate this well show a belt that has not moved."""
LEAST_LOAD = 0.05
"""Of the region. With less than this that is not belt, a frame is empty."""


@dataclass(frozen=True)
class FrameLook:
    """What a frame is like, in a few numbers."""

    traits: Floats
    """Its colour, contrast, stone size and cover."""
    unexplained: float
    """The share of its load that is neither outlined nor fines."""
    is_empty: bool
    pattern: Floats
    """The fine detail of its middle, as a vector of length 1."""

    @classmethod
    def of(cls, region: Image, cells: Cells) -> Self:
        size = (THUMBNAIL_PX, THUMBNAIL_PX)
        thumbnail = cv2.resize(region, size, interpolation=cv2.INTER_AREA).astype(float)
        grey = thumbnail.mean(axis=2).ravel()
        red, _, blue = thumbnail.mean(axis=(0, 1))
        covers = np.bincount(cells.cover_of_cells().ravel(), minlength=len(Cover))
        shares = covers / covers.sum()
        load = 1 - shares[Cover.BELT]
        traits = [
            grey.mean(),
            grey.std(),
            red - blue,
            np.log1p(stone_size_px(cells)),
            shares[Cover.OUTLINED],
            shares[Cover.FINES],
        ]
        return cls(
            traits=np.array(traits),
            unexplained=float(shares[list(UNEXPLAINED)].sum() / max(load, LEAST_LOAD)),
            is_empty=bool(load < LEAST_LOAD),
            pattern=_pattern_of(region),
        )

    def shows_the_same_as(self, other: Self) -> bool:
        return bool(self.pattern @ other.pattern >= SAME_SCENE_FROM)

    def check_shows_a_new_load(self, others: Iterable[Self]) -> None:
        """Raise `Refusal` for an empty belt, or for a scene that is among the others."""
        if self.is_empty:
            raise Refusal("an empty belt")
        if any(self.shows_the_same_as(other) for other in others):
            raise Refusal("a repeated scene")


def _pattern_of(region: Image) -> Floats:
    """Leave out the lamp's fall-off and the belt's edges, which all frames share."""
    height, width = region.shape[:2]
    middle = region[height // 4 : height - height // 4, width // 4 : width - width // 4]
    small = cv2.resize(middle, (PATTERN_PX, PATTERN_PX), interpolation=cv2.INTER_AREA)
    grey = small.mean(axis=2)
    detail = (grey - cv2.GaussianBlur(grey, (0, 0), 2)).ravel()
    return detail / max(float(np.linalg.norm(detail)), 1)


def stone_size_px(cells: Cells) -> float:
    """Give the diameter below which lies half of the outlined area, or 0 without stones."""
    width_px, height_px = cells.cell_px
    areas_px = np.bincount(cells.labels.ravel())[1:] * width_px * height_px
    return median_diameter_px(areas_px.astype(int))


def most_instructive(looks: Sequence[FrameLook], count: int) -> list[int]:
    """Give the places of up to `count` frames, the one that is explained worst first.

    Each next one is the least like those before it. Of two that differ as much, the one that is
    explained worse wins, and the worst counts three times as much as the best.
    """
    if not looks:
        return []
    traits = np.array([look.traits for look in looks])
    traits /= traits.std(axis=0) + 1e-6
    ranks = np.argsort(np.argsort([look.unexplained for look in looks], kind="stable"))
    needs = 1 + 2 * ranks / len(looks)

    chosen = [int(np.argmax(needs))]
    distances = np.full(len(looks), np.inf)
    while len(chosen) < min(count, len(looks)):
        distances = np.minimum(distances, np.linalg.norm(traits - traits[chosen[-1]], axis=1))
        distances[chosen[-1]] = -1
        chosen.append(int(np.argmax(distances * needs)))
    return chosen


def evenly_spread(items: Sequence[Item], count: int) -> list[Item]:
    """Take up to `count` of the items, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(count, len(items)))
    return [items[round(place)] for place in places.tolist()]


def groups_to_hold_back(
    groups: Sequence[Group], preferred: Collection[Group], least_left: int
) -> set[Group]:
    """Choose whole groups, such as days, to check on: a quarter of them, and enough frames.

    `groups` has each frame's. They are taken in the order of `preferred`, as long as that leaves
    `least_left` frames to learn from.
    """
    frames = Counter(groups)
    held_back: set[Group] = set()
    held_frames = 0
    for group in preferred:
        if held_frames >= CHECKED_FRAMES and len(held_back) >= len(frames) // 4:
            break
        if len(groups) - held_frames - frames[group] >= least_left:
            held_back.add(group)
            held_frames += frames[group]
    return held_back
