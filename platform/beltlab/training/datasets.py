"""Choosing the samples that a stream learns from: its own, and those of its sisters."""

from collections.abc import Sequence
from datetime import date

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet

from beltlab.lab.models import BY_SCALE, SAMPLE_BY_SCALE, Sample
from beltlab.lab.pairs import Pair, pairs_of, samples_on
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import of_material
from beltlab.registry.training_set import all_photo_hashes, photo_hashes
from beltlab.streams.models import Batch, Material, Stream, Thinning
from beltlab.training.models import TrainingRun
from estimators.validation.intervals import MIN_SAMPLES

MOST_FROM_SCALE = 120


def materials_carried_by(stream: Stream) -> QuerySet[Material]:
    """Find the stream's usual material, and those of its batches and its samples."""
    in_batches = Q(pk__in=stream.batches.values("material"))
    in_samples = Q(pk__in=stream.comparisons.values("material"))
    return Material.objects.filter(Q(pk=stream.material_id) | in_batches | in_samples)


def carries(stream: Stream, material_id: int | None) -> bool:
    """Tell whether a model of that material has any frames to answer for. None stands for all."""
    return material_id is None or materials_carried_by(stream).filter(pk=material_id).exists()


def is_carried() -> Q:
    """Give `carries` as a condition on rows that have a stream and a material."""
    same = {"stream": OuterRef("stream"), "material": OuterRef("material")}
    is_usual = Q(material=None) | Q(material=F("stream__material"))
    in_batches = Exists(Batch.objects.filter(**same))
    in_samples = Exists(Comparison.objects.filter(**same))
    return is_usual | Q(in_batches) | Q(in_samples)


def pairs_on(stream: Stream, quantity: str, samples: QuerySet[Sample]) -> list[Pair]:
    """List the samples' pairs for that stream and quantity, the oldest first."""
    pairs = [
        pair for pair in pairs_of(samples) if pair.stream == stream and pair.quantity == quantity
    ]
    # The order decides the folds, so ties must not depend on how the database numbered samples.
    return sorted(pairs, key=lambda pair: (pair.captured_at, pair.frames[0].pk, pair.sample.code))


def training_pairs(
    stream: Stream, quantity: str, material_id: int | None, is_sister: bool = False
) -> list[Pair]:
    """List the stream's samples of the material that a model may learn from, the oldest first."""
    materials = {material_id or stream.material_id}
    if is_sister:
        # A sister that names no material was chosen by someone who knows what it carries.
        materials.add(None)
    # Check standards test a model, so it never learns from them.
    samples = samples_on(stream).exclude(purpose=Sample.Purpose.CHECK_STANDARD)
    pairs = pairs_on(
        stream, quantity, samples.filter(~BY_SCALE | _newest_by_scale(stream, material_id))
    )
    pairs = _without_wrong_optics(stream, pairs)
    return [pair for pair in pairs if stream.material_id_at(pair.captured_at) in materials]


def _without_wrong_optics(stream: Stream, pairs: list[Pair]) -> list[Pair]:
    """Leave out those of thinned time whose set-up a correction has shown to be wrong."""
    thinning = Thinning.objects.select_related("correction").filter(stream=stream).first()
    if thinning is None or thinning.correction is None:
        return pairs
    # The image size is filled in only when a frame is measured, and says nothing of the scale.
    right = thinning.correction.optics._replace(image_size=None)
    usable = []
    for pair in pairs:
        optics = stream.setup_at(pair.captured_at).optics._replace(image_size=None)
        if optics == right or thinning.correction.holds_at(pair.captured_at):
            usable.append(pair)
    return usable


def _newest_by_scale(stream: Stream, material_id: int | None) -> Q:
    """Choose among the belt scale's samples, of which a stream gathers thousands."""
    if not stream.learns_from_scale:
        return Q(pk__in=[])
    own = stream.comparisons.filter(SAMPLE_BY_SCALE, of_material(stream, material_id))
    newest_first = own.order_by("-captured_at").values_list("sample", flat=True)
    return Q(pk__in=list(newest_first[:MOST_FROM_SCALE]))


def offered_to(run: TrainingRun, stream: Stream) -> list[Pair]:
    """List the samples of the run's own stream, or of a sister, that lie within its dates."""
    pairs = training_pairs(stream, run.quantity, run.material_id, is_sister=stream != run.stream)
    return _within_dates(run, stream, pairs)


def _within_dates(run: TrainingRun, stream: Stream, pairs: Sequence[Pair]) -> list[Pair]:
    first_day = run.since or date.min
    last_day = run.until or date.max
    zone = stream.plant.zone
    return [
        pair for pair in pairs if first_day <= pair.captured_at.astimezone(zone).date() <= last_day
    ]


def chosen_for(run: TrainingRun, stream: Stream) -> list[Pair]:
    """List the samples that are offered to the run, less those that were left out by hand."""
    return chosen_among(run, stream, offered_to(run, stream))


def chosen_among(run: TrainingRun, stream: Stream, pairs: Sequence[Pair]) -> list[Pair]:
    """Keep those of the stream's samples that lie within the run's dates and were not left out."""
    left_out = set(run.left_out)
    return [pair for pair in _within_dates(run, stream, pairs) if pair.sample.pk not in left_out]


def sisters_of(stream: Stream, quantity: str, material_id: int | None) -> QuerySet[Stream]:
    """Find the other streams of this kind with enough samples of the material, the most first."""
    if material_id is None:
        return Stream.objects.none()
    alike = Stream.objects.filter(kind=stream.kind, mass_basis=stream.mass_basis)
    others = alike.exclude(pk=stream.pk)
    sampled = others.filter(comparisons__quantity=quantity, comparisons__material=material_id)
    counted = sampled.annotate(samples=Count("comparisons"))
    return counted.filter(samples__gte=MIN_SAMPLES).order_by("-samples", "pk")


def without_copies_of(own: Sequence[Pair], of_sister: Sequence[Pair]) -> list[Pair]:
    """Drop a sister's copies of the stream's own samples, which would be in every fold."""
    own_sample_ids = {pair.sample.pk for pair in own}
    own_photos = all_photo_hashes(own)
    return [
        pair
        for pair in of_sister
        if pair.sample.pk not in own_sample_ids and own_photos.isdisjoint(photo_hashes(pair))
    ]


def runs_on_samples(
    stream: Stream, quantity: str, material_id: int | None
) -> QuerySet[TrainingRun]:
    """Find the runs that learn from the stream's samples of the material, not from an upload."""
    runs = stream.training_runs.filter(of_material(stream, material_id))
    return runs.filter(quantity=quantity, upload="")
