"""Adding plants and streams, and setting up their cameras."""

import base64
from typing import Any

from django.contrib import messages
from django.db import IntegrityError, transaction
from django.db.models import Q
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
from beltlab.estimates.live import link_of
from beltlab.estimates.retention import projection, set_rule
from beltlab.estimates.setup_preview import try_setup
from beltlab.frames.models import Frame
from beltlab.streams import attachments
from beltlab.streams.models import Shift, Stream
from beltlab.streams.plants import change_plant
from beltlab.streams.setups import change_setup, create_stream, name_material, set_mass_basis
from estimators.errors import BadInput
from estimators.files.images import size_of
from frontend.forms.rows import Rows
from frontend.forms.setup import (
    PlantForm,
    PlantSettingsForm,
    RetentionForm,
    SetupForm,
    ShiftForm,
    StreamForm,
)
from frontend.pages import page
from frontend.views.frames import curve_of

MOST_SHIFTS = 5


@page
def new_plant(request: HttpRequest, access: Access) -> HttpResponse:
    access.require(Action.CONFIGURE)
    form = PlantForm(request.POST or None)
    if form.is_valid():
        try:
            with transaction.atomic():
                return redirect("new-stream", Plant.objects.create(**form.cleaned_data).pk)
        except IntegrityError:
            form.add_error("name", _("There is a plant of this name already."))
    return render(request, "new_plant.html", {"form": form, "first": not Plant.objects.exists()})


@page
def plant_settings(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    plant = access.get(Plant, pk, Action.CONFIGURE)
    form = PlantSettingsForm(request.POST or None, initial=vars(plant))
    rows = Rows(ShiftForm, request, list(map(vars, plant.shifts.order_by("starts"))), MOST_SHIFTS)
    if form.is_valid() and rows.is_valid():
        try:
            change_plant(
                plant, form.cleaned_data, [Shift(**row) for row in rows.filled], access.name
            )
            return redirect("plant", pk)
        except IntegrityError:
            form.add_error("name", _("There is a plant of this name already."))
        except BadInput as error:
            form.add_error(None, str(error))
    return render(request, "plant_settings.html", {"form": form, "rows": rows, "plant": plant})


@page
def new_stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    plant = access.get(Plant, pk, Action.CONFIGURE)
    form = StreamForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("stream", create_stream(plant, **form.cleaned_data).pk)
        except IntegrityError:
            form.add_error(
                "name", _("{plant} has a stream of this name already.").format(plant=plant)
            )
    context = {"form": form, "plant": plant, "first": not Stream.objects.exists()}
    return render(request, "new_stream.html", context)


@page
def stream_setup(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    current = stream.current_setup
    typed = {name: value for name, value in vars(current).items() if name not in attachments.FIELDS}
    form = SetupForm(request.POST or None, request.FILES or None, initial=typed | vars(stream))
    if stream.material:
        form.initial["material"], form.fields["material"].disabled = stream.material.name, True
    if form.is_valid():
        name_material(stream, form.cleaned_data.pop("material"))
        audit(access.name, f"Saved the set-up of {stream}.", stream.plant_id)
        whole_past = form.cleaned_data.pop("whole_past")
        set_mass_basis(stream, form.cleaned_data.pop("mass_basis") or stream.mass_basis)
        change_setup(stream, form.cleaned_data, whole_past)
        messages.success(request, _("The set-up is saved."))
        return redirect("stream", pk)
    frame = _latest_with_image(stream)
    context = {
        "form": form,
        "stream": stream,
        "files": [name.replace("_", " ") for name in attachments.FIELDS if getattr(current, name)],
        "frame": frame,
        "size": frame and size_of(frame.read()),
        "link": link_of(stream),
        "projection": projection(stream),
        "retention": RetentionForm(initial=vars(stream)),
    }
    return render(request, "stream_setup.html", context)


def _latest_with_image(stream: Stream) -> Frame | None:
    return stream.frames.filter(~Q(image="")).order_by("-captured_at").first()


@require_POST
@page
def trial(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    """What the latest frame would give under the set-up as it is typed. Nothing is saved."""
    stream, form = access.get(Stream, pk, Action.CONFIGURE), SetupForm(request.POST)
    context: dict[str, Any] = {"stream": stream, "form": form}
    if form.is_valid() and (frame := _latest_with_image(stream)):
        jpeg, answers = try_setup(frame, form.cleaned_data)
        context |= {
            "picture": base64.b64encode(jpeg).decode(),
            "answers": [(q, a, curve_of(a)) for q, a in answers.items()],
        }
    return render(request, "parts/trial.html", context)


@require_POST
@page
def ask_for_picture(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    stream.frames.filter(pk__in=stream.frames.order_by("-captured_at").values("pk")[:1]).update(
        pinned=True
    )
    messages.info(request, _("The agent is asked for its latest image. Reload in a few seconds."))
    return redirect("stream-setup", pk)


@require_POST
@page
def retention(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream, form = access.get(Stream, pk, Action.CONFIGURE), RetentionForm(request.POST)
    if form.is_valid():
        set_rule(stream, **form.cleaned_data)
        audit(access.name, f"Changed how long {stream} keeps its images.", stream.plant_id)
        messages.success(request, _("The rule for keeping images is saved."))
    for name, errors in form.errors.items():
        messages.error(
            request,
            _("{label}: {errors} The rule is as it was.").format(
                label=form[name].label, errors=errors[0]
            ),
        )
    return redirect("stream-setup", pk)


@require_POST
@never_cache
@page
def device_token(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    context = {
        "stream": stream,
        "token": issue_token(f"camera of {stream}", Role.DEVICE, stream.plant, access.name),
        "server": request.build_absolute_uri("/").rstrip("/"),
        "url": request.build_absolute_uri(reverse("api:frames", args=[pk])),
    }
    return render(request, "device_token.html", context)
