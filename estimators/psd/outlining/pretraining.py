"""The recipe of the shipped weights. docs/model-card.md explains it.

Two long stages learn from the simulator and the two public belt sets; a short last one adds the
four pebble tiles. That way each tile can be left out and scored for the price of a last stage.
"""

import copy
import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.cluster.hierarchy import fcluster, linkage

from estimators.errors import BadInput
from estimators.files import naming
from estimators.images import read_image, read_mask
from estimators.psd.outlining.augmentation import Outlined
from estimators.psd.outlining.collage import collage, cut_out
from estimators.psd.outlining.network import OutlineNet
from estimators.psd.outlining.training import Source, train
from estimators.simulation.rubble import RubbleFrame, random_frame, random_gravel

log = logging.getLogger(__name__)

BELT_SCENES = 3000
GRAVEL_SCENES = 1200
SCENE_SIDE_PX = 448
FIRST_STEPS = 16000
SECOND_STEPS = 8000
LAST_STEPS = 500
COLLAGES = 300

Draw = Callable[[np.random.Generator, int], RubbleFrame]


@dataclass(frozen=True)
class PublicSets:
    pebbles: list[Outlined]
    cdw_belt: list[Outlined]
    ore_belt: list[Outlined]

    @classmethod
    def read(cls, folder: Path) -> "PublicSets":
        return cls(
            _read(folder / "pebbles", 1.0),
            _read(folder / "cdw_belt", 1.0),
            _read(folder / "ore_belt", 0.15),
        )


def _read(folder: Path, background_trust: float) -> list[Outlined]:
    photos = []
    for path in sorted(folder.glob("*_mask.png")):
        with naming(path):
            image = read_image(path.with_name(path.name.replace("_mask.png", ".jpg")))
            labels = read_mask(path)
        photos.append(Outlined(image, labels, background_trust if labels.any() else 1.0))
    if not photos:
        raise BadInput(f"{folder} holds no NAME.jpg with a NAME_mask.png beside it.")
    return photos


def split_by_likeness(photos: Sequence[Outlined]) -> tuple[list[Outlined], list[Outlined]]:
    """About four fifths to learn from and the rest to score on, with look-alikes kept together."""
    thumbnails = [cv2.resize(p.image, (16, 16), interpolation=cv2.INTER_AREA) for p in photos]
    tree = linkage(np.reshape(thumbnails, (len(photos), -1)).astype(float), "ward")
    held_out = fcluster(tree, 25, "maxclust") % 5 == 0
    return (
        [photo for photo, out in zip(photos, held_out, strict=True) if not out],
        [photo for photo, out in zip(photos, held_out, strict=True) if out],
    )


def simulated_scene(seed: int, draw: Draw = random_frame) -> Outlined:
    frame = draw(np.random.default_rng(seed), SCENE_SIDE_PX)
    return Outlined(frame.image, frame.labels.astype(np.uint16))


@dataclass(frozen=True)
class Scenes:
    belts: list[Outlined]
    gravel: list[Outlined]

    @classmethod
    def simulate(cls, work: Path, effort: float = 1.0) -> "Scenes":
        return cls(
            _cached(random_frame, math.ceil(BELT_SCENES * effort), work / "belts"),
            _cached(random_gravel, math.ceil(GRAVEL_SCENES * effort), work / "gravel"),
        )


def _cached(draw: Draw, count: int, folder: Path) -> list[Outlined]:
    """Kept on disk, so that a resumed run need not draw them again."""
    folder.mkdir(parents=True, exist_ok=True)
    scenes = []
    for seed in range(count):
        path = folder / f"{seed}.npz"
        if not path.exists():
            scene = simulated_scene(seed, draw)
            partial = folder / "partial.npz"
            np.savez(partial, image=scene.image, labels=scene.labels)
            partial.replace(path)
        with np.load(path) as saved:
            scenes.append(Outlined(saved["image"], saved["labels"]))
        if (seed + 1) % 500 == 0:
            log.info("Simulated %d of %d scenes of %s", seed + 1, count, folder.name)
    return scenes


def base_network(scenes: Scenes, real: PublicSets, work: Path, effort: float = 1.0) -> OutlineNet:
    """The two long stages. They see no real pebble, and no belt photo that is kept for scoring."""
    cdw_belt, ore_belt = split_by_likeness(real.cdw_belt)[0], split_by_likeness(real.ore_belt)[0]
    torch.manual_seed(0)
    network = OutlineNet()
    sources = [Source(scenes.belts, 0.8), Source(cdw_belt, 0.1, (0.5, 1.8)), Source(ore_belt, 0.1)]
    train(network, sources, math.ceil(FIRST_STEPS * effort), 3e-3, 0, work / "first-stage.pt")
    sources = [
        Source(scenes.gravel, 0.53, (0.9, 2.0)),
        Source(scenes.belts, 0.3),
        Source(scenes.belts, 0.03, (1.8, 4.0)),
        Source(cdw_belt, 0.07, (0.8, 1.8)),
        Source(ore_belt, 0.07, (1.0, 1.8)),
    ]
    train(network, sources, math.ceil(SECOND_STEPS * effort), 2e-3, 2, work / "second-stage.pt")
    return network


def last_stage(
    base: OutlineNet, scenes: Scenes, real: PublicSets, effort: float = 1.0
) -> OutlineNet:
    """Learns from all of `real`, and leaves `base` as it is. Any longer, and it learns by heart."""
    rng, stones = np.random.default_rng(0), cut_out(real.pebbles)
    grounds = [real.pebbles, scenes.gravel]
    collages = [
        collage(rng, grounds[n % 2][n // 2 % len(grounds[n % 2])], stones)
        for n in range(math.ceil(COLLAGES * effort))
    ]
    sources = [
        Source(scenes.belts, 0.2),
        Source(scenes.belts, 0.03, (1.8, 4.0)),
        Source(scenes.gravel, 0.15, (0.9, 2.0)),
        Source(real.cdw_belt, 0.08, (0.8, 1.8)),
        Source(real.ore_belt, 0.09, (1.0, 1.8)),
        Source(real.pebbles, 0.2, (0.7, 2.2)),
        Source(collages, 0.25, (0.8, 2.0)),
    ]
    train(network := copy.deepcopy(base), sources, math.ceil(LAST_STEPS * effort), 8e-4, seed=1)
    return network


def without(real: PublicSets, tile: int) -> PublicSets:
    """Less one pebble tile, and less the belt photos that are kept for scoring."""
    return PublicSets(
        real.pebbles[:tile] + real.pebbles[tile + 1 :],
        split_by_likeness(real.cdw_belt)[0],
        split_by_likeness(real.ore_belt)[0],
    )
