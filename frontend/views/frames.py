"""One frame: its picture, its outlines and its estimates."""

from contextlib import suppress
from typing import Any

import cv2
import numpy as np
from django.core.cache import cache
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page

from beltlab.accounts.access import Access
from beltlab.estimates.lumps import allowed_mm, stones_of
from beltlab.estimates.models import Estimate
from beltlab.estimates.outlines import outlines_of
from beltlab.frames.models import Frame
from beltlab.products.limits import is_lump
from beltlab.quality.models import Comparison
from beltlab.reports.charts.curves import grading, sieve_rows
from beltlab.reports.validation_tables import one_sample
from beltlab.spreadsheets import FORMATS
from estimators.copper.face import examine_face
from estimators.errors import BadInput
from estimators.files.images import decode
from estimators.imaging.camera import Box
from estimators.imaging.drawing import picture
from estimators.values.answers import Answer, CurveAnswer
from frontend.documents import one_table
from frontend.pages import answer_poll, page

OVERLAY_BGRA = (168, 101, 21, 230)


def curve_of(answer: Answer) -> dict[str, Any]:
    """The rows and the chart of an answer's grading curve, if it has one."""
    if not isinstance(answer, CurveAnswer) or answer.value is None:
        return {}
    rows = sieve_rows(answer)
    return {"rows": rows, "chart": grading(rows)}


def shown(estimate: Estimate) -> dict[str, Any]:
    """What `parts/estimate.html` needs."""
    return {"estimate": estimate, "stones": stones_of(estimate), **curve_of(estimate.answer)}


@page
def frame(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    frame = access.get(Frame, pk)
    estimates = frame.estimates.filter(of_record=True).select_related("version")
    if poll := answer_poll(request, waiting=not estimates):
        return poll
    if (extension := request.GET.get("format", "")) in FORMATS:
        rows = [row for estimate in estimates for row in curve_of(estimate.answer).get("rows", ())]
        return one_table(access, frame.name, one_sample(rows), extension)
    context = {
        "frame": frame,
        "stream": frame.stream,
        "estimates": [shown(estimate) for estimate in estimates],
        "beside": frame.estimates.filter(of_record=False)
        .exclude(version=None)
        .select_related("version"),
        "comparisons": Comparison.objects.filter(sample__links__frame=frame, stream=frame.stream),
    }
    return render(request, "frame.html", context)


@cache_control(private=True, max_age=3600)
@page
def preview(request: HttpRequest, access: Access, pk: int, side_px: int) -> HttpResponse:
    """Upright and as JPEG, since browsers show neither TIFF nor 16 bits."""
    frame = _with_image(access, pk)

    key = f"preview:{frame.sha256}:{side_px}"
    jpeg = cache.get_or_set(key, lambda: picture(decode(frame.read()), side_px), 3600)
    return HttpResponse(jpeg, "image/jpeg")


@gzip_page
@page
def outlines(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    frame = access.get(Frame, pk)
    found = outlines_of(frame)
    limit_mm = allowed_mm(frame)
    lumps = [each.polygon for each in found.particles if is_lump(each.size_mm, limit_mm)]
    context = {
        "outlines": found,
        "path": _svg_path([each.polygon for each in found.particles]),
        "lump_path": _svg_path(lumps),
    }
    return render(request, "parts/outlines.svg", context, "image/svg+xml")


def _svg_path(polygons: list[list[list[int]]]) -> str:
    return "".join("M" + " ".join(f"{x},{y}" for x, y in polygon) + "Z" for polygon in polygons)


@page
def defects(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """To lay over a cut face: the region's border, and hatching on what was left out of it."""
    frame = _with_image(access, pk)
    camera = frame.stream.setup_at(frame.captured_at).camera
    image = decode(frame.read())
    zoom = 900 / max(image.shape)
    height, width = (max(round(side * zoom), 1) for side in image.shape[:2])
    overlay = np.zeros((height, width, 4), np.uint8)
    box = camera.roi or Box(0, 0, *image.shape[1::-1])
    with suppress(BadInput):
        left_out = examine_face(camera.region(camera.corrected(image))).defects
        if (part := overlay[Box(*(round(side * zoom) for side in box)).slices]).size:
            hatching = np.indices(part.shape[:2]).sum(axis=0) % 8 < 3
            part[hatching & (cv2.resize(left_out, part.shape[1::-1]) > 0)] = OVERLAY_BGRA
            part[:2] = part[-2:] = part[:, :2] = part[:, -2:] = OVERLAY_BGRA
    return HttpResponse(cv2.imencode(".png", overlay)[1].tobytes(), "image/png")


@page
def original(request: HttpRequest, access: Access, pk: int) -> FileResponse:
    frame = _with_image(access, pk)
    return FileResponse(frame.image.open("rb"), as_attachment=True, filename=frame.name)


def _with_image(access: Access, pk: int) -> Frame:
    frame = access.get(Frame, pk)
    if not frame.image:
        raise Http404("This frame's image is not stored.")
    return frame
