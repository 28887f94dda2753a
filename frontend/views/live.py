"""A stream as it is this second."""

from datetime import timedelta

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.cache import cache_control

from beltlab.accounts.access import Access
from beltlab.estimates.live import camera_health, keep_drawing_outlines, latest_values
from beltlab.estimates.models import of_record
from beltlab.frames.intake import waiting
from beltlab.frames.models import CameraLink
from beltlab.reports.charts.parts import Chart
from beltlab.reports.charts.series import recent
from beltlab.streams.models import Stream
from frontend.pages import page
from frontend.views.frames import curve_of

TREND_FRAMES = 300
REDRAW_AFTER_S = 5
AGENT_SILENT_AFTER = timedelta(seconds=30)


@page
def live(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream, now = access.get(Stream, pk), timezone.now()
    link = keep_drawing_outlines(stream)
    newest = of_record(stream, stream.quantities[0]).order_by("-captured_at").first()
    state = f"{newest and newest.pk}-{int(now.timestamp()) // REDRAW_AFTER_S}"
    if request.GET.get("after") == state:
        return HttpResponse(status=204)
    with_image = stream.frames.filter(
        ~Q(image=""), captured_at__lte=newest.captured_at if newest else now
    )
    frame = with_image.order_by("-captured_at").first()
    is_fresh = (
        frame
        and link.picture_of
        and frame.captured_at - link.picture_of.captured_at < timedelta(seconds=10)
    )
    panels = [
        {
            "latest": latest,
            "curve": curve_of(latest.answer),
            "trend": _trend(stream, latest.quantity),
        }
        for latest in latest_values(stream)
    ]
    context = {
        "stream": stream,
        "state": state,
        "health": camera_health(stream),
        "link": link,
        "agent_is_silent": link.agent_seen_at and now - link.agent_seen_at > AGENT_SILENT_AFTER,
        "lag_s": newest and max((now - newest.captured_at).total_seconds(), 0),
        "waiting": waiting(stream).count(),
        "frame": link.picture_of if is_fresh else frame,
        "is_drawn": is_fresh,
        "panels": panels,
    }
    return render(request, "parts/live.html" if "after" in request.GET else "live.html", context)


def _trend(stream: Stream, quantity: str) -> Chart | None:
    newest = of_record(stream, quantity).filter(refused=False).order_by("-captured_at")
    points = list(newest.values_list("captured_at", "answer")[:TREND_FRAMES])
    return recent(quantity, points, stream.plant) if points[1:] else None


@cache_control(private=True, max_age=60)
@page
def picture(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    drawn = CameraLink.objects.filter(stream=access.get(Stream, pk)).values_list(
        "picture", flat=True
    )
    return HttpResponse(bytes(drawn.first() or b""), "image/jpeg")
