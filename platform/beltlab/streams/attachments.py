"""The files that belong to a set-up: reference frames, and models that outline or weigh."""

import hashlib
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.accounts.tenancy import current_tenant
from estimators.errors import BadInput
from estimators.files.disk import Blob

FIELDS = ("dark", "flat", "outline_weights", "particle_model")
"""The fields of `SetupVersion` that name such a file."""


def store(data: bytes, folder: str = "setups", suffix: str = "") -> str:
    """Store the bytes under their hash, in the current tenant's folder. Returns the name."""
    name = f"{current_tenant()}/{folder}/{hashlib.sha256(data).hexdigest()}{suffix}"
    return default_storage.save(name, ContentFile(data))


@lru_cache(maxsize=16)
def load(name: str) -> Blob:
    """Read a stored file. Its name holds its hash, so the cache is never out of date."""
    with default_storage.open(name) as file:
        return Blob(file.read())


def parts_of_model(data: bytes) -> dict[str, Blob]:
    """Give what a file from `train segmenter` or `train particles` adds to a set-up, by field."""
    from estimators.psd.estimator import load_curve_model

    model = load_curve_model(data)
    if model.calibration:
        raise BadInput("This is a calibration. A stream learns its own from its lab results.")
    setup = model.method.setup
    parts = {"outline_weights": setup.outline_weights, "particle_model": setup.particle_model}
    return {name: part for name, part in parts.items() if part}
