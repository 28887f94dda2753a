"""Files of outline weights."""

from pathlib import Path

import safetensors.torch
from safetensors import SafetensorError

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.psd.outlining.network import Networks

SHIPPED_WEIGHTS = Path(__file__).with_name("weights.safetensors")


def weights_of(networks: Networks) -> Blob:
    """Kernels in half precision, which halves the file and changes no outline."""
    tensors = {}
    for name, tensor in networks.state_dict().items():
        if tensor.ndim == 4:
            tensor = tensor.half()
        tensors[name] = tensor.cpu().contiguous()
    return Blob(safetensors.torch.save(tensors))


def networks_from(weights: Blob | None) -> Networks:
    """The shipped networks, or those with the given weights."""
    networks = Networks()
    data = bytes(weights) if weights else SHIPPED_WEIGHTS.read_bytes()
    try:
        networks.load_state_dict(safetensors.torch.load(data))
    except (SafetensorError, RuntimeError):
        raise BadInput("The outline weights do not fit this Beltlab's network.") from None
    return networks.eval()
