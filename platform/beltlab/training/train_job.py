"""The job that carries out a training run, up to a model that is live or stands by."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

from django.db.models import QuerySet

from beltlab.events import RunEnded, RunWentLive, announce
from beltlab.jobs.kinds import Commit, TryAgain, nothing_to_commit
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.lab.pairs import samples_on
from beltlab.quality.compared_samples import to_learn_from
from beltlab.registry.deployments import DeploymentHistory, deploy
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import StoredModel, library_versions, register_foreign, store_model
from beltlab.reports.training_report import training_report_html
from beltlab.streams import attachments
from beltlab.training import from_frames, from_samples, from_uploads
from beltlab.training.gate import challenge
from beltlab.training.models import TrainingRun
from beltlab.training.progress import Cancelled, recording_progress
from estimators.errors import BadInput
from estimators.files import modelfile
from estimators.learning.from_labels import TrainingResult
from estimators.learning.progress import TrainingProgress
from estimators.quantities import QUANTITIES

State = TrainingRun.State
NOT_GOOD_ENOUGH = "is not live, because that is not good enough"

SaveResult = Callable[[], str]
"""Writes the rows of what a run has learnt, and gives the message for the run's page.

It runs under the stream's lock, so the files must be stored already.
"""


def train(run_ids: list[int]) -> Commit:
    (run_id,) = run_ids
    run = TrainingRun.objects.select_related("stream__plant").get(pk=run_id)
    offered = to_learn_from(run.stream, run.quantity, run.material_id).count()
    is_wanted = _if_open(run_id).update(state=State.RUNNING, offered=offered)
    if not is_wanted:
        return nothing_to_commit
    try:
        with recording_progress(run) as progress:
            save_result = _learn(run, progress)
    except BadInput as error:
        return partial(_fail, run, str(error))
    except Cancelled:
        return nothing_to_commit
    return partial(_finish, run, save_result)


def show_failure(run_id: int) -> None:
    message = "Training broke off. The server's log says why."
    _if_open(run_id).update(state=State.FAILED, message=message)


def _if_open(run_id: int) -> QuerySet[TrainingRun]:
    """Select the run unless it has ended, so that an update never undoes a cancellation."""
    return TrainingRun.objects.filter(pk=run_id, state__in=TrainingRun.OPEN_STATES)


def _learn(run: TrainingRun, progress: TrainingProgress) -> SaveResult:
    if run.teaches:
        return partial(from_frames.save, run, from_frames.learn(run, progress))
    if run.upload:
        return _store_from_upload(run, from_uploads.learn(run, progress))
    return partial(_save_from_samples, run, from_samples.learn(run, progress))


def _fail(run: TrainingRun, message: str) -> None:
    _if_open(run.pk).update(state=State.FAILED, message=message)
    announce(RunEnded(run.stream_id, run.quantity))


def _finish(run: TrainingRun, save_result: SaveResult) -> None:
    run.stream.lock()
    is_wanted = _if_open(run.pk).update(progress_pct=100)
    if not is_wanted:
        return
    run.message = save_result()
    run.save(update_fields=["message", "version", "output", "report"])
    if run.version and run.version.deployments.filter(role=Deployment.Role.LIVE).exists():
        announce(RunWentLive(run.pk, run.stream_id))
    else:
        _mark_done(run)


def end_once_compared(run_ids: list[int]) -> Commit:
    """Mark as done a run whose version has gone live, once that has its comparisons."""
    (run_id,) = run_ids
    run = TrainingRun.objects.select_related("stream").get(pk=run_id)
    if is_pending(JobName.COMPARE, samples_on(run.stream).values("pk")):
        raise TryAgain
    return partial(_mark_done, run)


def _mark_done(run: TrainingRun) -> None:
    _if_open(run.pk).update(state=State.DONE)
    announce(RunEnded(run.stream_id, run.quantity))


def _save_from_samples(run: TrainingRun, learnt: from_samples.LearntFromSamples) -> str:
    run.version = from_samples.save_version(run, learnt)
    outcome = _deploy_or_challenge(run.version, run.started_by)
    findings = f"{learnt.left_out} {learnt.trained.figures}".strip()
    return f"{findings} Version {run.version.number} {outcome}."


def _store_from_upload(run: TrainingRun, result: TrainingResult) -> SaveResult:
    html = training_report_html(f"{run}: {run.quantity}", result.report)
    run.report = attachments.store(html, "reports", ".html")
    if run.quantity in QUANTITIES:
        stored = store_model(run.quantity, result.model)
        return partial(_save_from_upload, run, result, stored, library_versions())
    # Outlines and particles give no version, but a file that can go into the set-up.
    data = modelfile.dumps(run.training_request.quantity, [result.model])
    run.output = attachments.store(data, "models", ".safetensors")
    return lambda: str(result.figures)


def _save_from_upload(
    run: TrainingRun, result: TrainingResult, stored: StoredModel, libraries: dict[str, str]
) -> str:
    run.version = register_foreign(
        run.stream,
        stored,
        run.material_id,
        figures=asdict(result.figures),
        libraries=libraries,
        report=run.report.name or "",
    )
    if not run.version.passes:
        return f"{result.figures} Version {run.version.number} {NOT_GOOD_ENOUGH}."
    challenge(run.version, run.started_by)
    return f"{result.figures} Version {run.version.number} stands by as the challenger."


def _deploy_or_challenge(version: ModelVersion, by: str) -> str:
    """Give a new version the role that it has earned, and say which, to end a sentence."""
    if not version.passes:
        return NOT_GOOD_ENOUGH
    live = DeploymentHistory(version.stream, version.quantity).live(version.material_id)
    if live is None:
        evidence = "The first, and it passed out of fold."
    elif _makes_way(live) and not version.lacks_intervals:
        evidence = "The first to have intervals."
    else:
        challenge(version, by)
        return "stands by as the challenger"
    deploy(version, Deployment.Role.LIVE, by, evidence=evidence)
    return "is live"


def _makes_way(live: ModelVersion) -> bool:
    """Tell whether it has no intervals, and nobody has chosen to go back to it."""
    return live.lacks_intervals and not live.deployments.filter(rolls_back=True).exists()
