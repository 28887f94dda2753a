"""CDW-MT-CNN, the published network that gives one stone's sieve class and mass together.

"Advancing Real-Time Sensor-Based Quality Monitoring in Construction and Demolition Waste
Processing", section 2.2.3. It names the layers and their 505,400 weights but not their widths;
those here give 505,318 for nine classes.
"""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from estimators.compute.hardware import hardware
from estimators.values.arrays import Floats, Image

HEAD_WIDTH = 413
BATCH = 64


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

    def __init__(self, classes: int, typical_g: float = 1.0) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            _block(3, 16, 5, 2), _block(16, 32, 3), nn.Dropout(0.05), _block(32, 64, 3)
        )
        self.classify, self.weigh = _head(classes), _head(1)
        self.register_buffer("typical_g", torch.tensor([typical_g]))
        self.to(hardware()[0], memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Class logits, and masses in grams."""
        device, dtype = hardware()
        with torch.autocast(device.type, dtype, enabled=self.training and dtype != torch.float32):
            shared = self.backbone(x)
            logits, mass = self.classify(shared), self.weigh(shared)
        return logits.float(), mass.float()[:, 0] * self.typical_g

    def weights(self) -> dict[str, Floats]:
        return {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}

    @classmethod
    def restore(cls, classes: int, weights: Mapping[str, Floats]) -> "MultitaskNet":
        network = cls(classes)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.eval()

    @torch.inference_mode()
    def read(self, pictures: Image) -> tuple[Tensor, Tensor]:
        """Any number of 225 x 225 pictures, in batches."""
        self.eval()
        parts = [self(as_input(pictures[i : i + BATCH])) for i in range(0, len(pictures), BATCH)]
        logits, masses = zip(*parts, strict=True)
        return torch.cat(logits).cpu(), torch.cat(masses).cpu()

    def saliency(self, pictures: Image) -> tuple[Floats, Floats]:
        """How strongly each pixel moves the chosen class, and the mass."""
        x = as_input(pictures).requires_grad_()
        logits, masses = self.eval()(x)
        of_class, of_mass = (
            torch.autograd.grad(output.sum(), x, retain_graph=True)[0].abs().amax(1).cpu().numpy()
            for output in (logits.amax(1), masses)
        )
        return of_class, of_mass


def as_input(pictures: Image) -> Tensor:
    return (
        torch.from_numpy(np.ascontiguousarray(pictures)).to(hardware()[0]).permute(0, 3, 1, 2) / 255
    )
