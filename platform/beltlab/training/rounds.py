"""Two versions' errors on samples that neither learnt from: in shadow, and replayed."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from statistics import fmean

import numpy as np

from beltlab.estimates.measuring import measure
from beltlab.jobs.kinds import Commit
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.quality.comparing import tried
from beltlab.quality.summaries import points_of
from beltlab.registry.deployments import History, of_material
from beltlab.registry.lessons import Syllabus, photos_of
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import load
from beltlab.streams.models import Stream
from beltlab.training.datasets import examples_of, pairs_on
from beltlab.training.models import Replay
from estimators.errors import BadInput
from estimators.models import Model
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.sisters import LEAST_OWN, with_prior

Round = tuple[str, float, float]
"""A sample's code, the live model's absolute error on it, and the challenger's."""

MOST_ROUNDS = 60
REFITS = 8


def in_shadow(challenger: ModelVersion, live: ModelVersion) -> list[Round]:
    """The newest samples from after all that either learnt from."""
    stream, both = challenger.stream, (live, challenger)
    later = stream.comparisons.filter(quantity=challenger.quantity)
    later = later.filter(captured_at__gt=max(v.learnt_until for v in both if v.learnt_until))
    later = later.filter(of_material(stream, challenger.material_id))
    ids = list(later.order_by("-captured_at").values_list("sample", flat=True)[:MOST_ROUNDS])
    pairs = pairs_on(stream, challenger.quantity, Sample.objects.filter(pk__in=ids))
    known = [Syllabus(version) for version in both]
    unseen = [pair for pair in pairs if not any(syllabus.has(pair) for syllabus in known)]
    return _rounds(unseen, load(live), load(challenger), _variety(pairs))


def replay(version_ids: list[int]) -> Commit:
    """Step by step, each side learns from those of its samples that came before, and is tested."""
    challenger = ModelVersion.objects.get(pk=version_ids[0])
    live = History(challenger.stream, challenger.quantity).live(challenger.material_id)
    if live in (None, challenger) or challenger.is_foreign:
        return lambda: None
    assert live
    old, new = _Side(live), _Side(challenger)
    # Where both learnt the same in the same way, they would only agree.
    tested = [
        p for p in new.own[LEAST_OWN:] if old.method != new.method or old.before(p) != new.before(p)
    ]
    tested, rounds = tested[-MOST_ROUNDS:], []
    size = -(-len(tested) // REFITS)
    for start in range(0, len(tested), size or 1):
        block = tested[start : start + size]
        if (first := old.as_before(block[0])) and (second := new.as_before(block[0])):
            unseen = [pair for pair in block if not (first[1](pair) or second[1](pair))]
            rounds += _rounds(unseen, first[0], second[0], _variety(new.own))
    return partial(Replay.objects.create, challenger=challenger, live=live, rounds=rounds)


class _Side:
    def __init__(self, version: ModelVersion) -> None:
        self._version, self.method = version, load(version).method
        self._pairs = {}
        for stream in Stream.objects.filter(pk__in=version.lessons.values("stream")):
            learnt = version.lessons.filter(stream=stream).values("result__sample")
            self._pairs[stream] = pairs_on(
                stream, version.quantity, Sample.objects.filter(pk__in=learnt)
            )
        self.own = self._pairs.get(version.stream, [])
        self._times = sorted(p.captured_at for pairs in self._pairs.values() for p in pairs)

    def before(self, pair: Pair) -> list[datetime]:
        return self._times[: bisect_left(self._times, pair.captured_at)]

    def as_before(self, pair: Pair) -> tuple[Model, Callable[[Pair], bool]] | None:
        """The model that there would have been, and whether it has seen a given sample."""
        version, time = self._version, pair.captured_at
        if version.learnt_until and version.learnt_until < time:
            return load(version), Syllabus(version).has
        earlier = {
            s: [p for p in pairs if p.captured_at < time] for s, pairs in self._pairs.items()
        }
        photos = {photo for pairs in earlier.values() for p in pairs for photo in photos_of(p)}
        found = {s: [e for _, e in examples_of(pairs, self.method)] for s, pairs in earlier.items()}
        own = found.pop(version.stream, [])
        if len({example.group for example in own}) < LEAST_OWN:
            return None
        estimator = with_prior(
            QUANTITIES[version.quantity].estimator, {str(s.pk): e for s, e in found.items()}
        )
        try:
            return estimator.fit(own, self.method), lambda p: not photos.isdisjoint(photos_of(p))
        except BadInput:
            return None


def _variety(pairs: Sequence[Pair]) -> float:
    """The mean error of always guessing the mean."""
    truths = [pair.truth for pair in pairs]
    sieves_mm = next((truth.sieves_mm for truth in truths if isinstance(truth, Curve)), ())
    values = np.ma.masked_invalid(
        [t.passing_at(sieves_mm) if isinstance(t, Curve) else t for t in truths]
    )
    return float(np.abs(values - values.mean(axis=0)).mean()) if truths else 0


def _rounds(pairs: Sequence[Pair], live: Model, challenger: Model, guessing: float) -> list[Round]:
    """A refusal costs what guessing does, or the other's error if that is more: it never wins."""
    models = live, challenger
    pretrained = any(model.method.setup.pretrained for model in models)
    measured = measure([frame for pair in pairs for frame in pair.frames], lambda frame: pretrained)
    rounds = []
    for pair in pairs:
        answers = [
            {
                point.sieve_mm: abs(point.camera - point.lab)
                for point in points_of(tried(pair, model, measured))
            }
            for model in models
        ]
        given = [set(answer) for answer in answers if answer]
        if given and (shared := set.intersection(*given)):
            errors = [
                fmean(answer[size] for size in shared) if answer else None for answer in answers
            ]
            refusal = max(guessing, *(error for error in errors if error is not None))
            first, second = (round(refusal if error is None else error, 4) for error in errors)
            rounds.append((pair.sample.code, first, second))
    return rounds
