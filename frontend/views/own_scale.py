"""Marking the balls or rulers that give a hand-held photo its scale."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.estimates.models import as_shown
from beltlab.estimates.photo_samples import photo_sample_of
from beltlab.frames.models import Frame
from beltlab.frames.own_scale import may_have_own_scale, set_own_scale
from beltlab.lab.matching import SAME_SAMPLE_WITHIN
from estimators.errors import BadInput
from estimators.files.images import size_of
from frontend.forms.setup import OwnScaleForm
from frontend.pages import page
from frontend.shown_estimates import shown_curve


@page
def own_scale(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    frame = access.get(Frame, pk, Action.SEND_FRAMES)
    if not frame.image or not frame.stream.has_outlines:
        raise Http404("This frame has no photo of stones.")
    initial = vars(frame.setup.camera_without_files) if frame.own_setup_id else {}
    form = OwnScaleForm(request.POST or None, initial=initial)
    if form.is_valid():
        marks = form.cleaned_data
        try:
            set_own_scale(frame, marks["known_objects"], marks["polygon"], access.name)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            return _after_saving(request, frame)
    width_px, height_px = size_of(frame.read(), frame.setup.decoding)
    context = {
        "frame": frame,
        "stream": frame.stream,
        "form": form,
        "may_have_own_scale": may_have_own_scale(frame),
        "width_px": width_px,
        "height_px": height_px,
        "last_size_mm": _last_size_mm(frame),
    }
    return render(request, "own_scale.html", context)


def own_scale_context(access: Access, frame: Frame) -> dict[str, Any]:
    """Give what a frame's page shows of a hand-held photo, and of the sample that it is part of."""
    plant = frame.stream.plant
    may_send = access.may(Action.SEND_FRAMES, plant.pk)
    context: dict[str, Any] = {"may_set_scale": may_send and may_have_own_scale(frame)}
    sample = photo_sample_of(frame)
    if sample:
        context["photo_sample"] = sample
        context["sample_answer"] = as_shown(sample.answer, plant)
        context["sample_curve"] = shown_curve(sample.answer)
    return context


def _after_saving(request: HttpRequest, frame: Frame) -> HttpResponse:
    """Go on to the sample's next photo that lacks a scale, or else show the frame."""
    of_sample = frame.stream.frames.filter(sample_code=frame.sample_code).exclude(sample_code="")
    # Codes restart.
    near = (frame.captured_at - SAME_SAMPLE_WITHIN, frame.captured_at + SAME_SAMPLE_WITHIN)
    of_sample = of_sample.filter(captured_at__range=near)
    unmarked = of_sample.filter(own_setup=None).exclude(image="").order_by("pk").first()
    if unmarked and may_have_own_scale(unmarked):
        message = _("The scale of {name} is saved. This photo of the same sample has none yet.")
        messages.success(request, message.format(name=frame.name))
        return redirect("own-scale", unmarked.pk)
    messages.success(request, _("The scale is saved, and the photo is estimated again."))
    return redirect("frame", frame.pk)


def _last_size_mm(frame: Frame) -> str:
    """Give the size of the object that was last marked on the stream, since it is used again."""
    last = frame.stream.setups.filter(objects_in_view=True).last()
    objects = last.camera_without_files.known_objects if last else None
    return f"{objects[0].size_mm:g}" if objects else ""
