"""Step 4 of an alert: how each attempt to deliver it went, and when to try again."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.alerts.models import OUTCOME_LENGTH, Attempt, Delivery
from beltlab.events import DeliveriesPostponed, announce

RETRY_AFTER = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 720))
"""The waits before the second attempt and each later one."""


@dataclass(frozen=True)
class AttemptResult:
    outcome: str
    """What happened, in the words that the pages show."""
    delivered: bool = False
    final: bool = False
    """Another attempt could not do better."""


ResultsByDeliveryId = dict[int, AttemptResult]


def record_attempts(results: ResultsByDeliveryId) -> None:
    """Store each attempt, and end or postpone its delivery.

    A delivery whose webhook was removed meanwhile is gone too, and is passed over.
    """
    for delivery in Delivery.objects.filter(pk__in=results).select_for_update():
        _record_attempt(delivery, results[delivery.pk])


def _record_attempt(delivery: Delivery, result: AttemptResult) -> None:
    earlier_attempts = delivery.attempts.count()
    Attempt.objects.create(delivery=delivery, outcome=result.outcome[:OUTCOME_LENGTH])

    is_last_attempt = earlier_attempts >= len(RETRY_AFTER) or delivery.event == Delivery.Event.TEST
    if result.delivered:
        delivery.state = Delivery.State.DELIVERED
    elif result.final or is_last_attempt:
        delivery.state = Delivery.State.FAILED
    else:
        delivery.due_at = timezone.now() + RETRY_AFTER[earlier_attempts]
        by_webhook = delivery.webhook_id is not None
        announce(DeliveriesPostponed([delivery.pk], by_webhook, until=delivery.due_at))
    delivery.save(update_fields=["state", "due_at"])


def record_failure(delivery_id: int) -> None:
    """Give up a delivery whose job has failed for good."""
    failure = AttemptResult(_("Beltlab failed to send it. Its log says why."), final=True)
    record_attempts({delivery_id: failure})
