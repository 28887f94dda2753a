"""An alert is raised when an episode starts, and not again until that has ended."""

from django.db import transaction
from django.utils import timezone

from beltlab.alerts.models import Alert


@transaction.atomic
def start_episode(
    kind: str, subject: str, plant_id: int | None, title: str, detail: str, path: str
) -> None:
    """Does nothing while one of this kind and subject is running."""
    said = {"plant_id": plant_id, "title": title, "detail": detail, "path": path}
    Alert.objects.get_or_create(said, kind=kind, subject=subject, ended_at=None)


def end_episode(kind: str, subject: str) -> None:
    Alert.objects.filter(kind=kind, subject=subject, ended_at=None).update(ended_at=timezone.now())
