"""Storing model versions, and loading them once a process."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from beltlab.lab.models import LabResult, SampleChange
from beltlab.registry.models import Lesson, ModelVersion
from beltlab.streams.models import Stream
from estimators import modelfile
from estimators.models import Model
from estimators.quantities import QUANTITIES
from estimators.training import Trained


def register(
    stream: Stream,
    quantity: str,
    material_id: int | None,
    trained: Trained,
    learnt_from: Sequence[Sequence[LabResult]],
) -> ModelVersion:
    """`learnt_from` has the results of each example. The caller holds the stream's lock."""

    def store(models: Sequence[Model]) -> str:
        data = modelfile.dumps(QUANTITIES[quantity], models)
        name = f"{stream.organisation_id}/models/{hashlib.sha256(data).hexdigest()}.safetensors"
        return default_storage.save(name, ContentFile(data))

    latest = stream.versions.filter(quantity=quantity).aggregate(n=Max("number", default=0))["n"]
    version = ModelVersion.objects.create(
        stream=stream,
        quantity=quantity,
        material_id=material_id,
        number=latest + 1,
        recipe=trained.model.method.recipe,
        summary=trained.model.summary,
        file=store([trained.model]),
        folds_file=store(trained.fold_models),
        figures=asdict(trained.figures),
    )
    Lesson.objects.bulk_create(
        Lesson(version=version, result=result, fold=fold)
        for results, fold in zip(learnt_from, trained.folds, strict=True)
        for result in results
    )
    return version


def shipped_version(stream: Stream, quantity: str) -> ModelVersion | None:
    if (model := QUANTITIES[quantity].estimator.untrained) is None:
        return None
    defaults = {"recipe": model.method.recipe, "summary": model.summary}
    return stream.versions.get_or_create(defaults=defaults, quantity=quantity, number=0)[0]


def load(version: ModelVersion, fold: int | None = None) -> Model:
    """The version itself or, given a fold, its twin that never saw that fold's samples."""
    if not version.file:
        untrained = QUANTITIES[version.quantity].estimator.untrained
        assert untrained
        return untrained
    file = version.file if fold is None else version.folds_file
    return _models(version.quantity, file.name)[fold or 0]


@lru_cache(maxsize=256)
def _models(quantity: str, name: str) -> list[Model]:
    with default_storage.open(name) as file:
        return modelfile.loads(QUANTITIES[quantity], file.read())


def outdated_lessons() -> QuerySet[Lesson]:
    """Those whose result has since been corrected or retracted, or whose sample was changed."""
    changed = SampleChange.objects.filter(
        sample=OuterRef("result__sample"), created_at__gt=OuterRef("version__created_at")
    )
    return Lesson.objects.filter(Q(result__replaced_by__isnull=False) | Exists(changed))
