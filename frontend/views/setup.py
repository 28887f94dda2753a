"""Adding a stream, and setting up its camera."""

import base64
from contextlib import suppress
from datetime import timedelta
from typing import Any, NamedTuple

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant
from beltlab.estimates.camera_links import link_of
from beltlab.estimates.setup_preview import try_setup
from beltlab.estimates.storage_projection import projection
from beltlab.frames.image_sizes import latest_size, tied_to_latest_size
from beltlab.frames.intake import receive
from beltlab.frames.models import ImageLost
from beltlab.frames.setup_checks import check_workable
from beltlab.streams import attachments
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.names import is_taken
from beltlab.streams.setups import (
    as_stored,
    change_setup,
    create_stream,
    name_material,
    set_mass_basis,
)
from beltlab.streams.thinned import closed_until, in_words
from beltlab.thinning.rules import rule_of
from estimators.errors import BadInput
from estimators.files.images import size_of
from estimators.imaging.camera import MARKS
from estimators.values.answers import Answer
from frontend.forms.setup import (
    SetupForm,
    SetupPhotoForm,
    StreamForm,
)
from frontend.gallery import latest_with_image
from frontend.pages import page
from frontend.setup_steps import RARE, SetupStep, files_in_use, setup_steps, unasked_fields
from frontend.shown_estimates import ShownCurve, shown_curve
from frontend.stale_forms import refuse_if_stale
from frontend.stream_subjects import subjects
from frontend.views.retention import retention_form
from frontend.views.thinning import thinned_after_days

COMMISSIONING_LASTS = timedelta(days=1)
"""From a stream's first frame."""


class TrialAnswer(NamedTuple):
    quantity: str
    answer: Answer
    curve: ShownCurve | None


@page
def new_stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    plant = access.get(Plant, pk, Action.CONFIGURE)
    form = StreamForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("stream-setup", _add_stream(access, plant, form).pk)
        except BadInput as error:
            form.add_error(None, str(error))
    context = {
        "form": form,
        "plant": plant,
        "subjects": subjects(),
        "first": not Stream.objects.exists(),
    }
    return render(request, "new_stream.html", context)


@transaction.atomic
def _add_stream(access: Access, plant: Plant, form: StreamForm) -> Stream:
    plant.lock()
    if is_taken(form.cleaned_data["name"], plant.streams.all()):
        raise BadInput(_("{plant} has a stream of this name already.").format(plant=plant))
    stream = create_stream(plant, **form.cleaned_data)
    audit(access.name, f"Added the stream {stream}.", plant.pk)
    return stream


@page
def stream_setup(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    current = stream.current_setup
    form = _setup_form(request, stream, current)
    size = latest_size(stream)
    camera = current.camera_without_files
    has_other_size = size is not None and not camera.fits(size)
    if not has_other_size:
        del form.fields["confirms_size"]
    refuse_if_stale(request, form, [getattr(current, name).name for name in attachments.FIELDS])
    if form.is_valid():
        try:
            _save_setup(access, stream, form)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("The set-up is saved."))
            return redirect("stream", pk)

    form.fields["whole_past"].initial = _is_being_commissioned(stream)
    _tell_reach_of_correction(form, stream)
    steps = setup_steps(stream, current)
    context: dict[str, Any] = {
        "form": form,
        "photo_form": SetupPhotoForm(),
        "stream": stream,
        "steps": steps,
        "open_step": _step_to_open(steps, form, request.GET.get("step", "")),
        "has_frames": stream.frames.exists(),
        "has_model": stream.statuses.exclude(live=None).exists(),
        "files": files_in_use(current),
        "link": link_of(stream),
        "projection": projection(stream),
        "retention": retention_form(request, stream),
        "after_days": thinned_after_days(stream, rule_of(stream)),
    }
    if has_other_size:
        context["new_size"] = str(size)
        context["old_size"] = str(camera.image_size)
    frame = None if stream.is_hand_held else latest_with_image(stream)
    if frame:
        # A lost image must not bar the page on which another can be added.
        with suppress(ImageLost):
            context["width_px"], context["height_px"] = size_of(frame.read(), current.decoding)
            context["frame"] = frame
    return render(request, "stream_setup.html", context)


