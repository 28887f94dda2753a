"""The loop that trains the outline network, from scratch or onwards from given weights."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from estimators.hardware import hardware
from estimators.psd.outlining.augmentation import Crop, Outlined, random_crop
from estimators.psd.outlining.fields import BODY, RIM, TOWARDS_X
from estimators.psd.outlining.network import OutlineNet, as_input

log = logging.getLogger(__name__)

BATCHES = ((192, 20), (192, 20), (192, 20), (256, 12), (256, 12), (192, 20), (448, 4))
"""(side, count) in turn. Small crops bring variety; the large ones show whole boulders."""
REPORT_STEPS = 250


@dataclass(frozen=True)
class Source:
    """Photos of one kind, how often to draw from them, and how far to shrink or enlarge them."""

    photos: Sequence[Outlined]
    share: float
    zoom: tuple[float, float] = (0.7, 1.8)


def train(
    network: OutlineNet,
    sources: Sequence[Source],
    steps: int,
    rate: float,
    seed: int = 0,
    checkpoint: Path | None = None,
) -> None:
    """Train in place. With a `checkpoint` file, an interrupted run goes on where it was."""
    device, dtype = hardware()
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim == 4]
    # Muon takes matrices only, so it is handed flat views of the kernels' own memory.
    matrices = [_flat(kernel.detach()) for kernel in kernels]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([p for p in network.parameters() if p.ndim < 4], rate, weight_decay=0),
    ]
    parts: list[OutlineNet | torch.optim.Optimizer] = [network, *optimisers]
    first = 0
    if checkpoint and checkpoint.exists():
        first, states = torch.load(checkpoint, device, weights_only=True)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
    losses = []
    for step in range(first, steps):
        crops = _batch(np.random.default_rng([seed, step]), sources, *BATCHES[step % len(BATCHES)])
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            output = network(as_input(np.stack([crop.image for crop in crops]), device, dtype))
        loss = _loss(output.float(), crops)
        network.zero_grad()
        loss.backward()
        for matrix, kernel in zip(matrices, kernels, strict=True):
            assert kernel.grad is not None
            matrix.grad = _flat(kernel.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 50, 1.02 - step / steps)
            optimiser.step()
        losses.append(loss.item())
        if (step + 1) % REPORT_STEPS == 0 or step + 1 == steps:
            log.info("Step %d of %d, loss %.4f", step + 1, steps, np.mean(losses))
            losses.clear()
            if checkpoint:
                partial = checkpoint.with_suffix(".part")
                torch.save((step + 1, [part.state_dict() for part in parts]), partial)
                partial.replace(checkpoint)
    network.eval()


def _flat(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


def _batch(
    rng: np.random.Generator, sources: Sequence[Source], side_px: int, count: int
) -> list[Crop]:
    shares = np.array([source.share for source in sources])
    drawn = [sources[i] for i in rng.choice(len(sources), count, p=shares / shares.sum())]
    return [
        random_crop(rng, source.photos[rng.integers(len(source.photos))], side_px, source.zoom)
        for source in drawn
    ]


def _loss(output: Tensor, crops: Sequence[Crop]) -> Tensor:
    truth = torch.from_numpy(np.stack([crop.fields for crop in crops])).to(output.device)
    weights = torch.from_numpy(np.stack([crop.weights for crop in crops])).to(output.device)
    logits, directions = output.split(TOWARDS_X, dim=-1)
    inside = weights * truth[..., BODY]
    # Rim and direction mean something only within a particle.
    chances = functional.binary_cross_entropy_with_logits(
        logits, truth[..., : RIM + 1], torch.stack([weights, inside], dim=-1)
    )
    return 2 * chances + ((directions - truth[..., TOWARDS_X:]) ** 2 * inside[..., None]).mean() * 3
