"""Training on a stream's own samples, and on its sisters'."""

import logging
from dataclasses import asdict, dataclass, replace
from statistics import median

import numpy as np
from django.conf import settings
from django.utils import timezone
from msgspec import structs

from beltlab.lab.matching import match_frames
from beltlab.lab.pairs import Pair
from beltlab.registry.models import ModelVersion, TrainingSample
from beltlab.registry.training_set import photos_of
from beltlab.registry.versions import libraries, register
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner, with_weights
from beltlab.training.datasets import (
    Usable,
    apart_from,
    chosen_for,
    examples_of,
    features_of,
    readable_by,
    sisters_of,
)
from beltlab.training.models import TrainingRun
from beltlab.training.outliner_choice import outliner_for
from estimators.errors import BadInput
from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import statistics_of
from estimators.learning.from_labels import paper_report
from estimators.learning.models import Example, Method
from estimators.learning.sisters import (
    LEAST_OWN,
    MOST_LEFT_OUT,
    borrowed,
    leave_a_plant_out,
    with_prior,
)
from estimators.learning.training import CLEARLY_BETTER, Trained, train
from estimators.quantities import QUANTITIES
from estimators.reports import page
from estimators.validation.intervals import MIN_SAMPLES
from estimators.values.results import Amount, Grading

log = logging.getLogger("estimators")


@dataclass(frozen=True)
class Learnt:
    trained: Trained
    own: Usable
    borrowed: list[Pair]
    plants_left_out: dict[str, float]
    report: str
    outliner: Outliner | None


def learn(run: TrainingRun) -> Learnt:
    stream, estimator = run.stream, QUANTITIES[run.quantity].estimator

    def chosen(source: Stream) -> list[Pair]:
        match_frames(source.plant)
        return chosen_for(run, source)

    pairs, camera = chosen(stream), stream.setup_at(timezone.now()).camera
    order = replace(run.order, no_pretrained=not settings.PRETRAINED or len(pairs) < MIN_SAMPLES)
    # The set-up's files stay with the stream; a model needs to know only these.
    method = order.method(Setup(camera.mm_per_px, camera.roi, camera.card))
    outliner = outliner_for(run, pairs)
    if outliner:
        log.info("Learning from the outlines of %s", outliner)
        TrainingRun.objects.filter(pk=run.pk).update(outliner=outliner.key)
        method = structs.replace(method, setup=replace(method.setup, network=outliner.network))
    log.info("Gathering the features of %d samples", len(pairs))
    own = examples_of(pairs, method, outliner)
    count, examples = len({example.sample for _, example in own}), [example for _, example in own]
    if LEAST_OWN <= count < MIN_SAMPLES and not run.sisters.exists():
        run.sisters.set(sisters_of(stream, run.quantity, run.material_id)[:MOST_LEFT_OUT])
    lent = _lent(
        {str(s.pk): apart_from(pairs, chosen(s)) for s in run.sisters.order_by("pk")},
        method,
        outliner,
    )
    if count < (LEAST_OWN if lent else MIN_SAMPLES):
        unusable = len(pairs) - len(own)
        raise BadInput(
            f"Not yet calibrated: {count} of {MIN_SAMPLES} samples have both usable frames of "
            "their own and a lab result."
            + (f" The images of {unusable} more were refused or are gone." if unusable else "")
        )
    sisters = {name: [example for _, example in usable] for name, usable in lent.items()}
    trained = train(with_prior(estimator, sisters), examples, method)
    if plants := leave_a_plant_out(estimator, examples, sisters, method):
        # Five samples can pass by luck, so the same start must have worked for the sisters too.
        worked = (
            estimator.untrained
            or median(plants.values()) < CLEARLY_BETTER * trained.figures.baseline_rmse
        )
        passes = trained.figures.passes and (count >= MIN_SAMPLES or bool(worked))
        trained = replace(trained, figures=replace(trained.figures, passes=passes))
    parts = list(paper_report(order, examples))
    report = (
        attachments.store(page.document("The paper's report", parts), "reports", ".html")
        if parts
        else ""
    )
    return Learnt(
        trained,
        own,
        [pair for usable in lent.values() for pair, _ in usable],
        plants,
        report,
        outliner,
    )


def _lent(
    pairs: dict[str, list[Pair]], method: Method, outliner: Outliner | None
) -> dict[str, Usable]:
    """Give the sisters' samples as the borrower's outliner sees them, whichever they use."""
    readable = {name: readable_by(outliner, own, features_of(own)) for name, own in pairs.items()}
    usable = {
        name: examples_of(found, method, outliner) for name, found in borrowed(readable).items()
    }
    return {name: found for name, found in usable.items() if found}


def keep(run: TrainingRun, learnt: Learnt) -> ModelVersion:
    """The caller holds the stream's lock."""
    trained, last = learnt.trained, learnt.own[-1][0]
    frames = [example.frames[len(example.frames) // 2] for _, example in learnt.own]
    # A sample or two under a new set-up do not calibrate it for that.
    setup = run.stream.setup_at(learnt.own[-LEAST_OWN][0].captured_at)
    image_traits = QUANTITIES[run.quantity].estimator.image_traits
    version = register(
        run.stream,
        run.quantity,
        trained.model,
        trained.fold_models,
        material_id=run.material_id,
        figures=asdict(trained.figures) | {"plants_left_out": learnt.plants_left_out},
        libraries=libraries(),
        learnt_until=last.captured_at,
        view=with_weights(setup, learnt.outliner).view,
        image_traits=statistics_of([image_traits(frame) for frame in frames]),
        report=learnt.report,
    )
    own = zip(learnt.own, trained.folds, trained.held_out, strict=True)
    taught = [(pair, fold, _beside(example, answer)) for (pair, example), fold, answer in own]
    TrainingSample.objects.bulk_create(
        TrainingSample(
            version=version,
            result=result,
            stream=pair.stream,
            captured_at=pair.captured_at,
            photos=photos_of(pair),
            fold=fold,
            held_out=held_out,
        )
        for pair, fold, held_out in [*taught, *((pair, None, None) for pair in learnt.borrowed)]
        for result in pair.results
    )
    return version


def _beside(example: Example, answer: Amount | Grading | None) -> list[list[float]] | None:
    if not isinstance(answer, Grading):
        return [[example.amount, answer.value]] if answer else None
    pairs = np.transpose([example.curve.passing_at(answer.sieves_mm), answer.value])
    return pairs[np.isfinite(pairs[:, 0])].round(3).tolist() or None
