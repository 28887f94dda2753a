"""The part of a stream's page that keeps itself current."""

from datetime import timedelta
from enum import StrEnum
from typing import Any

from django.db.models import Max
from django.http import HttpRequest
from django.utils import timezone

from beltlab.estimates.camera_links import is_drawn, keep_drawing_outlines, link_of
from beltlab.estimates.models import Estimate
from beltlab.frames import intake
from beltlab.frames.models import CameraLink, Frame
from beltlab.reports.overview import OverviewRow, overview_rows
from beltlab.reports.stream_now import quantity_now
from beltlab.streams.models import Stream
from frontend.gallery import gallery_context

REDRAW_AFTER_S = 5
AGENT_SILENT_AFTER = timedelta(seconds=30)
LATEST_PHOTOS = 8


class PictureKind(StrEnum):
    DRAWN = "drawn"
    """By the worker that measured it."""
    BARE = "bare"
    VIEWER = "viewer"
    """Its overlay is made in the web process, so it is only for a picture that stays."""


def state_key(stream: Stream) -> str:
    """Name what the page shows. It changes with each estimate, and with time, so silence shows."""
    newest_id = Estimate.objects.filter(stream=stream).aggregate(newest=Max("pk"))["newest"]
    return f"{newest_id}-{int(timezone.now().timestamp()) // REDRAW_AFTER_S}"


def live_context(request: HttpRequest, stream: Stream) -> dict[str, Any]:
    """Give `parts/stream_now.html` all that it shows."""
    state = state_key(stream)
    now = timezone.now()
    link = link_of(stream)
    keep_drawing_outlines([stream.pk])
    rows = overview_rows(Stream.objects.filter(pk=stream.pk))
    agent_is_connected = link.agent_seen_at and now - link.agent_seen_at <= AGENT_SILENT_AFTER
    is_live = any(row.is_live for row in rows)
    is_busy = intake.is_busy(stream)

    frame = _frame_to_show(stream, rows)
    kind = _picture_kind(link, frame, keeps_changing=bool(is_live or is_busy or agent_is_connected))
    running = stream.batches.filter(ends_at=None).select_related("product__product")
    context = {
        "stream": stream,
        "state": state,
        "panels": [quantity_now(row) for row in rows],
        "batch": running.first(),
        "frame": link.picture_of if kind == PictureKind.DRAWN else frame,
        "picture_kind": kind,
        "is_live": any(row.shows_live for row in rows),
        "link": link,
        "agent_is_connected": agent_is_connected,
        "waiting": intake.waiting_jobs(stream).count(),
    }
    # Whoever drops photos in wants to see each one's result. A camera's would only race past.
    if not is_live or (frame and frame.time_source in Frame.UNTIMED):
        context |= gallery_context(request, stream.frames.all(), LATEST_PHOTOS) | {"earlier": None}
    return context


def _frame_to_show(stream: Stream, rows: list[OverviewRow]) -> Frame | None:
    """Pick the newest image that has been estimated, so that it belongs to the figures."""
    frames = stream.frames.exclude(image="")
    estimated_times = [row.latest.captured_at for row in rows if row.latest]
    if estimated_times:
        frames = frames.filter(captured_at__lte=max(estimated_times))
    return frames.order_by("-captured_at", "-pk").first()


def _picture_kind(link: CameraLink, frame: Frame | None, keeps_changing: bool) -> PictureKind:
    if not keeps_changing:
        return PictureKind.VIEWER
    if frame and is_drawn(link, frame):
        return PictureKind.DRAWN
    return PictureKind.BARE
