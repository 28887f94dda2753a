"""Marking the balls or rulers that give a hand-held photo its scale."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from beltlab.accounts.access import Access, Action
from beltlab.frames.models import Frame
from beltlab.frames.own_scale import may_have_own_scale, set_own_scale
from estimators.errors import BadInput
from estimators.files.images import size_of
from frontend.forms.setup import OwnScaleForm
from frontend.pages import page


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


def _after_saving(request: HttpRequest, frame: Frame) -> HttpResponse:
    """Go on to the sample's next photo that lacks a scale, or else show the frame."""
    of_sample = frame.stream.frames.filter(sample_code=frame.sample_code).exclude(sample_code="")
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
