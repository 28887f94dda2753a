"""How far a stream has come on its way to better outlines, and how to say so."""

from dataclasses import dataclass, replace
from enum import StrEnum

from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.estimates.answering import Answering
from beltlab.jobs.names import JobName
from beltlab.jobs.queueing import is_pending
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.versions import outliner_of
from beltlab.streams.models import Stream
from beltlab.streams.outliners import Outliner
from beltlab.training.automation import BY_BELTLAB, inherited_options
from beltlab.training.datasets import chosen_for, runs_on_samples
from beltlab.training.models import TrainingRun
from beltlab.training.outliner_choice import OutlinerChoice, choice_for
from estimators.imaging.camera import NEWEST_NETWORK
from estimators.psd.quantity import PSD


class RenewalStage(StrEnum):
    """The values are stored, in the subjects of alerts. `_WORDS` explains each."""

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
    """The stage of one material on one stream."""

    stream: Stream
    material_id: int | None
    stage: RenewalStage
    in_use: Outliner
    best: Outliner
    choice: OutlinerChoice | None = None
    challenger: ModelVersion | None = None

    @property
    def words(self) -> str:
        return _WORDS[self.stage].format(
            in_use=self.in_use,
            best=self.best,
            newest=NEWEST_NETWORK,
            needed=self.choice.needed_samples if self.choice else None,
            samples=self.choice.best_samples if self.choice else None,
        )

    @property
    def has_old_weights(self) -> bool:
        return self.stage == RenewalStage.OLD_WEIGHTS


def renewal_of(stream: Stream, material_id: int | None) -> Renewal:
    """Work out the stage from what is stored, so that a crash can lose no step."""
    renewal = renewal_given_enough_images(stream, material_id)
    if renewal.stage != RenewalStage.DUE:
        return renewal
    successor = successor_run(stream, material_id)
    choice = choice_for(successor, chosen_for(successor, stream))
    if choice.best_samples < choice.needed_samples:
        return replace(renewal, stage=RenewalStage.FEW_IMAGES, choice=choice)
    return renewal


def renewal_given_enough_images(stream: Stream, material_id: int | None) -> Renewal:
    """Work out the stage without reading any sample, which is quick enough to do under a lock."""
    history = DeploymentHistory(stream, PSD.name)
    live = history.live(material_id)
    best = Answering(stream).best_outliner(timezone.now())
    live_outliner = outliner_of(live) if live else None
    in_use = live_outliner or best

    def at_stage(stage: RenewalStage, challenger: ModelVersion | None = None) -> Renewal:
        return Renewal(stream, material_id, stage, in_use, best, challenger=challenger)

    # Only two things hold a stream below the newest network: fine-tuned weights of an older one,
    # or an agent that measures in the plant and knows no newer one.
    if best.network < NEWEST_NETWORK and best.weights and in_use == best:
        return at_stage(RenewalStage.OLD_WEIGHTS)
    if best.network < NEWEST_NETWORK and not best.weights:
        return at_stage(RenewalStage.OLD_AGENT)
    if live is None or in_use == best:
        return at_stage(RenewalStage.UP_TO_DATE)
    successor = successor_run(stream, material_id)
    if successor.keeps_outliner or _has_gone_back(history, material_id, best):
        return at_stage(RenewalStage.KEPT)
    runs = runs_on_samples(stream, PSD.name, material_id)
    if runs.filter(state__in=TrainingRun.OPEN_STATES).exists():
        return at_stage(RenewalStage.UNDER_WAY)
    challenger = history.challenger(material_id)
    if challenger and outliner_of(challenger) == best:
        if is_pending(JobName.REPLAY, [challenger.pk]):
            return at_stage(RenewalStage.UNDER_WAY)
        return at_stage(RenewalStage.AT_THE_GATE, challenger=challenger)
    if runs.filter(outliner=best.key, created_at__gt=live.created_at).exists():
        return at_stage(RenewalStage.TRIED)
    return at_stage(RenewalStage.DUE)


def successor_run(stream: Stream, material_id: int | None) -> TrainingRun:
    """Describe the run that would follow the live model's. It is not saved."""
    live = DeploymentHistory(stream, PSD.name).live(material_id)
    return TrainingRun(
        stream=stream,
        quantity=PSD.name,
        material_id=material_id,
        started_by=BY_BELTLAB,
        **inherited_options(live),
    )


def _has_gone_back(history: DeploymentHistory, material_id: int | None, best: Outliner) -> bool:
    """Tell whether someone took a live model of the best outliner off again, as by a rollback."""
    deployments = history.deployments_of(material_id)
    if len(deployments) < 2:
        return False
    replaced, last = deployments[-2:]
    was_best_then = Answering(history.stream).best_outliner(last.starts_at) == best
    return was_best_then and outliner_of(replaced.version) == best
