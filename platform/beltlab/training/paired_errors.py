"""Two versions' errors on samples that neither learnt from: in shadow, replayed, out of fold."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from statistics import fmean

import numpy as np

from beltlab.estimates.measuring import Needs
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.events import ReplayEnded, announce
from beltlab.jobs.kinds import Commit
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.quality.agreement import points_of
from beltlab.quality.comparing import trial_comparison
from beltlab.registry.deployments import DeploymentHistory, of_material
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import TrainingSet, photos_of
from beltlab.registry.versions import load_model, outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner
from beltlab.training.datasets import examples_of, features_of, measure_pairs, pairs_on, readable_by
from beltlab.training.models import Replay
from estimators.errors import BadInput, Refusal
from estimators.learning.models import Model
from estimators.learning.sisters import LEAST_OWN, with_prior
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve

Round = tuple[str, float, float]
"""A sample's code, the live model's absolute error on it, and the challenger's."""

MOST_ROUNDS = 60
REFITS = 8


@dataclass(frozen=True)
class _Contender:
    model: Model
    outliner: Outliner | None


def errors_in_shadow(challenger: ModelVersion, live: ModelVersion) -> list[Round]:
    """The newest samples from after all that either learnt from.

    Pages ask for this, so it outlines nothing. `outline_for_shadow` does.
    """
    both = (live, challenger)
    pairs = _later_pairs(challenger, live)
    known = [TrainingSet(version) for version in both]
    unseen = [pair for pair in pairs if not any(training_set.has(pair) for training_set in known)]
    if QUANTITIES[challenger.quantity].is_curve:
        stored = features_of(unseen)
        for outliner in map(outliner_of, both):
            unseen = [p for p in unseen if stored.of_all(p.frames, p.quantity, outliner)]
    return _rounds(unseen, _contender(live), _contender(challenger), _variety(pairs))


def outline_for_shadow(challenger: ModelVersion, live: ModelVersion) -> None:
    """Measure the shadow's samples with the outliner of each side."""
    for outliner in {outliner_of(live), outliner_of(challenger)} - {None}:
        pairs = _later_pairs(challenger, live)
        measure_pairs(pairs, Needs([challenger.quantity], outliner), features_of(pairs))


def _later_pairs(challenger: ModelVersion, live: ModelVersion) -> list[Pair]:
    stream, both = challenger.stream, (live, challenger)
    later = stream.comparisons.filter(quantity=challenger.quantity)
    later = later.filter(captured_at__gt=max(v.learnt_until for v in both if v.learnt_until))
    later = later.filter(of_material(stream, challenger.material_id))
    ids = list(later.order_by("-captured_at").values_list("sample", flat=True)[:MOST_ROUNDS])
    return pairs_on(stream, challenger.quantity, Sample.objects.filter(pk__in=ids))


def _contender(version: ModelVersion, fold: int | None = None) -> _Contender:
    return _Contender(load_model(version, fold), outliner_of(version))


def replay(version_ids: list[int]) -> Commit:
    """Gather the evidence that the challenger's own samples can give."""
    challenger = ModelVersion.objects.get(pk=version_ids[0])
    live = DeploymentHistory(challenger.stream, challenger.quantity).live(challenger.material_id)
    if live in (None, challenger) or challenger.is_foreign:
        return lambda: None
    assert live
    if outliner_of(live) == outliner_of(challenger):
        rounds = _forward_in_time(challenger, live)
    else:
        rounds = _out_of_fold(challenger, live)

    def commit() -> None:
        Replay.objects.create(challenger=challenger, live=live, sample_errors=rounds)
        announce(ReplayEnded(challenger.stream_id, challenger.quantity))

    return commit


def _out_of_fold(challenger: ModelVersion, live: ModelVersion) -> list[Round]:
    """Score each side on the same samples, by its twin that never saw them."""
    pairs = _Side(challenger).own
    guessing = _variety(pairs)
    live_syllabus = TrainingSet(live)
    challenger_syllabus = TrainingSet(challenger)
    rounds = []
    for pair in pairs[-MOST_ROUNDS:]:
        with suppress(Refusal):  # Every twin of one side may have seen it.
            old = _contender(live, live_syllabus.fold_without(pair))
            new = _contender(challenger, challenger_syllabus.fold_without(pair))
            rounds += _rounds([pair], old, new, guessing)
    return rounds


