"""Step 2 of an alert: a `Delivery` for each person and each webhook that is to be told.

Nothing is sent here. It only writes rows, so it belongs in the transaction of the episode.
"""

import json
from collections.abc import Sequence

from django.conf import settings
from django.core.serializers.json import DjangoJSONEncoder
from django.db.models import Q

from beltlab.alerts.models import Alert, Delivery, Webhook
from beltlab.alerts.subscriptions import recipients
from beltlab.events import DeliveriesCreated, announce


def queue_mails(alert: Alert) -> None:
    """Leave a mail about a new alert to `mailing.mail_alerts`, for each who wants one."""
    if not settings.MAIL_IS_SET:
        return
    deliveries = [
        Delivery(alert=alert, event=Delivery.Event.STARTED, email=email)
        for email in sorted(recipients(alert))
    ]
    Delivery.objects.bulk_create(deliveries)
    announce(DeliveriesCreated([delivery.pk for delivery in deliveries], by_webhook=False))


def webhooks_for(alert: Alert) -> list[Webhook]:
    """List the webhooks of the alert's plant, and those of the whole organisation."""
    return list(Webhook.objects.filter(Q(plant=None) | Q(plant=alert.plant_id)))


def queue_webhook_calls(
    webhooks: Sequence[Webhook], event: str, alert: Alert | None = None
) -> None:
    """Leave a call of each webhook to `calling.call_webhooks`. Only a test has no alert."""
    deliveries = []
    for webhook in webhooks:
        delivery = Delivery(webhook=webhook, event=event, alert=alert)
        delivery.body = _webhook_body(delivery)
        deliveries.append(delivery)
    Delivery.objects.bulk_create(deliveries)
    announce(DeliveriesCreated([delivery.pk for delivery in deliveries], by_webhook=True))


def _webhook_body(delivery: Delivery) -> str:
    """Write the JSON that every attempt sends. docs/api.md describes it."""
    body: dict[str, object] = {"id": delivery.key, "event": delivery.event, "alert": None}
    alert = delivery.alert
    if alert is not None:
        body["alert"] = {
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
    return json.dumps(body, cls=DjangoJSONEncoder)
