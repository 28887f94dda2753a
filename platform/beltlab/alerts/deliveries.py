"""Who is to be told of an event, and when to try again."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.alerts.models import Alert, Attempt, Delivery, Webhook
from beltlab.alerts.subscriptions import recipients
from beltlab.events import DeliveriesCreated, DeliveriesPostponed, announce

RETRY_AFTER = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 720))
"""The waits before the second attempt and each later one."""


@dataclass(frozen=True)
class DeliveryResult:
    said: str
    delivered: bool = False
    final: bool = False
    """Another attempt could not do better."""


def deliver(alert: Alert, event: str) -> None:
    """Only writes rows, so it belongs in the transaction that starts or ends the episode."""
    call_each(list(Webhook.objects.filter(Q(plant=None) | Q(plant=alert.plant_id))), event, alert)
    if settings.MAIL_IS_SET and event == Delivery.Event.STARTED:
        mails = [Delivery(alert=alert, event=event, email=to) for to in sorted(recipients(alert))]
        Delivery.objects.bulk_create(mails)
        announce(DeliveriesCreated([mail.pk for mail in mails], by_webhook=False))


def call_each(webhooks: Sequence[Webhook], event: str, alert: Alert | None = None) -> None:
    calls = [Delivery(webhook=webhook, event=event, alert=alert) for webhook in webhooks]
    for one in calls:
        body = {"id": one.key, "event": event, "alert": alert and _described(alert)}
        one.body = json.dumps(body, cls=DjangoJSONEncoder)
    Delivery.objects.bulk_create(calls)
    announce(DeliveriesCreated([call.pk for call in calls], by_webhook=True))


def _described(alert: Alert) -> dict[str, Any]:
    return {
        "id": alert.pk,
        "kind": alert.kind,
        "organisation": alert.organisation.name,
        "simulated": alert.organisation.simulated,
        "plant": alert.plant_id,
        "plant_name": alert.plant.name if alert.plant else None,
        "title": alert.title,
        "detail": alert.detail,
        "url": f"{settings.PUBLIC_URL}{alert.path}",
        "photo_url": alert.photo_url,
        "started_at": alert.started_at,
        "ended_at": alert.ended_at,
    }


def record_results(outcomes: dict[int, DeliveryResult]) -> None:
    """By the delivery's id. One whose webhook was removed meanwhile is passed over."""
    for delivery in Delivery.objects.filter(pk__in=outcomes).select_for_update():
        outcome, earlier = outcomes[delivery.pk], delivery.attempts.count()
        Attempt.objects.create(delivery=delivery, outcome=outcome.said[:255])
        if outcome.delivered:
            delivery.state = Delivery.State.DELIVERED
        elif outcome.final or earlier >= len(RETRY_AFTER) or delivery.event == Delivery.Event.TEST:
            delivery.state = Delivery.State.FAILED
        else:
            delivery.due_at = timezone.now() + RETRY_AFTER[earlier]
            by_webhook = delivery.webhook_id is not None
            announce(DeliveriesPostponed([delivery.pk], by_webhook, until=delivery.due_at))
        delivery.save(update_fields=["state", "due_at"])


def record_failure(delivery_id: int) -> None:
    """Give up a delivery whose job has failed for good."""
    failure = DeliveryResult(_("Beltlab failed to send it. Its log says why."), final=True)
    record_results({delivery_id: failure})
