"""The editor of a frame's outlines. The browser keeps the list of edits, and sends it whole."""

from typing import Annotated, Any

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.estimates import corrections
from beltlab.estimates.models import Correction, as_shown
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.estimates.overlays import ShownRegion, overlay_of_stones
from beltlab.frames.models import Frame
from estimators.compute import pretrained
from estimators.errors import BadInput
from estimators.psd.editing import MAX_EDITS, Edit, EditedCells, Pixel, Tool
from estimators.psd.quantity import PSD
from frontend.editor_tools import tools_for
from frontend.pages import page
from frontend.shown_estimates import shown_curve
from frontend.views.viewer import overlay_as_json, place_as_json


class _Sent(msgspec.Struct, forbid_unknown_fields=True):
    """The edits so far, and at most one further thing to do."""

    base: Annotated[int, msgspec.Meta(ge=0, le=10**6)]
    """The number of the revision that they change, or 0 for the camera's own outlines."""
    edits: Annotated[list[Edit], msgspec.Meta(max_length=MAX_EDITS)] = []
    look_at: tuple[Pixel, Pixel] | None = None
    stone_at: tuple[Pixel, Pixel] | None = None
    """SAM is to add the stone under this point."""
    prepare: bool = False
    """SAM is to get ready for the first click."""


@page
def editor(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    outlined = OutlinedFrame(access.get(Frame, pk, Action.CORRECT_OUTLINES))
    latest = corrections.latest_of(outlined)
    context = {
        "frame": outlined.frame,
        "stream": outlined.frame.stream,
        "base": latest.number if latest else 0,
        "has_sam": pretrained.is_installed(),
        "tools": tools_for(pretrained.is_installed()),
    }
    return render(request, "editor.html", context)


@require_POST
@page
def try_edits(request: HttpRequest, access: Access, pk: int) -> JsonResponse:
    """Answer with the overlay and the curve that the edits give. Nothing is saved."""
    outlined = OutlinedFrame(access.get(Frame, pk, Action.CORRECT_OUTLINES))
    try:
        return JsonResponse(_outcome(outlined, _read(request)))
    except BadInput as error:
        # A click that finds no stone is an ordinary answer, and no fault.
        return JsonResponse({"error": str(error)})


@require_POST
@page
def save_edits(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    outlined = OutlinedFrame(access.get(Frame, pk, Action.CORRECT_OUTLINES))
    try:
        sent = _read(request)
        saved = corrections.save_correction(
            outlined, _base(outlined, sent), sent.edits, access.name
        )
    except BadInput as error:
        return JsonResponse({"error": str(error)}, status=400)
    messages.success(request, _("Your correction is saved beside the camera's own outlines."))
    return JsonResponse({"next": reverse("frame", args=[pk], query={"revision": saved.number})})


def _read(request: HttpRequest) -> _Sent:
    try:
        return msgspec.json.decode(request.body, type=_Sent)
    except msgspec.MsgspecError as error:
        raise BadInput(f"The edits cannot be read: {error}.") from None


def _base(outlined: OutlinedFrame, sent: _Sent) -> Correction | None:
    if not sent.base:
        return None
    return get_object_or_404(corrections.revisions_of(outlined), number=sent.base)


def _outcome(outlined: OutlinedFrame, sent: _Sent) -> dict[str, Any]:
    edits = list(sent.edits)
    if sent.prepare or sent.stone_at:
        if not pretrained.is_installed():
            raise BadInput("SAM is not installed. Draw the outline.")
        from estimators.psd.outlining import clicking

        if sent.stone_at is None:
            clicking.prepare(outlined.region, outlined.key)
            return {}
        edits.append(
            Edit(Tool.ADD, clicking.stone_at(outlined.region, outlined.key, sent.stone_at))
        )

    edited = corrections.edited(outlined, _base(outlined, sent), edits)
    shown = ShownRegion(outlined.region, outlined.camera)
    seen = overlay_of_stones(outlined, edited)
    if sent.look_at:
        return place_as_json(seen, shown, *sent.look_at)
    return overlay_as_json(seen, shown) | {
        "edits": msgspec.to_builtins(edits),
        "curve": _curve_html(outlined, edited),
    }


def _curve_html(outlined: OutlinedFrame, edited: EditedCells) -> str:
    frame = outlined.frame
    answer = as_shown(corrections.answer_for(outlined, edited), frame.stream.plant)
    on_record = frame.estimates.filter(quantity=PSD.name, of_record=True).first()
    context = {"answer": answer, "curve": shown_curve(answer), "on_record": on_record}
    return render_to_string("parts/corrected_curve.html", context)
