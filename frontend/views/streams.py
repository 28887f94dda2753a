"""A stream as it is now, and the photos that are dropped into it."""

from datetime import datetime
from http import HTTPStatus
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.vary import vary_on_headers

from beltlab.accounts.access import Access, Action
from beltlab.frames import intake
from beltlab.streams.models import Stream
from estimators.errors import BadInput
from frontend.forms.uploads import PhotosForm
from frontend.live_stream import live_context, state_key
from frontend.pages import SHOWN_STATE, is_live_poll, page
from frontend.views.batches import next_batch_form


@vary_on_headers(SHOWN_STATE)
@page
def stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk)
    if is_live_poll(request):
        return _answer_live_poll(request, stream)
    if "before" in request.GET:
        return redirect(reverse("stream-frames", args=[pk], query=request.GET))
    form = PhotosForm(request.POST, request.FILES) if request.method == "POST" else PhotosForm()
    if form.is_bound:
        access.require(Action.SEND_FRAMES, stream.plant_id)
    if form.is_valid():
        return _take_photos(request, stream, **form.cleaned_data)

    context = {"form": form, "batch_form": next_batch_form(request, access, stream)}
    return render(request, "stream.html", context | live_context(request, stream))


def _answer_live_poll(request: HttpRequest, stream: Stream) -> HttpResponse:
    if request.headers[SHOWN_STATE] == state_key(stream):
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    return render(request, "parts/stream_now.html", live_context(request, stream))


def _take_photos(
    request: HttpRequest,
    stream: Stream,
    photos: list[Any],
    sample: str,
    captured_at: datetime | None,
) -> HttpResponse:
    """Take the good photos, and name the bad ones. A single frame leads to its own page."""
    frames = []
    repeats = 0
    for photo in photos:
        try:
            frame, is_new = intake.receive(stream, photo, captured_at, sample)
        except BadInput as error:
            message = _("{name} was not taken. {error}")
            messages.error(request, message.format(name=photo.name, error=error))
            continue
        frames.append(frame)
        if not is_new:
            repeats += 1
    if repeats:
        message = _("Already here, and not added again: {repeats} of {photos}.")
        messages.info(request, message.format(repeats=repeats, photos=len(photos)))
    if len(frames) == 1:
        return redirect("frame", frames[0].pk)
    added = len(frames) - repeats
    if added:
        messages.success(request, _("Photos added: {added}.").format(added=added))
    return redirect("stream", stream.pk)
