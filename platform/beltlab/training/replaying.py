"""A challenger's evidence from its own samples: replayed forward in time, or out of fold."""

import math
from bisect import bisect_left
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from beltlab.events import ReplayEnded, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import TrainingSet, all_photo_hashes, photo_hashes
from beltlab.registry.versions import is_sound, load_model, outliner_of
from beltlab.streams.models import Stream
from beltlab.training.datasets import pairs_on
from beltlab.training.examples import examples_of
from beltlab.training.models import Replay
from beltlab.training.sample_errors import Contender, error_of_guessing, score_both
from beltlab.training.shadow import errors_out_of_fold
from estimators.errors import BadInput
from estimators.learning.sisters import LEAST_OWN, with_prior
from estimators.quantities import QUANTITIES
from estimators.validation.paired_errors import MOST_COMPARED, SampleErrors

REFITS = 8
"""Each side learns anew at most this often, and is then tested on the next block of samples."""


def replay(version_ids: list[int]) -> Commit:
    """Gather the evidence that the challenger's own samples can give."""
    challenger = ModelVersion.objects.get(pk=version_ids[0])
    live = DeploymentHistory(challenger.stream, challenger.quantity).live(challenger.material_id)
    if live is None or live == challenger or challenger.is_foreign:
        return nothing_to_commit
    if not (is_sound(live) and is_sound(challenger)):
        return nothing_to_commit
    if outliner_of(live) == outliner_of(challenger):
        errors = _forward_in_time(challenger, live)
    else:
        errors = errors_out_of_fold(_VersionsPast(challenger).own_pairs, challenger, live)

    def commit() -> None:
        Replay.objects.create(challenger=challenger, live=live, sample_errors=errors)
        announce(ReplayEnded(challenger.stream_id, challenger.quantity))

    return commit


def _forward_in_time(challenger: ModelVersion, live: ModelVersion) -> list[SampleErrors]:
    """Test each side block by block, having learnt from those of its samples that came before."""
    live_past = _VersionsPast(live)
    challenger_past = _VersionsPast(challenger)
    # Where both learnt the same in the same way, they would only agree.
    tested = [
        pair
        for pair in challenger_past.own_pairs[LEAST_OWN:]
        if challenger_past.differs_from(live_past, before=pair.captured_at)
    ]
    tested = tested[-MOST_COMPARED:]
    if not tested:
        return []

    guessing_error = error_of_guessing(challenger_past.own_pairs)
    block_size = math.ceil(len(tested) / REFITS)
    errors = []
    for start in range(0, len(tested), block_size):
        block = tested[start : start + block_size]
        old = live_past.model_before(block[0].captured_at)
        if old is None:
            continue
        new = challenger_past.model_before(block[0].captured_at)
        if new is None:
            continue
        unseen = [pair for pair in block if not old.has_seen(pair) and not new.has_seen(pair)]
        errors += score_both(unseen, old.contender, new.contender, guessing_error)
    return errors


class _EarlierModel(NamedTuple):
    contender: Contender
    has_seen: Callable[[Pair], bool]


class _VersionsPast:
    """The samples that a version learnt from, and what its method makes of the earlier ones."""

    def __init__(self, version: ModelVersion) -> None:
        self._version = version
        self._method = load_model(version).method
        self._is_uncorrected = version.figures.get("is_uncorrected", False)
        self._outliner = outliner_of(version)
        self._pairs_by_stream: dict[Stream, list[Pair]] = {}
        self._times: list[datetime] = []
        for stream in Stream.objects.filter(pk__in=version.training_samples.values("stream")):
            sample_ids = version.training_samples.filter(stream=stream).values("result__sample")
            pairs = pairs_on(stream, version.quantity, Sample.objects.filter(pk__in=sample_ids))
            self._pairs_by_stream[stream] = pairs
            self._times.extend(pair.captured_at for pair in pairs)
        self._times.sort()
        self.own_pairs = self._pairs_by_stream.get(version.stream, [])

    def differs_from(self, other: "_VersionsPast", before: datetime) -> bool:
        """Tell whether the two have other methods, or other samples from before that time."""
        if self._method != other._method or self._is_uncorrected != other._is_uncorrected:
            return True
        return self._times_before(before) != other._times_before(before)

    def model_before(self, time: datetime) -> _EarlierModel | None:
        """Give the model that there would have been then, or None if there would have been none."""
        version = self._version
        if version.learnt_until and version.learnt_until < time:
            return _EarlierModel(Contender.of(version), TrainingSet(version).has)

        seen_photos: set[str] = set()
        examples_by_stream = {}
        for stream, pairs in self._pairs_by_stream.items():
            earlier = [pair for pair in pairs if pair.captured_at < time]
            seen_photos |= all_photo_hashes(earlier)
            samples = examples_of(earlier, self._method, self._outliner)
            examples_by_stream[str(stream.pk)] = [sample.example for sample in samples]
        own = examples_by_stream.pop(str(version.stream_id), [])
        if len({example.group for example in own}) < LEAST_OWN:
            return None
        estimator = with_prior(QUANTITIES[version.quantity].estimator, examples_by_stream)
        try:
            model = estimator.fit(own, self._method)
        except BadInput:
            return None
        if self._is_uncorrected:
            model = model.uncorrected()

        def has_seen(pair: Pair) -> bool:
            return not seen_photos.isdisjoint(photo_hashes(pair))

        return _EarlierModel(Contender(model, self._outliner), has_seen)

    def _times_before(self, time: datetime) -> list[datetime]:
        return self._times[: bisect_left(self._times, time)]
