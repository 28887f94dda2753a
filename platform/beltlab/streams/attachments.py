"""The files that belong to a set-up: reference frames, and models that outline or weigh."""

import hashlib
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from beltlab.accounts.tenancy import current_tenant
from estimators.errors import BadInput
from estimators.files.disk import Blob

FIELDS = ("dark", "flat", "outline_weights", "particle_model")


def store(data: bytes, folder: str = "setups", suffix: str = "") -> str:
    name = f"{current_tenant()}/{folder}/{hashlib.sha256(data).hexdigest()}{suffix}"
    return default_storage.save(name, ContentFile(data))


@lru_cache(maxsize=16)
def load(name: str) -> Blob:
    with default_storage.open(name) as file:
        return Blob(file.read())


def parts_of_model(data: bytes) -> dict[str, Blob]:
    """What a file from `train segmenter` or `train particles` adds to a set-up."""
    from estimators.psd.estimator import load_curve_model

    model = load_curve_model(data)
    if model.calibration:
        raise BadInput("This is a calibration. A stream learns its own from its lab results.")
    setup = model.method.setup
    parts = {"outline_weights": setup.outline_weights, "particle_model": setup.particle_model}
    return {name: part for name, part in parts.items() if part}
