"""From samples to what a model learns from. Features that the frames lack are measured."""

from collections.abc import Sequence
from typing import NamedTuple

from beltlab.estimates.checked_features import loaders_of
from beltlab.estimates.frame_weights import counted_frames
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.lab.pairs import Pair
from beltlab.registry.training_set import photo_hashes
from beltlab.streams.outliners import Outliner
from estimators.errors import Refusal
from estimators.learning.models import Example, Method, Weights
from estimators.learning.progress import SILENT, TrainingProgress
from estimators.learning.samples import learnable_frames
from estimators.learning.training import MIN_GROUPS
from estimators.quantities import QUANTITIES
from estimators.values.features import Features

MEASURED_AT_A_TIME = 100


class SampleExample(NamedTuple):
    """A sample, and the example that was made of it."""

    pair: Pair
    example: Example


class _LearnableSample(NamedTuple):
    pair: Pair
    frames: list[Features]
    weights: Weights


class _ExampleNames(NamedTuple):
    sample: str
    group: str
    """Those of one group stay in one fold."""


def features_of(pairs: Sequence[Pair]) -> StoredFeatures:
    return StoredFeatures(frame for pair in pairs for frame in pair.frames)


def readable_by(
    outliner: Outliner | None, pairs: Sequence[Pair], stored: StoredFeatures
) -> list[Pair]:
    """Leave out the samples that have neither that outliner's features nor their images."""
    return [pair for pair in pairs if stored.can_give(pair.frames, outliner)]


def unmeasured(pairs: Sequence[Pair], needs: Needs, stored: StoredFeatures) -> list[Frame]:
    """List the frames that lack what is needed, each once."""
    frames = dict.fromkeys(frame for pair in pairs for frame in pair.frames)
    return [frame for frame in frames if needs.lacking(frame, stored)]


def measure_pairs(
    pairs: Sequence[Pair], needs: Needs, stored: StoredFeatures, progress: TrainingProgress = SILENT
) -> None:
    """Measure what the samples' frames lack. A worker that dies loses only the last few."""
    frames = unmeasured(pairs, needs, stored)
    for start in range(0, len(frames), MEASURED_AT_A_TIME):
        progress.log_detail(f"Measuring image {start + 1} of {len(frames)}")
        progress.advance(start, len(frames))
        measure(frames[start : start + MEASURED_AT_A_TIME], lambda frame: needs, stored)


def examples_of(
    pairs: Sequence[Pair],
    method: Method,
    outliner: Outliner | None,
    progress: TrainingProgress = SILENT,
) -> list[SampleExample]:
    """Make an example of each sample, but for those whose images the method cannot learn from."""
    stored = features_of(pairs)
    needs = Needs({pair.quantity for pair in pairs}, outliner, method.setup.pretrained)
    pairs = readable_by(outliner, pairs, stored)
    measure_pairs(pairs, needs, stored, progress)

    learnable = []
    for pair in pairs:
        progress.check_cancelled()
        rows = stored.of_all(pair.frames, pair.quantity, outliner)
        assert rows
        estimator = QUANTITIES[pair.quantity].estimator
        try:
            counted = counted_frames(pair, rows)
            pending = loaders_of(pair, counted.rows)
            frames, weights = learnable_frames(estimator, method, pending, counted.weights)
        except Refusal:
            continue
        learnable.append(_LearnableSample(pair, frames, weights))

    all_names = _names_for_folds([sample.pair for sample in learnable], progress)
    examples = []
    for sample, names in zip(learnable, all_names, strict=True):
        truth = sample.pair.truth
        example = Example(names.sample, names.group, sample.frames, truth, sample.weights)
        examples.append(SampleExample(sample.pair, example))
    return examples


def _names_for_folds(pairs: Sequence[Pair], progress: TrainingProgress) -> list[_ExampleNames]:
    """Group the samples by batch or, if that gives too few groups, by a batch's day.

    Periods of the belt scale are like those beside them. So they stay together by day, and on
    their first days in runs that follow each other.
    """
    by_batch = _names(pairs, by_day=False)
    if _has_enough_groups(by_batch):
        return by_batch
    progress.log("Too few batches to leave one out, so folds keep a batch's day together")
    names = _names(pairs, by_day=True)
    named = zip(pairs, names, strict=True)
    by_scale = [own.sample for pair, own in named if pair.sample.is_by_scale]
    if by_scale and not _has_enough_groups(names):
        progress.log("Too few days of the belt scale, so folds keep runs of its periods together")
        runs = {
            sample: f"run {place * MIN_GROUPS // len(by_scale)}"
            for place, sample in enumerate(by_scale)
        }
        return [own._replace(group=runs.get(own.sample, own.group)) for own in names]
    return names


def _has_enough_groups(all_names: Sequence[_ExampleNames]) -> bool:
    group_count = len({names.group for names in all_names})
    sample_count = len({names.sample for names in all_names})
    return group_count >= min(MIN_GROUPS, sample_count)


def _names(pairs: Sequence[Pair], by_day: bool) -> list[_ExampleNames]:
    """Name each sample and its group.

    One photo under two codes is one sample, or each copy would vouch for the other.
    """
    all_names = []
    names_by_photo: dict[str, _ExampleNames] = {}
    for pair in pairs:
        photos = photo_hashes(pair)
        of_copies = [names_by_photo[photo] for photo in photos if photo in names_by_photo]
        names = of_copies[0] if of_copies else _own_names(pair, by_day)
        all_names.append(names)
        for photo in photos:
            names_by_photo[photo] = names
    return all_names


def _own_names(pair: Pair, by_day: bool) -> _ExampleNames:
    sample = f"sample {pair.sample.pk}"
    batch = pair.stream.batch_at(pair.captured_at)
    day = pair.captured_at.astimezone(pair.stream.plant.zone).date()
    if not batch and pair.sample.is_by_scale:
        return _ExampleNames(sample, group=f"belt scale {day}")
    if not batch:
        return _ExampleNames(sample, group=sample)
    if not by_day:
        return _ExampleNames(sample, group=f"batch {batch.pk}")
    return _ExampleNames(sample, group=f"batch {batch.pk} {day}")
