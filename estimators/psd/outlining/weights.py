"""Files of outline weights."""

from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor, nn

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.psd.outlining.network import Networks

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")


def weights_of(networks: Networks) -> Blob:
    """Write the weights. Kernels are in half precision: half the file, and the same outlines."""
    tensors = {}
    for name, tensor in networks.state_dict().items():
        if tensor.ndim == 4:
            tensor = tensor.half()
        tensors[name] = tensor.cpu().contiguous()
    return Blob(safetensors.torch.save(tensors))


def networks_from(weights: Blob | None) -> Networks:
    """Build the networks with the given weights, or else with the shipped ones."""
    networks = Networks()
    load_weights(networks, weights, SHIPPED_WEIGHTS, strictness=networks.strictness)
    return networks.eval()


def load_weights(
    network: nn.Module, weights: Blob | None, shipped: Path, **defaults: Tensor
) -> None:
    """Put the given weights into a network, or else those of the shipped file.

    The `defaults` are for tensors that a file may lack.
    """
    data = bytes(weights) if weights else shipped.read_bytes()
    try:
        network.load_state_dict(defaults | safetensors.torch.load(data))
    except (SafetensorError, RuntimeError):
        raise BadInput("The outline weights do not fit this Beltlab's network.") from None
