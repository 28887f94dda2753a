"""The alert that the server's disk is filling."""

from django.core.files.storage import default_storage
from django.db import transaction
from django.urls import reverse

from beltlab.accounts.tenancy import tenant
from beltlab.alerts.episodes import end_episode, start_episode
from beltlab.alerts.models import Alert
from beltlab.estimates.storage_projection import projection
from beltlab.languages.messages import phrase
from beltlab.streams.models import Stream

WARNING_DAYS = 7
LEAST_FREE_SHARE = 0.05


def watch_storage() -> None:
    """Start or end the alert in each organisation. None learns what the others store."""
    disk = getattr(default_storage, "disk", None)
    if disk is None:
        return
    free_bytes, size_bytes = disk()
    streams = list(Stream.across_tenants.all())
    filled_a_day = sum(_share_filled_a_day(stream) for stream in streams)
    is_filling = free_bytes < LEAST_FREE_SHARE * size_bytes or filled_a_day * WARNING_DAYS > 1
    # The alert ends only at twice the margin, so that it does not flicker.
    has_room = free_bytes > 2 * LEAST_FREE_SHARE * size_bytes
    is_well = has_room and filled_a_day * 2 * WARNING_DAYS < 1

    one_stream_each = {stream.organisation_id: stream for stream in streams}
    for organisation_id, stream in one_stream_each.items():
        with tenant(organisation_id), transaction.atomic():
            if is_filling:
                _alert_filling(stream)
            elif is_well:
                end_episode(Alert.Kind.STORAGE, "disk")


def _share_filled_a_day(stream: Stream) -> float:
    """Give the share of the free space that the stream's images take each day."""
    with tenant(stream.organisation_id):
        days = projection(stream).days_until_full
    if days is None:
        return 0
    return 1 / max(days, 1e-9)


def _alert_filling(stream: Stream) -> None:
    start_episode(
        Alert.Kind.STORAGE,
        "disk",
        None,
        phrase("The server's disk is filling"),
        phrase("Set a rule for keeping images, or ask the operator for more space."),
        reverse("stream-setup", args=[stream.pk], fragment="keeping"),
    )
