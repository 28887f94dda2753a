"""The alert on a batch that is out of limits: once, and only while that is news."""

from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.languages.messages import Message, joined, phrase
from beltlab.products.verdict_values import LimitState, Verdict
from beltlab.products.verdict_wording import note_without_lump
from beltlab.quality.models import BatchVerdict
from beltlab.streams.models import Batch

FRAMES_ARE_NEWS_FOR = timedelta(days=1)
LAB_IS_NEWS_FOR = timedelta(days=90)
"""From the end of the batch."""
ALERT_LASTS = timedelta(days=1)
"""On a batch that has ended, which no later material can put right."""
_SUBJECT_START = "batch "


def detail_of(batch: Batch, verdict: Verdict) -> Message:
    which = phrase("Batch {batch}, {product}.", batch=str(batch), product=str(batch.product))
    return joined(which, note_without_lump(verdict))


def is_all_clear(before: Verdict | None, verdict: Verdict) -> bool:
    """Tell whether an alert can end: the batch is surely in, or the lab took its failure back."""
    outcome = verdict.outcome_without_lump
    if before and before.failed:
        return outcome != LimitState.OUT
    return outcome == LimitState.IN


def alert_ended_batch(batch: Batch, stored: BatchVerdict, verdict: Verdict) -> bool:
    """Start or end its alert. Returns the new value of `is_told`."""
    subject = f"{_SUBJECT_START}{batch.pk}"
    # A lump has had its own alert.
    if verdict.outcome_without_lump != LimitState.OUT:
        if is_all_clear(stored.verdict, verdict):
            end_episode(Alert.Kind.LIMITS, subject)
        return False
    if stored.is_told:
        return True
    if not batch.stream.retired_at and _is_news(batch, verdict):
        stream = batch.stream
        what = phrase("batch {batch} was out of limits", batch=str(batch))
        title = title_at(stream.plant, stream, what=what)
        detail = detail_of(batch, verdict)
        path = reverse("batch", args=[batch.pk])
        start_episode(Alert.Kind.LIMITS, subject, stream.plant_id, title, detail, path)
    return True


def end_batch_alert(batch: Batch) -> None:
    end_episode(Alert.Kind.LIMITS, f"{_SUBJECT_START}{batch.pk}")


def _is_news(batch: Batch, verdict: Verdict) -> bool:
    """Tell a late result or late frames from an archive, and from estimating the past again."""
    assert batch.ends_at
    now = timezone.now()
    has_own_failure = any(not sample.is_archived for sample in verdict.failed)
    if has_own_failure and now - batch.ends_at < LAB_IS_NEWS_FOR:
        return True
    if verdict.state != LimitState.OUT:
        return False
    frames = batch.stream.frames.filter(
        archive=None, captured_at__gte=batch.starts_at, captured_at__lt=batch.ends_at
    )
    if now - batch.ends_at >= FRAMES_ARE_NEWS_FOR:
        frames = frames.filter(received_at__gt=now - FRAMES_ARE_NEWS_FOR)
    return frames.exists()


def end_old_alerts() -> None:
    """End the alerts on ended batches, in any tenant, that have had their time."""
    old = Alert.across_tenants.filter(
        kind=Alert.Kind.LIMITS,
        ended_at=None,
        subject__startswith=_SUBJECT_START,
        started_at__lt=timezone.now() - ALERT_LASTS,
    )
    for organisation_id, subject in old.values_list("organisation", "subject"):
        with tenant(organisation_id):
            end_episode(Alert.Kind.LIMITS, subject)
