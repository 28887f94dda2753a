"""What a stream has to learn from."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from django.db.models import Count, QuerySet

from beltlab.estimates.measuring import measure
from beltlab.estimates.weights import weights_of
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair, pairs_of, samples_on
from beltlab.registry.lessons import photos_of
from beltlab.streams.models import Stream
from beltlab.training.models import TrainingRun
from estimators.errors import Refusal
from estimators.models import Example, Method
from estimators.quantities import QUANTITIES
from estimators.samples import learnable_frames
from estimators.validation.intervals import MIN_SAMPLES

Usable = list[tuple[Pair, Example]]


def pairs_on(stream: Stream, quantity: str, samples: QuerySet[Sample]) -> list[Pair]:
    """Oldest first."""
    found = [
        pair for pair in pairs_of(samples) if (pair.stream, pair.quantity) == (stream, quantity)
    ]
    return sorted(found, key=lambda pair: (pair.captured_at, pair.sample.pk))


def training_pairs(stream: Stream, quantity: str, material_id: int | None) -> list[Pair]:
    """Check standards test a model, so it never learns from them."""
    samples = samples_on(stream).exclude(purpose=Sample.Purpose.CHECK_STANDARD)
    return [
        pair
        for pair in pairs_on(stream, quantity, samples)
        if material_id in (None, stream.material_id_at(pair.captured_at))
    ]


def offered_to(run: TrainingRun, stream: Stream) -> list[Pair]:
    """Those of its own stream, or of a sister, within its dates. Some may be left out by hand."""
    first, last, zone = run.since or date.min, run.until or date.max, stream.plant.zone
    # A sister that names no material was chosen by someone who knows what it carries.
    material_id = run.material_id if stream == run.stream or stream.material_id else None
    pairs = training_pairs(stream, run.quantity, material_id)
    return [pair for pair in pairs if first <= pair.captured_at.astimezone(zone).date() <= last]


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


def examples_of(pairs: Sequence[Pair], method: Method) -> Usable:
    """Without the samples whose images the method cannot learn from."""
    found = []
    first_with: dict[str, tuple[str, str]] = {}
    measured = measure(
        [f for pair in pairs for f in pair.frames], lambda frame: method.setup.pretrained
    )
    for pair in pairs:
        pending = [measured[frame.pk, pair.quantity].load for frame in pair.frames]
        estimator, batch = (
            QUANTITIES[pair.quantity].estimator,
            pair.stream.batch_at(pair.captured_at),
        )
        with suppress(Refusal):
            frames, weights = learnable_frames(
                estimator, method, pending, weights_of(pair, measured)
            )
            name = f"sample {pair.sample.pk}"
            group = f"batch {batch.pk}" if batch else name
            # One photo under two codes is one sample, or each copy would vouch for the other.
            hashes = photos_of(pair)
            name, group = next((first_with[h] for h in hashes if h in first_with), (name, group))
            first_with |= dict.fromkeys(hashes, (name, group))
            found.append((pair, Example(name, group, frames, pair.truth, weights)))
    return found
