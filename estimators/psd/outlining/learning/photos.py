"""Photos whose stones are known, and what lies between those stones."""

from dataclasses import dataclass

import cv2
import numpy as np

from estimators.psd.outlining.fields import Ground
from estimators.values.arrays import Image, Labels

SHADOW_BELOW = 0.45
"""A gap is in shadow if it has less than this share of the brightness around it."""


@dataclass(frozen=True)
class Outlined:
    """A photo with the outlines of its stones."""

    image: Image
    """(height, width, 3)."""
    labels: Labels
    """(height, width): the number of each pixel's stone, or 0."""
    ground: Image
    """(height, width): the `Ground` of each pixel that is no stone."""
    background_trust: float = 1.0
    """Below 1 where the outlines miss stones in the load, so that finding them costs little."""
    corrected: Image | None = None
    """(height, width): 1 where a person has corrected the outlines."""


def on_ground(image: Image, labels: Labels, ground: Ground) -> Outlined:
    """Describe a photo in which everything but the stones is of one kind."""
    return Outlined(image, labels.astype(np.uint16), np.full(labels.shape, ground, np.uint8))


def heap(image: Image, labels: Labels, trust: float = 1.0) -> Outlined:
    """Describe a photo without bare belt. Gaps are fines if lit and wider than a crack."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    reach_px = min(grey.shape) // 4
    is_lit = cv2.blur(grey, (5, 5)) > SHADOW_BELOW * cv2.blur(grey, (reach_px, reach_px))
    gaps = (labels == 0).view(np.uint8)
    is_wide = cv2.morphologyEx(gaps, cv2.MORPH_OPEN, np.ones((5, 5))) > 0
    ground = np.where(is_lit & is_wide, Ground.FINES, Ground.SHADOW).astype(np.uint8)
    return Outlined(image, labels.astype(np.uint16), ground, trust)


def foreign(image: Image) -> Outlined:
    """Describe a photo of something else. A plain wall could be a belt, and is left unknown."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5))) > 20
    is_busy = cv2.blur(edges.astype(np.float32), (49, 49)) > 0.08
    ground = np.where(is_busy, Ground.FOREIGN, Ground.UNKNOWN).astype(np.uint8)
    return Outlined(image, np.zeros(grey.shape, np.uint16), ground)


@dataclass(frozen=True)
class Window:
    """A square cut from a photo at any angle and zoom."""

    side_px: int
    zoom: float
    linear: np.ndarray
    """(2, 2): the photo's pixels for one step along each of the window's axes."""
    origin: np.ndarray
    """Where the window's first pixel lies in the photo."""
    outside: int | None
    """The grey beyond the photo's edge. With None, the photo repeats."""

    @classmethod
    def random(
        cls, rng: np.random.Generator, photo: Outlined, side_px: int, zoom: float, repeats: bool
    ) -> "Window":
        angle = int(rng.integers(4)) * np.pi / 2
        if rng.random() < 0.5:
            angle = rng.uniform(0, 2 * np.pi)
        stretch = np.exp(rng.normal(0, 0.12))
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        mirror = rng.choice([-1, 1])
        linear = turn @ np.diag([stretch * mirror, 1 / stretch]) / zoom

        height, width = photo.labels.shape
        size = np.array([width, height])
        margin = np.minimum(0.45 * side_px / zoom, size / 2)
        centre = rng.uniform(margin, size - margin)
        origin = centre - linear @ np.full(2, side_px / 2)
        # Beyond its edge the photo is not mirrored: that would join a cut stone to its own image.
        outside = None if repeats else int(rng.choice([0, 128, 128, 255]))
        return cls(side_px, zoom, linear, origin, outside)

    def picture(self, image: Image) -> Image:
        """Cut the window from the photo's image, as (side, side, 3)."""
        # A warp alone would skip pixels, where a camera averages them.
        shrink = 2 ** max(round(-np.log2(self.zoom)), 0)
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        ratio = np.divide(small.shape[1::-1], image.shape[1::-1])
        move = np.column_stack([self.linear * ratio[:, None], (self.origin + 0.5) * ratio - 0.5])
        return self._warp(small, move, self.side_px, cv2.INTER_LINEAR, self.outside or 0)

    def sampled(self, values: np.ndarray, step_px: int, outside: int = 0) -> np.ndarray:
        """Read a (height, width) map of the photo at the centre of each square of `step_px`."""
        first = self.origin + self.linear @ np.full(2, (step_px - 1) / 2)
        move = np.column_stack([self.linear * step_px, first])
        return self._warp(values, move, self.side_px // step_px, cv2.INTER_NEAREST, outside)

    def cut(self, photo: Outlined) -> Outlined:
        labels = self.sampled(photo.labels, 1)
        ground = self.sampled(photo.ground, 1, Ground.UNKNOWN)
        return Outlined(self.picture(photo.image), labels, ground, self.trust_in(photo))

    def trust_in(self, photo: Outlined) -> float:
        """Give the background's trust at this zoom.

        The stones that the outlines miss are small, and matter more the closer one looks.
        """
        return photo.background_trust ** max(self.zoom / 0.6, 0.5)

    def _warp(
        self, values: np.ndarray, move: np.ndarray, side: int, interpolation: int, outside: int
    ) -> np.ndarray:
        return cv2.warpAffine(
            values,
            move,
            (side, side),
            flags=interpolation | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP if self.outside is None else cv2.BORDER_CONSTANT,
            borderValue=(int(outside),) * 3,
        )
