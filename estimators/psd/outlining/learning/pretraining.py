"""How the shipped weights are made. docs/model-card.md explains it.

A long stage learns from everything but the four pebble tiles, and a short one adds those. That way
each tile can be left out and scored for the price of a short stage.
"""

import copy
import math
import multiprocessing
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import safetensors.torch
import torch

from estimators.compute.hardware import hardware
from estimators.compute.threads import cores
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.psd.outlining.fields import Ground
from estimators.psd.outlining.learning import scenes
from estimators.psd.outlining.learning.collage import cut_out
from estimators.psd.outlining.learning.crops import Source
from estimators.psd.outlining.learning.photos import Outlined
from estimators.psd.outlining.learning.public_sets import PublicSets
from estimators.psd.outlining.learning.training import TrainingSchedule, train
from estimators.psd.outlining.network import Layer, Networks, Residual

ENCODER = "timm/resnet18.a1_in1k"
LONG_STEPS = 4500
SHORT_STEPS = 160
CROPS_A_STEP = 128
CROP_SIDE_PX = 384
SCENES_A_TASK = 8


@dataclass(frozen=True)
class Pretraining:
    real: PublicSets
    work: Path
    """A folder for checkpoints."""
    effort: float
    """Scales the numbers of steps and scenes."""
    progress: TrainingProgress = SILENT

    def sources(self) -> list[Source]:
        """Make the scenes, and mix them with the real photos."""
        real = self.real
        simulated = self._scenes(scenes.simulated_load, 1600, seed=0)
        conveyors = self._scenes(scenes.simulated_conveyor, 500, seed=1)
        clutter = self._scenes(scenes.simulated_clutter, 200, seed=2)
        sand = self._scenes(scenes.simulated_sand, 200, seed=5)
        real_conveyors = [photo for photo in real.ore_belt if _is_empty_belt(photo)]
        mixer = scenes.SceneMixer(
            loads=[Source(real.blasted_rock, 0.6, (0.1, 0.7)), Source(simulated, 0.4, (0.5, 1.2))],
            beds=[Source(sand, 0.6), Source(real.blasted_rock, 0.4, (0.05, 0.14))],
            conveyors=conveyors + 2 * real_conveyors,
            stones=cut_out(real.blasted_rock),
        )
        return [
            Source(real.blasted_rock, 0.35, (0.18, 1.5)),
            Source(self._scenes(mixer.staged_load, 1800, seed=3), 0.14, (0.7, 1.8)),
            Source(self._scenes(mixer.strewn_stones, 1800, seed=4), 0.12, (0.6, 1.6)),
            Source(simulated, 0.215, (0.5, 2.2)),
            Source(sand, 0.02, (0.7, 2.2)),
            Source(conveyors, 0.04, (0.4, 2.5)),
            Source(real.cdw_belt, 0.035, (0.4, 2.2)),
            Source(real.ore_belt, 0.04, (0.7, 3.0)),
            Source(real.foreign, 0.025, (0.4, 2.2)),
            Source(clutter, 0.015, (0.6, 2.2)),
        ]

    def long_stage(self, sources: Sequence[Source], encoder: Path) -> Networks:
        """Train new networks, whose encoder starts from that file of ResNet-18's weights."""
        torch.manual_seed(0)
        networks = Networks()
        _start_from_resnet(networks, encoder)
        schedule = self._schedule(LONG_STEPS, rate=3e-3, seed=0)
        train(networks, sources, schedule, self.work / "long-stage.pt", self.progress)
        return networks

    def short_stage(
        self, start: Networks, sources: Sequence[Source], pebbles: Sequence[Outlined]
    ) -> Networks:
        """Train a copy of `start` on the pebble tiles too. Any longer, and it memorises them."""
        tiles = Source(pebbles, 0.16, (0.5, 2.4))
        mixer = scenes.SceneMixer(loads=[tiles], beds=[], conveyors=[], stones=cut_out(pebbles))
        collages = Source(self._scenes(mixer.more_stones, 160, seed=6), 0.08, (0.7, 1.6))
        networks = copy.deepcopy(start)
        schedule = self._schedule(SHORT_STEPS, rate=6e-4, seed=1)
        train(networks, [*sources, tiles, collages], schedule, progress=self.progress)
        return networks

    def _schedule(self, steps: int, rate: float, seed: int) -> TrainingSchedule:
        device, _ = hardware()
        processes = cores() - 1 if device.type == "cuda" else 0
        steps = math.ceil(steps * self.effort)
        return TrainingSchedule(steps, rate, CROPS_A_STEP, CROP_SIDE_PX, seed, processes)

    def _scenes(self, draw: scenes.DrawScene, count: int, seed: int) -> list[Outlined]:
        count = math.ceil(count * min(self.effort, 1))
        kind = draw.__name__.replace("_", " ")
        self.progress.log(f"Making {count} scenes: {kind}")
        # This compiles the simulator once, for all processes. Forked, they share the photos too.
        cv2.setNumThreads(0)
        draw(np.random.default_rng(seed))
        seeds = [(seed, number) for number in range(count)]
        with multiprocessing.get_context("fork").Pool(cores(), _remember, [draw]) as pool:
            return pool.map(_draw_remembered, seeds, SCENES_A_TASK)


def _is_empty_belt(photo: Outlined) -> bool:
    return bool((photo.ground == Ground.BELT).mean() > 0.995)


_remembered_draws: list[scenes.DrawScene] = []
"""A forked process keeps its function here. Sent with each task, its photos would be pickled."""


def _remember(draw: scenes.DrawScene) -> None:
    _remembered_draws.append(draw)


def _draw_remembered(seeds: tuple[int, int]) -> Outlined:
    draw = _remembered_draws[-1]
    return draw(np.random.default_rng(seeds))


def _start_from_resnet(networks: Networks, file: Path) -> None:
    """Copy ResNet-18's stem and first three stages, as timm and torchvision name them."""
    weights = safetensors.torch.load_file(file)

    def copy_into(layer: Layer, conv: str, norm: str) -> None:
        layer.conv.load_state_dict({"weight": weights[f"{conv}.weight"]})
        layer.norm.load_state_dict(
            {key: weights[f"{norm}.{key}"] for key in layer.norm.state_dict()}
        )

    copy_into(networks.thorough.layers()["down.0.0"], "conv1", "bn1")
    for stage_number, stage in enumerate(networks.thorough.down[:3], 1):
        blocks = [block for block in stage.children() if isinstance(block, Residual)]
        for block_number, block in enumerate(blocks):
            name = f"layer{stage_number}.{block_number}"
            copy_into(block.first, f"{name}.conv1", f"{name}.bn1")
            copy_into(block.second, f"{name}.conv2", f"{name}.bn2")
            if isinstance(block.shortcut, Layer):
                copy_into(block.shortcut, f"{name}.downsample.0", f"{name}.downsample.1")
