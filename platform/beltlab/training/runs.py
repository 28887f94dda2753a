"""A training run, from the request to a model that is live or stands by."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from beltlab.events import RunEnded, RunQueued, announce
from beltlab.jobs.kinds import Commit
from beltlab.quality.compared_samples import to_learn_from
from beltlab.quality.comparing import compare_now
from beltlab.registry.deployments import DeploymentHistory, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import libraries
from beltlab.streams import attachments
from beltlab.streams.models import Stream
from beltlab.training import from_samples, from_uploads
from beltlab.training.exchange import register_foreign
from beltlab.training.gate import challenge
from beltlab.training.models import TrainingRun
from beltlab.training.progress import Cancelled, reporting
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.learning.from_labels import TrainingResult
from estimators.particles.kind import PARTICLES
from estimators.psd.quantity import PSD
from estimators.quantities import QUANTITIES
from estimators.reports import page

State = TrainingRun.State
MOST_SEED = 2**31 - 1


def check(run: TrainingRun) -> None:
    """Raises `BadInput` for a run that cannot work."""
    stream, measured = run.stream, run.order.quantity.name.replace(PARTICLES.name, PSD.name)
    if measured not in stream.quantities:
        raise BadInput(f"This stream measures {' and '.join(stream.quantities)}, not {measured}.")
    if run.quantity not in QUANTITIES and not run.upload:
        raise BadInput("Outlines and single particles are learnt from an upload. Add a zip file.")
    if run.since and run.until and run.until < run.since:
        raise BadInput("The dates are the wrong way round.")
    if run.upload and (run.since or run.until):
        raise BadInput("Dates choose among the lab's samples, which a run on an upload never sees.")
    if run.seed > MOST_SEED:
        raise BadInput(f"The seed is too large. Choose one up to {MOST_SEED}.")


@transaction.atomic
def start_run(stream: Stream, quantity: str, started_by: str, **options: Any) -> TrainingRun:
    """By default for the material on the stream now. A second click joins the run that waits."""
    options.setdefault("material_id", stream.material_id_at(timezone.now()))
    run = TrainingRun(stream=stream, quantity=quantity, started_by=started_by, **options)
    check(run)
    stream.lock()
    names = (
        "quantity",
        "material_id",
        "recipe",
        "since",
        "until",
        "left_out",
        "seed",
        "keeps_outliner",
    )
    for waiting in stream.training_runs.filter(state=State.QUEUED, upload="", sisters=None):
        if all(getattr(waiting, name) == getattr(run, name) for name in names):
            return waiting
    run.save()
    launch(run)
    return run


@transaction.atomic
def launch(run: TrainingRun) -> None:
    run.state = State.QUEUED
    if TrainingRun.objects.filter(pk=run.pk, state=State.DRAFT).update(
        state=run.state, left_out=run.left_out
    ):
        announce(RunQueued(run.pk))


def cancel(run: TrainingRun, by: str) -> None:
    unfinished = TrainingRun.objects.filter(
        pk=run.pk, state__in=[State.DRAFT, State.QUEUED, State.RUNNING]
    )
    unfinished.update(state=State.CANCELLED, message=f"Cancelled by {by}.")


def train(run_ids: list[int]) -> Commit:
    (run_id,) = run_ids
    run = TrainingRun.objects.select_related("stream__plant").get(pk=run_id)
    offered = to_learn_from(run.stream, run.quantity, run.material_id).count()
    if not _set(run_id, State.RUNNING, offered=offered):
        return lambda: None
    try:
        with reporting(run):
            if run.upload:
                return partial(_finish, run, partial(_keep_upload, run, from_uploads.learn(run)))
            return partial(_finish, run, partial(_keep_own, run, from_samples.learn(run)))
    except BadInput as error:
        return partial(_fail, run, str(error))
    except Cancelled:
        return lambda: None


def show_failure(run_id: int) -> None:
    _set(run_id, State.FAILED, message="Training broke off. The server's log says why.")


def _fail(run: TrainingRun, message: str) -> None:
    _set(run.pk, State.FAILED, message=message)
    announce(RunEnded(run.stream_id, run.quantity))


def _finish(run: TrainingRun, keep: Callable[[], str]) -> None:
    run.stream.plant.lock()  # Comparing needs it, and it is always taken before the stream's.
    run.stream.lock()
    if _set(run.pk, State.DONE, progress_pct=100):
        run.message = keep()
        run.save(update_fields=["message", "version", "output", "report"])
        announce(RunEnded(run.stream_id, run.quantity))


def _keep_own(run: TrainingRun, learnt: from_samples.Learnt) -> str:
    run.version = from_samples.keep(run, learnt)
    place = _place(run.version, run.started_by)
    return f"{learnt.trained.figures} Version {run.version.number} {place}."


def _keep_upload(run: TrainingRun, outcome: TrainingResult) -> str:
    report = page.document(f"{run}: {run.quantity}", outcome.report)
    run.report = attachments.store(report, "reports", ".html")
    if run.quantity not in QUANTITIES:
        data = modelfile.dumps(run.order.quantity, [outcome.model])
        run.output = attachments.store(data, "models", ".safetensors")
        return str(outcome.figures)
    facts = {
        "figures": asdict(outcome.figures),
        "libraries": libraries(),
        "report": run.report.name,
    }
    run.version = register_foreign(
        run.stream, run.quantity, outcome.model, run.material_id, **facts
    )
    challenge(run.version, run.started_by)
    return f"{outcome.figures} Version {run.version.number} stands by as the challenger."


def _place(version: ModelVersion, by: str) -> str:
    if not version.figures["passes"]:
        return "is not live, because that is not good enough"
    live = DeploymentHistory(version.stream, version.quantity).live(version.material_id)
    # One that leans on its sisters makes way at once, unless someone has chosen to go back to it.
    makes_way = live and live.is_provisional and not live.deployments.filter(rolls_back=True)
    if live and (version.is_provisional or not makes_way):
        challenge(version, by)
        return "stands by as the challenger"
    evidence = "The first to have intervals." if live else "The first, and it passed out of fold."
    deploy(version, Deployment.Role.LIVE, by, evidence=evidence)
    compare_now(version.stream)
    return "is live"


def _set(run_id: int, state: TrainingRun.State, **more: Any) -> bool:
    unfinished = TrainingRun.objects.filter(pk=run_id, state__in=[State.QUEUED, State.RUNNING])
    return bool(unfinished.update(state=state, **more))
