"""Public pretrained networks, loaded by name. They need the optional extra `pretrained`."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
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
IMAGENET_MEAN_RGB = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION_RGB = (0.229, 0.224, 0.225)

_loading = threading.Lock()


def is_installed() -> bool:
    return find_spec("transformers") is not None


def load_pretrained(name: str, class_name: str) -> Any:
    """Load a network as that class of `transformers`, from the local Hugging Face cache.

    Only the first use on a machine downloads.
    """
    _prepare(name)
    with _loading:
        return _load(name, class_name)


def pretrained_file(name: str, file: str) -> Path:
    """Find one file of a public network in the cache, and download it if it is not there."""
    _prepare(name)
    from huggingface_hub import hf_hub_download

    return Path(_from_cache_or_hub(name, partial(hf_hub_download, name, file)))


def _from_cache_or_hub(name: str, fetch: Callable[..., Any]) -> Any:
    """Try the cache alone first, so that a plant without internet never waits for the hub."""
    for local_files_only in (True, False):
        with suppress(OSError):
            return fetch(local_files_only=local_files_only)
    raise BadInput(NOT_AT_HAND.format(name))


def _prepare(name: str) -> None:
    """Check that the extra is installed, and turn Hugging Face's telemetry off."""
    if not is_installed():
        raise BadInput(f"{name} needs the extra 'pretrained': pip install '.[pretrained]'.")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@cache
def _load(name: str, class_name: str) -> Any:
    import transformers

    from estimators.compute.hardware import hardware

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model_class = getattr(transformers, class_name)
    fetch = partial(model_class.from_pretrained, name, use_safetensors=True)
    return _from_cache_or_hub(name, fetch).to(hardware().device).eval()


def normalised(image: Image, size: tuple[int, int]) -> "Tensor":
    """Resize an image to `size`, which is (width, height), as these networks expect it.

    The result is (1, 3, height, width), in deviations from ImageNet's mean.
    """
    import torch

    width, _ = size
    interpolation = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_LINEAR
    resized = cv2.resize(image, size, interpolation=interpolation)
    standard = (resized / 255 - IMAGENET_MEAN_RGB) / IMAGENET_DEVIATION_RGB
    return torch.from_numpy(standard.astype(np.float32)).permute(2, 0, 1)[None]
