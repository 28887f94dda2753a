"""Storing model versions, and loading them once a process."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from importlib import metadata
from platform import python_version
from typing import NamedTuple

from django.core.files.storage import default_storage
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext_noop

from beltlab.registry.models import ModelVersion
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner, weights_in_view
from estimators.errors import BadInput, Refusal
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


DAMAGED = gettext_noop("the model's file is damaged or missing: restore it, or replace the model")


class DamagedModel(Refusal, BadInput):
    """A stored model cannot be read. That refuses an estimate, and fails what else needs it."""


class StoredModel(NamedTuple):
    """A model whose files are in the storage, and which is no version yet."""

    quantity: str
    model: Model
    file: str
    folds_file: str


def store_model(quantity: str, model: Model, fold_models: Sequence[Model] = ()) -> StoredModel:
    """Write its files. A storage can be slow, so call this before taking any lock."""
    return StoredModel(quantity, model, _store(quantity, [model]), _store(quantity, fold_models))


def register(
    stream: Stream,
    stored: StoredModel,
    *,
    material_id: int | None,
    learnt_until: datetime,
    view: Mapping[str, object],
    figures: Mapping[str, object] | None = None,
    libraries: Mapping[str, str] | None = None,
    image_traits: Mapping[str, object] | None = None,
    report: str = "",
    is_foreign: bool = False,
) -> ModelVersion:
    """Make a model the stream's next version. The caller holds the stream's lock."""
    model = stored.model
    versions = stream.versions.filter(quantity=stored.quantity)
    last_number = versions.aggregate(last=Max("number", default=0))["last"]
    return ModelVersion.objects.create(
        stream=stream,
        quantity=stored.quantity,
        material_id=material_id,
        number=last_number + 1,
        # A model file from elsewhere may hold more than these columns do.
        recipe=model.method.recipe[:20],
        summary=model.summary[:255],
        seed=model.method.seed % 2**31,
        file=stored.file,
        folds_file=stored.folds_file,
        report=report,
        figures=figures or {},
        libraries=libraries or {},
        is_foreign=is_foreign,
        learnt_until=learnt_until,
        view=view,
        network=_network_read_by(model),
        pretrained=model.method.setup.pretrained,
        image_traits=image_traits or {},
    )


def register_foreign(
    stream: Stream,
    stored: StoredModel,
    material_id: int | None,
    *,
    figures: Mapping[str, object] | None = None,
    libraries: Mapping[str, str] | None = None,
    report: str = "",
) -> ModelVersion:
    """Register a model that may have learnt from any sample so far. Only later ones score it."""
    return register(
        stream,
        stored,
        material_id=material_id,
        learnt_until=timezone.now(),
        view=stream.current_setup.view,
        figures=figures,
        libraries=libraries,
        report=report,
        is_foreign=True,
    )


def _store(quantity: str, models: Sequence[Model]) -> str:
    """Write the models into one file and give its name, or give "" if there are none."""
    if not models:
        return ""
    data = modelfile.dumps(QUANTITIES[quantity], models)
    return attachments.store(data, "models", ".safetensors")


def library_versions() -> dict[str, str]:
    return {"python": python_version()} | {name: metadata.version(name) for name in LIBRARIES}


def shipped_version(stream: Stream, quantity: str) -> ModelVersion | None:
    """Give version 0, which is created on first use. Not every quantity has one."""
    model = QUANTITIES[quantity].estimator.untrained
    if model is None:
        return None
    defaults = {"recipe": model.method.recipe, "summary": model.summary}
    version, _ = stream.versions.get_or_create(defaults=defaults, quantity=quantity, number=0)
    return version


def load_model(version: ModelVersion, fold: int | None = None) -> Model:
    """Load the version's model or, given a fold, the one that never saw that fold's samples."""
    if not version.file:
        untrained = QUANTITIES[version.quantity].estimator.untrained
        assert untrained
        return untrained
    if fold is None:
        return _read_models(version.quantity, version.file.name)[0]
    return _read_models(version.quantity, version.folds_file.name)[fold]


def outliner_of(version: ModelVersion) -> Outliner | None:
    """Give the outliner that it learnt under. Only trained versions of a curve have one."""
    if not QUANTITIES[version.quantity].is_curve or not version.file:
        return None
    try:
        model = load_model(version)
    except DamagedModel:
        return Outliner(version.network, weights_in_view(version.view))
    assert isinstance(model, CurveModel)
    return outliner_under(model, version.view)


def reads_pretrained(version: ModelVersion) -> bool:
    """Tell whether it reads a pretrained network's features."""
    try:
        return load_model(version).method.setup.pretrained
    except DamagedModel:
        return version.pretrained


def is_sound(version: ModelVersion) -> bool:
    """Tell whether this process has the version's model, or can load it."""
    try:
        load_model(version)
    except DamagedModel:
        return False
    return True


def has_sound_file(version: ModelVersion) -> bool:
    """Tell whether any process can load it now, whatever this one has loaded before."""
    try:
        _read_models.__wrapped__(version.quantity, version.file.name)
    except DamagedModel:
        return False
    return True


def outliner_under(model: CurveModel, view: dict[str, object]) -> Outliner:
    """Give the outliner that the model reads, had it learnt under that set-up."""
    return Outliner(_network_read_by(model), weights_in_view(view))


def _network_read_by(model: Model) -> int:
    if isinstance(model, CurveModel) and model.network:
        return model.network
    return network_of(model.method.setup)


@lru_cache(maxsize=256)
def _read_models(quantity: str, name: str) -> list[Model]:
    try:
        with default_storage.open(name) as file:
            return modelfile.loads(QUANTITIES[quantity], file.read())
    except (BadInput, FileNotFoundError) as error:
        raise DamagedModel(DAMAGED) from error
