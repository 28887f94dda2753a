"""What is watched of a camera between lab results: its state, its images and its silence."""

from datetime import datetime, timedelta

from django.db.models import OuterRef, QuerySet, Subquery
from django.urls import reverse
from django.utils import timezone

from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import end_episode, start_episode
from beltlab.alerts.models import Alert
from beltlab.estimates import camera_health
from beltlab.estimates.camera_states import CameraState
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.quality.image_drift import odd_trait
from beltlab.quality.models import StreamStatus
from beltlab.quality.statuses import end_alert, start_alert, status_of
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Stream
from beltlab.streams.periods import shift_of

SILENCE_IS_NEWS_FOR = timedelta(days=1)
"""A camera whose last frame is older than this was not running when anyone was watching."""


def check_camera(stream_ids: list[int]) -> Commit:
    """Note the camera's state in the stream's status, and whether its images have changed."""
    (stream_id,) = stream_ids
    revisions = read_revisions(Topic.CAMERA, stream_ids)
    stream = Stream.objects.select_related("plant").get(pk=stream_id)
    health = camera_health.camera_health(stream)
    statuses = [status_of(stream, quantity) for quantity in stream.quantities]
    for status in statuses:
        status.health = health.state
        status.usual_wait = health.usual_wait
        version = DeploymentHistory(stream, status.quantity).trained_version_at(timezone.now())
        status.odd_trait = odd_trait(version, status.odd_trait) if version else ""

    def commit() -> None:
        stream.lock()
        revisions.advance()
        for status in statuses:
            status.save(update_fields=["health", "usual_wait", "odd_trait"])
            _alert_changed_images(status)
        if health.state != CameraState.SILENT:
            end_episode(Alert.Kind.SILENT, str(stream.pk))

    return commit


def _alert_changed_images(status: StreamStatus) -> None:
    if not status.odd_trait:
        end_alert(status, Alert.Kind.IMAGES)
        return
    title = f"its images have changed in {status.odd_trait}"
    advice = "Check the lamp, the lens and the material, and take a sample."
    path = reverse("stream", args=[status.stream_id])
    start_alert(status, Alert.Kind.IMAGES, title, advice, path)


def last_frame_at(frames: QuerySet[Frame], stream_field: str) -> Subquery:
    """Make a subquery for the time of the newest frame of the outer query's stream."""
    own = frames.filter(stream=OuterRef(stream_field))
    return Subquery(own.order_by("-captured_at").values("captured_at")[:1])


def alert_silent_cameras() -> None:
    """Start an alert for each belt, in any tenant, whose frames have stopped coming."""
    now = timezone.now()
    streaming = StreamStatus.across_tenants.exclude(usual_wait=None).select_related("stream__plant")
    for status in streaming.annotate(last_at=last_frame_at(Frame.across_tenants.all(), "stream")):
        last_at: datetime | None = status.last_at
        if last_at is None or now - last_at >= SILENCE_IS_NEWS_FOR:
            continue
        if camera_health.is_silent(last_at, status.usual_wait):
            with tenant(status.organisation_id):
                _alert_silence(status.stream, last_at)


def _alert_silence(stream: Stream, last_at: datetime) -> None:
    plant = stream.plant
    shifts = list(plant.shifts.all())
    # Outside a plant's shifts, if it has any, a belt is expected to stand.
    if shifts and not shift_of(timezone.now() - camera_health.SILENT_AFTER, plant.zone, shifts):
        return
    if not stream.frames.filter(captured_at=last_at, archive=None).exists():
        return
    start_episode(
        Alert.Kind.SILENT,
        str(stream.pk),
        plant.pk,
        f"{plant}, {stream}: the camera is silent",
        f"Its last frame is from {last_at.astimezone(plant.zone):%-d %b %Y, %H:%M %Z}.",
        reverse("live", args=[stream.pk]),
    )
