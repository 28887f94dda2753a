"""How a stream is doing right now: its camera, its agent, and its latest values."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import pairwise
from statistics import median_low
from typing import Any

import msgspec
from django.db.models import Q
from django.utils import timezone
from msgspec import Struct

from beltlab.badges import Badge
from beltlab.estimates import totals
from beltlab.estimates.camera_states import CameraState, camera_in_words
from beltlab.estimates.lumps import StoneAndLimit, stones_of, surface_row
from beltlab.estimates.models import Estimate, as_shown, of_record
from beltlab.frames.models import CameraLink, Frame
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.values.answers import Answer, Refused

RECENT_FRAMES = 12
FROZEN_AFTER = 3
"""Identical images in a row. A sensor's noise alone makes any two real ones differ."""
SILENT_AFTER = timedelta(minutes=2)
FLOW_OVER = timedelta(minutes=1)
WATCHING_LASTS = timedelta(seconds=40)
LUMP_HELD_FOR = timedelta(seconds=30)
"""From when it was found. A PLC that polls at least this often cannot miss a lump."""


@dataclass(frozen=True)
class CameraHealth:
    state: CameraState
    last_at: datetime | None = None
    usual_wait: timedelta | None = None

    @property
    def badge(self) -> Badge:
        return camera_in_words(self.state)


class SignalQuality(StrEnum):
    """How far a control system can rely on a value."""

    GOOD = "good"
    UNCERTAIN = "uncertain"
    BAD = "bad"


class LumpSignal(Struct, frozen=True, kw_only=True):
    """What the control room is told of lumps. No calibration has a part in it."""

    quality: SignalQuality
    captured_at: datetime
    """Of the lump that is held, or else of the latest frame."""
    limit_mm: float | None
    """The running product's largest size."""
    count: int
    """Frames with a lump in the running batch, without those that came late."""
    size_mm: float | None = None
    frame_id: int | None = None
    """These two are of the largest lump that is being held, if any."""


class LatestValue(Struct, frozen=True, kw_only=True):
    """A quantity's newest estimate."""

    quantity: str
    answer: Answer
    captured_at: datetime
    frame_id: int
    quality: SignalQuality
    kg_per_h: float | None
    """Over the last minute, for a mass whose flow is known."""
    stones: StoneAndLimit | None = None
    lump: LumpSignal | None = None
    """These two are for particle size."""

    def as_json(self) -> dict[str, Any]:
        fields = self.answer.as_json()
        fields |= {"captured_at": self.captured_at, "frame": self.frame_id, "quality": self.quality}
        if QUANTITIES[self.quantity].is_mass:
            fields["kg_per_h"] = self.kg_per_h
        if self.stones:
            fields["largest_mm"] = self.stones.largest_mm
        if self.lump:
            fields["lump"] = msgspec.to_builtins(self.lump)
        return fields


def is_silent(last_at: datetime, usual_wait: timedelta | None) -> bool:
    return bool(usual_wait and timezone.now() - last_at > max(SILENT_AFTER, 5 * usual_wait))


def health_of(recent: list[tuple[datetime, str, str]], is_belt: bool) -> CameraHealth:
    """From a stream's latest frames, newest first, each as its time, hash and trouble."""
    if not recent:
        return CameraHealth(CameraState.NONE)
    times, hashes, troubles = zip(*recent, strict=True)
    waits = [later - earlier for later, earlier in pairwise(times) if later > earlier]
    usual = median_low(waits) if waits else None
    streaming = is_belt and len(waits) >= 5 and usual is not None and usual < timedelta(minutes=10)
    if streaming and is_silent(times[0], usual):
        state = CameraState.SILENT
    elif trouble := next(
        (t for t in troubles[:3] if t and troubles[:4].count(t) * 2 >= len(troubles[:4])), ""
    ):
        state = CameraState(trouble)
    elif len(hashes) >= FROZEN_AFTER and len(set(hashes[:FROZEN_AFTER])) == 1:
        state = CameraState.FROZEN
    elif streaming:
        state = CameraState.FINE
    else:
        state = CameraState.IDLE
    return CameraHealth(state, times[0], usual if streaming else None)


