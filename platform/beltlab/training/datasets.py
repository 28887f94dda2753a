"""What a stream has to learn from."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from django.db.models import Count, QuerySet

from beltlab.estimates.frame_weights import weights_of
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.frames.models import Frame
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair, pairs_of, samples_on
from beltlab.registry.training_set import photos_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner
from beltlab.training.models import TrainingRun
from estimators.errors import Refusal
from estimators.learning.models import Example, Method
from estimators.learning.samples import learnable_frames
from estimators.learning.training import MIN_GROUPS
from estimators.quantities import QUANTITIES
from estimators.validation.intervals import MIN_SAMPLES

log = logging.getLogger("estimators")

MEASURED_AT_A_TIME = 100

Usable = list[tuple[Pair, Example]]


def pairs_on(stream: Stream, quantity: str, samples: QuerySet[Sample]) -> list[Pair]:
    """Oldest first."""
    found = [
        pair for pair in pairs_of(samples) if (pair.stream, pair.quantity) == (stream, quantity)
    ]
    return sorted(found, key=lambda pair: (pair.captured_at, pair.sample.pk))


def training_pairs(
    stream: Stream, quantity: str, material_id: int | None, is_sister: bool = False
) -> list[Pair]:
    """Check standards test a model, so it never learns from them.

    A sister that names no material was chosen by someone who knows what it carries.
    """
    wanted = {material_id or stream.material_id, *[None] * is_sister}
    samples = samples_on(stream).exclude(purpose=Sample.Purpose.CHECK_STANDARD)
    return [
        pair
        for pair in pairs_on(stream, quantity, samples)
        if stream.material_id_at(pair.captured_at) in wanted
    ]


def offered_to(run: TrainingRun, stream: Stream) -> list[Pair]:
    """Those of its own stream, or of a sister, within its dates. Some may be left out by hand."""
    first, last, zone = run.since or date.min, run.until or date.max, stream.plant.zone
    pairs = training_pairs(stream, run.quantity, run.material_id, stream != run.stream)
    return [pair for pair in pairs if first <= pair.captured_at.astimezone(zone).date() <= last]


def chosen_for(run: TrainingRun, stream: Stream) -> list[Pair]:
    """List the samples that are offered to the run, less those that were left out by hand."""
    left_out = set(run.left_out)
    return [pair for pair in offered_to(run, stream) if pair.sample.pk not in left_out]


def sisters_of(stream: Stream, quantity: str, material_id: int | None) -> QuerySet[Stream]:
    """The organisation's other streams of this kind that have enough samples of the material."""
    others = Stream.objects.filter(kind=stream.kind, mass_basis=stream.mass_basis).exclude(
        pk=stream.pk
    )
    if material_id is None:
        return others.none()
    having = others.filter(comparisons__quantity=quantity, comparisons__material=material_id)
    return (
        having.annotate(samples=Count("comparisons"))
        .filter(samples__gte=MIN_SAMPLES)
        .order_by("-samples", "pk")
    )


def apart_from(own: Sequence[Pair], pairs: Sequence[Pair]) -> list[Pair]:
    """A sister's copy of one of the stream's own samples would be in every fold."""
    samples, photos = {pair.sample.pk for pair in own}, {p for pair in own for p in photos_of(pair)}
    return [p for p in pairs if p.sample.pk not in samples and photos.isdisjoint(photos_of(p))]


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


def measure_pairs(pairs: Sequence[Pair], needs: Needs, stored: StoredFeatures) -> None:
    """Measure what the samples' frames lack. A worker that dies loses only the last few."""
    frames = unmeasured(pairs, needs, stored)
    for start in range(0, len(frames), MEASURED_AT_A_TIME):
        log.debug("Measuring image %d of %d", start + 1, len(frames))
        measure(frames[start : start + MEASURED_AT_A_TIME], lambda frame: needs, stored)


def examples_of(pairs: Sequence[Pair], method: Method, outliner: Outliner | None) -> Usable:
    """Without the samples whose images the method cannot learn from."""
    stored = features_of(pairs)
    needs = Needs({pair.quantity for pair in pairs}, outliner, method.setup.pretrained)
    pairs = readable_by(outliner, pairs, stored)
    measure_pairs(pairs, needs, stored)
    usable = []
    for pair in pairs:
        features = stored.of_all(pair.frames, pair.quantity, outliner)
        assert features
        pending = [row.load for row in features]
        estimator = QUANTITIES[pair.quantity].estimator
        with suppress(Refusal):
            weights = weights_of(pair, features)
            usable.append((pair, *learnable_frames(estimator, method, pending, weights)))
    names = _names([pair for pair, *_ in usable], by_day=False)
    if len({group for _, group in names}) < min(MIN_GROUPS, len({name for name, _ in names})):
        log.info("Too few batches to leave one out, so folds keep a batch's day together")
        names = _names([pair for pair, *_ in usable], by_day=True)
    return [
        (pair, Example(name, group, frames, pair.truth, weights))
        for (pair, frames, weights), (name, group) in zip(usable, names, strict=True)
    ]


def _names(pairs: Sequence[Pair], by_day: bool) -> list[tuple[str, str]]:
    """Of each one's sample, and of the group that stays in one fold."""
    names, first_with = [], dict[str, tuple[str, str]]()
    for pair in pairs:
        name = group = f"sample {pair.sample.pk}"
        if batch := pair.stream.batch_at(pair.captured_at):
            group = f"batch {batch.pk}"
            if by_day:
                group += f" {pair.captured_at.astimezone(pair.stream.plant.zone).date()}"
        # One photo under two codes is one sample, or each copy would vouch for the other.
        hashes = photos_of(pair)
        names.append(next((first_with[h] for h in hashes if h in first_with), (name, group)))
        first_with |= dict.fromkeys(hashes, names[-1])
    return names
