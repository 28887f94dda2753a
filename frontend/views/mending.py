"""Renaming, retiring and deleting streams and products, and giving a frame its true time."""

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from beltlab.accounts.access import Access, Action
from beltlab.accounts.audit import audit
from beltlab.estimates.setting_aside import redate
from beltlab.frames.models import Frame
from beltlab.products import mending_products, mending_streams
from beltlab.products.visibility import visible_products
from beltlab.streams.models import Product, Stream
from beltlab.streams.setups import add_quantity
from estimators.errors import BadInput
from frontend.forms.mending import FrameTimeForm, NameForm
from frontend.pages import page
from frontend.stale_forms import refuse_if_stale
from frontend.stream_subjects import further_quantities


@page
def stream_settings(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    form = NameForm(request.POST or None, initial={"name": stream.name})
    refuse_if_stale(request, form)
    if form.is_valid():
        try:
            mending_streams.rename_stream(stream, form.cleaned_data["name"], access.name)
        except BadInput as error:
            form.add_error("name", str(error))
        else:
            messages.success(request, _("The name is saved."))
            return redirect("stream-settings", pk)
    context = {
        "stream": stream,
        "form": form,
        "is_empty": mending_streams.is_empty(stream),
        "further_quantities": further_quantities(stream),
    }
    return render(request, "stream_settings.html", context)


@require_POST
@page
def measure_also(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    quantity = request.POST.get("quantity", "")
    if quantity in further_quantities(stream):
        with transaction.atomic():
            add_quantity(stream, quantity)
            audit(access.name, f"Let {stream} also measure {quantity}.", stream.plant_id)
    return redirect("stream-setup", pk)


@require_POST
@page
def retire_stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    mending_streams.retire_stream(access.get(Stream, pk, Action.CONFIGURE), access.name)
    return redirect("stream-settings", pk)


@require_POST
@page
def bring_back_stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    mending_streams.bring_back_stream(access.get(Stream, pk, Action.CONFIGURE), access.name)
    messages.success(request, _("The stream takes frames again."))
    return redirect("stream", pk)


@require_POST
@page
def delete_stream(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    stream = access.get(Stream, pk, Action.CONFIGURE)
    try:
        mending_streams.delete_stream(stream, access.name)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("stream-settings", pk)
    messages.success(request, _("{name} is deleted.").format(name=stream.name))
    return redirect("plant", stream.plant_id)


@page
def product_settings(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    product = _product_to_change(access, pk)
    form = NameForm(request.POST or None, initial={"name": product.name})
    refuse_if_stale(request, form)
    if form.is_valid():
        try:
            mending_products.rename_product(product, form.cleaned_data["name"], access)
        except BadInput as error:
            form.add_error("name", str(error))
        else:
            messages.success(request, _("The name is saved."))
            return redirect("products")
    context = {"product": product, "form": form, "was_made": mending_products.was_made(product)}
    return render(request, "product_settings.html", context)


@require_POST
@page
def change_product(request: HttpRequest, access: Access, pk: int, change: str) -> HttpResponse:
    """Retire the product, bring it back or delete it, as the address says."""
    product = _product_to_change(access, pk)
    make_change, message = {
        "retire": (mending_products.retire_product, _("{name} is retired.")),
        "bring back": (mending_products.bring_back_product, _("{name} is offered again.")),
        "delete": (mending_products.delete_product, _("{name} is deleted.")),
    }[change]
    try:
        make_change(product, access)
    except BadInput as error:
        messages.error(request, str(error))
        return redirect("product-settings", pk)
    messages.success(request, message.format(name=product.name))
    return redirect("products")


def _product_to_change(access: Access, pk: int) -> Product:
    product = get_object_or_404(visible_products(access), pk=pk)
    access.require_anywhere(Action.CONFIGURE)
    return product


@page
def frame_time(request: HttpRequest, access: Access, pk: int) -> HttpResponse:
    frame = access.get(Frame, pk, Action.CONFIGURE)
    form = FrameTimeForm(frame, request.POST or None)
    refuse_if_stale(request, form)
    if form.is_valid():
        try:
            redate(frame, form.cleaned_data["captured_at"], access.name)
        except BadInput as error:
            form.add_error("captured_at", str(error))
        else:
            messages.success(request, _("The time is saved."))
            return redirect("frame", pk)
    context = {"frame": frame, "stream": frame.stream, "form": form}
    return render(request, "frame_time.html", context)
