"""One frame and its estimates, and setting it aside."""

from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.estimates import setting_aside
from beltlab.estimates.corrections import revisions_of
from beltlab.estimates.outlines import OutlinedFrame
from beltlab.estimates.stored_features import is_rescaled
from beltlab.frames.models import Frame
from beltlab.quality.models import Comparison
from beltlab.reports.curve_tables import one_sample
from beltlab.spreadsheets import FORMATS
from beltlab.streams.models import Stream, Thinning
from estimators.errors import BadInput
from frontend.documents import download_table
from frontend.error_pages import error_page
from frontend.forms.fields import reason_in
from frontend.gallery import gallery_context
from frontend.pages import answer_poll, page
from frontend.shown_estimates import shown_curve, shown_estimate
from frontend.views.own_scale import own_scale_context

FRAMES_A_PAGE = 48


@page
def frame(request: HttpRequest, access: Access, pk: int) -> HttpResponseBase:
    try:
        frame = access.get(Frame, pk)
    except Http404:
        if not _has_thinned_streams(access):
            raise
        # Reports link to the largest stone of each minute, whose frame may be gone.
        advice = _("There is no such frame. If it was an old one, it has been thinned.")
        return error_page(request, _("Not found"), advice, HTTPStatus.NOT_FOUND)
    standing = frame.estimates.select_related("version")
    if frame.own_setup_id:
        standing = standing.filter(setup=frame.own_setup_id)  # The others had a wrong scale.
    estimates = standing.filter(of_record=True)
    poll_response = answer_poll(request, waiting=not estimates and not frame.set_aside_at)
    if poll_response:
        return poll_response

    extension = request.GET.get("format", "")
    if extension in FORMATS:
        rows = []
        for estimate in estimates:
            curve = shown_curve(estimate.answer)
            if curve:
                rows += curve.rows
        return download_table(access, frame.name, one_sample(rows), extension)

    beside_the_record = standing.filter(of_record=False).exclude(version=None)
    context = {
        "frame": frame,
        "stream": frame.stream,
        "estimates": [shown_estimate(estimate) for estimate in estimates],
        "beside": beside_the_record,
        "comparisons": Comparison.objects.filter(sample__links__frame=frame, stream=frame.stream),
        "is_rescaled": any(is_rescaled(estimate) for estimate in estimates),
        "may_set_aside": access.may(Action.CONFIGURE, frame.stream.plant_id),
    }
    context |= own_scale_context(access, frame)
    if frame.image and frame.stream.has_outlines:
        context |= _corrections_context(request, access, frame)
    return render(request, "frame.html", context)


def _has_thinned_streams(access: Access) -> bool:
    return access.all(Thinning).exclude(thinned_until=None).exists()


def _corrections_context(request: HttpRequest, access: Access, frame: Frame) -> dict[str, Any]:
    revisions = []
    if frame.corrections.exists():
        revisions = list(revisions_of(OutlinedFrame(frame)).defer("packed"))
    asked = [each for each in revisions if str(each.number) == request.GET.get("revision")]
    return {
        "may_correct": access.may(Action.CORRECT_OUTLINES, frame.stream.plant_id),
        "revisions": revisions,
        "revision": asked[0] if asked else None,
        "revision_curve": shown_curve(asked[0].shown, is_corrected=True) if asked else None,
    }


@require_POST
@page
def set_aside(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    frame = access.get(Frame, pk, Action.CONFIGURE)
    try:
        setting_aside.set_aside(frame, access.name, reason_in(request.POST))
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("frame", pk)


@require_POST
@page
def bring_back(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    frame = access.get(Frame, pk, Action.CONFIGURE)
    try:
        setting_aside.bring_back(frame, access.name)
        messages.success(request, _("The frame counts again."))
    except BadInput as error:
        messages.error(request, str(error))
    return redirect("frame", pk)


@page
def set_aside_frames(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk)
    context = gallery_context(request, Frame.set_aside_on(stream), FRAMES_A_PAGE)
    return render(request, "set_aside_frames.html", context | {"stream": stream})
