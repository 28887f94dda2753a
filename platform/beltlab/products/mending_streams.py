"""Renaming a stream, retiring it, bringing it back, and deleting one that never held anything."""

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from beltlab.accounts.audit import audit
from beltlab.alerts.episodes import end_episode
from beltlab.alerts.models import Alert
from beltlab.events import StreamBroughtBack, StreamDeleted, announce
from beltlab.frames.models import Frame
from beltlab.jobs.revisions import Topic, void_work_under_way
from beltlab.lab.making_way import touch_all
from beltlab.lab.models import Sample
from beltlab.products.batches import end_batch
from beltlab.streams.models import Stream
from beltlab.streams.names import is_taken
from estimators.errors import BadInput


@transaction.atomic
def rename_stream(stream: Stream, name: str, by: str) -> None:
    if name == stream.name:
        return
    plant = stream.plant
    plant.lock()
    if is_taken(name, plant.streams.exclude(pk=stream.pk)):
        raise BadInput(_("{plant} has a stream of this name already.").format(plant=plant))
    Stream.objects.filter(pk=stream.pk).update(name=name)
    audit(by, f"Renamed the stream {stream} to {name}.", plant.pk)


@transaction.atomic
def retire_stream(stream: Stream, by: str) -> None:
    """End its batch and its alerts, and let it take no more frames. Its history stays."""
    stream.lock()
    now = timezone.now()
    if not Stream.objects.filter(pk=stream.pk, retired_at=None).update(retired_at=now):
        return
    for running in stream.batches.filter(ends_at=None):
        end_batch(running, by, now)
    # These jobs raise alerts, and one that is under way has read the stream as it was.
    for topic in (Topic.CAMERA, Topic.TRUST, Topic.VERDICT):
        void_work_under_way(topic, stream.pk)
    _end_alerts(stream)
    audit(by, f"Retired the stream {stream}.", stream.plant_id)


@transaction.atomic
def bring_back_stream(stream: Stream, by: str) -> None:
    if Stream.objects.filter(pk=stream.pk).exclude(retired_at=None).update(retired_at=None):
        audit(by, f"Brought back the stream {stream}.", stream.plant_id)
        announce(StreamBroughtBack(stream.pk))


def is_empty(stream: Stream) -> bool:
    """Tell whether deleting it would lose no photo, sample, model or belt reading."""
    records = (
        Frame.including_set_aside.filter(stream=stream),
        Sample.including_hidden.filter(stream=stream),
        stream.archives.all(),
        stream.checks.all(),
        stream.belt_minutes.all(),
        stream.training_runs.all(),
        stream.versions.exclude(number=0),
    )
    return not any(rows.exists() for rows in records)


@transaction.atomic
def delete_stream(stream: Stream, by: str) -> None:
    stream.plant.lock()
    stream.lock()
    if not is_empty(stream):
        message = _("{stream} has photos, samples or models, which are kept. Retire it instead.")
        raise BadInput(message.format(stream=stream))
    _end_alerts(stream)
    audit(by, f"Deleted the stream {stream}, which was empty.", stream.plant_id)
    announce(StreamDeleted(stream.pk, list(stream.statuses.values_list("pk", flat=True))))
    touch_all(stream.plant_id)
    stream.delete()


def _end_alerts(stream: Stream) -> None:
    """End those whose subject is the stream, a part of it, its cabinet or one of its batches."""
    running = Alert.objects.filter(plant=stream.plant_id, ended_at=None)
    is_own = Q(subject__in=[str(stream.pk), f"cabinet {stream.pk}"])
    is_own |= Q(subject__startswith=f"{stream.pk} ")
    # The subject of a damaged model's alert is a version, whose id may equal the stream's.
    for alert in running.filter(is_own).exclude(kind=Alert.Kind.MODEL):
        end_episode(alert.kind, alert.subject)
    of_batches = {f"batch {pk}" for pk in stream.batches.values_list("pk", flat=True)}
    for alert in running.filter(kind=Alert.Kind.LIMITS):
        if alert.subject in of_batches:
            end_episode(alert.kind, alert.subject)
