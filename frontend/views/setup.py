"""Adding a stream, and setting up its camera."""

import base64
from typing import Any, NamedTuple

from django.contrib import messages
from django.db import IntegrityError, transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.accounts.models import Plant, Role
from beltlab.accounts.tokens import issue_token
from beltlab.estimates.camera_links import link_of
from beltlab.estimates.setup_preview import try_setup
from beltlab.estimates.storage_projection import projection
from beltlab.frames.image_sizes import latest_size, tied_to_latest_size
from beltlab.frames.models import Frame
from beltlab.streams import attachments
from beltlab.streams.models import SetupVersion, Stream
from beltlab.streams.setups import (
    change_setup,
    create_stream,
    name_material,
    set_mass_basis,
)
from estimators.errors import BadInput
from estimators.files.images import size_of
from estimators.imaging.camera import IN_PIXELS, MARKS
from estimators.values.answers import Answer
from frontend.forms.setup import (
    SetupForm,
    StreamForm,
)
from frontend.pages import page
from frontend.shown_estimates import ShownCurve, shown_curve
from frontend.stale_forms import refuse_if_stale
from frontend.views.retention import retention_form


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
            stream = create_stream(plant, **form.cleaned_data)
            return redirect("stream", stream.pk)
        except BadInput as error:
            form.add_error(None, str(error))
        except IntegrityError:
            message = _("{plant} has a stream of this name already.")
            form.add_error("name", message.format(plant=plant))
    context = {"form": form, "plant": plant, "first": not Stream.objects.exists()}
    return render(request, "new_stream.html", context)


@page
def stream_setup(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    current = stream.current_setup
    # A file field cannot be filled in beforehand.
    typed = {name: value for name, value in vars(current).items() if name not in attachments.FIELDS}
    camera = current.camera_without_files
    typed |= {name: getattr(camera, name) for name in MARKS}
    form = SetupForm(request.POST or None, request.FILES or None, initial=typed | vars(stream))
    if stream.material:
        form.initial["material"] = stream.material.name
        form.fields["material"].disabled = True
    size = latest_size(stream)
    if stream.is_hand_held:
        for name in (*IN_PIXELS, "mm_per_px_along"):
            del form.fields[name]
    has_other_size = size is not None and not camera.fits(size)
    if not has_other_size:
        del form.fields["confirms_size"]
    refuse_if_stale(request, form)
    if form.is_valid():
        try:
            _save_setup(access, stream, form)
        except BadInput as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("The set-up is saved."))
            return redirect("stream", pk)
    frame = None if stream.is_hand_held else _latest_with_image(stream)
    context: dict[str, Any] = {
        "form": form,
        "stream": stream,
        "files": files_in_use(current),
        "frame": frame,
        "link": link_of(stream),
        "projection": projection(stream),
        "retention": retention_form(request, stream),
    }
    if has_other_size:
        context["new_size"] = str(size)
        context["old_size"] = str(camera.image_size)
    if frame:
        context["width_px"], context["height_px"] = size_of(frame.read(), current.decoding)
    return render(request, "stream_setup.html", context)


@transaction.atomic
def _save_setup(access: Access, stream: Stream, form: SetupForm) -> None:
    """Store the fields that belong to the stream itself, and the rest as a new set-up."""
    changes = dict(form.cleaned_data)
    material = changes.pop("material")
    mass_basis = changes.pop("mass_basis") or stream.mass_basis
    whole_past = changes.pop("whole_past")
    confirms_size = changes.pop("confirms_size", False)
    changes, since = tied_to_latest_size(stream, changes, confirms_size)
    name_material(stream, material)
    audit(access.name, f"Saved the set-up of {stream}.", stream.plant_id)
    set_mass_basis(stream, mass_basis)
    change_setup(stream, changes, whole_past, since)


def files_in_use(setup: SetupVersion) -> list[str]:
    """Name the kinds of file that a set-up has, such as "particle model"."""
    return [name.replace("_", " ") for name in attachments.FIELDS if getattr(setup, name)]


def _latest_with_image(stream: Stream) -> Frame | None:
    return stream.frames.exclude(image="").order_by("-captured_at").first()


@require_POST
@page
def trial(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """Show what the latest frame would give under the set-up as it is typed. Nothing is saved."""
    stream = access.get(Stream, pk, Action.CONFIGURE)
    form = SetupForm(request.POST)
    context: dict[str, Any] = {"stream": stream, "form": form}
    frame = _latest_with_image(stream) if form.is_valid() else None
    if frame:
        try:
            jpeg, answers = try_setup(frame, form.cleaned_data)
        except BadInput as error:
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


@require_POST
@never_cache
@page
def device_token(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    context = {
        "stream": stream,
        "token": issue_token(f"camera of {stream}", Role.DEVICE, stream.plant, access.name),
        "server": request.build_absolute_uri(reverse("overview")).rstrip("/"),
        "url": request.build_absolute_uri(reverse("api:frames", args=[pk])),
    }
    return render(request, "device_token.html", context)
