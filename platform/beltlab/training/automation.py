"""The loop that closes by itself: first models, challengers and, if a stream wants, promotion."""

from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import partial
from typing import TypedDict

from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.lab.models import LabResult, SampleChange, shown_since
from beltlab.lab.pairs import samples_on
from beltlab.quality.compared_samples import materials_on, to_learn_from
from beltlab.quality.models import StreamStatus
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.training.datasets import runs_on_samples, sisters_of
from beltlab.training.gate import Gate, check_can_go_live, gate_of, make_live
from beltlab.training.models import TrainingRun
from beltlab.training.runs import start_run
from beltlab.training.shadow import outline_for_shadow
from estimators.errors import BadInput
from estimators.learning.sisters import LEAST_OWN
from estimators.quantities import QUANTITIES
from estimators.validation.intervals import MIN_SAMPLES
from estimators.validation.paired_errors import ChallengerVerdict

BY_BELTLAB = "Beltlab"
"""Stands in place of a person's name, for what happens by itself."""
QUIET_FOR = timedelta(minutes=1)
"""Results come in bursts, and a model should learn from the whole burst."""
AT_THE_LATEST = timedelta(minutes=15)
LEAST_NEW = 5
"""The new samples that it takes to retrain a live model."""
LEAST_NEW_ONE_IN = 20
"""A stream with many samples waits until this part of them is new."""
LONGEST_SHADOW = 30
"""After this many samples, a challenger has had its chance."""


class InheritedOptions(TypedDict, total=False):
    """Keyword arguments of `start_run`, and of `TrainingRun`."""

    recipe: str
    since: date | None
    left_out: list[int]
    seed: int
    keeps_outliner: bool


def inherited_options(live: ModelVersion | None) -> InheritedOptions:
    """Give what a data scientist chose for the live model, which holds for its successors."""
    if live is None:
        return {}
    run = TrainingRun.objects.filter(version=live, upload="").first()
    if run is None:
        return {}
    return InheritedOptions(
        recipe=run.recipe,
        since=run.since,
        left_out=run.left_out,
        seed=run.seed,
        keeps_outliner=run.keeps_outliner,
    )


def statuses_with_settled_news() -> QuerySet[StreamStatus]:
    """Find, in all tenants, those whose burst of new comparisons is over or has lasted long."""
    now = timezone.now()
    is_over = Q(news_until__lte=now - QUIET_FOR)
    has_lasted_long = Q(news_since__lte=now - AT_THE_LATEST)
    return StreamStatus.across_tenants.filter(is_over | has_lasted_long)


def clear_news(status_id: int) -> None:
    StreamStatus.objects.filter(pk=status_id).update(news_since=None, news_until=None)


def review(status_ids: list[int]) -> Commit:
    """Promote or train where that is due, for one quantity of one stream."""
    status = StreamStatus.objects.select_related("stream__plant").get(pk=status_ids[0])
    # Every material, since the lab often reports after the batch has ended.
    materials = materials_on(status.stream, status.quantity)
    steps = [_next_step(status, material_id) for material_id in materials]

    def commit() -> None:
        for step in steps:
            step()

    return commit


def _next_step(status: StreamStatus, material_id: int | None) -> Commit:
    stream = status.stream
    history = DeploymentHistory(stream, status.quantity)
    live = history.live(material_id)
    challenger = history.challenger(material_id)

    if live and challenger and not _is_outdated(challenger):
        outline_for_shadow(challenger, live)
        gate = gate_of(challenger)
        has_won = gate.shadow_verdict == ChallengerVerdict.WINS
        if has_won and stream.promotes_itself and not gate.needs_reason:
            return _promotion(gate)
        if _is_still_on_trial(gate, material_id):
            return nothing_to_commit

    if not stream.trains_itself:
        return nothing_to_commit
    last_run = _last_run(status, material_id)
    if last_run and last_run.is_open:
        return partial(_review_later, status)
    if not _is_training_due(status, material_id, last_run, live, challenger):
        return nothing_to_commit
    options = inherited_options(live)
    return partial(
        start_run, stream, status.quantity, BY_BELTLAB, material_id=material_id, **options
    )


def _is_still_on_trial(gate: Gate, material_id: int | None) -> bool:
    """Tell whether the challenger must stay, since it has not yet had its chance in shadow."""
    challenger = gate.version
    if gate.shadow_verdict == ChallengerVerdict.LOSES or challenger.lacks_intervals:
        return False
    # Samples that both refuse are no evidence, but they use up its time all the same.
    samples = to_learn_from(challenger.stream, challenger.quantity, material_id)
    return samples.filter(captured_at__gt=challenger.learnt_until).count() < LONGEST_SHADOW


def _last_run(status: StreamStatus, material_id: int | None) -> TrainingRun | None:
    is_draft = Q(state=TrainingRun.State.DRAFT)
    was_cancelled_in_queue = Q(state=TrainingRun.State.CANCELLED, offered=0)
    runs = runs_on_samples(status.stream, status.quantity, material_id)
    return runs.exclude(is_draft | was_cancelled_in_queue).order_by("pk").last()


def _is_training_due(
    status: StreamStatus,
    material_id: int | None,
    last_run: TrainingRun | None,
    live: ModelVersion | None,
    challenger: ModelVersion | None,
) -> bool:
    """Tell whether there are enough samples, and they would teach something new."""
    count = to_learn_from(status.stream, status.quantity, material_id).count()
    may_borrow = live is None and sisters_of(status.stream, status.quantity, material_id).exists()
    least_samples = LEAST_OWN if may_borrow else MIN_SAMPLES
    if count < least_samples:
        return False
    if last_run is None:
        return True
    least_new = LEAST_NEW if live and not live.lacks_intervals else 1
    if count - last_run.offered >= max(least_new, count // LEAST_NEW_ONE_IN):
        return True
    return _was_corrected(status, last_run, live, challenger)


def _promotion(gate: Gate) -> Commit:
    try:
        check_can_go_live(gate)
    except BadInput:
        return nothing_to_commit

    def commit() -> None:
        with suppress(BadInput):  # Another version has just gone live.
            make_live(gate, BY_BELTLAB)

    return commit


def _review_later(status: StreamStatus) -> None:
    """Ask for another review: the run that is under way may have started before these results."""
    status.stream.lock()
    now = timezone.now()
    without_news = StreamStatus.objects.filter(pk=status.pk, news_since=None)
    without_news.update(news_since=now, news_until=now)


def _was_corrected(
    status: StreamStatus,
    last_run: TrainingRun,
    live: ModelVersion | None,
    challenger: ModelVersion | None,
) -> bool:
    """Tell whether the same samples would now teach something else than they did in that run."""
    since = last_run.created_at
    setups_for_whole_past = status.stream.setups.filter(valid_from=None, created_at__gt=since)
    if (live is None or status.changed) and setups_for_whole_past.exists():
        return True
    if last_run.version is None:
        # It gave no model, and any revision may have removed the cause.
        return _has_revisions(status, since)
    versions = [version for version in (last_run.version, live, challenger) if version]
    if not any(_is_outdated(version) for version in versions):
        return False
    return _has_revisions(status, since)


def _has_revisions(status: StreamStatus, since: datetime) -> bool:
    later = Q(sample__in=samples_on(status.stream)) & shown_since(since)
    results = LabResult.objects.filter(later, kind=QUANTITIES[status.quantity].lab_test)
    return results.exclude(replaces=None).exists() or SampleChange.objects.filter(later).exists()


def _is_outdated(version: ModelVersion) -> bool:
    return outdated_training_samples().filter(version=version).exists()
