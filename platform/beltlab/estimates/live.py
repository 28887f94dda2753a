"""How a stream is doing right now: its camera, its agent, and its latest values."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from statistics import median_low
from typing import Any

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from beltlab.estimates import totals
from beltlab.frames.models import CameraLink, Frame
from beltlab.streams.models import QuantityName, Stream
from estimators.errors import BadInput

RECENT_FRAMES = 12
FROZEN_AFTER = 3
"""Identical images in a row. A sensor's noise alone makes any two real ones differ."""
SILENT_AFTER = timedelta(minutes=2)
FLOW_OVER = timedelta(minutes=1)
WATCHING_LASTS = timedelta(seconds=40)

HEALTH = {
    "fine": ("good", _("Camera is fine")),
    "idle": ("open", _("Photos on demand")),
    "none": ("open", _("No frame yet")),
    "silent": ("bad", _("Camera is silent")),
    "frozen": ("bad", _("Camera is frozen: it repeats one image")),
    "dark": ("bad", _("Camera is dark")),
    "bright": ("bad", _("Camera is overexposed")),
    "covered": ("bad", _("Lens is covered")),
    "blurred": ("bad", _("Camera is blurred")),
}


@dataclass(frozen=True)
class Health:
    state: str
    last_at: datetime | None = None
    usual_wait: timedelta | None = None

    @property
    def verdict(self) -> tuple[str, str]:
        style, words = HEALTH[self.state]
        return style, str(words)


def is_silent(last_at: datetime, usual_wait: timedelta | None) -> bool:
    return bool(usual_wait and timezone.now() - last_at > max(SILENT_AFTER, 5 * usual_wait))


def health_of(recent: list[tuple[datetime, str, str]], is_belt: bool) -> Health:
    """From a stream's latest frames, newest first, each as its time, hash and trouble."""
    if not recent:
        return Health("none")
    times, hashes, troubles = zip(*recent, strict=True)
    waits = [later - earlier for later, earlier in pairwise(times) if later > earlier]
    usual = median_low(waits) if waits else None
    streaming = is_belt and len(waits) >= 5 and usual is not None and usual < timedelta(minutes=10)
    if streaming and is_silent(times[0], usual):
        state = "silent"
    elif trouble := next(
        (t for t in troubles[:3] if t and troubles[:4].count(t) * 2 >= len(troubles[:4])), ""
    ):
        state = trouble
    elif len(hashes) >= FROZEN_AFTER and len(set(hashes[:FROZEN_AFTER])) == 1:
        state = "frozen"
    else:
        state = "fine" if streaming else "idle"
    return Health(state, times[0], usual if streaming else None)


def health(stream: Stream) -> Health:
    recent = stream.frames.order_by("-captured_at").values_list("captured_at", "sha256", "trouble")
    return health_of(list(recent[:RECENT_FRAMES]), stream.adds_up)


def link_of(stream: Stream) -> CameraLink:
    return CameraLink.objects.defer("picture").get_or_create(stream=stream)[0]


def watch(stream: Stream) -> CameraLink:
    link, now = link_of(stream), timezone.now()
    if link.watched_until is None or link.watched_until < now + WATCHING_LASTS / 2:
        CameraLink.objects.filter(pk=link.pk).update(watched_until=now + WATCHING_LASTS)
    return link


def latest_values(stream: Stream) -> dict[str, dict[str, Any]]:
    """For each quantity, its newest estimate with a `quality`: good, uncertain or bad."""
    found, is_frozen = {}, health(stream).state == "frozen"
    for quantity in stream.quantities:
        if (
            estimate := totals.of_record(stream, quantity).order_by("-captured_at").first()
        ) is None:
            continue
        estimate.stream, time = stream, estimate.captured_at
        sure = estimate.answer.get("interval") is not None and not is_frozen
        quality = "bad" if estimate.refused else "good" if sure else "uncertain"
        found[quantity] = estimate.shown | {
            "captured_at": time,
            "frame": estimate.frame_id,
            "quality": quality,
        }
        if quantity == QuantityName.MASS:
            found[quantity]["kg_per_h"] = _flow(stream, time)
    return found


def _flow(stream: Stream, until: datetime) -> float | None:
    """From the frames themselves: roll-ups follow a few seconds behind."""
    period = until - FLOW_OVER, until + timedelta(microseconds=1)
    try:
        return float(totals.mass_flow(stream, period, spans=())["kg_per_h"])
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
