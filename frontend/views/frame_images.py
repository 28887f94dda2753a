"""A frame's picture, and what is laid over it."""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from django.core.cache import cache
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from numpy.typing import NDArray

from beltlab.accounts.access import Access
from beltlab.estimates.lumps import allowed_mm
from beltlab.estimates.outlines import outlines_of
from beltlab.frames.models import Frame
from beltlab.products.limits import is_lump
from estimators.copper.face import examine_face
from estimators.errors import BadInput
from estimators.imaging.camera import Box
from estimators.imaging.drawing import picture
from estimators.psd.polygons import Outline
from frontend.pages import page

HOUR_S = 3600
THUMBNAIL_SIDE_PX = 320
PREVIEW_SIDE_PX = 2048

OVERLAY_SIDE_PX = 900
OVERLAY_BGRA = (168, 101, 21, 230)
BORDER_PX = 2
HATCH_SPACING_PX = 8
HATCH_WIDTH_PX = 3


@cache_control(private=True, max_age=HOUR_S)
@page
def preview(request: HttpRequest, access: Access, pk: int, side_px: int) -> HttpResponse:
    """Send the image upright and as JPEG, since browsers show neither TIFF nor 16 bits."""
    frame = _frame_with_image(access, pk)

    def make_jpeg() -> bytes:
        return picture(frame.pixels(), side_px)

    setup = frame.stream.setup_at(frame.captured_at)
    jpeg = cache.get_or_set(f"preview:{frame.sha256}:{setup.pk}:{side_px}", make_jpeg, HOUR_S)
    return HttpResponse(jpeg, "image/jpeg")


@page
def original(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    frame = _frame_with_image(access, pk)
    return FileResponse(frame.image.open("rb"), as_attachment=True, filename=frame.name)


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


@page
def defects(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Draw an overlay for a cut face: the region's border, and hatching on what was left out."""
    frame = _frame_with_image(access, pk)
    camera = frame.stream.setup_at(frame.captured_at).camera
    image = frame.pixels()
    height_px, width_px = image.shape[:2]
    zoom = OVERLAY_SIDE_PX / max(image.shape)
    overlay_shape = (max(round(height_px * zoom), 1), max(round(width_px * zoom), 1), 4)
    overlay = np.zeros(overlay_shape, np.uint8)

    region = camera.roi or Box(0, 0, width_px, height_px)
    zoomed_region = Box._make(round(value_px * zoom) for value_px in region)
    # A face that cannot be examined gets an empty overlay.
    with suppress(BadInput):
        left_out = examine_face(camera.region(camera.corrected(image))).defects
        _draw_defects(overlay[zoomed_region.slices], left_out)
    _succeeded, png = cv2.imencode(".png", overlay)
    return HttpResponse(png.tobytes(), "image/png")


def _draw_defects(canvas: NDArray[np.uint8], left_out: NDArray[Any]) -> None:
    """Draw a border and hatching on `canvas`, which is (height, width, 4), BGRA.

    `left_out` is a mask (rows, columns) of the same region, at any size.
    """
    if not canvas.size:
        return
    height_px, width_px = canvas.shape[:2]
    is_left_out = cv2.resize(left_out, (width_px, height_px)) > 0
    rows, columns = np.indices((height_px, width_px))
    is_on_stripe = (rows + columns) % HATCH_SPACING_PX < HATCH_WIDTH_PX
    canvas[is_on_stripe & is_left_out] = OVERLAY_BGRA
    canvas[:BORDER_PX] = OVERLAY_BGRA
    canvas[-BORDER_PX:] = OVERLAY_BGRA
    canvas[:, :BORDER_PX] = OVERLAY_BGRA
    canvas[:, -BORDER_PX:] = OVERLAY_BGRA


def _frame_with_image(access: Access, pk: int) -> Frame:
    frame = access.get(Frame, pk)
    if not frame.image:
        raise Http404("This frame's image is not stored.")
    return frame
