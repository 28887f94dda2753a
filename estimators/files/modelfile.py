"""Model files: safetensors with a JSON manifest in the header. Opening one runs no code."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from estimators.errors import BadInput
from estimators.files.disk import Blob
from estimators.learning.models import Model
from estimators.psd.networks import FIRST_NETWORK
from estimators.quantity import Quantity
from estimators.values.arrays import Floats

FORMAT = 1
MAX_BYTES = 256 * 2**20
HEADER_LENGTH_BYTES = 8
"""A safetensors file starts with the length of its JSON header."""


def dumps(quantity: Quantity, models: Sequence[Model]) -> bytes:
    """Write one model, or the models of several folds, as a model file."""
    arrays: dict[str, Floats] = {}

    def store_array(value: Any) -> object:
        """Put an array or a file among the tensors, and give its name there for the manifest."""
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, Blob):
            value = np.frombuffer(value, np.uint8)
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(value)
        return name

    manifest = {
        "format": FORMAT,
        "quantity": quantity.name,
        "extractor": quantity.extractor,
        "models": msgspec.to_builtins(models, enc_hook=store_array),
    }
    return safetensors.numpy.save(arrays, {"beltlab": json.dumps(manifest)})


def quantity_of(data: bytes) -> str:
    """Name the quantity that a model file estimates."""
    with _rejecting_damage():
        return str(_manifest(data)["quantity"])


def loads(quantity: Quantity, data: bytes) -> list[Model]:
    """Read the models in a model file, which must be of this quantity."""
    estimated = quantity_of(data)
    if estimated != quantity.name:
        raise BadInput(f"This model estimates {estimated}, not {quantity.name}.")
    with _rejecting_damage():
        manifest = _manifest(data)
        arrays = safetensors.numpy.load(bytes(data))
        if manifest["format"] > FORMAT or manifest["extractor"] > quantity.extractor:
            raise BadInput("A newer Beltlab wrote this model. Upgrade, or train it again here.")

        def fetch_array(field_type: type, name: str) -> object:
            if field_type is Blob:
                return Blob(arrays[name].tobytes())
            return arrays[name]

        for model in manifest["models"]:
            # Beltlab 0.1 had one outline network, and did not name it.
            model["method"]["setup"].setdefault("network", FIRST_NETWORK)
        model_type = quantity.estimator.model_type
        return [
            msgspec.convert(model, model_type, dec_hook=fetch_array) for model in manifest["models"]
        ]


def _manifest(data: bytes) -> Any:
    # safetensors reads metadata only from files, so the header is read here.
    length = int.from_bytes(data[:HEADER_LENGTH_BYTES], "little")
    header = json.loads(data[HEADER_LENGTH_BYTES : HEADER_LENGTH_BYTES + length])
    return json.loads(header["__metadata__"]["beltlab"])


@contextmanager
def _rejecting_damage() -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        raise BadInput("This is no Beltlab model, or a damaged one.") from None
