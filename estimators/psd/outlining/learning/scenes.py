"""Made scenes to learn from: simulated ones, and real stones in new places."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning.collage import Cutout, collage
from estimators.psd.outlining.learning.crops import Source
from estimators.psd.outlining.learning.photos import Outlined, Window, foreign, heap, on_ground
from estimators.psd.outlining.learning.staging import on_conveyor, with_rods
from estimators.simulation.belt import even_sand
from estimators.simulation.clutter import room, static
from estimators.simulation.conveyor import empty_conveyor
from estimators.simulation.noise import log_uniform
from estimators.simulation.optics import photograph
from estimators.simulation.rubble import (
    Load,
    RubbleFrame,
    SceneStyle,
    random_frame,
    random_gravel,
    random_muck,
    rubble_frame,
)
from estimators.values.arrays import Image

SIDE_PX = 448

DrawScene = Callable[[np.random.Generator], Outlined]


def simulated_load(rng: np.random.Generator) -> Outlined:
    kind = rng.random()
    if kind < 0.45:
        return _outlined(random_frame(rng, SIDE_PX))
    if kind < 0.7:
        return _outlined(random_gravel(rng, SIDE_PX))
    return _outlined(random_muck(rng, SIDE_PX))


def _outlined(frame: RubbleFrame) -> Outlined:
    """Say what lies between a simulated frame's stones, as far as that is known."""
    if not frame.look.sand:
        return on_ground(frame.image, frame.labels, Ground.BELT)
    if frame.look.rails:
        return on_ground(frame.image, frame.labels, Ground.UNKNOWN)
    return heap(frame.image, frame.labels)


def simulated_sand(rng: np.random.Generator) -> Outlined:
    shape = (SIDE_PX, SIDE_PX)
    if rng.random() < 0.4:
        image = photograph(rng, even_sand(rng, shape), blur_px=rng.uniform(0.3, 0.7))
        return _without_stones(image, Ground.FINES)
    look = replace(SceneStyle.random(rng), sand=1, rails=False)
    return _outlined(rubble_frame(rng, shape, 1.0, Load(depth_mm=0), look))


def simulated_conveyor(rng: np.random.Generator) -> Outlined:
    return _without_stones(empty_conveyor(rng, SIDE_PX), Ground.BELT)


def simulated_clutter(rng: np.random.Generator) -> Outlined:
    if rng.random() < 0.2:
        return _without_stones(static(rng, SIDE_PX), Ground.FOREIGN)
    return foreign(room(rng, SIDE_PX))


def _without_stones(image: Image, ground: Ground) -> Outlined:
    return on_ground(image, np.zeros(image.shape[:2], np.int32), ground)


@dataclass(frozen=True)
class SceneMixer:
    """The parts from which mixed scenes are put together. Each public method is a `DrawScene`."""

    loads: Sequence[Source]
    beds: Sequence[Source]
    """Beds of fines, with few stones of their own."""
    conveyors: Sequence[Outlined]
    stones: Sequence[Cutout]

    def staged_load(self, rng: np.random.Generator) -> Outlined:
        """Draw a load on a conveyor."""
        from skimage.measure import label

        is_strewn = rng.random() < 0.3
        load = self.strewn_stones(rng) if is_strewn else self._cut(rng, self.loads)
        # Where a photo repeats, so do its numbers, and each stone must be kept or dropped alone.
        load = replace(load, labels=label(load.labels).astype(np.uint16))
        scene = on_conveyor(rng, load, self._conveyor(rng).image)
        if rng.random() < 0.25:
            scene = with_rods(rng, scene)
        return scene

    def strewn_stones(self, rng: np.random.Generator) -> Outlined:
        """Draw real stones on a load or a belt: many small ones, or a few lumps."""
        kind = rng.random()
        if kind < 0.12:
            ground = self._conveyor(rng)
        elif kind < 0.6:
            ground = self._cut(rng, self.beds)
        else:
            ground = self._cut(rng, self.loads)
        if rng.random() < 0.3:
            return collage(rng, ground, self.stones, log_uniform(rng, 70, 200), cover=0.3)
        typical_px = log_uniform(rng, 14, 60)
        return collage(rng, ground, self.stones, typical_px, cover=log_uniform(rng, 0.05, 0.7))

    def more_stones(self, rng: np.random.Generator) -> Outlined:
        """Draw a load with more small stones on it."""
        load = self._cut(rng, self.loads)
        typical_px = log_uniform(rng, 13, 40)
        return collage(rng, load, self.stones, typical_px, cover=log_uniform(rng, 0.1, 0.5))

    def _cut(self, rng: np.random.Generator, sources: Sequence[Source]) -> Outlined:
        photo, zoom = Source.draw(rng, sources)
        return Window.random(rng, photo, SIDE_PX, zoom, repeats=True).cut(photo)

    def _conveyor(self, rng: np.random.Generator) -> Outlined:
        image = self.conveyors[int(rng.integers(len(self.conveyors)))].image
        return _without_stones(cv2.resize(image, (SIDE_PX, SIDE_PX)), Ground.BELT)
