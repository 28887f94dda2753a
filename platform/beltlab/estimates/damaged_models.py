"""The alert that a model's file cannot be read, and noticing when a sound model is there again.

Meanwhile frames are measured and refused (`recording.py`). No older version steps in by itself,
since it was replaced for a reason.
"""

from functools import partial

from django.db.models import Max, QuerySet
from django.urls import reverse

from beltlab.alerts.episodes import end_episode, start_episode, title_at
from beltlab.alerts.models import Alert
from beltlab.estimates.columns import unpack_tally
from beltlab.estimates.rollups import mark_stale_in_steps
from beltlab.events import DamagedModelGone, announce
from beltlab.jobs.kinds import Commit, nothing_to_commit
from beltlab.languages.messages import English, phrase
from beltlab.registry.deployments import DeploymentHistory
from beltlab.registry.models import Deployment, ModelVersion
from beltlab.registry.versions import has_sound_file
from beltlab.streams.models import Stream
from estimators.quantities import QUANTITIES


def alert_damaged(version: ModelVersion) -> None:
    """Start the version's alert, unless it is running or the version answers for no new frame."""
    if not _is_live(version):
        return
    stream = version.stream
    title = phrase(
        "version {number} of its model ({quantity}) is damaged",
        number=version.number,
        quantity=English(QUANTITIES[version.quantity].label),
    )
    detail = phrase(
        "Its file {file} cannot be read. Frames are kept, and are estimated once the file is "
        "restored from a backup, or another version is live.",
        file=version.file.name,
    )
    start_episode(
        Alert.Kind.MODEL,
        str(version.pk),
        stream.plant_id,
        title_at(stream.plant, stream, what=title),
        detail,
        reverse("stream", args=[stream.pk]),
    )


def has_damaged_model(stream: Stream) -> bool:
    """Tell whether the alert is running for any of its versions."""
    subjects = [str(version_id) for version_id in stream.versions.values_list("pk", flat=True)]
    return Alert.objects.filter(kind=Alert.Kind.MODEL, subject__in=subjects, ended_at=None).exists()


def versions_with_alert() -> QuerySet[ModelVersion]:
    """Find them in all tenants."""
    alerts = Alert.across_tenants.filter(kind=Alert.Kind.MODEL, ended_at=None)
    version_ids = [int(alert.subject) for alert in alerts]
    return ModelVersion.across_tenants.filter(pk__in=version_ids)


def versions_last_made_live() -> QuerySet[ModelVersion]:
    """Find, in all tenants, that of each stream in use, quantity and material."""
    live = Deployment.across_tenants.filter(role=Deployment.Role.LIVE, stream__retired_at=None)
    last_ids = live.values("stream", "quantity", "material").annotate(last=Max("pk")).values("last")
    version_ids = live.filter(pk__in=last_ids).values("version")
    return ModelVersion.across_tenants.filter(pk__in=version_ids).exclude(file="")


def try_model(version_ids: list[int]) -> Commit:
    """Read the version's file. Start its alert, or end that if it is restored or replaced."""
    version = ModelVersion.objects.get(pk=version_ids[0])
    if _is_live(version) and not has_sound_file(version):
        return partial(alert_damaged, version)
    if not Alert.objects.filter(kind=Alert.Kind.MODEL, subject=version.pk, ended_at=None).exists():
        return nothing_to_commit

    def commit() -> None:
        # With the lock, a frame that is being refused is caught up, or starts the alert anew.
        version.stream.lock()
        end_episode(Alert.Kind.MODEL, str(version.pk))
        announce(DamagedModelGone(version.stream_id, version.pk))

    return commit


def restore_curves(version_ids: list[int]) -> Commit:
    """Have the roll-ups built again that got no curve because the version could not be read."""
    version = ModelVersion.objects.get(pk=version_ids[0])
    if not QUANTITIES[version.quantity].is_curve or not has_sound_file(version):
        return nothing_to_commit
    rollups = version.stream.rollups.filter(quantity=version.quantity)
    without_curve = rollups.exclude(summary__has_key="curve")
    starts = []
    for starts_at, packed in without_curve.values_list("starts_at", "tally").iterator():
        if any(surface.version_id == version.pk for surface in unpack_tally(packed).surfaces):
            starts.append(starts_at)
    # All that contains a stale minute is built again.
    mark_stale_in_steps(version.stream, starts)
    return nothing_to_commit


def _is_live(version: ModelVersion) -> bool:
    history = DeploymentHistory(version.stream, version.quantity)
    return any(history.live(material_id) == version for material_id in history.materials)