def _forward_in_time(challenger: ModelVersion, live: ModelVersion) -> list[Round]:
    """Step by step, each side learns from those of its samples that came before, and is tested."""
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
    return rounds


class _Side:
    def __init__(self, version: ModelVersion) -> None:
        self._version, self.method = version, load_model(version).method
        self._outliner = outliner_of(version)
        self._pairs = {}
        for stream in Stream.objects.filter(pk__in=version.training_samples.values("stream")):
            learnt = version.training_samples.filter(stream=stream).values("result__sample")
            self._pairs[stream] = pairs_on(
                stream, version.quantity, Sample.objects.filter(pk__in=learnt)
            )
        self.own = self._pairs.get(version.stream, [])
        self._times = sorted(p.captured_at for pairs in self._pairs.values() for p in pairs)

    def before(self, pair: Pair) -> list[datetime]:
        return self._times[: bisect_left(self._times, pair.captured_at)]

    def as_before(self, pair: Pair) -> tuple[_Contender, Callable[[Pair], bool]] | None:
        """The model that there would have been, and whether it has seen a given sample."""
        version, time = self._version, pair.captured_at
        if version.learnt_until and version.learnt_until < time:
            return _contender(version), TrainingSet(version).has
        earlier = {
            s: [p for p in pairs if p.captured_at < time] for s, pairs in self._pairs.items()
        }
        photos = {photo for pairs in earlier.values() for p in pairs for photo in photos_of(p)}
        found = {
            s: [e for _, e in examples_of(pairs, self.method, self._outliner)]
            for s, pairs in earlier.items()
        }
        own = found.pop(version.stream, [])
        if len({example.group for example in own}) < LEAST_OWN:
            return None
        estimator = with_prior(
            QUANTITIES[version.quantity].estimator, {str(s.pk): e for s, e in found.items()}
        )
        try:
            refitted = _Contender(estimator.fit(own, self.method), self._outliner)
        except BadInput:
            return None
        return refitted, lambda p: not photos.isdisjoint(photos_of(p))


def _variety(pairs: Sequence[Pair]) -> float:
    """The mean error of always guessing the mean."""
    truths = [pair.truth for pair in pairs]
    sieves_mm = next((truth.sieves_mm for truth in truths if isinstance(truth, Curve)), ())
    values = np.ma.masked_invalid(
        [t.passing_at(sieves_mm) if isinstance(t, Curve) else t for t in truths]
    )
    return float(np.abs(values - values.mean(axis=0)).mean()) if truths else 0


def _rounds(
    pairs: Sequence[Pair], live: _Contender, challenger: _Contender, guessing: float
) -> list[Round]:
    """Score both sides, each on its own outliner's features of the samples that both can read.

    A refusal costs what guessing does, or the other's error if that is more: it never wins.
    """
    sides = live, challenger
    stored = features_of(pairs)
    for side in sides:
        pairs = readable_by(side.outliner, pairs, stored)
    quantities = {pair.quantity for pair in pairs}
    for side in sides:
        pretrained = side.model.method.setup.pretrained
        measure_pairs(pairs, Needs(quantities, side.outliner, pretrained), stored)
    rounds = []
    for pair in pairs:
        answers = [_errors_by_sieve(pair, side, stored) for side in sides]
        given = [set(answer) for answer in answers if answer]
        if given and (shared := set.intersection(*given)):
            errors = [
                fmean(answer[size] for size in shared) if answer else None for answer in answers
            ]
            refusal = max(guessing, *(error for error in errors if error is not None))
            first, second = (round(refusal if error is None else error, 4) for error in errors)
            rounds.append((pair.sample.code, first, second))
    return rounds


def _errors_by_sieve(
    pair: Pair, side: _Contender, stored: StoredFeatures
) -> dict[float | None, float]:
    features = stored.of_all(pair.frames, pair.quantity, side.outliner)
    assert features
    points = points_of(trial_comparison(pair, side.model, features))
    return {point.sieve_mm: abs(point.camera - point.lab) for point in points}
