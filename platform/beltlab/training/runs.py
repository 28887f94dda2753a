"""A training run, from the request to a model that is live."""

from functools import partial

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from beltlab.jobs.kinds import Commit, enqueue
from beltlab.lab.matching import match_frames
from beltlab.lab.pairs import Pair, samples_on
from beltlab.quality.comparing import compare
from beltlab.registry.deployments import History, deploy
from beltlab.registry.models import Deployment
from beltlab.registry.versions import register
from beltlab.streams.models import QuantityName, Stream
from beltlab.training.datasets import examples_of, training_pairs
from beltlab.training.models import TrainingRun
from estimators.camera import Setup
from estimators.errors import BadInput
from estimators.mass.appearance import is_available
from estimators.models import Method
from estimators.quantities import QUANTITIES
from estimators.training import Trained, train
from estimators.validation.intervals import MIN_SAMPLES

State = TrainingRun.State


@transaction.atomic
def start_run(stream: Stream, quantity: str, started_by: str, recipe: str = "auto") -> TrainingRun:
    """For the material that is on the stream now. A second click joins the run that waits."""
    if quantity not in stream.quantities:
        raise BadInput(f"This stream measures {' and '.join(stream.quantities)}, not {quantity}.")
    if (quantity, recipe) == (QuantityName.PSD, "paper"):
        raise BadInput("The published method has no calibration to sieve results. Use 'auto'.")
    stream.lock()
    run, new = stream.training_runs.get_or_create(  # type: ignore[misc]
        defaults={"started_by": started_by},
        quantity=quantity,
        material_id=stream.material_id_at(timezone.now()),
        recipe=recipe,
        state=State.QUEUED,
    )
    if new:
        enqueue("train", [run.pk])
    return run


def execute(run_id: int) -> Commit:
    run = TrainingRun.objects.get(pk=run_id)
    _set(run_id, State.RUNNING)
    stream = run.stream
    match_frames(stream.plant)
    pairs = training_pairs(stream, run.quantity, run.material_id)
    camera = stream.setup_at(timezone.now()).camera
    tries_pretrained = (run.quantity, run.recipe) == (
        QuantityName.MASS,
        "auto",
    ) and settings.PRETRAINED
    pretrained = tries_pretrained and len(pairs) >= MIN_SAMPLES and is_available()
    # The set-up's files stay with the stream; a model needs to know only these.
    method = Method(
        run.recipe, Setup(camera.mm_per_px, camera.roi, camera.card, pretrained=pretrained)
    )
    usable = examples_of(pairs, method)
    try:
        if (count := len({example.sample for _, example in usable})) < MIN_SAMPLES:
            unusable = len(pairs) - len(usable)
            raise BadInput(
                f"Not yet calibrated: {count} of {MIN_SAMPLES} samples have both usable frames of "
                "their own and a lab result."
                + (f" The images of {unusable} more were refused." if unusable else "")
            )
        trained = train(QUANTITIES[run.quantity].estimator, [e for _, e in usable], method)
    except BadInput as error:
        return partial(_set, run_id, State.FAILED, str(error))
    return partial(_finish, run, trained, [pair for pair, _ in usable])


def show_failure(run_id: int) -> None:
    _set(run_id, State.FAILED, "Training broke off. The server's log says why.")


def _finish(run: TrainingRun, trained: Trained, pairs: list[Pair]) -> None:
    stream = run.stream
    stream.plant.lock()  # Comparing needs it, and it is always taken before the stream's.
    stream.lock()
    run.version = register(
        stream, run.quantity, run.material_id, trained, [p.results for p in pairs]
    )
    if not trained.figures.passes:
        outcome = "is not live, because that is not good enough"
    elif History(stream, run.quantity).has_model_for(run.material_id):
        deploy(run.version, Deployment.Role.CHALLENGER, run.started_by)
        outcome = "stands by as the challenger"
    else:
        deploy(run.version, Deployment.Role.LIVE, run.started_by)
        compare(samples_on(stream))
        outcome = "is live"
    run.state, run.message = (
        State.DONE,
        f"{trained.figures} Version {run.version.number} {outcome}.",
    )
    run.save()


def _set(run_id: int, state: TrainingRun.State, message: str = "") -> None:
    unfinished = TrainingRun.objects.filter(pk=run_id, state__in=[State.QUEUED, State.RUNNING])
    unfinished.update(state=state, message=message)
