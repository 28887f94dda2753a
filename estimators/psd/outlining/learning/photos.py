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
    image: Image
    labels: Labels
    ground: Image
    """(height, width): the `Ground` of each pixel that is no stone."""
    background_trust: float = 1.0
    """Below 1 where the outlines miss stones in the load, so that finding them costs little."""


def on_ground(image: Image, labels: Labels, ground: Ground, trust: float = 1.0) -> Outlined:
    """A photo in which everything but the stones is of one kind."""
    return Outlined(image, labels.astype(np.uint16), np.full(labels.shape, ground, np.uint8), trust)


def heap(image: Image, labels: Labels, trust: float = 1.0) -> Outlined:
    """A photo without any bare belt. Its gaps are fines if they are lit and wider than a crack."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    reach = min(grey.shape) // 4
    lit = cv2.blur(grey, (5, 5)) > SHADOW_BELOW * cv2.blur(grey, (reach, reach))
    wide = cv2.morphologyEx((labels == 0).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5))) > 0
    ground = np.where(lit & wide, Ground.FINES, Ground.SHADOW).astype(np.uint8)
    return Outlined(image, labels.astype(np.uint16), ground, trust)


def foreign(image: Image) -> Outlined:
    """A photo of something else. A plain wall in it could as well be a belt, and is left open."""
    grey = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 1)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((5, 5))) > 20
    busy = cv2.blur(edges.astype(np.float32), (49, 49)) > 0.08
    ground = np.where(busy, Ground.FOREIGN, Ground.UNKNOWN).astype(np.uint8)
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
        linear = turn @ np.diag([stretch * rng.choice([-1, 1]), 1 / stretch]) / zoom
        size = np.array(photo.labels.shape[::-1])
        margin = np.minimum(0.45 * side_px / zoom, size / 2)
        origin = rng.uniform(margin, size - margin) - linear @ np.full(2, side_px / 2)
        # Mirroring would join a cut stone to its own image.
        outside = None if repeats else int(rng.choice([0, 128, 128, 255]))
        return cls(side_px, zoom, linear, origin, outside)

    def picture(self, image: Image) -> Image:
        # A warp alone would skip pixels, where a camera averages them.
        shrink = 2 ** max(round(-np.log2(self.zoom)), 0)
        small = cv2.resize(image, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        ratio = np.divide(small.shape[1::-1], image.shape[1::-1])
        move = np.column_stack([self.linear * ratio[:, None], (self.origin + 0.5) * ratio - 0.5])
        return self._warp(small, move, self.side_px, cv2.INTER_LINEAR, self.outside or 0)

    def sampled(self, values: np.ndarray, step_px: int, outside: int = 0) -> np.ndarray:
        """A map of the photo, read at the centre of each square of `step_px`."""
        first = self.origin + self.linear @ np.full(2, (step_px - 1) / 2)
        move = np.column_stack([self.linear * step_px, first])
        return self._warp(values, move, self.side_px // step_px, cv2.INTER_NEAREST, outside)

    def cut(self, photo: Outlined) -> Outlined:
        labels = self.sampled(photo.labels, 1)
        ground = self.sampled(photo.ground, 1, Ground.UNKNOWN)
        return Outlined(self.picture(photo.image), labels, ground, self.trust_in(photo))

    def trust_in(self, photo: Outlined) -> float:
        """The stones that the outlines miss are small, and matter more the closer one looks."""
        return photo.background_trust ** max(self.zoom / 0.6, 0.5)

    def _warp(
        self, values: np.ndarray, move: np.ndarray, side: int, how: int, outside: int
    ) -> np.ndarray:
        return cv2.warpAffine(
            values,
            move,
            (side, side),
            flags=how | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_WRAP if self.outside is None else cv2.BORDER_CONSTANT,
            borderValue=(int(outside),) * 3,
        )
