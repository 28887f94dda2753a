"""CDW-MT-CNN, the published network that gives one stone's sieve class and mass together.

"Advancing Real-Time Sensor-Based Quality Monitoring in Construction and Demolition Waste
Processing", section 2.2.3. It names the layers and their 505,400 weights but not their widths;
those here give 505,318 for nine classes.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from estimators.compute.hardware import hardware
from estimators.values.arrays import Floats, Image

HEAD_WIDTH = 413
PICTURES_AT_A_TIME = 64


class ClassAndMass(NamedTuple):
    """What the network says of some stones."""

    logits: Tensor
    """(stones, classes)."""
    masses_g: Tensor
    """(stones,)."""


def _block(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2)
    return nn.Sequential(conv, nn.MaxPool2d(2), nn.BatchNorm2d(outputs), nn.Hardswish())


def _head(outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(64, HEAD_WIDTH, 3, 2, 1),
        nn.Hardswish(),
        nn.AdaptiveAvgPool2d(1),
        nn.Dropout(0.1),
        nn.Conv2d(HEAD_WIDTH, outputs, 1),
        nn.Flatten(),
    )


class MultitaskNet(nn.Module):
    typical_g: Tensor
    """The unit of the mass head, so that its outputs are near 1."""

    def __init__(self, classes: int, typical_g: float = 1.0) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            _block(3, 16, 5, 2), _block(16, 32, 3), nn.Dropout(0.05), _block(32, 64, 3)
        )
        self.classify = _head(classes)
        self.weigh = _head(1)
        self.register_buffer("typical_g", torch.tensor([typical_g]))
        device, _ = hardware()
        self.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> ClassAndMass:
        """Take (stones, 3, 225, 225) values from 0 to 1, as `as_input` gives them."""
        device, dtype = hardware()
        with torch.autocast(device.type, dtype, enabled=self.training and dtype != torch.float32):
            shared = self.backbone(x)
            logits = self.classify(shared)
            mass = self.weigh(shared)
        return ClassAndMass(logits.float(), mass.float()[:, 0] * self.typical_g)

    def weights(self) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    @classmethod
    def restore(cls, classes: int, weights: Mapping[str, Floats]) -> "MultitaskNet":
        network = cls(classes)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.eval()

    @torch.inference_mode()
    def read(self, pictures: Image) -> ClassAndMass:
        """Read any number of pictures, given as (stones, 225, 225, 3), in batches."""
        self.eval()
        outputs = []
        for start in range(0, len(pictures), PICTURES_AT_A_TIME):
            outputs.append(self(as_input(pictures[start : start + PICTURES_AT_A_TIME])))
        logits = torch.cat([output.logits for output in outputs])
        masses_g = torch.cat([output.masses_g for output in outputs])
        return ClassAndMass(logits.cpu(), masses_g.cpu())

    def saliency(self, pictures: Image) -> tuple[Floats, Floats]:
        """Give how strongly each pixel moves the chosen class, and the mass: (stones, 225, 225)."""
        self.eval()
        x = as_input(pictures).requires_grad_()
        output = self(x)
        return _gradient_size(output.logits.amax(1), x), _gradient_size(output.masses_g, x)


def _gradient_size(values: Tensor, x: Tensor) -> Floats:
    """Give each pixel's largest gradient among its colours."""
    (gradient,) = torch.autograd.grad(values.sum(), x, retain_graph=True)
    return gradient.abs().amax(1).cpu().numpy()


def as_input(pictures: Image) -> Tensor:
    """Turn (stones, side, side, 3) bytes into (stones, 3, side, side) values from 0 to 1."""
    device, _ = hardware()
    pixels = torch.from_numpy(np.ascontiguousarray(pictures)).to(device)
    return pixels.permute(0, 3, 1, 2) / 255
