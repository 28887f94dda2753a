"""Step 1 of an alert: it is raised when an episode starts, and not again until that has ended."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.alerts.deliveries import queue_mails, queue_webhook_calls, webhooks_for
from beltlab.alerts.models import Alert, Delivery
from beltlab.languages.messages import English, Message, joined

STATES = {
    "open": Q(ended_at=None),
    "unacknowledged": Q(ended_at=None, acknowledged_at=None),
    "past": Q(ended_at__isnull=False),
}
"""The filters that the list of alerts offers, on its page and in the API."""


@transaction.atomic
def start_episode(
    kind: str,
    subject: str,
    plant_id: int | None,
    title: Message | str,
    detail: Message | str,
    path: str,
    frame_id: int | None = None,
) -> Alert:
    """Start an episode, unless one of this kind and subject is running. Return the one that is."""
    title = _as_message(title)
    detail = _as_message(detail)
    alert, is_new = Alert.objects.get_or_create(
        kind=kind,
        subject=subject,
        ended_at=None,
        defaults={
            "plant_id": plant_id,
            "title": title.in_english,
            "detail": detail.in_english,
            "title_message": title,
            "detail_message": detail,
            "path": path,
            "frame_id": frame_id,
        },
    )
    if is_new:
        queue_webhook_calls(webhooks_for(alert), Delivery.Event.STARTED, alert)
        queue_mails(alert)
    return alert


def _as_message(words: Message | str) -> Message:
    return words if isinstance(words, Message) else joined(English(words))


def title_at(*places: object, what: Message) -> Message:
    """Start an alert's title with where it is: the plant, the stream, and perhaps the material."""
    place = ", ".join(str(place) for place in places)
    return Message("{place}: {what}", {"place": place, "what": what})


def end_episode(kind: str, subject: str) -> None:
    """End the episode, if one is running. Webhooks are told of that, but nobody is mailed."""
    running = Alert.objects.filter(kind=kind, subject=subject, ended_at=None)
    alert = running.first()
    if alert is None:
        return
    alert.ended_at = timezone.now()
    with transaction.atomic():
        # Of two callers who end it at once, only one updates the row.
        was_running = running.filter(pk=alert.pk).update(ended_at=alert.ended_at)
        if was_running:
            queue_webhook_calls(webhooks_for(alert), Delivery.Event.ENDED, alert)


@transaction.atomic
def acknowledge(alert: Alert, who: str) -> None:
    """Note that someone has seen the alert. The first to do so stays on record."""
    unseen = Alert.objects.filter(pk=alert.pk, acknowledged_at=None)
    is_first = unseen.update(acknowledged_at=timezone.now(), acknowledged_by=who)
    if is_first:
        audit(who, f"Acknowledged the alert '{alert.title}'.", alert.plant_id)
    alert.refresh_from_db()


def list_alerts(access: Access, plant_id: int | None = None, state: str = "") -> QuerySet[Alert]:
    """Select the alerts that someone may see, optionally of one plant and one of `STATES`."""
    alerts = access.all(Alert)
    if state:
        alerts = alerts.filter(STATES[state])
    if plant_id is not None:
        alerts = alerts.filter(plant=access.get(Plant, plant_id))
    return alerts
