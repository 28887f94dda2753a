"""How far a stream has come on its way to better outlines, and how to say so."""

from dataclasses import dataclass
from enum import StrEnum

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.estimates.answering import Answering
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.registry.deployments import DeploymentHistory, of_material
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner
from beltlab.training.automation import BY, as_before
from beltlab.training.datasets import chosen_for
from beltlab.training.models import TrainingRun
from beltlab.training.outliner_choice import Choice, choice_for
from estimators.imaging.camera import NEWEST_NETWORK
from estimators.psd.quantity import PSD


class RenewalStage(StrEnum):
    UP_TO_DATE = "up to date"
    OLD_WEIGHTS = "weights"
    OLD_AGENT = "agent"
    KEPT = "kept"
    FEW_IMAGES = "images"
    DUE = "due"
    UNDER_WAY = "under way"
    AT_THE_GATE = "gate"
    TRIED = "tried"


_WORDS = {
    RenewalStage.UP_TO_DATE: _("Stones are outlined by {in_use}."),
    RenewalStage.OLD_WEIGHTS: _(
        "Stones are outlined by {in_use}. Network {newest} is better, but cannot use those "
        "weights. Stop using them, or fine-tune again."
    ),
    RenewalStage.OLD_AGENT: _(
        "The agent that measures in the plant does not know network {newest}, which outlines "
        "stones better. Upgrade the agent."
    ),
    RenewalStage.KEPT: _(
        "Stones are outlined by {in_use}, as someone chose. Promote a model of {best} to move on."
    ),
    RenewalStage.FEW_IMAGES: _(
        "Stones are outlined by {in_use}. A model of {best} needs {needed} samples whose images "
        "are stored, and there are {samples}. Keep sampling, and give an agent with --local the "
        "budget to send samples' images."
    ),
    RenewalStage.DUE: _(
        "Stones are outlined by {in_use}. The samples are being measured by {best}."
    ),
    RenewalStage.UNDER_WAY: _(
        "Stones are outlined by {in_use}. A new model is being trained and tested."
    ),
    RenewalStage.AT_THE_GATE: _(
        "Stones are outlined by {in_use}. A model of {best} stands by as the challenger."
    ),
    RenewalStage.TRIED: _(
        "Stones are outlined by {in_use}. Training on {best} gave no challenger. The next run "
        "tries again."
    ),
}


@dataclass(frozen=True)
class Renewal:
    """Of one material on one stream."""

    stream: Stream
    material_id: int | None
    stage: RenewalStage
    in_use: Outliner
    best: Outliner
    choice: Choice | None = None
    challenger: ModelVersion | None = None

    @property
    def words(self) -> str:
        return _WORDS[self.stage].format(
            in_use=self.in_use,
            best=self.best,
            newest=NEWEST_NETWORK,
            needed=self.choice and self.choice.needed_samples,
            samples=self.choice and self.choice.best_samples,
        )

    @property
    def has_old_weights(self) -> bool:
        return self.stage == RenewalStage.OLD_WEIGHTS


def renewal_of(stream: Stream, material_id: int | None) -> Renewal:
    """Work out the stage from what is stored, so that a crash can lose no step."""
    history = DeploymentHistory(stream, PSD.name)
    live = history.live(material_id)
    best = Answering(stream).best_outliner(timezone.now())
    in_use = (outliner_of(live) if live else None) or best

    def at(
        stage: RenewalStage, choice: Choice | None = None, challenger: ModelVersion | None = None
    ) -> Renewal:
        return Renewal(stream, material_id, stage, in_use, best, choice, challenger)

    if best.network < NEWEST_NETWORK and best.weights and in_use == best:
        return at(RenewalStage.OLD_WEIGHTS)
    if best.network < NEWEST_NETWORK and not best.weights:
        return at(RenewalStage.OLD_AGENT)
    if live is None or in_use == best:
        return at(RenewalStage.UP_TO_DATE)
    successor = successor_run(stream, material_id)
    if successor.keeps_outliner or _has_gone_back(history, material_id, best):
        return at(RenewalStage.KEPT)
    runs = _runs_on_samples(stream, material_id)
    if runs.filter(state__in=[TrainingRun.State.QUEUED, TrainingRun.State.RUNNING]).exists():
        return at(RenewalStage.UNDER_WAY)
    challenger = history.challenger(material_id)
    if challenger and outliner_of(challenger) == best:
        if is_pending(JobName.REPLAY, [challenger.pk]):
            return at(RenewalStage.UNDER_WAY)
        return at(RenewalStage.AT_THE_GATE, challenger=challenger)
    if runs.filter(outliner=best.key, created_at__gt=live.created_at).exists():
        return at(RenewalStage.TRIED)
    choice = choice_for(successor, chosen_for(successor, stream))
    if choice.best_samples < choice.needed_samples:
        return at(RenewalStage.FEW_IMAGES, choice)
    return at(RenewalStage.DUE)


def successor_run(stream: Stream, material_id: int | None) -> TrainingRun:
    """Describe the run that would follow the live model's. It is not saved."""
    live = DeploymentHistory(stream, PSD.name).live(material_id)
    return TrainingRun(
        stream=stream,
        quantity=PSD.name,
        material_id=material_id,
        started_by=BY,
        **as_before(live),
    )


def _runs_on_samples(stream: Stream, material_id: int | None) -> QuerySet[TrainingRun]:
    own = stream.training_runs.filter(of_material(stream, material_id))
    return own.filter(quantity=PSD.name, upload="")


def _has_gone_back(history: DeploymentHistory, material_id: int | None, best: Outliner) -> bool:
    """Whether someone took a live model of the best outliner off again, as by a rollback."""
    deployments = history.deployments_of(material_id)
    if len(deployments) < 2:
        return False
    replaced, last = deployments[-2:]
    was_best_then = Answering(history.stream).best_outliner(last.starts_at) == best
    return was_best_then and outliner_of(replaced.version) == best
