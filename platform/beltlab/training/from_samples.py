"""Training on a stream's own samples, and on its sisters'."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import median

import numpy as np
from django.conf import settings
from django.utils import timezone
from msgspec import structs

from beltlab.lab.matching import match_frames_in_steps
from beltlab.lab.models import Sample
from beltlab.lab.pairs import Pair
from beltlab.registry.models import ModelVersion, TrainingSample
from beltlab.registry.training_set import photo_hashes
from beltlab.registry.versions import StoredModel, library_versions, register, store_model
from beltlab.reports.training_report import training_report_html
from beltlab.streams import attachments
from beltlab.streams.outliners import Outliner, with_weights
from beltlab.training.datasets import (
    chosen_among,
    chosen_for,
    sisters_of,
    training_pairs,
    without_copies_of,
)
from beltlab.training.examples import SampleExample, examples_of, features_of, readable_by
from beltlab.training.models import TrainingRun
from beltlab.training.outliner_choice import outliner_for
from beltlab.training.steadiness import why_unsteady
from estimators.errors import BadInput
from estimators.imaging.camera import Setup
from estimators.imaging.image_drift import statistics_of
from estimators.learning.bar import CLEARLY_BETTER
from estimators.learning.models import Example, Method
from estimators.learning.progress import TrainingProgress
from estimators.learning.request import TrainingRequest, paper_report
from estimators.learning.sisters import (
    LEAST_OWN,
    MOST_LEFT_OUT,
    leave_a_plant_out,
    newest_to_borrow,
    with_prior,
)
from estimators.learning.training import Trained, count_samples, train
from estimators.quantities import QUANTITIES
from estimators.validation.intervals import MIN_SAMPLES
from estimators.values.results import Amount, Grading

UNUSABLE = "its images were refused or are gone"
MOST_NAMED = 5
"""A run's message names this many of the samples left out for one reason. Its log names all."""


@dataclass(frozen=True)
class LearntFromSamples:
    trained: Trained
    stored: StoredModel
    libraries: dict[str, str]
    image_traits: Mapping[str, object]
    own: list[SampleExample]
    """The oldest first."""
    borrowed: list[Pair]
    plants_left_out: dict[str, float]
    """By a sister's id, its RMSE had it been the new plant."""
    report: str
    """The name of the stored report of the paper's recipe, or else ""."""
    outliner: Outliner | None
    left_out: str
    """Which samples it could not learn from, and why, in sentences; or else ""."""


def learn(run: TrainingRun, progress: TrainingProgress) -> LearntFromSamples:
    """Do the slow part of a run. Raises `BadInput` if there are too few usable samples."""
    estimator = QUANTITIES[run.quantity].estimator
    pairs = _own_pairs(run)
    no_pretrained = not settings.PRETRAINED or len(pairs) < MIN_SAMPLES
    request = replace(run.training_request, no_pretrained=no_pretrained)
    camera = run.stream.setup_at(timezone.now()).camera
    # The set-up's files stay with the stream; a model needs to know only these.
    method = request.method(Setup(camera.mm_per_px, camera.roi, camera.card))
    outliner = outliner_for(run, pairs)
    if outliner:
        progress.log(f"Learning from the outlines of {outliner}")
        TrainingRun.objects.filter(pk=run.pk).update(outliner=outliner.key)
        method = structs.replace(method, setup=replace(method.setup, network=outliner.network))

    progress.log(f"Gathering the features of {len(pairs)} samples")
    unsteady = why_unsteady(pairs, progress)
    steady = [pair for pair in pairs if pair.sample not in unsteady]
    own = examples_of(steady, method, outliner, progress)
    left_out = _tell_left_out(pairs, own, unsteady, progress)
    examples = [sample.example for sample in own]
    count = count_samples(examples)
    if LEAST_OWN <= count < MIN_SAMPLES and not run.sisters.exists():
        run.sisters.set(sisters_of(run.stream, run.quantity, run.material_id)[:MOST_LEFT_OUT])
    sisters = {}
    borrowed: list[Pair] = []
    for sister_id, samples in _borrow(run, pairs, method, outliner, progress).items():
        sisters[sister_id] = [sample.example for sample in samples]
        borrowed.extend(sample.pair for sample in samples)
    least_count = LEAST_OWN if sisters else MIN_SAMPLES
    if count < least_count:
        raise BadInput(
            f"Not yet calibrated: {count} of {MIN_SAMPLES} samples have both usable frames of "
            f"their own and a lab result. {left_out}".strip()
        )

    trained = train(with_prior(estimator, sisters), examples, method, progress, least_count)
    plants_left_out = leave_a_plant_out(estimator, examples, sisters, method, progress)
    if plants_left_out and count < MIN_SAMPLES and not estimator.untrained:
        trained = _fail_unless_sisters_pass(trained, plants_left_out)
    return LearntFromSamples(
        trained=trained,
        stored=store_model(run.quantity, trained.model, trained.fold_models),
        libraries=library_versions(),
        image_traits=_image_traits(run.quantity, examples),
        own=own,
        borrowed=borrowed,
        plants_left_out=plants_left_out,
        report=_store_paper_report(request, examples),
        outliner=outliner,
        left_out=left_out,
    )


