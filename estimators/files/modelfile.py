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


def dumps(quantity: Quantity, models: Sequence[Model]) -> bytes:
    """One model, or the models of several folds."""
    arrays: dict[str, Floats] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        array = np.frombuffer(value, np.uint8) if isinstance(value, Blob) else value
        arrays[name := str(len(arrays))] = np.ascontiguousarray(array)
        return name

    manifest = {
        "format": FORMAT,
        "quantity": quantity.name,
        "extractor": quantity.extractor,
        "models": msgspec.to_builtins(models, enc_hook=set_aside),
    }
    return safetensors.numpy.save(arrays, {"beltlab": json.dumps(manifest)})


def quantity_of(data: bytes) -> str:
    with _parsing():
        return str(_manifest(data)["quantity"])


def loads(quantity: Quantity, data: bytes) -> list[Model]:
    if (found := quantity_of(data)) != quantity.name:
        raise BadInput(f"This model estimates {found}, not {quantity.name}.")
    with _parsing():
        manifest, arrays = _manifest(data), safetensors.numpy.load(bytes(data))
        if manifest["format"] > FORMAT or manifest["extractor"] > quantity.extractor:
            raise BadInput("A newer Beltlab wrote this model. Upgrade, or train it again here.")

        def fetch(wanted: type, name: str) -> Any:
            return Blob(arrays[name].tobytes()) if wanted is Blob else arrays[name]

        for model in manifest["models"]:
            # Beltlab 0.1 had one outline network, and did not name it.
            model["method"]["setup"].setdefault("network", FIRST_NETWORK)
        kind = quantity.estimator.model_type
        return [msgspec.convert(m, kind, dec_hook=fetch) for m in manifest["models"]]


def _manifest(data: bytes) -> Any:
    # safetensors reads metadata only from files; its header is JSON after an 8-byte length.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return json.loads(header["__metadata__"]["beltlab"])


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        raise BadInput("This is no Beltlab model, or a damaged one.") from None
