"""What a version learnt from, so that it is never scored on that."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext_noop

from beltlab.lab.models import LabResult, SampleChange, shown_since
from beltlab.lab.pairs import Pair
from beltlab.registry.models import ModelVersion, TrainingSample
from estimators.errors import Refusal

LEARNT = gettext_noop("the model may have learnt from this sample, and so is not scored on it")
HASH_CHARACTERS = 16

IN_EVERY_FOLD = None
"""The fold of a sample that all of a version's fold models saw, such as a sister's."""


def photo_hashes(pair: Pair) -> list[str]:
    """Give the start of each frame's hash, as `TrainingSample.photos` stores it."""
    return [frame.sha256[:HASH_CHARACTERS] for frame in pair.frames]


def all_photo_hashes(pairs: Iterable[Pair]) -> set[str]:
    return {photo for pair in pairs for photo in photo_hashes(pair)}


class TrainingSet:
    """A version's samples. One counts as learnt also if any of its photos was, under any code."""

    def __init__(self, version: ModelVersion) -> None:
        self._version = version
        self._folds_by_sample: dict[int, set[int | None]] = defaultdict(set)
        self._folds_by_photo: dict[str, set[int | None]] = defaultdict(set)
        rows = version.training_samples.values_list("result__sample", "photos", "fold")
        for sample_id, photos, fold in rows:
            self._folds_by_sample[sample_id].add(fold)
            for photo in photos:
                self._folds_by_photo[photo].add(fold)

    def has(self, pair: Pair) -> bool:
        return bool(self._folds_of(pair))

    def fold_without(self, pair: Pair) -> int | None:
        """Give the fold whose model never saw the sample, or None if the version itself did not.

        Raises `Refusal` if every fold's model saw it.
        """
        folds = self._folds_of(pair)
        if not folds:
            return None
        if len(folds) > 1 or IN_EVERY_FOLD in folds:
            raise Refusal(LEARNT)
        return folds.pop()

    def _folds_of(self, pair: Pair) -> set[int | None]:
        learnt_until = self._version.learnt_until
        if self._version.is_foreign and learnt_until and pair.captured_at <= learnt_until:
            return {IN_EVERY_FOLD}
        folds = set(self._folds_by_sample.get(pair.sample.pk, ()))
        for photo in photo_hashes(pair):
            folds.update(self._folds_by_photo.get(photo, ()))
        return folds


def outdated_training_samples() -> QuerySet[TrainingSample]:
    """Find those whose result has since been corrected or retracted, or whose sample changed."""
    changed = SampleChange.objects.filter(
        shown_since(OuterRef("version__created_at")), sample=OuterRef("result__sample")
    )
    replacing = LabResult.objects.filter(replaces=OuterRef("result"))
    return TrainingSample.objects.filter(Exists(replacing) | Exists(changed))
