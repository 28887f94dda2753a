"""A stream's stored status, and the alerts that go with it."""

from django.db.models import Q, QuerySet

from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.languages.messages import Message
from beltlab.quality.models import StreamStatus
from beltlab.streams.models import Stream


def status_of(stream: Stream, quantity: str) -> StreamStatus:
    status, _ = StreamStatus.objects.get_or_create(stream=stream, quantity=quantity)
    status.stream = stream
    return status


def start_alert(
    status: StreamStatus,
    kind: Alert.Kind,
    title: Message,
    detail: Message,
    path: str,
    material_id: int | None = None,
) -> None:
    """Start an episode for the status's stream and quantity, unless one is running."""
    stream = status.stream
    if stream.retired_at:
        return
    title = title_at(stream.plant, stream, what=title)
    start_episode(kind, _subject(status, material_id), stream.plant_id, title, detail, path)


def end_alert(status: StreamStatus, kind: Alert.Kind, material_id: int | None = None) -> None:
    end_episode(kind, _subject(status, material_id))


def alerts_of(status: StreamStatus, kind: Alert.Kind) -> QuerySet[Alert]:
    """Find the episodes of that kind, past and running, for the status's stream and quantity."""
    return Alert.objects.filter(kind=kind, subject=_subject(status, None))


def alerts_on_any_material(status: StreamStatus, kind: Alert.Kind) -> QuerySet[Alert]:
    subject = _subject(status, None)
    return Alert.objects.filter(
        Q(subject=subject) | Q(subject__startswith=f"{subject} "), kind=kind
    )


def _subject(status: StreamStatus, material_id: int | None) -> str:
    subject = f"{status.stream_id} {status.quantity}"
    if material_id is not None and material_id != status.stream.material_id:
        subject += f" {material_id}"
    return subject
