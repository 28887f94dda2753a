"""Model files: safetensors with a JSON manifest in the header. Opening one runs no code."""

import hashlib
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

FORMAT = 2
FORMAT_WITHOUT_MARKS = 1
"""Beltlab 0.1 reads this one. It would overlook a polygon or a perspective."""
MAX_BYTES = 256 * 2**20
HEADER_LENGTH_BYTES = 8
"""A safetensors file starts with the length of its JSON header."""
BLANK_CHECKSUM = "0" * 64
"""The checksum is the SHA-256 of the whole file, with this in its own place."""
KEYS_WITHOUT_CHECKSUM = {"format", "quantity", "extractor", "models"}
"""The whole manifest of Beltlab 0.1, which wrote no checksum."""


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

    has_marks = any(model.method.setup.has_marks for model in models)
    manifest = {
        "sha256": BLANK_CHECKSUM,
        "format": FORMAT if has_marks else FORMAT_WITHOUT_MARKS,
        "quantity": quantity.name,
        "extractor": quantity.extractor,
        "models": msgspec.to_builtins(models, enc_hook=store_array),
    }
    data = safetensors.numpy.save(arrays, {"beltlab": json.dumps(manifest)})
    checksum = hashlib.sha256(data).hexdigest()
    return data.replace(BLANK_CHECKSUM.encode(), checksum.encode(), 1)


def quantity_of(data: bytes) -> str:
    """Name the quantity that a model file estimates."""
    with _rejecting_damage():
        return str(_manifest(data)["quantity"])


def loads(quantity: Quantity, data: bytes) -> list[Model]:
    """Read the models in a model file, which must be of this quantity."""
    with _rejecting_damage():
        manifest = _manifest(data)
        if manifest["quantity"] != quantity.name:
            raise BadInput(f"This model estimates {manifest['quantity']}, not {quantity.name}.")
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
    manifest = json.loads(header["__metadata__"]["beltlab"])
    if set(manifest) != KEYS_WITHOUT_CHECKSUM:
        _check_sum(data, str(manifest["sha256"]))
    return manifest


def _check_sum(data: bytes, checksum: str) -> None:
    as_summed = bytes(data).replace(checksum.encode(), BLANK_CHECKSUM.encode(), 1)
    if hashlib.sha256(as_summed).hexdigest() != checksum:
        raise BadInput("This model is damaged: its checksum does not match. Copy the file again.")


@contextmanager
def _rejecting_damage() -> Iterator[None]:
    try:
        yield
    except BadInput:
        raise
    except (SafetensorError, LookupError, TypeError, ValueError, RecursionError):
        raise BadInput("This is no Beltlab model, or a damaged one.") from None
