"""A stream's latest picture, and the former address of its page."""

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import cache_control

from beltlab.accounts.access import Access
from beltlab.estimates.camera_links import is_drawn
from beltlab.frames.models import CameraLink
from beltlab.streams.models import Stream
from estimators.files.images import decode
from estimators.imaging import drawing
from frontend.gallery import latest_with_image
from frontend.pages import page
from frontend.views.frame_images import preview_jpeg

CARD_SIDE_PX = 640
KEPT_FOR_S = 60


@page
def live(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Lead on from the address that alerts and bookmarks hold."""
    return redirect("stream", access.get(Stream, pk).pk)


@cache_control(private=True, max_age=KEPT_FOR_S)
@page
def picture(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Send the latest picture with outlines drawn in. It is empty until there is one."""
    links = CameraLink.objects.filter(stream=access.get(Stream, pk))
    jpeg = links.values_list("picture", flat=True).first()
    return HttpResponse(bytes(jpeg or b""), "image/jpeg")


@cache_control(private=True, max_age=KEPT_FOR_S)
@page
def card_picture(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Send a small picture: the one that a worker drew if that is recent, or the bare photo."""
    stream = access.get(Stream, pk)
    frame = latest_with_image(stream)
    if frame is None:
        return HttpResponse(b"", "image/jpeg")
    link = CameraLink.objects.filter(stream=stream).select_related("picture_of").first()
    if link is None or not is_drawn(link, frame):
        return HttpResponse(preview_jpeg(frame, CARD_SIDE_PX), "image/jpeg")

    def shrink() -> bytes:
        return drawing.picture(decode(bytes(link.picture)), CARD_SIDE_PX)

    jpeg = cache.get_or_set(f"card:{link.picture_of_id}", shrink, KEPT_FOR_S)
    return HttpResponse(jpeg, "image/jpeg")
