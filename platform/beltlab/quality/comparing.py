"""Writing comparisons. No model is ever scored on a sample that it learnt from."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

import numpy as np
from django.db.models import QuerySet
from django.utils.translation import gettext_noop

from beltlab.accounts.models import Plant
from beltlab.estimates.answering import Answering, VersionAndOutliner
from beltlab.estimates.checked_features import loaders_of
from beltlab.estimates.frame_weights import counted_frames
from beltlab.estimates.measuring import Needs, lacking_detail, measure, measure_detail
from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.recording import NO_MODEL
from beltlab.estimates.stored_features import StoredFeatures
from beltlab.events import SamplesChanged, SamplesCompared, announce
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.lab.matching import match_frames
from beltlab.lab.models import BY_SCALE, Sample, SampleFrame
from beltlab.lab.pairs import Pair, pairs_of
from beltlab.lab.windows import pin_frames
from beltlab.quality.models import Comparison
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import TrainingSet
from beltlab.registry.versions import load_model
from estimators.errors import Refusal
from estimators.learning.models import Model
from estimators.learning.samples import estimate_sample
from estimators.mass.model import reads_only_sketch
from estimators.mass.quantity import MASS
from estimators.psd.model import CurveModel
from estimators.quantities import QUANTITIES
from estimators.sieving.curve import Curve
from estimators.values.answers import CurveAnswer

KEY_FIELDS = ["sample", "stream", "quantity"]
UNPROCESSED = gettext_noop("not every frame of the sample has been processed")


def compare_samples(sample_ids: list[int], may_measure: bool = False) -> Commit:
    """Estimate each sample, and return the step that stores that beside the lab's result.

    What their frames lack is left to another job, which is this one with `may_measure`.
    """
    samples = Sample.objects.filter(pk__in=sample_ids)
    revisions = read_revisions(Topic.COMPARISONS, list(samples.values_list("pk", flat=True)))
    pairs = pairs_of(samples)
    stored = StoredFeatures(frame for pair in pairs for frame in pair.frames)
    answering = cache(Answering)
    training_set = cache(TrainingSet)

    comparisons = []
    unmeasured_ids = set()
    for pair in pairs:
        if may_measure:
            _measure(pair, answering(pair.stream), stored)
        reader = answering(pair.stream).reader(pair.quantity, pair.frames, stored)
        features = stored.of_all(pair.frames, pair.quantity, reader.outliner)
        # A frame's own job measures it only for the version that gives its estimate.
        lacks_outlines = features is None and reader.outliner and _all_outlined(pair, stored)
        lacks_detail = pair.quantity == MASS.name and bool(lacking_detail(pair.frames, stored))
        if lacks_outlines or lacks_detail:
            unmeasured_ids.add(pair.sample.pk)
        comparisons.append(_compare_pair(pair, reader, features, lacks_detail, training_set))

    def commit() -> None:
        for plant in Plant.objects.filter(pk__in=samples.values("plant")).order_by("pk"):
            plant.lock()
        # One sample that another job has compared meanwhile must not void the whole batch.
        overtaken_ids = revisions.advance_unless_overtaken()
        announce(SamplesChanged(overtaken_ids))
        for sample in samples.exclude(ends_at=None).exclude(BY_SCALE):
            pin_frames(sample)
        stream_ids = _replace_comparisons(samples.exclude(pk__in=overtaken_ids), comparisons)
        announce(SamplesCompared(stream_ids, unmeasured_ids, sample_ids))

    return commit


def compare_coded_frames(frame_ids: list[int]) -> Commit:
    """Link frames to the samples whose codes they name, and compare those."""
    for plant in Plant.objects.filter(streams__frames__in=frame_ids).distinct().order_by("pk"):
        match_frames(plant, frame_ids)
    linked = SampleFrame.objects.filter(frame__in=frame_ids).values_list("sample", flat=True)
    return compare_samples(list(set(linked)))


def _compare_pair(
    pair: Pair,
    reader: VersionAndOutliner,
    features: Sequence[FrameFeatures] | None,
    lacks_detail: bool,
    training_set: Callable[[ModelVersion], TrainingSet],
) -> Comparison:
    """Make the pair's comparison. If the version learnt from it, a fold's model answers."""
    comparison = _without_estimate(pair)
    comparison.version = reader.version
    comparison.network = reader.outliner.network if reader.outliner else None
    try:
        if reader.version is None:
            raise Refusal(NO_MODEL)
        fold = training_set(reader.version).fold_without(pair)
        comparison.out_of_fold = fold is not None
        if features is None:
            raise Refusal(UNPROCESSED)
        model = load_model(reader.version, fold)
        if lacks_detail and not reads_only_sketch(model):
            raise Refusal(UNPROCESSED)
        _add_estimate(comparison, pair, model, features)
    except Refusal as reason:
        comparison.reason = str(reason)
    return comparison


def _replace_comparisons(samples: QuerySet[Sample], comparisons: list[Comparison]) -> set[int]:
    """Store these in place of the samples' own. Returns the ids of the streams concerned."""
    # Others were overtaken, or deleted by undoing an archive.
    existing_ids = set(samples.values_list("pk", flat=True))
    comparisons = [each for each in comparisons if each.sample_id in existing_ids]
    names = [field.name for field in Comparison._meta.fields]
    Comparison.objects.bulk_create(
        comparisons,
        update_conflicts=True,
        unique_fields=KEY_FIELDS,
        update_fields=[name for name in names if name not in ("id", *KEY_FIELDS)],
    )

    current = {(each.sample_id, each.stream_id, each.quantity) for each in comparisons}
    stream_ids = set()
    left_over_ids = []
    rows = Comparison.objects.filter(sample__in=samples).values_list("pk", *KEY_FIELDS)
    for pk, sample_id, stream_id, quantity in rows:
        stream_ids.add(stream_id)
        if (sample_id, stream_id, quantity) not in current:
            left_over_ids.append(pk)
    Comparison.objects.filter(pk__in=left_over_ids).delete()
    return stream_ids


