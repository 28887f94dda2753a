"""Public pretrained networks, loaded by name. They need the optional extra `pretrained`."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from estimators.errors import BadInput
from estimators.values.arrays import Image

if TYPE_CHECKING:
    from torch import Tensor

NOT_AT_HAND = "{} is not in the Hugging Face cache, and could not be downloaded."

_loading = threading.Lock()


def is_installed() -> bool:
    return find_spec("transformers") is not None


def load_pretrained(name: str, kind: str) -> Any:
    """From the local Hugging Face cache. Only the first use on a machine downloads."""
    _prepare(name)
    with _loading:
        return _load(name, kind)


def pretrained_file(name: str, file: str) -> Path:
    """One file of a public network, which is downloaded if the cache lacks it."""
    _prepare(name)
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, file))
    except OSError:
        raise BadInput(NOT_AT_HAND.format(name)) from None


def _prepare(name: str) -> None:
    if not is_installed():
        raise BadInput(f"{name} needs the extra 'pretrained': pip install '.[pretrained]'.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@cache
def _load(name: str, kind: str) -> Any:
    import transformers

    from estimators.compute.hardware import hardware

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for local_files_only in (True, False):
        try:
            model = getattr(transformers, kind).from_pretrained(
                name, local_files_only=local_files_only, use_safetensors=True
            )
        except OSError:
            continue
        return model.to(hardware()[0]).eval()
    raise BadInput(NOT_AT_HAND.format(name))


def normalised(image: Image, size: tuple[int, int]) -> "Tensor":
    """A batch of one at (width, height), in the units of ImageNet that these networks expect."""
    import torch

    shrinks = size[0] < image.shape[1]
    resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)
    standard = (resized / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return torch.from_numpy(standard.astype(np.float32)).permute(2, 0, 1)[None]
