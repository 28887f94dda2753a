"""Model files: safetensors with a JSON manifest in the header. Opening one runs no code."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from estimators.arrays import Floats
from estimators.errors import BadInput
from estimators.files import naming, read_file
from estimators.models import Model
from estimators.quantities import Quantity

FORMAT = 1
MAX_BYTES = 256 * 2**20


def dumps(quantity: Quantity, models: Sequence[Model]) -> bytes:
    """One model, or the models of several folds."""
    arrays: dict[str, Floats] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
        return name

    manifest = {
        "format": FORMAT,
        "quantity": quantity.name,
        "extractor": quantity.extractor,
        "models": msgspec.to_builtins(models, enc_hook=set_aside),
    }
    return safetensors.numpy.save(arrays, {"beltlab": json.dumps(manifest)})


def loads(quantity: Quantity, data: bytes) -> list[Model]:
    try:
        arrays = safetensors.numpy.load(data)
        # safetensors reads metadata only from files; its header is JSON after an 8-byte length.
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        manifest = json.loads(header["__metadata__"]["beltlab"])
        if manifest["quantity"] != quantity.name:
            raise BadInput(f"This model estimates {manifest['quantity']}, not {quantity.name}.")
        if manifest["format"] > FORMAT or manifest["extractor"] > quantity.extractor:
            raise BadInput("A newer Beltlab wrote this model. Upgrade, or train it again here.")
        kind = quantity.estimator.model_type
        return [
            msgspec.convert(model, kind, dec_hook=lambda _, name: arrays[name])
            for model in manifest["models"]
        ]
    except (SafetensorError, KeyError, TypeError, json.JSONDecodeError, msgspec.ValidationError):
        raise BadInput("This is no Beltlab model, or a damaged one.") from None


def read_model(quantity: Quantity, path: Path) -> Model:
    with naming(path):
        return loads(quantity, read_file(path, MAX_BYTES))[0]
