"""Writing comparisons. No model is ever scored on a sample that it learnt from."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import QuerySet

from beltlab.accounts.models import Plant
from beltlab.estimates.answering import Answering
from beltlab.estimates.measuring import Needs, measure
from beltlab.estimates.models import FrameFeatures
from beltlab.estimates.recording import NO_MODEL
from beltlab.estimates.stored import StoredFeatures
from beltlab.estimates.weights import weights_of
from beltlab.jobs.kinds import Commit, enqueue, is_pending
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair, pairs_of
from beltlab.lab.windows import pin_frames
from beltlab.quality.models import Comparison
from beltlab.registry.deployments import of_material
from beltlab.registry.lessons import Syllabus
from beltlab.registry.versions import load
from beltlab.streams.models import QuantityName, Stream
from estimators.answers import CurveAnswer
from estimators.errors import Refusal
from estimators.models import Model
from estimators.psd.model import CurveModel
from estimators.samples import estimate_sample
from estimators.sieving.curve import Curve

KEY = ["sample", "stream", "quantity"]
UNPROCESSED = "not every frame of the sample has been processed"


def is_unsettled(samples: QuerySet[Any]) -> bool:
    """Whether a worker is about to say more about any of the samples, given by their ids."""
    unprocessed = Comparison.objects.filter(sample__in=samples, reason=UNPROCESSED)
    pending = (is_pending(kind, samples) for kind in ("compare", "compare window"))
    return any(pending) or unprocessed.exists()


def to_learn_from(stream: Stream, quantity: str, material_id: int | None) -> QuerySet[Comparison]:
    """One for each sample that counts towards a model of the material."""
    own = stream.comparisons.filter(of_material(stream, material_id), quantity=quantity)
    return own.exclude(sample__purpose=Sample.Purpose.CHECK_STANDARD)


def materials_on(stream: Stream, quantity: str) -> list[int | None]:
    """Those that the lab has tested."""
    tested = stream.comparisons.filter(quantity=quantity).values_list("material", flat=True)
    return sorted({pk or stream.material_id for pk in tested.distinct()}, key=lambda pk: pk or 0)


@transaction.atomic
def compare(samples: QuerySet[Sample]) -> None:
    for plant in Plant.objects.filter(pk__in=samples.values("plant")).order_by("pk"):
        plant.lock()
    for sample in samples.exclude(ends_at=None):
        pin_frames(sample)
    pairs = pairs_of(samples)
    stored = StoredFeatures(frame for pair in pairs for frame in pair.frames)
    answering, syllabus = cache(Answering), cache(Syllabus)
    rows = list[Comparison]()
    to_outline = set()
    for pair in pairs:
        reader = answering(pair.stream).reader(pair.quantity, pair.frames, stored)
        version = reader.version
        features = stored.of_all(pair.frames, pair.quantity, reader.outliner)
        # A frame's own job measures it only for the version that gives its estimate.
        if features is None and reader.outliner and _all_outlined(pair, stored):
            to_outline.add(pair.sample.pk)
        rows.append(row := _blank(pair))
        row.version = version
        row.network = reader.outliner.network if reader.outliner else None
        try:
            if version is None:
                raise Refusal(NO_MODEL)
            row.out_of_fold = (fold := syllabus(version).fold_without(pair)) is not None
            if features is None:
                raise Refusal(UNPROCESSED)
            _fill(row, pair, load(version, fold), features)
        except Refusal as reason:
            row.reason = str(reason)
    changing = [f.name for f in Comparison._meta.fields if f.name not in ("id", *KEY)]
    Comparison.objects.bulk_create(
        rows, update_conflicts=True, unique_fields=KEY, update_fields=changing
    )
    current = {(row.sample_id, row.stream_id, row.quantity) for row in rows}
    known = Comparison.objects.filter(sample__in=samples).values_list("pk", *KEY)
    Comparison.objects.filter(pk__in=[k[0] for k in known if k[1:] not in current]).delete()
    enqueue("measure sample", to_outline)
    enqueue("assess news", {key[1] for key in current} | {row[2] for row in known})


def _all_outlined(pair: Pair, stored: StoredFeatures) -> bool:
    return all(stored.outliners([frame]) for frame in pair.frames)


def measure_sample(sample_ids: list[int]) -> Commit:
    """Outline a sample's frames for the version that reads it, and compare it again."""
    samples = Sample.objects.filter(pk__in=sample_ids)
    for pair in pairs_of(samples):
        if pair.quantity == QuantityName.PSD:
            _measure_for_reader(pair)
    return partial(compare, samples)


def _measure_for_reader(pair: Pair) -> None:
    stored = StoredFeatures(pair.frames)
    reader = Answering(pair.stream).reader(pair.quantity, pair.frames, stored)
    measure(pair.frames, lambda frame: Needs([pair.quantity], reader.outliner), stored)


def tried(pair: Pair, model: Model, features: Sequence[FrameFeatures]) -> Comparison:
    """A comparison that is not of record. Without an estimate, if the model refuses."""
    row = _blank(pair)
    with suppress(Refusal):
        _fill(row, pair, model, features)
    return row


def _blank(pair: Pair) -> Comparison:
    truth = pair.truth
    return Comparison(
        sample=pair.sample,
        stream=pair.stream,
        quantity=pair.quantity,
        captured_at=pair.captured_at,
        frames=len(pair.frames),
        material_id=pair.stream.material_id_at(pair.captured_at),
        tested_by_id=pair.results[0].lab_id,
        archived=pair.frames[0].archive_id is not None,
        sieves_mm=truth.sieves_mm if isinstance(truth, Curve) else None,
        lab=truth.passing_pct if isinstance(truth, Curve) else truth,
    )


def _fill(row: Comparison, pair: Pair, model: Model, features: Sequence[FrameFeatures]) -> None:
    lab = row.lab
    if isinstance(model, CurveModel):
        lab = {s: p for s, p in zip(row.sieves_mm or (), lab, strict=True) if model.knows(s)}
        if not lab:
            raise Refusal("the model is calibrated on none of the lab's sieves")
        model = model.on_sieves(list(lab))
    frames = [each.load for each in features]
    answer = estimate_sample(model, frames, weights_of(pair, features)).as_answer()
    if answer.value is None:
        raise Refusal("the sample's frames show an empty belt")
    row.estimate = answer.value
    row.interval = answer.interval
    if isinstance(answer, CurveAnswer):
        row.sieves_mm = list(lab)
        row.lab = list(lab.values())
        row.inferred = answer.inferred
    row.difference = float(np.mean(np.subtract(row.estimate, row.lab)))
