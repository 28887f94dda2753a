"""The editor of a frame's outlines. The browser keeps the list of edits, and sends it whole."""

from typing import Annotated, Any

import msgspec
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.estimates import corrections
from beltlab.estimates.models import Correction, as_shown
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.estimates.overlays import overlay_of_stones, region_of_stones
from beltlab.frames.models import Frame
from beltlab.languages.recognising import translated
from estimators.compute import pretrained
from estimators.errors import BadInput
from estimators.psd.editing import MAX_EDITS, Edit, EditedCells, Pixel, Tool
from frontend.editor_tools import tools_for
from frontend.pages import page
from frontend.shown_estimates import shown_curve
from frontend.views.viewer import overlay_as_json, place_as_json

_Number = Annotated[int, msgspec.Meta(ge=0, le=10**6)]


class _Sent(msgspec.Struct, forbid_unknown_fields=True):
    """The edits so far, and at most one further thing to do."""

    base: _Number
    """The number of the revision that they change, or 0 for the camera's own outlines."""
    withdrawn: _Number = 0
    """The number of the last revision, if they start again from the camera's own outlines."""
    edits: list[Edit] = []
    setup: int | None = None
    """The id of the set-up on whose region they were drawn."""
    look_at: tuple[Pixel, Pixel] | None = None
    stone_at: tuple[Pixel, Pixel] | None = None
    """SAM is to add the stone under this point."""
    prepare: bool = False
    """SAM is to get ready for the first click."""


@page
def editor(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    outlined = OutlinedFrame(access.get(Frame, pk, Action.CORRECT_OUTLINES))
    if outlined.on_record is None:
        return redirect("frame", pk)
    latest = corrections.latest_of(outlined)
    starts_again = "again" in request.GET
    context = {
        "frame": outlined.frame,
        "stream": outlined.frame.stream,
        "base": None if starts_again else latest,
        "withdrawn": latest if starts_again else None,
        "setup": outlined.setup,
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
        return JsonResponse(_outcome(outlined, _read(request, outlined)))
    except BadInput as error:
        # A click that finds no stone is an ordinary answer, and no fault.
        return JsonResponse({"error": translated(str(error))})


@require_POST
@page
def save_edits(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    outlined = OutlinedFrame(access.get(Frame, pk, Action.CORRECT_OUTLINES))
    try:
        sent = _read(request, outlined)
        base = _revision(outlined, sent.base)
        withdrawn = _revision(outlined, sent.withdrawn)
        saved = corrections.save_correction(outlined, base, sent.edits, access.name, withdrawn)
    except BadInput as error:
        return JsonResponse({"error": translated(str(error))}, status=400)
    messages.success(request, _("Your correction is saved beside the camera's own outlines."))
    return JsonResponse({"next": reverse("frame", args=[pk], query={"revision": saved.number})})


def _read(request: HttpRequest, outlined: OutlinedFrame) -> _Sent:
    """Read the edits. Raises `BadInput` if they do not suit the frame as it is now."""
    if request.content_type != "application/json":
        raise BadInput("The edits must be sent as JSON.")
    try:
        sent = msgspec.json.decode(request.body, type=_Sent)
    except msgspec.MsgspecError as error:
        raise BadInput(f"The edits cannot be read: {error}.") from None
    if len(sent.edits) + bool(sent.stone_at) > MAX_EDITS:
        raise BadInput(f"A revision holds up to {MAX_EDITS} edits. Save it, and then go on.")
    if sent.setup not in (None, outlined.setup.pk):
        raise BadInput("This frame's set-up has been changed meanwhile. Open it again.")
    if outlined.on_record is None:
        raise BadInput("This frame is set aside, or has no estimate yet.")
    return sent


def _revision(outlined: OutlinedFrame, number: int) -> Correction | None:
    if not number:
        return None
    return get_object_or_404(corrections.revisions_of(outlined), number=number)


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

    edited = corrections.edited(outlined, _revision(outlined, sent.base), edits)
    shown = region_of_stones(outlined)
    seen = overlay_of_stones(outlined, edited)
    if sent.look_at:
        return place_as_json(seen, shown, *sent.look_at)
    return overlay_as_json(seen, shown) | {
        "edits": msgspec.to_builtins(edits),
        "curve": _curve_html(outlined, edited, is_corrected=bool(edits or sent.base)),
    }


def _curve_html(outlined: OutlinedFrame, edited: EditedCells, is_corrected: bool) -> str:
    frame = outlined.frame
    answer = as_shown(corrections.answer_for(outlined, edited), frame.stream.plant)
    curve = shown_curve(answer, is_corrected)
    context = {
        "answer": answer,
        "curve": curve,
        "version": outlined.version,
        "on_record": outlined.on_record,
    }
    return render_to_string("parts/corrected_curve.html", context)
