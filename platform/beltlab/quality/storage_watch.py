"""The alert that the server's disk is filling."""

from django.core.files.storage import default_storage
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
    """Start or end the alert in each organisation.

    A nearly full disk concerns them all. The forecast goes by an organisation's own streams, so
    that none learns what the others store.
    """
    disk = getattr(default_storage, "disk", None)
    if disk is None:
        return
    free_bytes, size_bytes = disk()
    for organisation_id in set(Stream.across_tenants.values_list("organisation", flat=True)):
        with tenant(organisation_id):
            _watch_own_streams(free_share=free_bytes / size_bytes)


def _watch_own_streams(free_share: float) -> None:
    filled_by_stream = {stream: _share_filled_a_day(stream) for stream in Stream.objects.all()}
    if not filled_by_stream:
        return
    filled_a_day = sum(filled_by_stream.values())
    if free_share < LEAST_FREE_SHARE or filled_a_day * WARNING_DAYS > 1:
        _alert_filling(max(filled_by_stream, key=lambda stream: filled_by_stream[stream]))
    # The alert ends only at twice the margin, so that it does not flicker.
    elif free_share > 2 * LEAST_FREE_SHARE and filled_a_day * 2 * WARNING_DAYS < 1:
        end_episode(Alert.Kind.STORAGE, "disk")


def _share_filled_a_day(stream: Stream) -> float:
    """Give the share of the free space that the stream's images take each day."""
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
