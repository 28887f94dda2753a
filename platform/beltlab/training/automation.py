"""The loop that closes by itself: first models, challengers and, if a stream wants, promotion."""

from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.jobs.kinds import Commit
from beltlab.lab.models import LabResult, SampleChange
from beltlab.lab.pairs import samples_on
from beltlab.quality.compared_samples import materials_on, to_learn_from
from beltlab.quality.models import StreamStatus
from beltlab.registry.deployments import DeploymentHistory, of_material
from beltlab.registry.models import ModelVersion
from beltlab.registry.training_set import outdated_training_samples
from beltlab.training.datasets import sisters_of
from beltlab.training.gate import Gate, gate_of, promote
from beltlab.training.models import TrainingRun
from beltlab.training.paired_errors import outline_for_shadow
from beltlab.training.runs import State, start_run
from estimators.errors import BadInput
from estimators.learning.sisters import LEAST_OWN
from estimators.quantities import QUANTITIES
from estimators.validation.intervals import MIN_SAMPLES

BY = "Beltlab"
QUIET_FOR, AT_THE_LATEST = timedelta(minutes=1), timedelta(minutes=15)
"""Results come in bursts, and a model should learn from the whole burst."""
LEAST_NEW = 5
LONGEST_SHADOW = 30


def statuses_with_settled_news() -> QuerySet[StreamStatus]:
    """Find, in all tenants, those whose burst of new comparisons is over or has lasted long."""
    now = timezone.now()
    is_over = Q(news_until__lte=now - QUIET_FOR)
    has_lasted_long = Q(news_since__lte=now - AT_THE_LATEST)
    return StreamStatus.across_tenants.filter(is_over | has_lasted_long)


def clear_news(status_id: int) -> None:
    StreamStatus.objects.filter(pk=status_id).update(news_since=None, news_until=None)


def review(status_ids: list[int]) -> Commit:
    """Of every material, since the lab often reports after the batch has ended."""
    status = StreamStatus.objects.select_related("stream__plant").get(pk=status_ids[0])
    materials = materials_on(status.stream, status.quantity)
    steps = [_next_step(status, material_id) for material_id in materials]
    return lambda: [step() for step in steps if step]


def _next_step(status: StreamStatus, material_id: int | None) -> Commit | None:
    stream, quantity = status.stream, status.quantity
    history, samples = (
        DeploymentHistory(stream, quantity),
        to_learn_from(stream, quantity, material_id),
    )
    live, challenger = history.live(material_id), history.challenger(material_id)
    if live and challenger and not _is_outdated(challenger):
        outline_for_shadow(challenger, live)
        gate = gate_of(challenger)
        verdict = gate.evidence[0].paired.verdict if gate.evidence else "loses"
        if verdict == "wins" and stream.promotes_itself and not gate.needs_reason:
            return partial(_promote, gate)
        # Samples that both refuse are no evidence, but they use up its time all the same.
        shadowed = samples.filter(captured_at__gt=challenger.learnt_until).count()
        if verdict != "loses" and shadowed < LONGEST_SHADOW and not challenger.is_provisional:
            return None  # It stays frozen until it has had its chance.
    if not stream.trains_itself:
        return None
    runs = stream.training_runs.filter(of_material(stream, material_id), quantity=quantity)
    never_ran = Q(state=State.DRAFT) | Q(state=State.CANCELLED, offered=0)
    last = runs.filter(upload="").exclude(never_ran).order_by("pk").last()
    if last and last.is_open:
        return partial(_review_later, status)
    count = samples.count()
    may_borrow = live is None and sisters_of(stream, quantity, material_id).exists()
    least_new = max(LEAST_NEW if live and not live.is_provisional else 1, count // 20)
    has_news = (
        last is None
        or count - last.offered >= least_new
        or _was_corrected(status, last, live, challenger)
    )
    if has_news and count >= (LEAST_OWN if may_borrow else MIN_SAMPLES):
        return partial(start_run, stream, quantity, BY, material_id=material_id, **as_before(live))
    return None


def _promote(gate: Gate) -> None:
    with suppress(BadInput):  # Someone has just made another version live.
        promote(gate, BY)


def _review_later(status: StreamStatus) -> None:
    """The run that is under way may have started before these results came."""
    status.stream.lock()
    now = timezone.now()
    StreamStatus.objects.filter(pk=status.pk, news_since=None).update(
        news_since=now, news_until=now
    )


def _was_corrected(
    status: StreamStatus,
    last: TrainingRun,
    live: ModelVersion | None,
    challenger: ModelVersion | None,
) -> bool:
    """Whether the same samples would now teach something else than they did in that run."""
    past_setups = status.stream.setups.filter(valid_from=None, created_at__gt=last.created_at)
    if (live is None or status.changed) and past_setups.exists():
        return True
    learnt = [version for version in (last.version, live, challenger) if version]
    matters = last.version is None or any(map(_is_outdated, learnt))
    return matters and _has_revisions(status, last.created_at)


def _has_revisions(status: StreamStatus, since: datetime) -> bool:
    later = Q(sample__in=samples_on(status.stream), created_at__gt=since)
    results = LabResult.objects.filter(later, kind=QUANTITIES[status.quantity].lab_test)
    return results.exclude(replaces=None).exists() or SampleChange.objects.filter(later).exists()


def _is_outdated(version: ModelVersion) -> bool:
    return outdated_training_samples().filter(version=version).exists()


def as_before(live: ModelVersion | None) -> dict[str, Any]:
    """What a data scientist chose for the live model holds for its successors."""
    run = TrainingRun.objects.filter(version=live, upload="").first() if live else None
    return (
        {
            name: getattr(run, name)
            for name in ("recipe", "since", "left_out", "seed", "keeps_outliner")
        }
        if run
        else {}
    )
