"""An alert is raised when an episode starts, and not again until that has ended."""

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from beltlab.accounts.access import Access
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.alerts.deliveries import deliver
from beltlab.alerts.models import Alert, Delivery

STATES = {
    "open": Q(ended_at=None),
    "unacknowledged": Q(ended_at=None, acknowledged_at=None),
    "past": Q(ended_at__isnull=False),
}


@transaction.atomic
def start_episode(
    kind: str,
    subject: str,
    plant_id: int | None,
    title: str,
    detail: str,
    path: str,
    frame_id: int | None = None,
) -> Alert:
    """Start an episode, unless one of this kind and subject is running. Return the one that is."""
    said = {
        "plant_id": plant_id,
        "title": title,
        "detail": detail,
        "path": path,
        "frame_id": frame_id,
    }
    alert, new = Alert.objects.get_or_create(said, kind=kind, subject=subject, ended_at=None)
    if new:
        deliver(alert, Delivery.Event.STARTED)
    return alert


def end_episode(kind: str, subject: str) -> None:
    running = Alert.objects.filter(kind=kind, subject=subject, ended_at=None)
    if not (alert := running.first()):
        return
    alert.ended_at = timezone.now()
    with transaction.atomic():
        if running.filter(pk=alert.pk).update(ended_at=alert.ended_at):
            deliver(alert, Delivery.Event.ENDED)


@transaction.atomic
def acknowledge(alert: Alert, who: str) -> None:
    """The first to do so stays on record."""
    unseen = Alert.objects.filter(pk=alert.pk, acknowledged_at=None)
    if unseen.update(acknowledged_at=timezone.now(), acknowledged_by=who):
        audit(who, f"Acknowledged the alert '{alert.title}'.", alert.plant_id)
    alert.refresh_from_db()


def listed(access: Access, plant_id: int | None = None, state: str = "") -> QuerySet[Alert]:
    alerts = access.all(Alert).filter(STATES[state] if state else Q())
    return alerts if plant_id is None else alerts.filter(plant=access.get(Plant, plant_id))
