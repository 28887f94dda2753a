"""What a version learnt from, so that it is never scored on that."""

from collections import defaultdict

from django.db.models import Exists, OuterRef, Q, QuerySet

from beltlab.lab.models import SampleChange
from beltlab.lab.pairs import Pair
from beltlab.registry.models import ModelVersion, TrainingSample
from estimators.errors import Refusal

LEARNT = "the model may have learnt from this sample, and so is not scored on it"


def photos_of(pair: Pair) -> list[str]:
    return [frame.sha256[:16] for frame in pair.frames]


class TrainingSet:
    """A sample counts as learnt if it was, or if any of its photos was under another code."""

    def __init__(self, version: ModelVersion) -> None:
        self._version = version
        self._folds: dict[int | str, set[int | None]] = defaultdict(set)
        for sample_id, photos, fold in version.training_samples.values_list(
            "result__sample", "photos", "fold"
        ):
            for key in (sample_id, *photos):
                self._folds[key].add(fold)

    def has(self, pair: Pair) -> bool:
        return bool(self._folds_of(pair))

    def fold_without(self, pair: Pair) -> int | None:
        """None if the version itself never saw it. Raises `Refusal` if every twin did too."""
        if len(folds := self._folds_of(pair)) > 1 or None in folds:
            raise Refusal(LEARNT)
        return folds.pop() if folds else None

    def _folds_of(self, pair: Pair) -> set[int | None]:
        until = self._version.learnt_until
        if self._version.is_foreign and until and pair.captured_at <= until:
            return {None}
        keys: list[int | str] = [pair.sample.pk, *photos_of(pair)]
        return {fold for key in keys for fold in self._folds.get(key, ())}


def outdated_training_samples() -> QuerySet[TrainingSample]:
    """Those whose result has since been corrected or retracted, or whose sample was changed."""
    changed = SampleChange.objects.filter(
        sample=OuterRef("result__sample"), created_at__gt=OuterRef("version__created_at")
    )
    return TrainingSample.objects.filter(Q(result__replaced_by__isnull=False) | Exists(changed))
