"""What the viewer asks for: a frame's region, its overlay, and what lies at a place in it."""

import base64
import math
from typing import Any

import cv2
from django import forms
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control

from beltlab.accounts.access import Access
from beltlab.estimates import corrections
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.estimates.overlays import (
    ShownRegion,
    overlay_of_stones,
    overlay_without_stones,
    photo_of,
    region_of,
    region_of_stones,
)
from beltlab.frames.models import Frame
from estimators.imaging.drawing import picture
from estimators.imaging.overlay import Overlay
from frontend.pages import page

PHOTO_SIDE_PX = 4096
OVERLAY_SIDES_PX = (1400, 2048)
"""The least and the most."""


class _Query(forms.Form):
    revision = forms.IntegerField(required=False, min_value=0, max_value=10**6)
    x = forms.FloatField(required=False)
    y = forms.FloatField(required=False)


@cache_control(private=True, max_age=3600)
@page
def region(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Send the region as it is measured. The address carries a key that changes with it."""
    return HttpResponse(picture(photo_of(access.get(Frame, pk)), PHOTO_SIDE_PX), "image/jpeg")


@page
def overlay(request: HttpRequest, access: Access, pk: int) -> JsonResponse:
    """Send the camera's overlay or that of a `revision`; with `x` and `y`, only what is there."""
    query = _Query(request.GET)
    if not query.is_valid():
        raise BadRequest(query.errors.as_text())
    asked = query.cleaned_data
    shown, seen = _overlay_of(access.get(Frame, pk), asked["revision"])
    if asked["x"] is None or asked["y"] is None:
        return JsonResponse(overlay_as_json(seen, shown))
    return JsonResponse(place_as_json(seen, shown, asked["x"], asked["y"]))


@page
def overlay_image(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    shown, seen = _overlay_of(access.get(Frame, pk), revision=None)
    return HttpResponse(_png(seen, shown), "image/png")


def _overlay_of(frame: Frame, revision: int | None) -> tuple[ShownRegion, Overlay]:
    if not frame.stream.has_outlines:
        shown = region_of(frame)
        return shown, overlay_without_stones(frame, shown)
    outlined = OutlinedFrame(frame)
    base = None
    if revision:
        base = get_object_or_404(corrections.revisions_of(outlined), number=revision)
    edited = corrections.edited(outlined, base, [])
    return region_of_stones(outlined), overlay_of_stones(outlined, edited)


def overlay_as_json(seen: Overlay, shown: ShownRegion) -> dict[str, Any]:
    height, width = shown.region.shape[:2]
    across_mm, down_mm = shown.camera.pixel_mm or (None, None)
    legend = [
        {"name": name, "colour": "rgb({} {} {})".format(*rgb), "striped": is_striped}
        for name, rgb, is_striped in seen.legend()
    ]
    return {
        "width": width,
        "height": height,
        "mmPerPx": across_mm,
        "scaleUnit": "mm" if across_mm == down_mm else _("mm across"),
        "legend": legend,
        "overlay": "data:image/png;base64," + base64.b64encode(_png(seen, shown)).decode(),
    }


def place_as_json(seen: Overlay, shown: ShownRegion, x_px: float, y_px: float) -> dict[str, str]:
    if not math.isfinite(x_px + y_px):
        raise BadRequest("That is no place.")
    height, width = shown.region.shape[:2]
    return {"words": seen.words_at(x_px / width, y_px / height)}


def _png(seen: Overlay, shown: ShownRegion) -> bytes:
    height, width = shown.region.shape[:2]
    least_px, most_px = OVERLAY_SIDES_PX
    zoom = min(max(width, height, least_px), most_px) / max(width, height)
    rgba = seen.painted(max(round(width * zoom), 1), max(round(height * zoom), 1))
    _succeeded, png = cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))
    return png.tobytes()
