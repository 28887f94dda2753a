"""The loop that trains both outline networks on the same crops."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from estimators.compute.hardware import hardware
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.psd.outlining.fields import (
    BODY,
    FIELDS,
    GROUND_CHANNEL,
    RIM,
    SIZE_CHANNEL,
    TOWARDS_X,
    Ground,
)
from estimators.psd.outlining.int8 import calibrate
from estimators.psd.outlining.learning.crops import Crop, Crops, Source
from estimators.psd.outlining.network import Networks

REPORT_STEPS = 250
"""After this many steps, the loss is logged and a checkpoint is saved."""
WARM_UP_STEPS = 30
CALIBRATION_CROPS = 128
ENCODER_RATE = 0.3
"""The stages that start from ImageNet learn at this share of the rate, to keep what they know."""


@dataclass(frozen=True)
class TrainingSchedule:
    steps: int
    rate: float
    crops_a_step: int
    side_px: int
    seed: int = 0
    processes: int = 0
    """How many make crops beside the training. A GPU needs many."""
    is_fine_tuning: bool = False
    """Keeps the batch norms' statistics, which a few crops a step would spoil, and does without
    Muon, which takes seconds a step on a processor that lacks bfloat16."""

    def rate_at(self, step: int) -> float:
        """Give the learning rate, which warms up and then falls evenly to nearly nothing."""
        rising = (step + 1) / WARM_UP_STEPS
        falling = 1.02 - step / self.steps
        return self.rate * min(rising, falling)


def train(
    networks: Networks,
    sources: Sequence[Source],
    schedule: TrainingSchedule,
    checkpoint: Path | None = None,
    progress: TrainingProgress = SILENT,
) -> None:
    """Train in place. With a `checkpoint` file, an interrupted run goes on where it was."""
    device, _ = hardware()
    networks.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    networks.train(not schedule.is_fine_tuning)
    optimiser = _Optimiser(networks, with_muon=not schedule.is_fine_tuning)
    first_step = 0
    if checkpoint and checkpoint.exists():
        first_step, weights, optimiser_state = torch.load(checkpoint, device, weights_only=True)
        networks.load_state_dict(weights)
        optimiser.load_state_dict(optimiser_state)

    crops = Crops(sources, schedule.side_px, schedule.seed)
    losses = []
    with _tuning_kernels():
        for step, batch in enumerate(_batches(crops, schedule, first_step), first_step):
            progress.advance(step, schedule.steps)
            losses += _backpropagate(networks, batch)
            optimiser.step(schedule.rate_at(step))

            done = step + 1
            if done % REPORT_STEPS == 0 or done == schedule.steps:
                mean_loss = float(torch.stack(losses).mean())
                progress.log(f"Step {done} of {schedule.steps}, loss {mean_loss:.4f}")
                losses.clear()
                if checkpoint:
                    _save_checkpoint(checkpoint, done, networks, optimiser)

    networks.eval()
    count = min(CALIBRATION_CROPS, schedule.steps * schedule.crops_a_step)
    images = torch.stack([crops[number].image for number in range(count)])
    for network in networks.both:
        progress.check_cancelled()
        calibrate(network, images.to(device))


@contextmanager
def _tuning_kernels() -> Iterator[None]:
    """Let cuDNN try its kernels on the crops. Frames come in too many sizes for that."""
    torch.backends.cudnn.benchmark = True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = False


def _backpropagate(networks: Networks, batch: Crop) -> list[Tensor]:
    """Set both networks' gradients from a batch, and give their losses."""
    device, dtype = hardware()
    batch = Crop._make(part.to(device, non_blocking=True) for part in batch)
    networks.zero_grad()
    losses = []
    for network in networks.both:
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            output = network(network.as_input(batch.image, dtype))
        loss = _loss(output.float(), batch)
        loss.backward()
        losses.append(loss.detach())
    return losses


