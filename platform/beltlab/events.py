"""What the apps tell each other. An app announces what has happened, and never what is to follow.

`pipeline/` says which jobs each event sets off. Announce an event in the transaction that makes
it true, so that the change and its jobs are stored together or not at all.
"""

from collections.abc import Callable, Collection
from datetime import datetime
from enum import Enum, auto
from typing import Any, TypeVar

from msgspec import Struct


class Event(Struct, frozen=True):
    pass


# Frames and their estimates


class Urgency(Enum):
    LIVE = auto()
    """Taken in the last seconds. Someone may be waiting for it."""
    LATE = auto()
    """From an agent's backlog."""
    ARCHIVE = auto()
    """An old photo, which can wait longest."""


class FramesArrived(Event, frozen=True):
    stream_id: int
    frame_ids: Collection[int]
    urgency: Urgency
    needs_outlining: bool
    """Their stones are yet to be outlined, which is slow and wants a GPU."""


class EstimatesOutdated(Event, frozen=True):
    """A first model, or a corrected set-up, has more to say about these frames."""

    stream_id: int
    frame_ids: Collection[int]
    needs_outlining: bool


class LongPastOutdated(Event, frozen=True):
    """The stream has very many estimates, of which some may be outdated."""

    stream_id: int


class EstimatesMisread(Event, frozen=True):
    """They come from the model of a material that, as is now known, was not on the belt."""

    stream_id: int
    estimate_ids: Collection[int]


class LumpsOutdated(Event, frozen=True):
    """Their batch has been mended, so they may lie in another one, or be no lumps."""

    stream_id: int
    lump_ids: Collection[int]


class EstimatesRecorded(Event, frozen=True):
    window_sample_ids: Collection[int]
    """The samples whose time windows hold any of the frames."""
    coded_frame_ids: Collection[int]
    """The frames that name a sample's code."""


class ReadingsArrived(Event, frozen=True):
    window_sample_ids: Collection[int]
    """The samples in whose time windows they lie."""


class MinutesMarkedStale(Event, frozen=True):
    stream_id: int


class RollupsUpdated(Event, frozen=True):
    stream_id: int
    has_more_stale: bool
    batch_ids: Collection[int]


class ThinningDue(Event, frozen=True):
    """The stream may hold frames that its rule thins."""

    stream_id: int


class RetentionDue(Event, frozen=True):
    """The stream may hold images that its rule no longer keeps."""

    stream_id: int


class OldImagesUnmeasured(Event, frozen=True):
    """Images that the stream's rule no longer keeps have given only a sketch so far."""

    stream_id: int


# The lab


class SamplesChanged(Event, frozen=True):
    """They have other results, other frames or another purpose."""

    sample_ids: Collection[int]


class ManySamplesChanged(Event, frozen=True):
    """As `SamplesChanged`, but they are a part of so many that live frames go first."""

    sample_ids: Collection[int]


class PostingAbandoned(Event, frozen=True):
    """It will never be published, and has rows left to clear away."""

    posting_id: int


class SamplesCompared(Event, frozen=True):
    stream_ids: Collection[int]
    unmeasured_sample_ids: Collection[int]
    """Their frames lack the outlines that their model version reads, or have only a sketch."""
    sample_ids: Collection[int]


class TrustAssessed(Event, frozen=True):
    stream_id: int


# What people set up


class SetupChanged(Event, frozen=True):
    stream_id: int


class ScaleMoved(Event, frozen=True):
    """A set-up for the past gives another travel time to the belt scale."""

    stream_id: int


class CabinetChecked(Event, frozen=True):
    """Its reference piece has been named, corrected or photographed."""

    stream_id: int
    concerns_frames: bool
    """Frames that are stored already are read otherwise now."""


class OutlineWeightsChanged(Event, frozen=True):
    stream_id: int


class MatchingChanged(Event, frozen=True):
    """Something has changed that decides which frames a sample has, or what its result means."""

    stream_id: int


class QuantityAdded(Event, frozen=True):
    stream_id: int


class StreamBroughtBack(Event, frozen=True):
    """It was retired, and is watched again."""

    stream_id: int


class StreamDeleted(Event, frozen=True):
    """It was empty."""

    stream_id: int
    status_ids: Collection[int]


class CalendarChanged(Event, frozen=True):
    """Their plant has another time zone, or other shifts."""

    stream_ids: Collection[int]


class RegroupingAdvanced(Event, frozen=True):
    """Some of a stream's past is still grouped by an old calendar."""

    stream_id: int


class BatchChanged(Event, frozen=True):
    """A batch has started or ended, or has been mended."""

    stream_id: int
    batch_id: int


class ErasingAdvanced(Event, frozen=True):
    """An organisation that is being deleted has more rows."""

    organisation_id: int


class AutomationChanged(Event, frozen=True):
    """Someone has set whether the stream trains and promotes by itself."""

    stream_id: int


# Training


class ScaleAwaitsLook(Event, frozen=True):
    """A mass stream has minutes that may become samples of its belt scale."""

    stream_id: int


class RunQueued(Event, frozen=True):
    run_id: int


class RunWentLive(Event, frozen=True):
    """Its version is live without a challenge. The run is still open."""

    run_id: int
    stream_id: int


class RunEnded(Event, frozen=True):
    stream_id: int
    quantity: str


class DamagedModelGone(Event, frozen=True):
    """A live model that could not be read has been restored, or replaced."""

    stream_id: int
    version_id: int


class VersionDeployed(Event, frozen=True):
    stream_id: int
    is_live: bool
    """Or else it stands by as the challenger."""


class ChallengerNamed(Event, frozen=True):
    version_id: int


class ReplayEnded(Event, frozen=True):
    stream_id: int
    quantity: str


class VersionPromoted(Event, frozen=True):
    stream_id: int
    quantity: str
    is_first: bool


class RenewalAdvanced(Event, frozen=True):
    """Some of a stream's samples have been outlined anew, and others are left."""

    stream_id: int


class ReprocessingDue(Event, frozen=True):
    """It has been started, or has frames left."""

    reprocessing_id: int
    stream_id: int


# Telling people


class DeliveriesCreated(Event, frozen=True):
    delivery_ids: Collection[int]
    by_webhook: bool
    """Or else by mail."""


class DeliveriesPostponed(Event, frozen=True):
    delivery_ids: Collection[int]
    by_webhook: bool
    until: datetime


class ReportAwaitsMailing(Event, frozen=True):
    report_id: int


SomeEvent = TypeVar("SomeEvent", bound=Event)
Handler = Callable[[SomeEvent], None]

_handlers: dict[type[Event], Handler[Any]] = {}


def on(event_type: type[SomeEvent]) -> Callable[[Handler[SomeEvent]], Handler[SomeEvent]]:
    """Make the decorated function the one handler of that event."""

    def register(handler: Handler[SomeEvent]) -> Handler[SomeEvent]:
        _handlers[event_type] = handler
        return handler

    return register


def announce(event: Event) -> None:
    """Call the event's handler in `pipeline/`, at once. It only writes job rows."""
    _handlers[type(event)](event)
