"""The loop that closes by itself: first models, challengers and, if a stream wants, promotion."""

from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.jobs.kinds import Commit, enqueue
from beltlab.quality.models import Standing
from beltlab.registry.deployments import History
from beltlab.registry.lessons import outdated_lessons
from beltlab.registry.models import ModelVersion
from beltlab.training.datasets import sisters_of
from beltlab.training.gate import gate_of, promote
from beltlab.training.models import TrainingRun
from beltlab.training.runs import start_run
from estimators.sisters import LEAST_OWN
from estimators.validation.intervals import MIN_SAMPLES

BY = "Beltlab"
QUIET_FOR, AT_THE_LATEST = timedelta(minutes=1), timedelta(minutes=15)
"""Results come in bursts, and a model should learn from the whole burst."""
LEAST_NEW = 5
LONGEST_SHADOW = 30


def ask_for_reviews() -> None:
    now = timezone.now()
    due = Q(news_until__lte=now - QUIET_FOR) | Q(news_since__lte=now - AT_THE_LATEST)
    for organisation_id, pk in Standing.across_tenants.filter(due).values_list(
        "organisation", "pk"
    ):
        with tenant(organisation_id), transaction.atomic():
            Standing.objects.filter(pk=pk).update(news_since=None, news_until=None)
            enqueue("review", [pk])


def review(standing_ids: list[int]) -> Commit:
    standing = Standing.objects.select_related("stream__plant").get(pk=standing_ids[0])
    stream, quantity = standing.stream, standing.quantity
    material_id, history = stream.material_id_at(timezone.now()), History(stream, quantity)
    live, challenger = history.live(material_id), history.challenger(material_id)
    if live and challenger and not _is_outdated(challenger):
        gate = gate_of(challenger)
        shadow = gate.evidence[0].duel
        if shadow.verdict == "wins" and stream.promotes_itself:
            return partial(promote, gate, BY)
        if shadow.verdict != "loses" and shadow.samples < LONGEST_SHADOW:
            return lambda: None  # It stays frozen until it has had its chance.
    if stream.trains_itself and _has_news(standing, material_id, live, challenger or live):
        return partial(start_run, stream, quantity, BY, **as_before(live))
    return lambda: None


def _has_news(
    standing: Standing,
    material_id: int | None,
    live: ModelVersion | None,
    newest: ModelVersion | None,
) -> bool:
    stream, quantity = standing.stream, standing.quantity
    runs = stream.training_runs.filter(quantity=quantity, material=material_id, upload="")
    last = runs.exclude(state=TrainingRun.State.DRAFT).order_by("pk").last()
    if last and last.is_open:
        return False
    new = standing.samples - (last.offered if last else 0)
    if live and not live.is_provisional:
        corrected = newest and _is_outdated(newest) and (last is None or last.version == newest)
        return bool(corrected) or new >= max(LEAST_NEW, standing.samples // 20)
    own = stream.comparisons.filter(quantity=quantity)
    count = (own.filter(material=material_id) if material_id else own).count()
    may_borrow = live is None and sisters_of(stream, quantity, material_id).exists()
    return new > standing.samples // 20 and count >= (LEAST_OWN if may_borrow else MIN_SAMPLES)


def _is_outdated(version: ModelVersion) -> bool:
    return outdated_lessons().filter(version=version).exists()


def as_before(live: ModelVersion | None) -> dict[str, Any]:
    """What a data scientist chose for the live model holds for its successors."""
    run = TrainingRun.objects.filter(version=live, upload="").first() if live else None
    return (
        {name: getattr(run, name) for name in ("recipe", "since", "left_out", "seed")}
        if run
        else {}
    )