def _all_outlined(pair: Pair, stored: StoredFeatures) -> bool:
    return all(stored.outliners([frame]) for frame in pair.frames)


def _measure(pair: Pair, answering: Answering, stored: StoredFeatures) -> None:
    """Outline its frames for the version that reads them, or measure their mass in detail."""
    if QUANTITIES[pair.quantity].is_curve:
        reader = answering.reader(pair.quantity, pair.frames, stored)
        measure(pair.frames, lambda frame: Needs([pair.quantity], reader.outliner), stored)
    if pair.quantity == MASS.name:
        measure_detail(pair.frames, stored)


def trial_comparison(pair: Pair, model: Model, features: Sequence[FrameFeatures]) -> Comparison:
    """Make a comparison that is not stored. It has no estimate if the model refuses."""
    comparison = _without_estimate(pair)
    with suppress(Refusal):
        _add_estimate(comparison, pair, model, features)
    return comparison


def _without_estimate(pair: Pair) -> Comparison:
    comparison = Comparison(
        sample=pair.sample,
        stream=pair.stream,
        quantity=pair.quantity,
        captured_at=pair.captured_at,
        frames=len(pair.frames),
        material_id=pair.stream.material_id_at(pair.captured_at),
        tested_by_id=pair.results[0].lab_id,
        archived=pair.frames[0].archive_id is not None,
    )
    truth = pair.truth
    if isinstance(truth, Curve):
        comparison.sieves_mm = truth.sieves_mm
        comparison.lab = truth.passing_pct
    else:
        comparison.lab = truth
    return comparison


def _add_estimate(
    comparison: Comparison, pair: Pair, model: Model, features: Sequence[FrameFeatures]
) -> None:
    """Estimate the sample. A curve keeps only the lab's sieves that the model knows."""
    lab_by_sieve = {}
    if isinstance(model, CurveModel):
        for sieve_mm, passing_pct in zip(comparison.sieves_mm or (), comparison.lab, strict=True):
            if model.knows(sieve_mm):
                lab_by_sieve[sieve_mm] = passing_pct
        if not lab_by_sieve:
            raise Refusal("the model is calibrated on none of the lab's sieves")
        model = model.on_sieves(list(lab_by_sieve))

    counted = counted_frames(pair, features)
    answer = estimate_sample(model, loaders_of(pair, counted.rows), counted.weights).as_answer()
    if answer.value is None:
        raise Refusal("the sample's frames show an empty belt")
    comparison.estimate = answer.value
    comparison.interval = answer.interval
    if isinstance(answer, CurveAnswer):
        comparison.sieves_mm = list(lab_by_sieve)
        comparison.lab = list(lab_by_sieve.values())
        comparison.inferred = answer.inferred
    comparison.difference = float(np.mean(np.subtract(comparison.estimate, comparison.lab)))