def _setup_form(request: HttpRequest, stream: Stream, current: SetupVersion) -> SetupForm:
    """Make the form, with the fields that this kind of stream needs."""
    # A file field cannot be filled in beforehand.
    typed = {name: value for name, value in vars(current).items() if name not in attachments.FIELDS}
    camera = current.camera_without_files
    typed |= {name: getattr(camera, name) for name in MARKS}
    posted = request.POST if request.method == "POST" else None
    form = SetupForm(posted, request.FILES or None, initial=typed | vars(stream))
    if stream.material:
        form.initial["material"] = stream.material.name
        form.fields["material"].disabled = True
    for name in unasked_fields(stream, current, sent=[*request.POST, *request.FILES]):
        del form.fields[name]
    return form


def _is_being_commissioned(stream: Stream) -> bool:
    """Tell whether it is so new that a change is more likely a correction than a camera's move."""
    first_at = stream.frames.order_by("captured_at").values_list("captured_at", flat=True).first()
    is_young = first_at is None or timezone.now() - first_at < COMMISSIONING_LASTS
    return is_young and not stream.comparisons.exists()


def _step_to_open(steps: list[SetupStep], form: SetupForm, asked: str) -> str:
    """Choose the step with an error, or else the one that was asked for, or the first to do."""
    for step in steps:
        if any(name in form.errors for name in step.fields):
            return step.key
    if any(name in form.fields for name in form.errors):
        return RARE
    if any(step.key == asked for step in steps):
        return asked
    return next((step.key for step in steps if not step.is_done), steps[0].key)


def _save_setup(access: Access, stream: Stream, form: SetupForm) -> None:
    """Store the fields that belong to the stream itself, and the rest as a new set-up."""
    changes = dict(form.cleaned_data)
    material = changes.pop("material")
    mass_basis = changes.pop("mass_basis", "") or stream.mass_basis
    whole_past = changes.pop("whole_past")
    confirms_size = changes.pop("confirms_size", False)
    changes, since = tied_to_latest_size(stream, changes, confirms_size)
    check_workable(stream, changes)
    changes = as_stored(changes)
    with transaction.atomic():
        name_material(stream, material)
        audit(access.name, f"Saved the set-up of {stream}.", stream.plant_id)
        set_mass_basis(stream, mass_basis)
        change_setup(stream, changes, whole_past, since)


def _tell_reach_of_correction(form: SetupForm, stream: Stream) -> None:
    closed = closed_until(stream.pk)
    if closed:
        text = _(
            "Photos since {time} are then estimated again. Earlier ones are thinned: their figures "
            "stay, and if the scale or the region was wrong, their samples train no further model."
        )
        form.fields["whole_past"].help_text = text.format(time=in_words(stream, closed))


@require_POST
@page
def take_photo(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Take in a photo to set the stream up on. A hand-held one goes on to its own scale."""
    stream = access.get(Stream, pk, Action.CONFIGURE)
    form = SetupPhotoForm(request.POST, request.FILES)
    if not form.is_valid():
        messages.error(request, _("Choose a photo."))
        return redirect("stream-setup", pk)
    try:
        frame, _is_new = receive(stream, form.cleaned_data["photo"], None)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("stream-setup", pk)
    if stream.is_hand_held:
        return redirect("own-scale", frame.pk)
    return redirect("stream-setup", pk)


@require_POST
@page
def trial(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Show what the latest frame would give under the set-up as it is typed. Nothing is saved."""
    stream = access.get(Stream, pk, Action.CONFIGURE)
    form = _setup_form(request, stream, stream.current_setup)
    context: dict[str, Any] = {"stream": stream, "form": form}
    frame = latest_with_image(stream) if form.is_valid() else None
    if frame:
        try:
            check_workable(stream, form.cleaned_data | {"image_size": None})
            jpeg, answers = try_setup(frame, form.cleaned_data)
        except (BadInput, ImageLost) as error:
            form.add_error(None, str(error))
            return render(request, "parts/trial.html", context)
        context["picture"] = base64.b64encode(jpeg).decode()
        context["answers"] = [
            TrialAnswer(quantity, answer, shown_curve(answer))
            for quantity, answer in answers.items()
        ]
    return render(request, "parts/trial.html", context)


@require_POST
@page
def ask_for_picture(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Pin the latest frame. An agent that measures in the plant sends the images of those."""
    stream = access.get(Stream, pk, Action.CONFIGURE)
    latest = stream.frames.order_by("-captured_at").values("pk")[:1]
    stream.frames.filter(pk__in=latest).update(pinned=True)
    messages.info(request, _("The agent is asked for its latest image. Reload in a few seconds."))
    return redirect("stream-setup", pk)
