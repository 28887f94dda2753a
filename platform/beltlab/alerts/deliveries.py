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

from beltlab.alerts.models import Alert, Attempt, Delivery, Webhook
from beltlab.alerts.subscriptions import recipients
from beltlab.jobs.kinds import KINDS, enqueue
from beltlab.jobs.models import Job

RETRY_AFTER = tuple(timedelta(minutes=minutes) for minutes in (1, 5, 30, 120, 360, 720))
"""The waits before the second attempt and each later one."""


@dataclass(frozen=True)
class Outcome:
    said: str
    delivered: bool = False
    final: bool = False
    """Another attempt could not do better."""


def announce(alert: Alert, event: str) -> None:
    """Only writes rows, so it belongs in the transaction that starts or ends the episode."""
    call(list(Webhook.objects.filter(Q(plant=None) | Q(plant=alert.plant_id))), event, alert)
    if settings.MAIL_IS_SET and event == Delivery.Event.STARTED:
        mails = [Delivery(alert=alert, event=event, email=to) for to in sorted(recipients(alert))]
        enqueue("mail alert", [mail.pk for mail in Delivery.objects.bulk_create(mails)])


def call(webhooks: Sequence[Webhook], event: str, alert: Alert | None = None) -> None:
    calls = [Delivery(webhook=webhook, event=event, alert=alert) for webhook in webhooks]
    for one in calls:
        body = {"id": one.key, "event": event, "alert": alert and _described(alert)}
        one.body = json.dumps(body, cls=DjangoJSONEncoder)
    enqueue("call webhook", [one.pk for one in Delivery.objects.bulk_create(calls)])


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


def record(outcomes: dict[int, Outcome]) -> None:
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
            name = "call webhook later" if delivery.webhook_id else "mail alert later"
            Job.objects.create(
                kind=name,
                subject_id=delivery.pk,
                queue=KINDS[name].queue,
                priority=KINDS[name].priority,
                due_at=delivery.due_at,
            )
        delivery.save(update_fields=["state", "due_at"])
