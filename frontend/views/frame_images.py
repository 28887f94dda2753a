"""A frame's picture, its original, and its outlines as a drawing."""

from django.core.cache import cache
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page

from beltlab.accounts.access import Access
from beltlab.estimates.lumps import allowed_mm
from beltlab.estimates.outlines import outlines_of
from beltlab.frames.models import Frame
from beltlab.products.limits import is_lump
from estimators.imaging.drawing import picture
from estimators.psd.polygons import Outline
from frontend.pages import page

HOUR_S = 3600
THUMBNAIL_SIDE_PX = 320
PREVIEW_SIDE_PX = 2048


@cache_control(private=True, max_age=HOUR_S)
@page
def preview(request: HttpRequest, access: Access, pk: int, side_px: int) -> HttpResponse:
    """Send the image upright and as JPEG, since browsers show neither TIFF nor 16 bits."""
    return HttpResponse(preview_jpeg(_frame_with_image(access, pk), side_px), "image/jpeg")


def preview_jpeg(frame: Frame, side_px: int) -> bytes | None:
    def make_jpeg() -> bytes:
        return picture(frame.pixels(), side_px)

    key = f"preview:{frame.sha256}:{frame.setup.pk}:{side_px}"
    return cache.get_or_set(key, make_jpeg, HOUR_S)


@page
def original(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    frame = _frame_with_image(access, pk)
    return FileResponse(frame.open_image(), as_attachment=True, filename=frame.name)


@gzip_page
@page
def outlines(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Draw the stones' outlines as an SVG overlay, in which lumps stand out."""
    frame = access.get(Frame, pk)
    outlines = outlines_of(frame)
    limit_mm = allowed_mm(frame)
    lumps = [particle for particle in outlines.particles if is_lump(particle.size_mm, limit_mm)]
    context = {
        "outlines": outlines,
        "path": _svg_path(outlines.particles),
        "lump_path": _svg_path(lumps),
    }
    return render(request, "parts/outlines.svg", context, "image/svg+xml")


def _svg_path(particles: list[Outline]) -> str:
    shapes = []
    for particle in particles:
        points = " ".join(f"{x},{y}" for x, y in particle.polygon)
        shapes.append(f"M{points}Z")
    return "".join(shapes)


def _frame_with_image(access: Access, pk: int) -> Frame:
    frame = access.get(Frame, pk)
    if not frame.image:
        raise Http404("This frame's image is not stored.")
    return frame
