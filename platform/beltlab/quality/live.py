"""A stream's latest values, for the control room."""

from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.utils import timezone
from msgspec import Struct

from beltlab.agent_messages import LumpSignal, SignalQuality
from beltlab.estimates import totals
from beltlab.estimates.camera_health import camera_health
from beltlab.estimates.camera_states import CameraState
from beltlab.estimates.live_scale import t_per_h_now
from beltlab.estimates.lumps import StoneAndLimit, stone_and_limit_of, surface_row
from beltlab.estimates.models import Estimate, as_shown, of_record
from beltlab.estimates.summarising import MOST_UNMEASURED
from beltlab.quality.distrust import TrustHistory
from beltlab.quality.findings import Trust
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from estimators.quantities import QUANTITIES
from estimators.values.answers import Answer, Refused

FLOW_OVER = timedelta(minutes=1)
LUMP_HELD_FOR = timedelta(seconds=30)
"""From when it was found. A PLC that polls at least this often cannot miss a lump."""


class LatestValue(Struct, frozen=True, kw_only=True):
    """A quantity's newest estimate."""

    quantity: str
    answer: Answer
    captured_at: datetime
    frame_id: int
    quality: SignalQuality
    kg_per_h: float | None
    """Over the last minute, for a mass whose flow is known."""
    distrust: Trust | None = None
    """Why the model is not to be trusted, if so."""
    stones: StoneAndLimit | None = None
    lump: LumpSignal | None = None
    t_per_h: float | None = None
    """By the belt scale, over the last minute. These three are for particle size."""

    def as_json(self) -> dict[str, Any]:
        """Give it as the heartbeat's answer has it, for `LatestAmount` or `LatestCurve`."""
        fields = self.answer.as_json()
        fields |= {"captured_at": self.captured_at, "frame": self.frame_id, "quality": self.quality}
        if self.distrust:
            fields["distrust"] = self.distrust
        if QUANTITIES[self.quantity].is_mass:
            fields["kg_per_h"] = self.kg_per_h
        if self.t_per_h is not None:
            fields["t_per_h"] = self.t_per_h
        if self.stones:
            fields["largest_mm"] = self.stones.largest_mm
        if self.lump:
            fields["lump"] = msgspec.to_builtins(self.lump)
        return fields


def latest_values(stream: Stream) -> list[LatestValue]:
    """Give the newest estimate of each quantity that has one."""
    is_frozen = camera_health(stream).state == CameraState.FROZEN
    values = []
    for name in stream.quantities:
        estimate = of_record(stream, name).order_by("-captured_at").first()
        if estimate:
            values.append(_latest_value(stream, estimate, is_frozen))
    return values


def _latest_value(stream: Stream, estimate: Estimate, is_frozen: bool) -> LatestValue:
    quantity = QUANTITIES[estimate.quantity]
    kg_per_h = None
    if quantity.is_mass:
        kg_per_h = _recent_kg_per_h(stream, estimate.captured_at)
    lump = None
    t_per_h = None
    if quantity.is_curve:
        estimate.frame.stream = stream  # Saves fetching it again.
        lump = _lump_signal(stream, estimate, is_frozen)
        t_per_h = t_per_h_now([stream.pk]).get(stream.pk)
    distrust = None
    if not estimate.refused:
        distrust = TrustHistory(stream, quantity.name).distrust_of_latest(estimate)
    return LatestValue(
        quantity=quantity.name,
        answer=as_shown(estimate.answer, stream.plant),
        captured_at=estimate.captured_at,
        frame_id=estimate.frame_id,
        quality=_quality(estimate.answer, is_frozen, distrust),
        distrust=distrust,
        kg_per_h=kg_per_h,
        stones=stone_and_limit_of(estimate),
        lump=lump,
        t_per_h=t_per_h,
    )


def _quality(answer: Answer, is_frozen: bool, distrust: Trust | None) -> SignalQuality:
    if isinstance(answer, Refused):
        return SignalQuality.BAD
    if answer.interval is None or is_frozen or distrust:
        return SignalQuality.UNCERTAIN
    return SignalQuality.GOOD


def _lump_signal(stream: Stream, latest: Estimate, is_frozen: bool) -> LumpSignal:
    batch = stream.batches.filter(ends_at=None).select_related("product").first()
    limit_mm = None
    if batch and batch.product:
        limit_mm = batch.product.largest_mm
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


def _recent_kg_per_h(stream: Stream, until: datetime) -> float | None:
    """Work out the flow from the frames themselves: roll-ups follow a few seconds behind."""
    period = (until - FLOW_OVER, until + timedelta(microseconds=1))
    try:
        flow = totals.mass_flow(stream, period, spans=())
    except BadInput:
        return None
    # Refused frames are often the heavy ones. Without them, the rate would read low in silence.
    doubtful_pct = flow.time.not_measured_pct + flow.time.disputed_pct
    if doubtful_pct > MOST_UNMEASURED * (100 - flow.time.no_camera_pct):
        return None
    return flow.kg_per_h