def camera_health(stream: Stream) -> CameraHealth:
    recent = stream.frames.order_by("-captured_at").values_list("captured_at", "sha256", "trouble")
    return health_of(list(recent[:RECENT_FRAMES]), stream.adds_up)


def link_of(stream: Stream) -> CameraLink:
    return CameraLink.objects.defer("picture").get_or_create(stream=stream)[0]


def keep_drawing_outlines(stream: Stream) -> CameraLink:
    link, now = link_of(stream), timezone.now()
    if link.watched_until is None or link.watched_until < now + WATCHING_LASTS / 2:
        CameraLink.objects.filter(pk=link.pk).update(watched_until=now + WATCHING_LASTS)
    return link


def latest_values(stream: Stream) -> list[LatestValue]:
    """Give the newest estimate of each quantity that has one."""
    is_frozen = camera_health(stream).state == CameraState.FROZEN
    values = []
    for quantity in stream.quantities:
        estimate = of_record(stream, quantity).order_by("-captured_at").first()
        if estimate is None:
            continue
        kg_per_h = None
        if QUANTITIES[quantity].is_mass:
            kg_per_h = _flow(stream, estimate.captured_at)
        lump = None
        if QUANTITIES[quantity].is_curve:
            estimate.frame.stream = stream
            lump = _lump_signal(stream, estimate, is_frozen)
        latest = LatestValue(
            quantity=quantity,
            answer=as_shown(estimate.answer, stream.plant),
            captured_at=estimate.captured_at,
            frame_id=estimate.frame_id,
            quality=_quality(estimate.answer, is_frozen),
            kg_per_h=kg_per_h,
            stones=stones_of(estimate),
            lump=lump,
        )
        values.append(latest)
    return values


def _quality(answer: Answer, is_frozen: bool) -> SignalQuality:
    if isinstance(answer, Refused):
        return SignalQuality.BAD
    if answer.interval is None or is_frozen:
        return SignalQuality.UNCERTAIN
    return SignalQuality.GOOD


def _lump_signal(stream: Stream, latest: Estimate, is_frozen: bool) -> LumpSignal:
    batch = stream.batches.filter(ends_at=None).select_related("product").first()
    limit_mm = batch.product.largest_mm if batch and batch.product else None
    count = batch.lumps.filter(is_late=False).count() if batch else 0
    recent = stream.lumps.filter(is_late=False, found_at__gt=timezone.now() - LUMP_HELD_FOR)
    held = recent.select_related("frame").order_by("-size_mm", "pk").first()
    if held:
        return LumpSignal(
            quality=SignalQuality.GOOD,
            captured_at=held.frame.captured_at,
            limit_mm=held.limit_mm,
            count=count,
            size_mm=held.size_mm,
            frame_id=held.frame_id,
        )
    return LumpSignal(
        quality=_quality_of_outlines(latest, is_frozen),
        captured_at=latest.captured_at,
        limit_mm=limit_mm,
        count=count,
    )


def _quality_of_outlines(latest: Estimate, is_frozen: bool) -> SignalQuality:
    """Say whether a lump would have been seen. It would in a frame that only a model refused."""
    if latest.refused:
        row = surface_row(latest)
        if row is None or row.refusal:
            return SignalQuality.BAD
    if is_frozen:
        return SignalQuality.UNCERTAIN
    return SignalQuality.GOOD


def _flow(stream: Stream, until: datetime) -> float | None:
    """From the frames themselves: roll-ups follow a few seconds behind."""
    period = until - FLOW_OVER, until + timedelta(microseconds=1)
    try:
        return totals.mass_flow(stream, period, spans=()).kg_per_h
    except BadInput:
        return None


def hear_agent(stream: Stream, report: dict[str, Any], missing: list[int]) -> list[Frame]:
    """Notes its report, and gives the frames whose images the server wants from it."""
    CameraLink.objects.filter(pk=link_of(stream).pk).update(
        agent_seen_at=timezone.now(), agent_report=report
    )
    if missing:
        stream.frames.filter(pk__in=missing, image="").update(image_gone=True)
    return list(
        stream.frames.filter(Q(pinned=True, image="", image_gone=False)).order_by("-pk")[:100]
    )