def _save_checkpoint(
    checkpoint: Path, steps_done: int, networks: Networks, optimiser: "_Optimiser"
) -> None:
    """Write it under another name first, so that an interruption leaves the last one whole."""
    unfinished = checkpoint.with_suffix(".part")
    torch.save((steps_done, networks.state_dict(), optimiser.state_dict()), unfinished)
    unfinished.replace(checkpoint)


def _batches(crops: Crops, schedule: TrainingSchedule, first_step: int) -> Iterator[Crop]:
    device, _ = hardware()
    size = schedule.crops_a_step
    if schedule.processes:
        cv2.setNumThreads(0)  # OpenCV's threads do not survive a fork.
    yield from DataLoader(
        crops,
        size,
        sampler=range(first_step * size, schedule.steps * size),
        num_workers=schedule.processes,
        pin_memory=device.type == "cuda",
    )


class _FlatKernel(NamedTuple):
    kernel: Tensor
    matrix: Tensor
    """A view of the kernel's own memory. Muon takes matrices only."""


class _Optimiser:
    """Muon for the kernels, and AdamW for the norms and biases. Without Muon, AdamW for all."""

    def __init__(self, networks: Networks, with_muon: bool) -> None:
        self._kernels = []
        others = []
        for weight in networks.parameters():
            if with_muon and weight.ndim == 4:
                self._kernels.append(_FlatKernel(weight, _flat(weight.detach())))
            else:
                others.append(weight)
        # A group's "share" is its part of the learning rate.
        adam = torch.optim.AdamW([{"params": others, "share": 1.0}], weight_decay=0)
        self._parts: list[torch.optim.Optimizer] = [adam]
        if not with_muon:
            return
        pretrained = {id(weight) for weight in networks.thorough.down[:3].parameters()}
        slow = [matrix for kernel, matrix in self._kernels if id(kernel) in pretrained]
        rest = [matrix for kernel, matrix in self._kernels if id(kernel) not in pretrained]
        groups = [{"params": slow, "share": ENCODER_RATE}, {"params": rest, "share": 1.0}]
        muon = torch.optim.Muon(groups, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
        self._parts.append(muon)

    def step(self, rate: float) -> None:
        for kernel, matrix in self._kernels:
            assert kernel.grad is not None
            matrix.grad = _flat(kernel.grad)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = rate * group["share"]
            part.step()

    def state_dict(self) -> list[dict[str, object]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, object]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _flat(kernel: Tensor) -> Tensor:
    """View a channels-last kernel as (outputs, all the rest)."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _loss(output: Tensor, batch: Crop) -> Tensor:
    """Score a network's (crops, CHANNELS, rows, columns) output against the batch's truth."""
    count, _, rows, columns = output.shape
    # Each block of the output holds the fields of its 2 x 2 cells, which are spread out here.
    blocks = output[:, :GROUND_CHANNEL].permute(0, 2, 3, 1)
    cells = blocks.reshape(count, rows, columns, 2, 2 * FIELDS).transpose(2, 3)
    fields = cells.reshape(count, 2 * rows, 2 * columns, FIELDS)
    truth = batch.fields.float()
    weights = batch.weights.float()
    # Rim, direction and size mean something only within a stone.
    inside = weights * truth[..., BODY]

    logits, directions = fields.split(TOWARDS_X, dim=-1)
    body_and_rim = functional.binary_cross_entropy_with_logits(
        logits, truth[..., : RIM + 1], torch.stack([weights, inside], dim=-1)
    )
    direction = ((directions - truth[..., TOWARDS_X:]) ** 2 * inside[..., None]).mean()
    size = ((output[:, SIZE_CHANNEL] - batch.size).abs() * inside[:, ::2, ::2]).mean()
    ground = functional.cross_entropy(
        output[:, GROUND_CHANNEL:SIZE_CHANNEL],
        batch.ground.long(),
        ignore_index=Ground.UNKNOWN,
        reduction="none",
    ).mean()
    return 2 * body_and_rim + 3 * direction + 0.15 * size + 0.4 * ground
