"""Storing model versions, and loading them once a process."""

from collections.abc import Sequence
from functools import lru_cache
from importlib import metadata
from platform import python_version
from typing import Any

from django.core.files.storage import default_storage
from django.db.models import Max

from beltlab.registry.models import ModelVersion
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner, weights_in_view
from estimators.files import modelfile
from estimators.learning.models import Model
from estimators.psd.model import CurveModel
from estimators.psd.networks import network_of
from estimators.quantities import QUANTITIES

LIBRARIES = (
    "beltlab",
    "numpy",
    "scipy",
    "scikit-learn",
    "opencv-python-headless",
    "numba",
    "torch",
)


def register(
    stream: Stream, quantity: str, model: Model, fold_models: Sequence[Model] = (), **facts: Any
) -> ModelVersion:
    """The caller holds the stream's lock."""

    def stored(models: Sequence[Model]) -> str:
        data = modelfile.dumps(QUANTITIES[quantity], models)
        return attachments.store(data, "models", ".safetensors") if models else ""

    latest = stream.versions.filter(quantity=quantity).aggregate(n=Max("number", default=0))["n"]
    return ModelVersion.objects.create(
        stream=stream,
        quantity=quantity,
        number=latest + 1,
        recipe=model.method.recipe[:20],
        summary=model.summary[:255],
        seed=model.method.seed % 2**31,
        file=stored([model]),
        folds_file=stored(fold_models),
        **facts,
    )


def libraries() -> dict[str, str]:
    return {"python": python_version()} | {name: metadata.version(name) for name in LIBRARIES}


def shipped_version(stream: Stream, quantity: str) -> ModelVersion | None:
    if (model := QUANTITIES[quantity].estimator.untrained) is None:
        return None
    defaults = {"recipe": model.method.recipe, "summary": model.summary}
    return stream.versions.get_or_create(defaults=defaults, quantity=quantity, number=0)[0]


def load_model(version: ModelVersion, fold: int | None = None) -> Model:
    """The version itself or, given a fold, its twin that never saw that fold's samples."""
    if not version.file:
        untrained = QUANTITIES[version.quantity].estimator.untrained
        assert untrained
        return untrained
    file = version.file if fold is None else version.folds_file
    return _models(version.quantity, file.name)[fold or 0]


def outliner_of(version: ModelVersion) -> Outliner | None:
    """Give the outliner that it learnt under. Version 0 has none, nor have mass and copper."""
    if not QUANTITIES[version.quantity].is_curve or not version.file:
        return None
    model = load_model(version)
    assert isinstance(model, CurveModel)
    network = model.network or network_of(model.method.setup)
    return Outliner(network, weights_in_view(version.view))


@lru_cache(maxsize=256)
def _models(quantity: str, name: str) -> list[Model]:
    with default_storage.open(name) as file:
        return modelfile.loads(QUANTITIES[quantity], file.read())
