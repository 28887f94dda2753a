"""What is watched of a camera between lab results: its state, its images and its silence."""

from datetime import datetime, timedelta

from django.db.models import OuterRef, QuerySet, Subquery
from django.urls import reverse
from django.utils import timezone

from beltlab.accounts.models import Plant
from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.estimates import camera_health
from beltlab.estimates.camera_health import CameraHealth
from beltlab.estimates.camera_states import CameraState, camera_message
from beltlab.frames.models import Frame
from beltlab.jobs.kinds import Commit
from beltlab.jobs.revisions import Topic, read_revisions
from beltlab.languages.messages import English, Moment, joined, phrase
from beltlab.quality.image_drift import odd_trait
from beltlab.quality.models import StreamStatus
from beltlab.quality.statuses import end_alert, start_alert, status_of
from beltlab.registry.deployments import DeploymentHistory
from beltlab.streams.models import Stream
from beltlab.streams.periods import shift_of

NEWS_FOR = timedelta(days=1)
"""A frame that is older than this says nothing of the camera of today."""
BAD_FRAMES_ON_BELT = 3
BAD_FRAMES_ELSEWHERE = 6
"""An alert takes this many. Whoever takes single photos sees each refusal, and tries again."""


def check_camera(stream_ids: list[int]) -> Commit:
    """Note the camera's state in the stream's status, and start or end its alerts."""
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
        _alert_bad_camera(stream, health)

    return commit


def _alert_bad_camera(stream: Stream, health: CameraHealth) -> None:
    """Keep one alert for all that can be wrong with the picture, until it is good again."""
    if health.has_recovered:
        end_episode(Alert.Kind.CAMERA, str(stream.pk))
        return
    if not _is_news(stream, health):
        return
    unfit = phrase(
        "{bad} of its latest {count} frames are unfit.",
        bad=len(health.bad_frames),
        count=len(health.recent),
    )
    cause = None
    if health.usual_refusal:
        reason = English(health.usual_refusal.removesuffix("."))
        cause = phrase("The usual reason: {reason}.", reason=reason)
    start_episode(
        Alert.Kind.CAMERA,
        str(stream.pk),
        stream.plant_id,
        title_at(stream.plant, stream, what=camera_message(health.state)),
        joined(unfit, cause),
        reverse("live", args=[stream.pk]),
    )


def _is_news(stream: Stream, health: CameraHealth) -> bool:
    """Tell whether a camera that is at work gives a bad picture, with nobody there to see it."""
    if stream.retired_at or not health.state.is_trouble or health.state == CameraState.SILENT:
        return False
    now = timezone.now()
    witnesses = [
        frame
        for frame in health.bad_frames
        if frame.is_from_camera and now - frame.captured_at < NEWS_FOR
    ]
    least = BAD_FRAMES_ON_BELT if stream.is_belt else BAD_FRAMES_ELSEWHERE
    return len(witnesses) >= least and _is_at_work(stream.plant, witnesses[0].captured_at)


def _is_at_work(plant: Plant, time: datetime) -> bool:
    """Tell whether the plant works then. Outside its shifts, belts stand and lamps are off."""
    shifts = list(plant.shifts.all())
    return not shifts or shift_of(time, plant.zone, shifts) is not None


def _alert_changed_images(status: StreamStatus) -> None:
    if not status.odd_trait:
        end_alert(status, Alert.Kind.IMAGES)
        return
    title = phrase("its images have changed in {trait}", trait=English(status.odd_trait))
    advice = phrase("Check the lamp, the lens and the material, and take a sample.")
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
        if last_at is None or now - last_at >= NEWS_FOR:
            continue
        if camera_health.is_silent(last_at, status.usual_wait):
            with tenant(status.organisation_id):
                _alert_silence(status.stream, last_at)


def _alert_silence(stream: Stream, last_at: datetime) -> None:
    plant = stream.plant
    if stream.retired_at:
        return
    if not _is_at_work(plant, timezone.now() - camera_health.SILENT_AFTER):
        return
    if not stream.frames.filter(captured_at=last_at, archive=None).exists():
        return
    start_episode(
        Alert.Kind.SILENT,
        str(stream.pk),
        plant.pk,
        title_at(plant, stream, what=phrase("the camera is silent")),
        phrase("Its last frame is from {time}.", time=Moment(last_at, plant.time_zone)),
        reverse("live", args=[stream.pk]),
    )
