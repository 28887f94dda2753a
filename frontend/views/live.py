"""A stream as it is this second."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import cache_control

from beltlab.accounts.access import Access
from beltlab.estimates.camera_health import camera_health
from beltlab.estimates.camera_links import keep_drawing_outlines, link_of
from beltlab.estimates.models import of_record
from beltlab.frames.intake import waiting_jobs
from beltlab.frames.models import CameraLink, Frame
from beltlab.quality.live import LatestValue, latest_values
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.series import recent
from beltlab.streams.models import Stream
from frontend.pages import page
from frontend.shown_estimates import ShownCurve, shown_curve

TREND_FRAMES = 300
REDRAW_AFTER_S = 5
AGENT_SILENT_AFTER = timedelta(seconds=30)
DRAWN_PICTURE_LASTS = timedelta(seconds=10)


@dataclass(frozen=True)
class LivePanel:
    """One quantity of the stream."""

    latest: LatestValue
    curve: ShownCurve | None
    trend: Chart | None


@page
def live(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Show the page. It then polls with `after`, and gets its changing part when that is due."""
    stream = access.get(Stream, pk)
    now = timezone.now()
    link = link_of(stream)
    keep_drawing_outlines(link)
    newest = of_record(stream, stream.quantities[0]).order_by("-captured_at").first()
    # The state changes with each estimate, and with time, so that a silent camera shows too.
    newest_id = newest.pk if newest else None
    state = f"{newest_id}-{int(now.timestamp()) // REDRAW_AFTER_S}"
    state_already_shown = request.GET.get("after")
    if state_already_shown == state:
        return HttpResponse(status=204)

    frame = _latest_with_image(stream, until=newest.captured_at if newest else now)
    is_drawn = _has_fresh_picture(link, frame)
    lag_s = None
    if newest:
        lag_s = max((now - newest.captured_at).total_seconds(), 0)
    context = {
        "stream": stream,
        "state": state,
        "health": camera_health(stream),
        "link": link,
        "agent_is_silent": _is_agent_silent(link, now),
        "lag_s": lag_s,
        "waiting": waiting_jobs(stream).count(),
        "frame": link.picture_of if is_drawn else frame,
        "is_drawn": is_drawn,
        "panels": [_live_panel(stream, latest) for latest in latest_values(stream)],
    }
    template = "parts/live.html" if "after" in request.GET else "live.html"
    return render(request, template, context)


def _latest_with_image(stream: Stream, until: datetime) -> Frame | None:
    frames = stream.frames.exclude(image="").filter(captured_at__lte=until)
    return frames.order_by("-captured_at").first()


def _has_fresh_picture(link: CameraLink, frame: Frame | None) -> bool:
    """Tell whether the picture with outlines drawn in is recent enough to stand for the frame."""
    if frame is None or link.picture_of is None:
        return False
    return frame.captured_at - link.picture_of.captured_at < DRAWN_PICTURE_LASTS


def _is_agent_silent(link: CameraLink, now: datetime) -> bool:
    if link.agent_seen_at is None:
        return False
    return now - link.agent_seen_at > AGENT_SILENT_AFTER


def _live_panel(stream: Stream, latest: LatestValue) -> LivePanel:
    estimates = of_record(stream, latest.quantity).filter(refused=False).order_by("-captured_at")
    points = list(estimates.values_list("captured_at", "answer")[:TREND_FRAMES])
    trend = recent(latest.quantity, points, stream.plant) if len(points) > 1 else None
    return LivePanel(latest, shown_curve(latest.answer), trend)


@cache_control(private=True, max_age=60)
@page
def picture(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Send the latest picture with outlines drawn in. It is empty until there is one."""
    links = CameraLink.objects.filter(stream=access.get(Stream, pk))
    jpeg = links.values_list("picture", flat=True).first()
    return HttpResponse(bytes(jpeg or b""), "image/jpeg")