def _own_pairs(run: TrainingRun) -> list[Pair]:
    """List the run's samples, with all the frames that have arrived by now."""
    match_frames_in_steps(run.stream.plant)
    pairs = training_pairs(run.stream, run.quantity, run.material_id)
    # Just after a lab import, not all of them have the comparison by which they were counted.
    TrainingRun.objects.filter(pk=run.pk, offered__lt=len(pairs)).update(offered=len(pairs))
    return chosen_among(run, run.stream, pairs)


def _tell_left_out(
    pairs: Sequence[Pair],
    learnt: Sequence[SampleExample],
    unsteady: Mapping[Sample, str],
    progress: TrainingProgress,
) -> str:
    """Log each sample that is not learnt from, and give a sentence for each reason."""
    learnt_samples = {each.pair.sample for each in learnt}
    codes_by_reason = defaultdict(list)
    for pair in pairs:
        if pair.sample not in learnt_samples:
            reason = unsteady.get(pair.sample, UNUSABLE)
            progress.log(f"Left out {pair.sample}: {reason}")
            codes_by_reason[reason].append(pair.sample.code)
    sentences = []
    for reason, codes in codes_by_reason.items():
        named = ", ".join(codes[:MOST_NAMED])
        if len(codes) > MOST_NAMED:
            named += f" and {len(codes) - MOST_NAMED} more"
        sentences.append(f"Left out {named}: {reason}.")
    return " ".join(sentences)


def _borrow(
    run: TrainingRun,
    own: Sequence[Pair],
    method: Method,
    outliner: Outliner | None,
    progress: TrainingProgress,
) -> dict[str, list[SampleExample]]:
    """Give each sister's samples as the borrower's outliner sees them, whichever it uses."""
    readable = {}
    for sister in run.sisters.order_by("pk"):
        match_frames_in_steps(sister.plant)
        pairs = without_copies_of(own, chosen_for(run, sister))
        readable[str(sister.pk)] = readable_by(outliner, pairs, features_of(pairs))
    borrowed = {}
    for sister_id, pairs in newest_to_borrow(readable).items():
        unsteady = why_unsteady(pairs, progress)
        steady = [pair for pair in pairs if pair.sample not in unsteady]
        samples = examples_of(steady, method, outliner, progress)
        if samples:
            borrowed[sister_id] = samples
    return borrowed


def _fail_unless_sisters_pass(trained: Trained, plants_left_out: dict[str, float]) -> Trained:
    """Demand that the same start would have worked for the sisters: five can pass by luck."""
    if median(plants_left_out.values()) < CLEARLY_BETTER * trained.figures.baseline_rmse:
        return trained
    return replace(trained, figures=replace(trained.figures, passes=False))


def _store_paper_report(request: TrainingRequest, examples: Sequence[Example]) -> str:
    parts = list(paper_report(request, examples))
    if not parts:
        return ""
    return attachments.store(training_report_html("The paper's report", parts), "reports", ".html")


def _image_traits(quantity: str, examples: Sequence[Example]) -> Mapping[str, object]:
    """Describe the images that were learnt from, by the middle frame of each sample."""
    traits_of = QUANTITIES[quantity].estimator.image_traits
    middle_frames = [example.frames[len(example.frames) // 2] for example in examples]
    return statistics_of([traits_of(frame) for frame in middle_frames])


def save_version(run: TrainingRun, learnt: LearntFromSamples) -> ModelVersion:
    """Register the model, and what it learnt from. The caller holds the stream's lock."""
    trained = learnt.trained
    # Not the last sample's: a sample or two under a new set-up do not calibrate it for that.
    setup = run.stream.setup_at(learnt.own[-LEAST_OWN].pair.captured_at)
    version = register(
        run.stream,
        learnt.stored,
        material_id=run.material_id,
        figures=asdict(trained.figures) | {"plants_left_out": learnt.plants_left_out},
        libraries=learnt.libraries,
        learnt_until=learnt.own[-1].pair.captured_at,
        view=with_weights(setup, learnt.outliner).view,
        image_traits=learnt.image_traits,
        report=learnt.report,
    )

    rows = []
    for sample, fold, answer in zip(learnt.own, trained.folds, trained.held_out, strict=True):
        held_out = _lab_and_estimate(sample.example, answer)
        rows += _training_samples(version, sample.pair, fold, held_out)
    for pair in learnt.borrowed:
        rows += _training_samples(version, pair, fold=None, held_out=None)
    TrainingSample.objects.bulk_create(rows)
    return version


def _training_samples(
    version: ModelVersion, pair: Pair, fold: int | None, held_out: list[list[float]] | None
) -> list[TrainingSample]:
    """Make an unsaved row for each of the sample's lab results."""
    return [
        TrainingSample(
            version=version,
            result=result,
            stream=pair.stream,
            captured_at=pair.captured_at,
            photos=photo_hashes(pair),
            fold=fold,
            held_out=held_out,
        )
        for result in pair.results
    ]


def _lab_and_estimate(
    example: Example, answer: Amount | Grading | None
) -> list[list[float]] | None:
    """Give `TrainingSample.held_out`: [lab, estimate] once, or for each sieve that both have."""
    if answer is None:
        return None
    if isinstance(answer, Amount):
        return [[example.amount, answer.value]]
    lab_pct = example.curve.passing_at(answer.sieves_mm)
    by_sieve = np.transpose([lab_pct, answer.value])[np.isfinite(lab_pct)]
    if not len(by_sieve):
        return None
    return by_sieve.round(3).tolist()
