"""The recipe of the shipped weights. docs/model-card.md explains it.

A long first stage learns from the simulator and the two public belt sets; a short second one
adds the four pebble tiles. That way each tile can be left out and scored for the price of a
second stage alone.
"""

import logging
from collections.abc import Sequence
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
from estimators.psd.outlining.network import OutlineNet
from estimators.psd.outlining.training import Source, train
from estimators.simulation.rubble import random_frame

log = logging.getLogger(__name__)

SCENES = 3000
SCENE_SIDE_PX = 448
FIRST_STEPS = 16000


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


def simulate(count: int, cache: Path) -> list[Outlined]:
    """The simulated scenes, kept in `cache` so that a resumed run need not draw them again."""
    cache.mkdir(parents=True, exist_ok=True)
    scenes = []
    for seed in range(count):
        path = cache / f"{seed}.npz"
        if not path.exists():
            frame = random_frame(np.random.default_rng(seed), SCENE_SIDE_PX)
            partial = cache / "partial.npz"
            np.savez(partial, image=frame.image, labels=frame.labels.astype(np.uint16))
            partial.replace(path)
        with np.load(path) as saved:
            scenes.append(Outlined(saved["image"], saved["labels"]))
        if (seed + 1) % 500 == 0:
            log.info("Simulated %d of %d scenes", seed + 1, count)
    return scenes


def first_stage(scenes: list[Outlined], real: PublicSets, steps: int, work: Path) -> OutlineNet:
    torch.manual_seed(0)
    network = OutlineNet()
    sources = [
        Source(scenes, 0.8),
        Source(split_by_likeness(real.cdw_belt)[0], 0.1, (0.5, 1.8)),
        Source(split_by_likeness(real.ore_belt)[0], 0.1),
    ]
    train(network, sources, steps, 3e-3, checkpoint=work / "first-stage.pt")
    return network
